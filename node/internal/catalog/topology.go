package catalog

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/settle/settle/query"
)

// topologyOffer is the sites, links and calendar of one agent's config.
type topologyOffer struct {
	Version uint64 `json:"version,omitempty"`
	query.Topology
}

// OfferTopology states the sites, links and calendar that a node defines, unless it already does.
func (w Writer) OfferTopology(node string, t query.Topology, version uint64) error {
	return restate(w, key(topologyKind, node), topologyOffer{version, t}, t.IsZero() && t.Calendar.IsZero())
}

// chosenTopology is what the offers add up to.
type chosenTopology struct {
	query.Topology
	conflicts []string
}

// Topology returns the cluster's sites, links and calendar, which the caller must not change. Of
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
	calendar := choice[string, query.Calendar]{}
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
		if !offer.Calendar.IsZero() {
			calendar.consider("", offer.Calendar, offer.Version, node, query.Calendar.Equal)
		}
	}
	c.topology = chosenTopology{
		Topology: query.Topology{Sites: sites.values(), Links: links.values(), Calendar: calendar[""].value},
		conflicts: slices.Concat(
			calendar.conflicts(func(string) string { return "the calendar" }),
			sites.conflicts(func(name string) string { return fmt.Sprintf("site %q", name) }),
			links.conflicts(func(ends [2]string) string { return fmt.Sprintf("the link from %q to %q", ends[0], ends[1]) })),
	}
}

func deepEqual[V any](a, b V) bool { return reflect.DeepEqual(a, b) }
