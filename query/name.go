package query

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
)

// reservedInNames would break a URL's path or "query/operator", or clash with
// the names that the optimiser gives to steps and copies.
const reservedInNames = `/\?#%~+`

// ValidName says why name cannot name a node, a query or an operator. A query's
// name may hold no dot either, so that "query.operator" has one reading.
func ValidName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty; give one")
	case len(name) > maxNameBytes:
		return fmt.Errorf("the name %s is longer than %d bytes; shorten it", fault.Quote(name), maxNameBytes)
	case name == "." || name == "..":
		return fmt.Errorf("the name %q cannot be part of a URL; choose another", name)
	case name != strings.TrimSpace(name):
		return fmt.Errorf("the name %s starts or ends with a space; remove it", fault.Quote(name))
	}
	for _, r := range name {
		if !unicode.IsPrint(r) || r == utf8.RuneError || strings.ContainsRune(reservedInNames, r) {
			return fmt.Errorf("the name %s holds %q; use printable characters other than %s", fault.Quote(name), r, reservedInNames)
		}
	}
	return nil
}

// readName reads a name that has to be there.
func readName(v tree.Value) string {
	v.Required("give a name")
	if v.IsList() || v.IsMapping() {
		return ""
	}
	return readOptionalName(v)
}

func readOptionalName(v tree.Value) string {
	name := v.Text()
	if name != "" {
		if err := ValidName(name); err != nil {
			v.Failf("%v", err)
		}
	}
	return name
}

// spaceName lets the default space, which is a keyword, be written in any case.
func spaceName(name string) string {
	if strings.EqualFold(name, DefaultSpace) {
		return DefaultSpace
	}
	return name
}
