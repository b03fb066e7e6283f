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
	bins, sites := make([]int, len(p.Operators)), make([]int, len(p.Operators))
	size := 0
	for _, site := range m.binsBySite() {
		for i := range p.Operators {
			before := bins[i]
			for _, b := range site {
				if !p.Operators[i].IsFixed() && p.Operators[i].Allows(m.node(b)) {
					bins[i]++
				}
			}
			sites[i] += min(1, bins[i]-before)
			size += bins[i] - before
		}
	}
	for _, s := range p.Streams {
		size += min(bins[s.From], bins[s.To]) + sites[s.From]*sites[s.To]
	}
	return size
}

func (m *Model) binsBySite() [][]int {
	return lists.GroupBy(lists.UpTo(len(m.bins)), func(b int) int { return m.p.Nodes[m.node(b)].Site })
}
