package model

import (
	"math"

	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
)

// addShares adds the share columns, and the rows that place all of each operator.
func (m *Model) addShares(rank []int) {
	m.share = make([][]int, len(m.p.Operators))
	for i := range m.p.Operators {
		m.share[i] = make([]int, len(m.bins))
		var all []linear.Term
		for b := range m.bins {
			m.share[i][b] = m.addShare(i, b, rank)
			if m.share[i][b] != none {
				all = append(all, term(m.share[i][b], 1))
			}
		}
		if !m.p.Operators[i].IsFixed() {
			m.Rows.Equal(1, all...)
		}
	}
}

func (m *Model) addShare(i, b int, rank []int) int {
	op, bin, n := &m.p.Operators[i], m.bins[b], m.node(b)
	label, cost := linear.Name("share", i, b), 0.0
	if op.Cost != nil {
		cost = op.Cost[n]
	}
	most := m.most(i, b)
	switch {
	case most == 0 || math.IsInf(cost, 1):
		return none
	case op.IsFixed():
		column := m.Continuous(label, cost, most)
		m.Lower[column] = most
		return column
	case splits(op):
		return m.Continuous(label, cost, min(1, most*float64(bin.size())))
	case bin.merged || bin.leader != none && rank[i] < rank[bin.leader]:
		return none
	default:
		return m.Whole(label, cost, 1)
	}
}

// size returns the most nodes that the bin stands for.
func (b bin) size() int {
	if b.merged {
		return len(b.nodes)
	}
	return 1
}

// most returns the largest share of operator i that one node of bin b can hold.
func (m *Model) most(i, b int) float64 {
	op, n, leader := &m.p.Operators[i], m.node(b), m.bins[b].leader
	if op.IsFixed() {
		return problem.FractionOn(op.Fixed, n)
	}
	if !op.Allows(n) {
		return 0
	}
	most := 1.0
	for d, demand := range op.Demand {
		if demand == 0 {
			continue
		}
		free := m.p.Nodes[n].Free[d]
		if leader != none && leader != i {
			free -= m.p.Operators[leader].Demand[d]
		}
		if demand > free+m.p.Slack(n, d) {
			most = min(most, max(free, 0)/demand)
		}
	}
	if most < 1 && !splits(op) {
		return 0
	}
	return most
}

// addCapacity prices bin b, and keeps its shares within what its open nodes have free.
func (m *Model) addCapacity(b int) {
	bin, node := &m.bins[b], &m.p.Nodes[m.node(b)]
	if bin.leader == none {
		bin.open = m.Whole(linear.Name("used", b), node.Price, float64(bin.size()))
	} else {
		bin.open = m.share[bin.leader][b]
		m.Cost[bin.open] += node.Price
	}
	if node.Price == 0 && len(bin.nodes) == 1 {
		m.Lower[bin.open] = 1 // Nothing is gained by branching on a node that costs nothing.
	}
	for i := range m.p.Operators {
		switch column := m.share[i][b]; {
		case column == none || column == bin.open:
		case m.p.Operators[i].IsFixed():
			m.Lower[bin.open] = 1
		case m.Lower[bin.open] == 0:
			m.Rows.AtMost(0, term(column, 1), term(bin.open, -m.most(i, b)))
		}
	}
	for d, free := range node.Free {
		// Rows are in parts of a node, since bytes and cores would defeat the tolerances.
		row := []linear.Term{term(bin.open, -1)}
		if free <= 0 {
			row, free = nil, 0
		}
		total := 0.0
		for i, op := range m.p.Operators {
			if column := m.share[i][b]; column != none && op.Demand[d] > 0 {
				part := 1.0
				if free > 0 {
					part = op.Demand[d] / free
				}
				row = append(row, term(column, part))
				total += op.Demand[d]
			}
		}
		if total > free {
			m.Rows.AtMost(0, row...)
		}
	}
}
