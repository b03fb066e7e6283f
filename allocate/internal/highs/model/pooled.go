package model

import (
	"math"

	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
)

// Pooled returns a model with the optimum of [Plain], if that is below ceiling,
// but without its symmetry. In each pool of interchangeable nodes, a node with
// whole operators is named after the first of them, its leader, and all other
// nodes are merged into one.
func Pooled(p *problem.Problem, ceiling float64) *Model {
	m := &Model{p: p, tight: true}
	whole := wholeByTraffic(p)
	var groups [][2]int
	for _, pool := range p.Interchangeable() {
		if price := p.Nodes[pool[0]].Price; price > 0 && ceiling/price < float64(len(pool)) {
			pool = pool[:int(math.Floor(ceiling/price+problem.CapacityTolerance))]
		}
		first := len(m.bins)
		m.addBins(pool, whole)
		groups = append(groups, [2]int{first, len(m.bins)})
	}
	rank := make([]int, len(p.Operators))
	for r, i := range whole {
		rank[i] = r
	}
	m.build(rank)

	var all []linear.Term
	for g, span := range groups {
		all = append(all, m.addCount(g, m.bins[span[0]:span[1]])...)
	}
	m.Rows.Add(float64(fewestNodes(p)), linear.Inf, all...)
	return m
}

func (m *Model) addBins(pool, whole []int) {
	if len(pool) < 2 || !mergeable(m.p, pool[0]) {
		for _, n := range pool {
			m.bins = append(m.bins, bin{nodes: []int{n}, leader: none})
		}
		return
	}
	for _, i := range whole {
		m.bins = append(m.bins, bin{nodes: pool, leader: i})
		if last := len(m.bins) - 1; m.most(i, last) == 0 {
			m.bins = m.bins[:last]
		}
	}
	m.bins = append(m.bins, bin{nodes: pool, leader: none, merged: true})
}

// addCount keeps the bins of pool g within its size, and returns its nodes in use.
func (m *Model) addCount(g int, bins []bin) []linear.Term {
	var used []linear.Term
	for _, b := range bins {
		used = append(used, term(b.open, 1))
	}
	if len(bins) > 0 && bins[len(bins)-1].merged {
		count := m.Whole(linear.Name("count", g), 0, float64(len(bins[0].nodes)))
		m.Rows.Equal(0, append(used, term(count, -1))...)
		return []linear.Term{term(count, 1)}
	}
	for k := 1; k < len(bins); k++ { // Of nodes that stay separate, the first ones are used.
		m.Rows.AtMost(0, term(bins[k].open, 1), term(bins[k-1].open, -1))
	}
	return used
}
