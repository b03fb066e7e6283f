package colgen

import (
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
)

// extract reads the result off the program; its shares only if that places every
// block below cutoff.
func (m *master) extract(cutoff float64) {
	shares := slices.Clone(m.held)
	var columns [][]int
	complete := true
	if len(m.DelayLimits) > 0 {
		m.result.flows = make([][]problem.Flow, len(m.Streams))
	}
	for k, b := range m.blocks {
		placed := 0.0
		for j, column := range m.pools[k].columns {
			fraction := m.program.Value(column)
			if fraction <= problem.Residue {
				continue
			}
			placed += fraction
			nodes := slices.Repeat([]int{-1}, len(shares))
			for v, i := range b.operators {
				if nodes[i] = b.vertices[v].Nodes[m.pools[k].picks[j][v]]; m.held[i] == nil {
					shares[i] = problem.WithMore(shares[i], nodes[i], fraction)
				}
			}
			if flows := m.result.flows; flows != nil {
				b.eachFlow(m.pools[k].picks[j], func(l *leg, f problem.Flow) {
					flows[l.Stream] = problem.WithFlow(flows[l.Stream], f.From, f.To, fraction*f.Fraction)
				})
			}
			columns = append(columns, nodes)
			m.Budget.Spend(50 * len(b.operators))
		}
		complete = complete && placed >= 1-10*problem.CapacityTolerance
	}
	if m.result.prices, m.result.tolls, m.result.columns = m.prices, m.tolls, columns; !complete {
		return
	}
	if m.program.Cost()+m.sunk >= cutoff {
		if !m.Budget.Over() {
			m.result.value = m.program.Cost() + m.sunk
		}
		return
	}
	for i := range shares {
		if m.held[i] == nil {
			problem.Normalise(shares[i])
		}
	}
	m.result.shares, m.result.value = shares, m.program.Cost()+m.sunk
}

// unmerged returns shares with the contents of each merged node dealt out.
func (r *relaxation) unmerged(shares [][]problem.Share) [][]problem.Share {
	shares = slices.Clone(shares)
	for leader, nodes := range r.merged {
		if len(nodes) == 0 {
			continue
		}
		amounts := make([]float64, len(shares))
		for i, held := range shares {
			if amounts[i] = problem.FractionOn(held, leader); amounts[i] > 0 {
				shares[i] = slices.DeleteFunc(slices.Clone(held), func(s problem.Share) bool { return s.Node == leader })
			}
		}
		r.Deal(shares, amounts, nodes, slices.Repeat([][]float64{r.Room[leader]}, len(nodes)))
	}
	return shares
}
