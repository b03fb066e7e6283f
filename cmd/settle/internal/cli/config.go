package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/settle/settle/query"
)

// spaceKeys are the config keys that [query.ParseSpaces] reads.
var spaceKeys = []string{"objective", "spaces", "version"}

// readConfig sets each flag that is not yet set from the file, and returns all its faults.
func (s *settings) readConfig(path string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	spaces, spacesErr := query.ParseSpaces(path, []byte(text))
	root, err := parseConfig(text)
	if err != nil {
		// The query package's reader knows the usual causes of broken YAML.
		return cmp.Or(spacesErr, fmt.Errorf("%s: %w", path, err))
	}
	if root == nil {
		return nil
	}
	var faults []error
	seen := map[*pflag.Flag]int{}
	for pair := range slices.Chunk(root.Content, 2) {
		key := pair[0]
		flag, err := s.lookup(key.Value)
		switch {
		case flag == nil:
		case seen[flag] > 0:
			err = fmt.Errorf("%s is given on line %d too; keep one", key.Value, seen[flag])
		case !flag.Changed:
			if err = setFromConfig(flag, pair[1], filepath.Dir(path)); err != nil {
				err = fmt.Errorf("%s: %w", key.Value, err)
			}
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s:%d: %w", path, key.Line, err))
		}
		seen[flag] = key.Line
	}
	s.node.Spaces = spaces
	return errors.Join(append(faults, spacesErr)...)
}

// parseConfig returns the file's one mapping, or nil if it holds only comments.
func parseConfig(text string) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		switch content := document.Content[0]; {
		case isNull(content):
		case root != nil:
			return nil, fmt.Errorf("line %d: a config file holds one document; remove the --- above", content.Line)
		case content.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("line %d: a config file holds lines of the form key: value", content.Line)
		default:
			root = content
		}
	}
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// lookup returns the flag of a config key, and nothing for a key of the cost
// spaces or one that is kept for editors and YAML anchors.
func (s *settings) lookup(key string) (*pflag.Flag, error) {
	if key == "$schema" || strings.HasPrefix(key, "x-") {
		return nil, nil
	}
	name := strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(key))
	switch name {
	case "labels":
		name = "label"
	case "key", "token":
		return nil, fmt.Errorf("a %s does not go in this file; name a file that holds it with %[1]s_file", name)
	}
	var found *pflag.Flag
	known := slices.Clone(spaceKeys)
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "config" || flag.Name == "help" {
			return
		}
		known = append(known, configKey(flag))
		if strings.ReplaceAll(flag.Name, "-", "") == name {
			found = flag
		}
	})
	if found != nil || slices.Contains(spaceKeys, name) {
		return found, nil
	}
	hint := suggest(key, known)
	if hint == "" {
		hint = "; 'settle agent --help' lists the settings"
	}
	return nil, fmt.Errorf("unknown key %q%s", key, hint)
}

func setFromConfig(flag *pflag.Flag, n *yaml.Node, dir string) error {
	kind := flag.Value.Type()
	texts, ok := flatten(n, kind)
	if !ok {
		return fmt.Errorf("write it as %s", kind)
	}
	for _, text := range texts {
		if (kind == fileKind || kind == dirKind) && text != "" && !filepath.IsAbs(text) && !strings.HasPrefix(text, "~/") {
			text = filepath.Join(dir, text)
		}
		if err := flag.Value.Set(text); err != nil {
			return fmt.Errorf("%q: %w", text, err)
		}
	}
	return nil
}

// flatten turns a value into what the flag would be given, once for each item of
// a list or entry of a map. It reports whether the kind of flag takes that shape.
func flatten(n *yaml.Node, kind string) (texts []string, ok bool) {
	n = resolved(n)
	isMap := kind == resourcesKind || kind == labelsKind
	switch {
	case isNull(n):
		return nil, true
	case n.Kind == yaml.ScalarNode:
		return []string{n.Value}, true
	case slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return resolved(item).Kind != yaml.ScalarNode }):
		return nil, false
	}
	texts = mapped(n.Content, func(item *yaml.Node) string { return resolved(item).Value })
	if n.Kind == yaml.SequenceNode {
		return texts, isMap || kind == addressesKind || kind == idsKind
	}
	return mapped(slices.Collect(slices.Chunk(texts, 2)), func(pair []string) string { return pair[0] + "=" + pair[1] }), isMap
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
