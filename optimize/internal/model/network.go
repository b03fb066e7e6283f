package model

import (
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/region"
)

// Connect gives the problem its RTTs, or reports that there are too many sites.
func (m *Model) Connect() bool {
	v := m.builder.View
	// Each site has a first node, and another if there is one.
	var first, other []int
	numbers := map[int]int{}
	for n, id := range m.IDs {
		site, known := numbers[v.Site(id)]
		if !known {
			site, first, other = len(first), append(first, id), append(other, id)
			numbers[v.Site(id)] = site
		}
		m.Nodes[n].Site, other[site] = site, id
	}
	if len(first) > region.MaxSites {
		for n := range m.Nodes {
			m.Nodes[n].Site = 0
		}
		m.RTT = [][]float64{{0}}
		return false
	}
	m.RTT = lists.Matrix(len(first), len(first))
	for a, from := range first {
		for b, to := range other[:a+1] {
			m.RTT[a][b], _ = v.RTT(from, to)
			m.RTT[b][a] = m.RTT[a][b]
		}
	}
	return true
}
