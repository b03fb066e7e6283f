package query

import (
	"maps"
	"slices"
	"strconv"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

var (
	spacesFields    = []string{"objective", "spaces", "version"}
	objectiveFields = []string{"traffic", "load", "weighting", "version", "jitter"}
)

// ParseSpaces returns the cost spaces that an agent's config file states, in its
// keys objective, spaces and version. It ignores all other keys. The error is an
// [*InputError].
func ParseSpaces(filename string, data []byte) (map[string]Objective, error) {
	spaces := map[string]Objective{}
	if err := readConfig(filename, data, spacesFields, func(file tree.Record) { spaces = readSpaces(file) }); err != nil {
		return nil, err
	}
	return spaces, nil
}

// readConfig passes some keys of an agent's config file to read, unless the file is empty.
func readConfig(filename string, data []byte, keys []string, read func(tree.Record)) error {
	faults := &fault.List{File: filename}
	if document, _ := parseOneDocument(string(data), faults); document.Present() {
		if record, ok := document.Pick(keys); ok {
			read(record)
		}
	}
	return inputError(faults)
}

func readSpaces(file tree.Record) map[string]Objective {
	version := readVersion(file.Field("version"), 0)
	spaces := map[string]Objective{}
	if objective := file.Field("objective"); objective.Present() {
		spaces[DefaultSpace] = readObjective(objective, version)
	}
	if !file.Field("spaces").AtMost(maxEntries, "spaces") {
		return spaces
	}
	for _, entry := range file.Field("spaces").Entries(spaceName) {
		if err := ValidName(entry.Key); err != nil {
			entry.Failf("%v", err)
		}
		if _, stated := spaces[entry.Key]; stated {
			entry.Failf("objective defines the default space already; keep one")
		}
		spaces[entry.Key] = readObjective(entry.Value, version)
	}
	return spaces
}

func readVersion(v tree.Value, fallback uint64) uint64 {
	written := v.Text()
	if written == "" {
		return fallback
	}
	version, err := strconv.ParseUint(written, 10, 64)
	if err != nil {
		v.Failf("%s is not a whole number; count versions as 1, 2, 3", fault.Quote(written))
	}
	return version
}

func readObjective(v tree.Value, version uint64) Objective {
	o := DefaultObjective()
	o.Version = version
	if !v.Present() {
		return o
	}
	r, _ := v.Record(objectiveFields)
	o.Version = readVersion(r.Field("version"), version)
	o.Traffic = r.Field("traffic").NumberOr(o.Traffic, quantity.Number)
	o.Jitter = r.Field("jitter").NumberOr(0, quantity.Number)
	if load := r.Field("load"); load.Present() {
		o.Load = map[string]float64{}
		maps.Copy(o.Load, readByResource(load, func(_ string, v tree.Value) float64 {
			return v.RequiredNumber(timeIn(1))
		}))
	}
	o.Weighting = readByResource(r.Field("weighting"), func(resource string, v tree.Value) Weighting {
		if _, weighted := o.Load[resource]; !weighted {
			v.Unknown("dimension of load", resource, slices.Sorted(maps.Keys(o.Load)))
		}
		if !v.Present() {
			return Squared
		}
		return tree.Keyword(v, Squared, Linear, Exponential)
	})
	return o
}

// timeIn returns a reader of times, in ms, whose bare numbers count in bareMs.
func timeIn(bareMs float64) func(string) (float64, error) {
	return func(s string) (float64, error) { return quantity.Milliseconds(s, bareMs) }
}
