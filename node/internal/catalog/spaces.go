package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/query"
)

// Spaces returns the cluster's cost spaces: of each, the highest version that a
// node offers. Where offers of that version differ, the first node's by name
// holds everywhere, and conflicts says so.
func (c *Catalog) Spaces() (spaces map[string]query.Objective, conflicts []string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	spaces = map[string]query.Objective{}
	source, rival := map[string]string{}, map[string]string{}
	for _, node := range slices.Sorted(maps.Keys(c.offers)) {
		if c.marks[node].Forgotten {
			continue
		}
		for name, offer := range c.offers[node] {
			switch held, known := spaces[name]; {
			case !known || offer.Version > held.Version:
				spaces[name], source[name] = offer, node
				delete(rival, name)
			case offer.Version == held.Version && !offer.Equal(held):
				rival[name] = node
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rival)) {
		conflicts = append(conflicts, fmt.Sprintf(
			"nodes %s and %s define version %d of cost space %q differently, and %[1]s's holds; give the right one a higher version",
			source[name], rival[name], spaces[name].Version, name))
	}
	if _, defined := spaces[query.DefaultSpace]; !defined {
		spaces[query.DefaultSpace] = query.DefaultObjective()
	}
	return spaces, conflicts
}
