package tree

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/settle/settle/internal/fault"
)

func parseYAML(data []byte, faults *fault.List) []*node {
	c := converter{faults: faults, anchors: map[*yaml.Node]*anchor{}}
	var roots []*node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); !c.failed; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots
		} else if err != nil {
			addYAMLError(faults, data, err)
			break
		}
		for _, root := range document.Content {
			roots = append(roots, c.convert(root, 0))
		}
	}
	return nil
}

var (
	yamlError    = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	codeFence    = regexp.MustCompile("(?m)^```")
	slashComment = regexp.MustCompile(`(?m)^[ \t]*//`)
)

func addYAMLError(faults *fault.List, data []byte, err error) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 where the parser gives none
	problem, fix := parts[2], "check the indentation, brackets and quotes from here on"
	switch {
	case strings.Contains(problem, "max depth"):
		addTooDeep(faults, line)
		return
	case strings.Contains(problem, "unknown anchor"):
		// The parser's words quote the alias, which may be part of a config.
		problem, fix = "an alias has no anchor", "put text that starts with * in quotes"
	case codeFence.Match(data):
		fix = "remove the lines of backquotes around the text"
	case slashComment.Match(data):
		fix = "start a comment with #, not //"
	case bytes.Contains(data, []byte(":\u00a0")), bytes.Contains(data, []byte("\n\u00a0")):
		fix = "replace the no-break spaces by plain ones"
	case strings.Contains(problem, "cannot start any token"), strings.Contains(problem, "tab character"):
		fix = "indent with spaces, not tabs, and put text that starts with @, % or ` in quotes"
	case strings.Contains(problem, "mapping values"):
		fix = "check the indentation, and put text that holds a colon in quotes"
	}
	faults.Addf(line, "", "not valid YAML: %s; %s", problem, fix)
}

// converter turns YAML's nodes into ours, and resolves aliases and merge keys.
type converter struct {
	faults  *fault.List
	failed  bool
	anchors map[*yaml.Node]*anchor
	// size is about the bytes converted so far, with aliases spelled out, and
	// aliased the part of it that they add.
	size, aliased int
	deepest       int
}

// anchor is a converted value that aliases may repeat.
type anchor struct {
	node         *node
	size, height int
}

func (c *converter) convert(y *yaml.Node, depth int) *node {
	switch {
	case c.failed:
		return &node{}
	case y.Kind == yaml.AliasNode:
		return c.follow(y, depth)
	case y.Anchor == "":
		return c.build(y, depth)
	}
	size, deepest := c.size, c.deepest
	c.deepest = depth
	n := c.build(y, depth)
	c.anchors[y] = &anchor{node: n, size: c.size - size, height: c.deepest - depth}
	c.deepest = max(c.deepest, deepest)
	return n
}

func (c *converter) follow(alias *yaml.Node, depth int) *node {
	target := c.anchors[alias.Alias]
	if target == nil {
		c.fail(alias.Line, "an alias is inside its own anchor; remove it")
		return &node{}
	}
	c.size += target.size
	if c.aliased += target.size; c.aliased > MaxAliasBytes {
		c.fail(alias.Line, "aliases repeat more than %d MiB of text; use fewer", MaxAliasBytes>>20)
	}
	c.reach(depth+target.height, alias.Line)
	return target.node
}

func (c *converter) build(y *yaml.Node, depth int) *node {
	// Even an empty value takes memory and time, so it has to count.
	const overhead = 8
	c.size += overhead + len(y.Value)
	c.reach(depth, y.Line)
	n := &node{line: y.Line, text: y.Value, items: make([]*node, len(y.Content))}
	for i, child := range y.Content {
		n.items[i] = c.convert(child, depth+1)
	}
	switch tag := y.ShortTag(); {
	case y.Kind == yaml.SequenceNode:
		n.kind = list
	case y.Kind == yaml.MappingNode:
		n.kind = mapping
		markBare(n, y)
		c.merge(n, y)
	case tag == "!!null":
		n.kind = null
	case tag == "!!int", tag == "!!float", tag == "!!bool", y.Style == 0 && hugeNumber.MatchString(y.Value):
		n.kind = literal
	default:
		n.kind = text
	}
	return n
}

// markBare finds the empty values whose key has no colon. The parser puts them
// right at the end of their key, and others at least a colon further.
func markBare(n *node, y *yaml.Node) {
	for i := 1; i < len(y.Content) && y.Style&yaml.FlowStyle != 0; i += 2 {
		key, value := y.Content[i-1], y.Content[i]
		if value.Tag == "!!null" && value.Value == "" && value.Column <= key.Column+utf8.RuneCountInString(key.Value) {
			n.items[i].bare = true
		}
	}
}

// hugeNumber matches numbers that the parser takes for text as they overflow.
var hugeNumber = regexp.MustCompile(`^-?[1-9]\d{300,}$`)

// merge replaces each "<<" key of n by the entries that it names, where n has
// no entry of that name itself.
func (c *converter) merge(n *node, y *yaml.Node) {
	if !slices.ContainsFunc(y.Content, func(key *yaml.Node) bool { return key.Tag == "!!merge" }) {
		return
	}
	own, seen := n.items, map[string]bool{}
	for i := 0; i < len(own); i += 2 {
		seen[own[i].text] = true
	}
	n.items = nil
	for i := 0; i < len(own); i += 2 {
		switch value := own[i+1]; {
		case y.Content[i].Tag != "!!merge":
			n.items = append(n.items, own[i], value)
		case value.kind == list:
			for _, source := range value.items {
				c.inherit(n, source, seen)
			}
		default:
			c.inherit(n, value, seen)
		}
	}
}

func (c *converter) inherit(n, source *node, seen map[string]bool) {
	if source.kind != mapping {
		c.fail(n.line, "<< merges only mappings; point it at one")
		return
	}
	for i := 0; i < len(source.items); i += 2 {
		if key := source.items[i]; !seen[key.text] {
			seen[key.text] = true
			n.items = append(n.items, key, source.items[i+1])
		}
	}
}

func (c *converter) reach(depth, line int) {
	c.deepest = max(c.deepest, depth)
	if depth > MaxDepth && !c.failed {
		c.failed = true
		addTooDeep(c.faults, line)
	}
}

func (c *converter) fail(line int, format string, args ...any) {
	if !c.failed {
		c.failed = true
		c.faults.Addf(line, "", format, args...)
	}
}
