package optimize

import (
	"cmp"
	"sync"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

// atlas holds the RTTs between the sites that have nodes.
type atlas struct {
	latency query.Latency
	siteOf  []int // by node
	sites   []string
	rows    []int // by site: its row in latency, or -1
	// coordinates fits them on first use, since most plans need none.
	coordinates func() []costspace.Coordinate
}

func newAtlas(c query.Cluster) *atlas {
	t := &atlas{latency: c.Latency, siteOf: make([]int, len(c.Nodes))}
	byName := map[string]int{}
	for id, n := range c.Nodes {
		name := cmp.Or(n.Site, n.Name)
		if c.Latency.Sites == nil && c.Topology.IsZero() {
			name = "" // one RTT for all pairs makes one site
		}
		if _, known := byName[name]; !known {
			row, listed := c.Latency.Sites[name]
			if !listed {
				row = -1
			}
			byName[name], t.sites, t.rows = len(t.sites), append(t.sites, name), append(t.rows, row)
		}
		t.siteOf[id] = byName[name]
	}
	t.coordinates = sync.OnceValue(func() []costspace.Coordinate { return costspace.Fit(len(t.sites), t.stated) })
	return t
}

func (t *atlas) stated(a, b int) (ms float64, known bool) {
	if i, j := t.rows[a], t.rows[b]; i >= 0 && j >= 0 && t.latency.Ms[i][j] > 0 {
		return t.latency.Ms[i][j], true
	}
	return t.latency.Between(t.sites[a], t.sites[b])
}

// rtt returns ms between two different nodes at sites a and b.
func (t *atlas) rtt(a, b int) (ms float64, estimated bool) {
	if ms, known := t.stated(a, b); known {
		return ms, false
	}
	fitted := t.coordinates()
	return fitted[a].RTT(fitted[b]), true
}
