// Package diff says how two specs of a query differ, field by field.
package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

// Edit is what a command does to one query.
type Edit struct {
	Query  string `json:"query"`
	Action Action `json:"action"`
	// Fields lists what differs, for a change.
	Fields []Field `json:"fields,omitempty"`
}

// Action is the kind of an edit.
type Action string

// The actions.
const (
	Add    Action = "add"
	Change Action = "change"
	Remove Action = "remove"
	Keep   Action = "keep"
)

// Field is one value that differs, in JSON and base units. An absent one is empty.
type Field struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Fields lists the differences by path. The order of operators is none. An operator that
// comes or goes is one difference, and a config is not shown, since it may hold secrets.
func Fields(before, after query.Query) (fields []Field) {
	old, next := flatten(before), flatten(after)
	paths := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(next))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		was, is := old[path], next[path]
		operator := cmp.Or(was.operator, is.operator)
		if was.text == is.text || path != operator && old[operator].text != next[operator].text {
			continue
		}
		if strings.HasSuffix(path, "].config") {
			was.text, is.text = hide(was.text, "(a config)"), hide(is.text, "(another config)")
		}
		fields = append(fields, Field{path, was.text, is.text})
	}
	return fields
}

func hide(text, with string) string {
	if text == "" {
		return ""
	}
	return with
}

// leaf is a value, with the path of the operator that it is part of.
type leaf struct{ text, operator string }

func flatten(q query.Query) map[string]leaf {
	leaves := map[string]leaf{}
	add := func(prefix, operator string, record any) {
		for name, value := range object(record) {
			text, _ := json.Marshal(value) // it has just been decoded
			leaves[prefix+name] = leaf{string(text), operator}
		}
	}
	for _, op := range q.Operators {
		path := "operators[" + op.Name + "]"
		leaves[path] = leaf{"(an operator)", path}
		add(path+".", path, op)
	}
	q.Operators = nil
	add("", "", q)
	return leaves
}

// object returns a record's fields by their names in a file, so that a new one is covered too.
func object(record any) (fields map[string]any) {
	text, _ := json.Marshal(record) // a spec that has been read can be written
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // a config may hold integers that a float would round
	_ = decoder.Decode(&fields)
	return fields
}
