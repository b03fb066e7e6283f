package catalog

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/settle/settle/query"
)

// topologyOffer is the sites and links of one agent's config.
type topologyOffer struct {
	Version uint64 `json:"version,omitempty"`
	query.Topology
}

// OfferTopology states the sites and links that a node defines, unless it already does.
func (w Writer) OfferTopology(node string, t query.Topology, version uint64) error {
	return restate(w, key(topologyKind, node), topologyOffer{version, t}, len(t.Sites)+len(t.Links) == 0)
}

// chosenTopology is what the offers add up to.
type chosenTopology struct {
	query.Topology
	conflicts []string
}

// Topology returns the cluster's sites and links, which the caller must not change. Of
// each, the highest version that a node offers holds. Where offers of that version
// differ, the first node's by name holds everywhere, and conflicts says so.
func (c *Catalog) Topology() (t query.Topology, conflicts []string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.topology.Topology, c.topology.conflicts
}

// chooseTopology follows a change to the offers or the marks. The lock is held.
func (c *Catalog) chooseTopology() {
	sites, links := choice[string, query.Site]{}, choice[[2]string, query.Link]{}
	for _, node := range slices.Sorted(maps.Keys(c.topologies)) {
		offer := c.topologies[node]
		if c.marks[node].Forgotten {
			continue
		}
		for name, site := range offer.Sites {
			sites.consider(name, site, offer.Version, node, deepEqual)
		}
		for ends, link := range offer.Links {
			links.consider(ends, link, offer.Version, node, deepEqual)
		}
	}
	c.topology = chosenTopology{
		Topology: query.Topology{Sites: sites.values(), Links: links.values()},
		conflicts: slices.Concat(
			sites.conflicts(func(name string) string { return fmt.Sprintf("site %q", name) }),
			links.conflicts(func(ends [2]string) string { return fmt.Sprintf("the link from %q to %q", ends[0], ends[1]) })),
	}
}

func deepEqual[V any](a, b V) bool { return reflect.DeepEqual(a, b) }
