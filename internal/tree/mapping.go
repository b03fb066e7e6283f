package tree

import (
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
)

// Entry is a key of a mapping and its value.
type Entry struct {
	Key string
	Value
}

// Entries returns a mapping whose keys are the user's own. Keys pass through
// canonical, if there is one, and must then differ.
func (v Value) Entries(canonical func(string) string) []Entry {
	entries := v.entries()
	lines := make(map[string]int, len(entries))
	unique := entries[:0]
	for _, entry := range entries {
		if canonical != nil {
			entry.Key = canonical(entry.Key)
		}
		if line, seen := lines[entry.Key]; seen {
			entry.repeats(line)
			continue
		}
		lines[entry.Key] = entry.line
		unique = append(unique, entry)
	}
	return unique
}

func (v Value) entries() []Entry {
	if !v.IsMapping() {
		if v.Present() {
			v.mismatch("a mapping, such as {key: value}")
		}
		return nil
	}
	entries, path := make([]Entry, 0, len(v.node.items)/2), v.path()
	for i := 0; i < len(v.node.items); i += 2 {
		key, value := v.node.items[i], v.node.items[i+1]
		name := strings.TrimSpace(key.text)
		if name == "" {
			v.faults.Addf(key.line, path, "a key is empty or not text; give it a name")
			continue
		}
		entry := Entry{name, Value{node: value, line: key.line, faults: v.faults, parent: path, name: fault.Clip(name)}}
		switch {
		// What follows such a comma may be part of a config, so it is not quoted.
		case value.bare && len(entries) > 0 && !strings.ContainsAny(name, ":="):
			entries[len(entries)-1].Failf("a comma inside braces ends the value; put text in quotes, and write a number without a comma")
		case value.kind == null && strings.ContainsAny(name, ":="):
			v.faults.Addf(key.line, path, "a key has no value; write key: value, with a space after the colon")
		default:
			entries = append(entries, entry)
		}
	}
	return entries
}

func (v Value) repeats(line int) { v.Failf("given twice, first on line %d; remove one", line) }

// Record is a mapping whose keys the format fixes.
type Record struct {
	Value
	names  []string
	fields []Value
	prefix string
}

// Record reads a mapping with the given fields. It lets "$schema" and keys that
// start with "x-" pass, as they serve editors and hold YAML anchors. It returns
// false if the value is no mapping.
func (v Value) Record(names []string) (Record, bool) {
	return v.record(names, func(entry Entry) {
		if entry.Key != "$schema" && !strings.HasPrefix(strings.ToLower(entry.Key), "x-") {
			entry.Failf("unknown field; %s", v.faults.Hint(entry.Key, slices.Values(names)))
		}
	})
}

// Pick is [Value.Record] for a mapping whose other keys are someone else's.
func (v Value) Pick(names []string) (Record, bool) { return v.record(names, func(Entry) {}) }

func (v Value) record(names []string, other func(Entry)) (Record, bool) {
	r := Record{Value: v, names: names, fields: make([]Value, len(names)), prefix: v.path()}
	if !v.IsMapping() {
		v.mismatch("a mapping with fields such as " + strings.Join(names[:min(3, len(names))], ", "))
		return r, false
	}
	for _, entry := range v.entries() {
		switch i := indexOfWord(names, entry.Key); {
		case i < 0:
			other(entry)
		case r.fields[i].node != nil:
			entry.repeats(r.fields[i].line)
		default:
			r.fields[i] = entry.Value
		}
	}
	return r, true
}

// Has reports whether the mapping has one of its fields, even as null.
func (r Record) Has(name string) bool { return r.Field(name).node != nil }

// Field returns one of the fields that the record was read with.
func (r Record) Field(name string) Value {
	if field := r.fields[slices.Index(r.names, name)]; field.node != nil {
		return field
	}
	return Value{line: r.line, faults: r.faults, parent: r.prefix, name: name}
}

var wordBreaks = strings.NewReplacer("_", "", "-", "", " ", "")

// indexOfWord finds word among names, so that max_nodes, max-nodes, maxNodes and
// MAX_NODES are all one.
func indexOfWord(names []string, word string) int {
	if i := slices.Index(names, word); i >= 0 {
		return i
	}
	word = wordBreaks.Replace(word)
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(wordBreaks.Replace(name), word) })
}
