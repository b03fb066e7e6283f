package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

var roleWords = map[string]api.Role{"read": api.RoleRead, "engine": api.RoleEngine, "admin": api.RoleAdmin, "administrator": api.RoleAdmin}

// readAccess reads a file with a name, a role and a token on each line. No error quotes
// a word, since one in the wrong column may be a token.
func readAccess(path string) (tokens []api.Token, faults error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	lines := map[string]int{} // by token
	for i, line := range strings.Split(text, "\n") {
		words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		t, err := parseAccess(words)
		if first, taken := lines[t.Secret]; taken && err == nil {
			err = fmt.Errorf("line %d has the same token; give each its own", first)
		}
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s:%d: %w", path, i+1, err))
		}
		tokens, lines[t.Secret] = append(tokens, t), i+1
	}
	if len(tokens) == 0 {
		return nil, badInputf("%s holds no token; write NAME ROLE TOKEN on each line", path)
	}
	return tokens, badInput(faults)
}

// minTokenLength keeps a name in the wrong column from becoming a token.
const minTokenLength = 16

func parseAccess(words []string) (api.Token, error) {
	if len(words) != 3 {
		return api.Token{}, errors.New("write three words: a name, a role and a token")
	}
	t := api.Token{Name: words[0], Role: roleWords[strings.ToLower(words[1])], Secret: words[2]}
	switch {
	case t.Role == "":
		return t, errors.New("the second word is the role; write read, engine or admin")
	case len(t.Secret) < minTokenLength || !isToken(t.Secret) || strings.ContainsAny(t.Secret, `"'`):
		return t, fmt.Errorf("the third word is the token: at least %d ASCII characters, without quotes; 'settle keygen' makes one", minTokenLength)
	case query.ValidName(t.Name) != nil:
		return t, errors.New("the first word is the name, which may hold what a node's name may")
	}
	return t, nil
}
