package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/arrange"
)

// arrangement states the problem of putting operators whole on nodes, each at
// first where from has most of it. It returns nil if one has nowhere to go.
func (s *heuristics) arrangement(operators, nodes []int, from [][]Share) *arrange.Arrangement {
	unit := make([]float64, len(s.Dimensions))
	need := s.totalDemand(operators)
	for d := range unit {
		unit[d] = max(sum(nodes, func(n int) float64 { return min(max(s.room[n][d], 0), need[d]) })/float64(len(nodes)), math.SmallestNonzeroFloat64)
	}
	bins := make([]arrange.Bin, len(nodes))
	for b, n := range nodes {
		bins[b] = arrange.Bin{Room: make([]float64, len(unit)), Site: s.Nodes[n].Site}
		for d, room := range s.room[n] {
			// The margin is above the drift of the search's sums, and within the tolerance.
			bins[b].Room[d] = min(max(room+s.Nodes[n].Free[d]*capacityTolerance/2, 0), 2*need[d])/unit[d] + 1e-12
		}
		if len(operators) == len(s.movable) {
			bins[b].Price = s.price(n)
		}
	}
	items, at := make([]arrange.Item, len(operators)), slices.Repeat([]int{-1}, len(operators))
	for k, i := range operators {
		if items[k] = s.item(i, operators, nodes, unit); math.IsInf(slices.Min(items[k].Cost), 1) {
			return nil
		}
		if from != nil && len(from[i]) > 0 {
			if b, ok := slices.BinarySearch(nodes, largest(from[i]).Node); ok {
				at[k] = b
			}
		}
	}
	s.budget.spend(30 * len(items) * len(bins))
	return arrange.New(items, bins, s.RTT, at, s.random, s.budget.spend)
}

func (s *heuristics) item(i int, operators, nodes []int, unit []float64) arrange.Item {
	item := arrange.Item{Size: make([]float64, len(unit)), Cost: make([]float64, len(nodes))}
	for d := range unit {
		item.Size[d] = s.demand(i, d) / unit[d]
	}
	for b, n := range nodes {
		if item.Cost[b] = math.Inf(1); contains(s.domain[i], n) {
			item.Cost[b] = s.Operators[i].hostingCost(n, 1) + s.pull(i, n, s.fixed)
		}
	}
	for _, l := range s.links[i] {
		if other, ok := slices.BinarySearch(operators, l.other); ok {
			item.Links = append(item.Links, arrange.Link{Other: other, Weight: l.weight})
		}
	}
	for _, r := range s.rivals[i] {
		if other, ok := slices.BinarySearch(operators, r.other); ok {
			domain := make([]int, len(nodes))
			for b, n := range nodes {
				domain[b] = r.rule.domain(n)
			}
			item.Rivals = append(item.Rivals, arrange.Rival{Other: other, Domain: domain})
		}
	}
	return item
}
