// Package tree parses YAML and JSON into one form that remembers lines, and
// reads typed values from it while it collects faults.
package tree

import (
	"bytes"
	"encoding/json"

	"github.com/settle/settle/internal/charset"
	"github.com/settle/settle/internal/fault"
)

const (
	// MaxDepth keeps nesting from exhausting the stack, here or in an engine.
	MaxDepth = 100
	// MaxAliasBytes keeps aliases of aliases from growing a small file without end.
	MaxAliasBytes = 16 << 20
)

type kind uint8

const (
	null    kind = iota
	literal      // a number or a boolean
	text
	list
	mapping
)

// node is a parsed value. The aliases of a YAML anchor share one node. It is half the
// size of a yaml.Node, which counts in a snapshot: that has one for each pair of sites.
type node struct {
	kind kind
	// bare marks the null of a key that has not even a colon, as b in {a: 1, b}.
	bare bool
	line int
	// text is a scalar as it was written, without quotes and escapes.
	text string
	// source is the JSON that the node came from; it is empty for YAML.
	source string
	// items holds a list's items, or a mapping's keys and values in turn.
	items []*node
}

// Parse returns the documents of a file that are not empty. It returns false
// where the file is too broken to look into.
func Parse(data string, faults *fault.List) ([]Value, bool) {
	data, line, err := charset.Decode(data)
	if err != nil {
		faults.Addf(line, "", "%v", err)
		return nil, false
	}
	before := faults.Count()
	var documents []Value
	for _, root := range parse([]byte(data), faults) {
		if root.kind != null {
			documents = append(documents, Value{node: root, line: root.line, faults: faults})
		}
	}
	return documents, faults.Count() == before
}

// parse tries JSON first: it is many times faster, and YAML's parser refuses
// some valid JSON, such as surrogate pairs.
func parse(data []byte, faults *fault.List) []*node {
	if json.Valid(data) {
		return parseJSON(string(data), faults)
	}
	if !bytes.HasPrefix(bytes.TrimLeft(data, "[{ \t\n"), []byte(`"`)) {
		return parseYAML(data, faults)
	}
	line, problem := checkJSONStream(data)
	if problem == "" {
		return parseJSON(string(data), faults)
	}
	// It may be YAML in flow style. If not, its author thought of it as JSON.
	var asYAML fault.List
	if roots := parseYAML(data, &asYAML); asYAML.Count() == 0 {
		return roots
	}
	faults.Addf(line, "", "not valid JSON: %s", problem)
	return nil
}

func addTooDeep(faults *fault.List, line int) {
	faults.Addf(line, "", "values are nested more than %d deep; flatten them", MaxDepth)
}
