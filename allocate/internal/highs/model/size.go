package model

import (
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// Size estimates the columns of p's pooled model, without building it.
func Size(p *problem.Problem) int {
	m := &Model{p: p}
	whole := wholeByTraffic(p)
	for _, pool := range p.Interchangeable() {
		m.addBins(pool, whole)
	}
	bins, zones := make([]int, len(p.Operators)), make([]int, len(p.Operators))
	size := 0
	for _, zone := range m.binsByZone() {
		for i := range p.Operators {
			before := bins[i]
			for _, b := range zone {
				if !p.Operators[i].IsFixed() && p.Operators[i].Allows(m.node(b)) {
					bins[i]++
				}
			}
			zones[i] += min(1, bins[i]-before)
			size += bins[i] - before
		}
	}
	for _, s := range p.Streams {
		size += min(bins[s.From], bins[s.To]) + zones[s.From]*zones[s.To]
	}
	return size
}

// binsByZone groups the bins by site and by the limits that list them. Under a delay
// limit each is on its own, since events reach it at a time of its own.
func (m *Model) binsByZone() [][]int {
	limits, leaders := m.p.IndexLimits(), make(map[int][]int) // by site
	return lists.GroupBy(lists.UpTo(len(m.bins)), func(b int) int {
		site := m.p.Nodes[m.node(b)].Site
		for _, leader := range leaders[site] {
			if len(m.p.DelayLimits) == 0 && limits.Alike(m.node(leader), m.node(b)) {
				return leader
			}
		}
		leaders[site] = append(leaders[site], b)
		return b
	})
}
