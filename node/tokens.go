package node

import (
	"errors"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/httpapi"
)

// SetTokens replaces [Config.Tokens]. It refuses to leave an API that had a token with none.
func (a *Agent) SetTokens(tokens []api.Token) error {
	users, err := a.cfg.users(tokens)
	if err != nil {
		return err
	}
	if len(users) == 0 && len(a.cfg.Tokens) > 0 {
		return errors.New("with no token the API would be open to all; keep one, or restart the agent")
	}
	a.api.SetUsers(users)
	return nil
}

func (c Config) users(tokens []api.Token) (httpapi.Users, error) {
	if c.Token != "" {
		tokens = append(slices.Clip(tokens), api.Token{Name: "admin", Role: api.RoleAdmin, Secret: c.Token})
	}
	return httpapi.NewUsers(tokens)
}
