package cli

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query"
)

var (
	// modelKeys are the config keys that package query reads, as in a cluster file.
	modelKeys = []string{"objective", "spaces", "sites", "links", "calendar", "version"}
	// secretKeys are known only to be refused, since a config file is often shared.
	secretKeys = []string{"key", "token"}
)

// configFlags returns the flag that each config key sets.
func (s *settings) configFlags() map[string]*pflag.Flag {
	flags := map[string]*pflag.Flag{"labels": s.flags.Lookup("label")}
	s.flags.VisitAll(func(flag *pflag.Flag) { flags[configKey(flag)] = flag })
	delete(flags, "config")
	delete(flags, "help")
	return flags
}

func (s *settings) configKeys() []string {
	return slices.Concat(slices.Sorted(maps.Keys(s.configFlags())), modelKeys, secretKeys)
}

// readConfig sets each flag that is not yet set from the file, and returns all its faults.
func (s *settings) readConfig(path string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	faults := &fault.List{File: path}
	documents, _ := tree.Parse(text, faults)
	if len(documents) > 0 && documents[0].IsMapping() { // ParseSpaces reports any other shape
		file, _ := documents[0].Record(s.configKeys())
		s.setFlags(file, filepath.Dir(path))
	}
	var spacesErr, topologyErr error
	s.node.Spaces, spacesErr = query.ParseSpaces(path, []byte(text))
	s.node.Topology, s.node.TopologyVersion, topologyErr = query.ParseTopology(path, []byte(text))
	return mergeFaults(faults.Faults, spacesErr, topologyErr)
}

func (s *settings) setFlags(file tree.Record, dir string) {
	for _, key := range secretKeys {
		if v := file.Field(key); v.Present() {
			v.Failf("a %s does not go in this file; name a file that holds it with %[1]s_file", key)
		}
	}
	for key, flag := range s.configFlags() {
		if v := file.Field(key); v.Present() && !flag.Changed {
			setFlag(flag, v, dir)
		}
	}
}

// setFlag gives the flag a scalar, or each item of a list or entry of a mapping.
func setFlag(flag *pflag.Flag, v tree.Value, dir string) {
	kind := flag.Value.Type()
	takesMapping := kind == resourcesKind || kind == labelsKind
	takesList := takesMapping || kind == addressesKind || kind == idsKind
	texts, flat := v.Scalars()
	if !flat || v.IsMapping() && !takesMapping || v.IsList() && !takesList {
		v.Failf("write it as %s", kind)
		return
	}
	if v.IsMapping() {
		texts = mapped(slices.Collect(slices.Chunk(texts, 2)), func(entry []string) string { return entry[0] + "=" + entry[1] })
	}
	for _, text := range texts {
		if (kind == fileKind || kind == dirKind) && text != "" && !filepath.IsAbs(text) && !strings.HasPrefix(text, "~/") {
			text = filepath.Join(dir, text)
		}
		if err := flag.Value.Set(text); err != nil {
			v.Failf("%q: %v", text, err)
		}
	}
}

// mergeFaults lists by line, and once each, what several readers found in one file.
func mergeFaults(own []fault.Fault, others ...error) error {
	all := mapped(own, func(f fault.Fault) query.Fault { return query.Fault(f) })
	for _, err := range others {
		if input, ok := errors.AsType[*query.InputError](err); ok {
			all = append(all, input.Faults...)
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b query.Fault) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.String(), b.String())) })
	return &query.InputError{Faults: slices.Compact(all)}
}
