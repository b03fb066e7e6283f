package model

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/pool"
	"github.com/settle/settle/allocate/internal/problem"
)

// dust is the size of a share that is only the solver's rounding.
const dust = 1e-8

// Shares returns the placement that x stands for, with its counts of nodes rounded
// up. x must split no whole operator.
func (m *Model) Shares(x []float64) [][]problem.Share {
	shares := make([][]problem.Share, len(m.p.Operators))
	taken := 0 // of the current pool, whose bins follow one another
	for b, bin := range m.bins {
		if b > 0 && m.node(b) != m.node(b-1) {
			taken = 0
		}
		count := min(int(math.Ceil(x[bin.open]-1e-6)), len(bin.nodes)-taken)
		switch nodes := bin.nodes[taken:][:max(count, 0)]; {
		case count > 1:
			pool.Deal(m.p, shares, m.contents(x, b), nodes, slices.Repeat([][]float64{m.p.Nodes[nodes[0]].Free}, count))
		case count == 1:
			for i, amount := range m.contents(x, b) {
				if amount > 0 {
					shares[i] = problem.WithMore(shares[i], nodes[0], amount)
				}
			}
		}
		taken += max(count, 0)
	}
	for i, op := range m.p.Operators {
		if op.IsFixed() {
			shares[i] = slices.Clone(op.Fixed)
		}
	}
	return shares
}

// contents returns the fraction of each operator that x puts in bin b.
func (m *Model) contents(x []float64, b int) []float64 {
	amounts := make([]float64, len(m.p.Operators))
	for i := range amounts {
		if column := m.share[i][b]; column != none && x[column] > dust {
			amounts[i] = x[column]
		}
	}
	return amounts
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
