package catalog

import (
	"cmp"
	"fmt"
	"slices"
)

// choice holds, for each thing that agents' configs define, the definition that wins.
type choice[K comparable, V any] map[K]definition[V]

type definition[V any] struct {
	value   V
	version uint64
	// by is the node that offers it, and rival one that defines that version otherwise.
	by, rival string
}

// consider takes in a definition. Nodes come in the order of their names.
func (c choice[K, V]) consider(key K, value V, version uint64, node string, equal func(a, b V) bool) {
	switch held, known := c[key]; {
	case !known || version > held.version:
		c[key] = definition[V]{value: value, version: version, by: node}
	case version == held.version && !equal(value, held.value):
		held.rival = cmp.Or(held.rival, node)
		c[key] = held
	}
}

func (c choice[K, V]) values() map[K]V {
	values := make(map[K]V, len(c))
	for key, d := range c {
		values[key] = d.value
	}
	return values
}

func (c choice[K, V]) conflicts(describe func(K) string) (conflicts []string) {
	for key, d := range c {
		if d.rival != "" {
			conflicts = append(conflicts, fmt.Sprintf(
				"nodes %s and %s define version %d of %s differently, and %[1]s's holds; give the right one a higher version",
				d.by, d.rival, d.version, describe(key)))
		}
	}
	slices.Sort(conflicts)
	return conflicts
}
