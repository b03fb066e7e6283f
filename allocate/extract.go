package allocate

import (
	"slices"

	"github.com/settle/settle/allocate/internal/pool"
)

// extract reads the result off the program; its shares only if that places every
// block below cutoff.
func (m *master) extract(cutoff float64) {
	shares := slices.Clone(m.held)
	var lanes [][]int
	complete := true
	for k, b := range m.blocks {
		placed := 0.0
		for j, column := range m.pools[k].columns {
			fraction := m.program.Value(column)
			if fraction <= residue {
				continue
			}
			placed += fraction
			nodes := slices.Repeat([]int{-1}, len(shares))
			for v, i := range b.operators {
				if nodes[i] = b.vertices[v].Nodes[m.pools[k].lanes[j][v]]; m.held[i] == nil {
					shares[i] = withMore(shares[i], nodes[i], fraction)
				}
			}
			lanes = append(lanes, nodes)
			m.budget.spend(50 * len(b.operators))
		}
		complete = complete && placed >= 1-10*capacityTolerance
	}
	if m.result.prices, m.result.lanes = m.prices, lanes; !complete {
		return
	}
	if m.program.Cost()+m.sunk >= cutoff {
		if !m.budget.over() {
			m.result.value = m.program.Cost() + m.sunk
		}
		return
	}
	for i := range shares {
		if m.held[i] == nil {
			normalise(shares[i])
		}
	}
	m.result.shares, m.result.value = shares, m.program.Cost()+m.sunk
}

// unmerged returns shares with the contents of each merged node dealt out.
func (r *relaxation) unmerged(shares [][]Share) [][]Share {
	shares = slices.Clone(shares)
	for leader, nodes := range r.merged {
		if len(nodes) == 0 {
			continue
		}
		amounts := make([]float64, len(shares))
		for i, held := range shares {
			if amounts[i] = fractionOn(held, leader); amounts[i] > 0 {
				shares[i] = slices.DeleteFunc(slices.Clone(held), func(s Share) bool { return s.Node == leader })
			}
		}
		r.deal(shares, amounts, nodes, slices.Repeat([][]float64{r.model.room[leader]}, len(nodes)))
	}
	return shares
}

// deal adds to shares an amount of each operator, spread over nodes with rooms.
func (s *relaxer) deal(shares [][]Share, amounts []float64, nodes []int, rooms [][]float64) {
	parts := make([]pool.Part, len(amounts))
	for i, amount := range amounts {
		parts[i] = pool.Part{Amount: amount, Demand: s.Operators[i].Demand}
	}
	var links []pool.Link
	for _, stream := range s.Streams {
		if amounts[stream.From] > 0 && amounts[stream.To] > 0 {
			links = append(links, pool.Link{A: stream.From, B: stream.To, Weight: stream.Weight})
		}
	}
	for i, pieces := range pool.SpreadOver(parts, links, rooms) {
		for _, piece := range pieces {
			shares[i] = withMore(shares[i], nodes[piece.Server], piece.Fraction)
		}
	}
	s.budget.spend(len(nodes) * (2*microsecond + 60*len(parts)))
}
