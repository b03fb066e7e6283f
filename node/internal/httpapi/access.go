package httpapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// roles is in the order of what they may do.
var roles = []api.Role{api.RoleRead, api.RoleEngine, api.RoleAdmin}

// user is who made a request. Where the agent has no token, it has no name.
type user struct {
	name string
	role api.Role
}

// Users holds users by the hash of their secret, so that the time of a look-up says
// nothing about a secret.
type Users map[[sha256.Size]byte]user

// NewUsers checks tokens. Two may share a name, as while one replaces the other.
func NewUsers(tokens []api.Token) (Users, error) {
	users := Users{}
	var faults []error
	for _, t := range tokens {
		hash := sha256.Sum256([]byte(t.Secret))
		switch other, taken := users[hash]; {
		case query.ValidName(t.Name) != nil:
			faults = append(faults, fmt.Errorf("a token's name: %w", query.ValidName(t.Name)))
		case !slices.Contains(roles, t.Role):
			faults = append(faults, fmt.Errorf("the role of token %s must be read, engine or admin", t.Name))
		case t.Secret == "":
			faults = append(faults, fmt.Errorf("token %s has no secret; `settle keygen` makes one", t.Name))
		case taken:
			faults = append(faults, fmt.Errorf("tokens %s and %s have the same secret; give each its own", other.name, t.Name))
		}
		users[hash] = user{t.Name, t.Role}
	}
	return users, errors.Join(faults...)
}

// SetUsers replaces those who may use the API. With none it asks for no token.
func (s *Server) SetUsers(users Users) { s.users.Store(&users) }

func (u Users) find(r *http.Request) (found user, ok bool) {
	if len(u) == 0 {
		return user{role: api.RoleAdmin}, true
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	found, ok = u[sha256.Sum256([]byte(secret))]
	return found, ok && strings.EqualFold(scheme, "Bearer")
}

type userKey struct{}

func withUser(r *http.Request, u user) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), userKey{}, u))
}

func userOf(r *http.Request) user {
	u, _ := r.Context().Value(userKey{}).(user)
	return u
}

// neededRole returns the least role for a request to a route. A write that is not listed,
// as one that is mounted or added later, is an administrator's.
func neededRole(pattern string, r *http.Request) api.Role {
	switch pattern {
	case "GET /v1/assignments":
		if isSet(r, "confirm") { // moves then wait for the reader
			return api.RoleEngine
		}
	case "POST /v1/rebalance":
		if isSet(r, "dry_run") {
			return api.RoleRead
		}
	case "POST /v1/plan", "POST /v1/validate":
		return api.RoleRead
	case "POST /v1/assignments/{id}/confirm", "PUT /v1/load", "PUT /v1/profile",
		"PUT /v1/engines/{name}", "POST /v1/queries/{name}/confirm", "PUT /v1/queries/{name}/profile",
		"PUT /v1/queries/{name}", "DELETE /v1/queries/{name}": // mayWrite narrows the last two
		return api.RoleEngine
	}
	if strings.HasPrefix(pattern, "GET ") {
		return api.RoleRead
	}
	return api.RoleAdmin
}

func isSet(r *http.Request, parameter string) bool {
	set, _ := strconv.ParseBool(r.URL.Query().Get(parameter)) // the route reports what is neither
	return set
}

func (u user) require(role api.Role, what string) error {
	if slices.Index(roles, u.role) < slices.Index(roles, role) {
		return fail(http.StatusForbidden, "token %s has the role %s, and %s takes at least the role %s", u.name, u.role, what, role)
	}
	return nil
}

// mayWrite confines an engine's token to the queries that a coordinator runs.
func (u user) mayWrite(specs ...*query.Query) error {
	if slices.ContainsFunc(specs, func(spec *query.Query) bool { return spec != nil && spec.Engine == "" }) {
		return u.require(api.RoleAdmin, "a write to a query that names no engine")
	}
	return nil
}

// note puts a request that has taken effect into the history and the log, if it had a token.
func (s *Server) note(r *http.Request, d api.Decision) {
	if d.User, d.By, d.At = userOf(r).name, s.Name, s.WallClock(); d.User == "" {
		return
	}
	s.Logger.Info("request", "user", d.User, "action", d.Action, "route", r.Method+" "+r.URL.Path, "reason", d.Reason)
	_ = s.Writer.NoteRequest(d) // the ledger reports its own failures, and the request stands
}
