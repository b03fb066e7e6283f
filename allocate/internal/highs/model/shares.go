package model

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/pool"
)

// dust is the size of a share that is only the solver's rounding.
const dust = 1e-8

// Shares returns the placement that x stands for, with its counts of nodes rounded
// up. x must split no whole operator.
func (m *Model) Shares(x []float64) [][]allocate.Share {
	shares := make([][]allocate.Share, len(m.p.Operators))
	taken := 0 // of the current pool, whose bins follow one another
	for b, bin := range m.bins {
		if b > 0 && m.node(b) != m.node(b-1) {
			taken = 0
		}
		count := min(int(math.Ceil(x[bin.open]-1e-6)), len(bin.nodes)-taken)
		switch nodes := bin.nodes[taken:][:max(count, 0)]; {
		case count > 1:
			m.spread(shares, x, b, nodes)
		case count == 1:
			for i := range shares {
				if column := m.share[i][b]; column != none && x[column] > dust {
					shares[i] = append(shares[i], allocate.Share{Node: nodes[0], Fraction: x[column]})
				}
			}
		}
		taken += max(count, 0)
	}
	for i, op := range m.p.Operators {
		if len(op.Fixed) > 0 {
			shares[i] = slices.Clone(op.Fixed)
		}
	}
	return shares
}

// spread deals the contents of merged bin b out to the nodes.
func (m *Model) spread(shares [][]allocate.Share, x []float64, b int, nodes []int) {
	parts, links := make([]pool.Part, len(shares)), make([]pool.Link, len(m.p.Streams))
	for i, op := range m.p.Operators {
		parts[i].Demand = op.Demand
		if column := m.share[i][b]; column != none && x[column] > dust {
			parts[i].Amount = x[column]
		}
	}
	for k, s := range m.p.Streams {
		links[k] = pool.Link{A: s.From, B: s.To, Weight: s.Weight}
	}
	for i, pieces := range pool.Spread(parts, links, m.p.Nodes[nodes[0]].Free, len(nodes)) {
		for _, piece := range pieces {
			shares[i] = append(shares[i], allocate.Share{Node: nodes[piece.Server], Fraction: piece.Fraction})
		}
	}
}

// Rounded returns the cost of x with its counts of nodes and pieces rounded up.
func (m *Model) Rounded(x []float64) float64 {
	cost := m.Offset
	for j, v := range x {
		if m.Integer[j] {
			v = math.Ceil(v - 1e-6)
		}
		cost += m.Cost[j] * v
	}
	return cost
}
