package snapshot

import (
	"cmp"
	"sync"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

// latencyMatrix holds the RTTs between the sites that have nodes.
type latencyMatrix struct {
	table  query.Latency
	siteOf []int // by node
	sites  []string
	rows   []int // by site: its row in the table, or -1
	// coordinates fits them on first use, since most plans need none.
	coordinates func() []costspace.Coordinate
}

func newLatencyMatrix(nodes []Node, table query.Latency, t query.Topology) *latencyMatrix {
	m := &latencyMatrix{table: table, siteOf: make([]int, len(nodes))}
	byName := map[string]int{}
	for id, n := range nodes {
		name := cmp.Or(n.Site, n.Name)
		if m.table.Sites == nil && t.IsZero() {
			name = "" // nothing tells the sites apart
		}
		if _, known := byName[name]; !known {
			row, listed := m.table.Sites[name]
			if !listed {
				row = -1
			}
			byName[name], m.sites, m.rows = len(m.sites), append(m.sites, name), append(m.rows, row)
		}
		m.siteOf[id] = byName[name]
	}
	m.coordinates = sync.OnceValue(func() []costspace.Coordinate { return costspace.Fit(len(m.sites), m.stated) })
	return m
}

func (m *latencyMatrix) stated(a, b int) (ms float64, known bool) {
	if i, j := m.rows[a], m.rows[b]; i >= 0 && j >= 0 && m.table.Ms[i][j] > 0 {
		return m.table.Ms[i][j], true
	}
	return m.table.Between(m.sites[a], m.sites[b])
}

// rtt returns ms between two different nodes at sites a and b.
func (m *latencyMatrix) rtt(a, b int) (ms float64, estimated bool) {
	if ms, known := m.stated(a, b); known {
		return ms, false
	}
	fitted := m.coordinates()
	return fitted[a].RTT(fitted[b]), true
}
