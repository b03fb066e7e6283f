package heuristic

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/arrange"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// arrangement states the problem of putting operators whole on nodes, each at
// first where from has most of it. It returns nil if one has nowhere to go.
func (s *Search) arrangement(operators, nodes []int, from [][]problem.Share) *arrange.Arrangement {
	unit := make([]float64, len(s.Dimensions))
	need := s.TotalDemand(operators)
	for d := range unit {
		unit[d] = max(lists.Sum(nodes, func(n int) float64 { return min(max(s.Room[n][d], 0), need[d]) })/float64(len(nodes)), math.SmallestNonzeroFloat64)
	}
	bins := make([]arrange.Bin, len(nodes))
	for b, n := range nodes {
		bins[b] = arrange.Bin{Room: make([]float64, len(unit)), Site: s.Nodes[n].Site}
		for d, room := range s.Room[n] {
			// The margin is above the drift of the search's sums, and within the tolerance.
			bins[b].Room[d] = min(max(room+s.Slack(n, d)/2, 0), 2*need[d])/unit[d] + 1e-12
		}
		if len(operators) == len(s.Movable) {
			bins[b].Price = s.Price(n)
		}
	}
	items, at := make([]arrange.Item, len(operators)), slices.Repeat([]int{-1}, len(operators))
	for k, i := range operators {
		if items[k] = s.item(i, operators, nodes, unit); math.IsInf(slices.Min(items[k].Cost), 1) {
			return nil
		}
		if from != nil && len(from[i]) > 0 {
			if b, ok := slices.BinarySearch(nodes, problem.Largest(from[i]).Node); ok {
				at[k] = b
			}
		}
	}
	s.Budget.Spend(30 * len(items) * len(bins))
	return arrange.New(items, bins, s.RTT, at, s.Random, s.Budget.Spend)
}

func (s *Search) item(i int, operators, nodes []int, unit []float64) arrange.Item {
	item := arrange.Item{Size: make([]float64, len(unit)), Cost: make([]float64, len(nodes)), Weight: s.weights[i]}
	for d := range unit {
		item.Size[d] = s.Demand(i, d) / unit[d]
	}
	for b, n := range nodes {
		if item.Cost[b] = math.Inf(1); lists.Contains(s.Domain[i], n) {
			item.Cost[b] = s.Operators[i].HostingCost(n, 1) + s.TrafficAt(i, n, s.Fixed)
		}
	}
	for _, l := range s.Links[i] {
		if other, ok := slices.BinarySearch(operators, l.Other); ok {
			item.Links = append(item.Links, arrange.Link{Other: other, Weight: l.Weight})
		}
	}
	for _, r := range s.Separations[i] {
		if other, ok := slices.BinarySearch(operators, r.Other); ok {
			domain := make([]int, len(nodes))
			for b, n := range nodes {
				domain[b] = r.Rule.DomainOf(n)
			}
			item.Separations = append(item.Separations, arrange.Separation{Other: other, Domain: domain})
		}
	}
	return item
}
