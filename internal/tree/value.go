package tree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/settle/settle/internal/fault"
)

// Value is a place in a file, which may hold nothing. Reading it as the wrong
// type records a fault and gives the zero value, so that reading can go on.
type Value struct {
	node   *node
	line   int
	faults *fault.List
	// parent and name make up the field's path, which only faults need.
	parent, name string
}

// Line returns the value's line, or its parent's where it is absent.
func (v Value) Line() int { return v.line }

// Present reports whether the file gives a value. Null counts as none.
func (v Value) Present() bool { return v.node != nil && v.node.kind != null }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node != nil && v.node.kind == list }

// IsMapping reports whether the value is a mapping.
func (v Value) IsMapping() bool { return v.node != nil && v.node.kind == mapping }

// Failf records a fault at the value.
func (v Value) Failf(format string, args ...any) {
	v.faults.Addf(v.line, v.path(), format, args...)
}

// Unknown records that the value names no known thing of its sort. The hint leaves
// out the unfit ones, which would only be the next fault.
func (v Value) Unknown(sort, name string, known []string, unfit ...string) {
	fit := func(yield func(string) bool) {
		for _, candidate := range known {
			if !slices.Contains(unfit, candidate) && !yield(candidate) {
				return
			}
		}
	}
	v.Failf("unknown %s %s; %s", sort, fault.Quote(name), v.faults.Hint(name, fit))
}

func (v Value) path() string {
	if v.parent == "" || v.name[0] == '[' {
		return v.parent + v.name
	}
	return v.parent + "." + v.name
}

// Labelled returns a list's item with its own name in its path, in place of its
// position.
func (v Value) Labelled() Value {
	if !v.IsMapping() || !strings.HasPrefix(v.name, "[") {
		return v
	}
	for i := 0; i < len(v.node.items); i += 2 {
		if key, value := v.node.items[i], v.node.items[i+1]; value.text != "" && strings.EqualFold(key.text, "name") {
			v.name = "[" + fault.Clip(value.text) + "]"
		}
	}
	return v
}

// Text returns a scalar as it was written, without space around it. Names such
// as 007 and no stay as they are.
func (v Value) Text() string {
	switch {
	case !v.Present():
		return ""
	case v.node.kind >= list:
		v.mismatch("a single value")
		return ""
	}
	return strings.TrimSpace(v.node.text)
}

// Required returns [Value.Text], which must not be empty.
func (v Value) Required(fix string) string {
	s := v.Text()
	if s == "" && !v.IsList() && !v.IsMapping() {
		v.Failf("missing; %s", fix)
	}
	return s
}

// Number reads a quantity, and reports whether the file gives a valid one.
func (v Value) Number(parse func(string) (float64, error)) (float64, bool) {
	if !v.Present() {
		return 0, false
	}
	if v.node.kind >= list {
		v.mismatch("a number")
		return 0, false
	}
	number, err := parse(v.node.text)
	if err != nil {
		v.Failf("%v", err)
		return 0, false
	}
	return number, true
}

// NumberOr reads a quantity that has a default.
func (v Value) NumberOr(fallback float64, parse func(string) (float64, error)) float64 {
	if number, given := v.Number(parse); given {
		return number
	}
	return fallback
}

// RequiredNumber reads a quantity that has no default.
func (v Value) RequiredNumber(parse func(string) (float64, error)) float64 {
	if !v.Present() {
		v.Failf("missing; give a number")
	}
	return v.NumberOr(0, parse)
}

// Bool reads a flag, which is false where absent.
func (v Value) Bool() bool {
	switch s := v.Text(); strings.ToLower(s) {
	case "true", "yes", "on", "y", "1":
		return true
	case "false", "no", "off", "n", "0", "":
	default:
		v.Failf("%s is neither true nor false; write one of them", fault.Quote(s))
	}
	return false
}

// Keyword returns the choice that the value spells, in any case, or "".
func Keyword[K ~string](v Value, choices ...K) K {
	s := v.Text()
	if s == "" {
		return ""
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	if i := indexOfWord(names, s); i >= 0 {
		return choices[i]
	}
	v.Unknown("value", s, names)
	return ""
}

// Len returns the length of [Value.List] without building it.
func (v Value) Len() int {
	switch {
	case v.IsList():
		return len(v.node.items)
	case v.Present():
		return 1
	}
	return 0
}

// List returns a list's items. Any other value counts as a list of one.
func (v Value) List() []Value {
	if !v.Present() {
		return nil
	}
	if !v.IsList() {
		return []Value{v}
	}
	items, path := make([]Value, len(v.node.items)), v.path()
	for i, item := range v.node.items {
		items[i] = Value{node: item, line: item.line, faults: v.faults, parent: path, name: "[" + strconv.Itoa(i) + "]"}
	}
	return items
}

// Scalars returns a scalar, a list's items, or a mapping's keys and values in turn, as
// they were written. It reports false if any of those is itself a list or a mapping.
func (v Value) Scalars() (texts []string, flat bool) {
	if v.Present() && !v.IsList() && !v.IsMapping() {
		return []string{v.node.text}, true
	}
	for _, item := range v.node.items {
		if item.kind >= list {
			return nil, false
		}
		texts = append(texts, item.text)
	}
	return texts, true
}

// AtMost reports whether a list or a mapping keeps to a limit, and records a
// fault if not.
func (v Value) AtMost(limit int, things string) bool {
	n := v.Len()
	if v.IsMapping() {
		n = len(v.node.items) / 2
	}
	if n > limit {
		v.Failf("%d %s are more than the limit of %d; use fewer", n, things, limit)
	}
	return n <= limit
}

func (v Value) mismatch(want string) {
	found := "a single value"
	switch {
	case !v.Present():
		found = "nothing"
	case v.IsList():
		found = "a list"
	case v.IsMapping():
		found = "a mapping"
	}
	v.Failf("found %s; give %s", found, want)
}
