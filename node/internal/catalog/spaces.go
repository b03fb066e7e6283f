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
	chosen := choice[string, query.Objective]{}
	for _, node := range slices.Sorted(maps.Keys(c.offers)) {
		for name, offer := range c.offers[node] {
			if !c.marks[node].Forgotten {
				chosen.consider(name, offer, offer.Version, node, query.Objective.Equal)
			}
		}
	}
	spaces, conflicts = chosen.values(), chosen.conflicts(func(name string) string { return fmt.Sprintf("cost space %q", name) })
	if _, defined := spaces[query.DefaultSpace]; !defined {
		spaces[query.DefaultSpace] = query.DefaultObjective()
	}
	return spaces, conflicts
}
