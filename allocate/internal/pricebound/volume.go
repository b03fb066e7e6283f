// Package pricebound bounds what any solution pays for its nodes, by bin-packing bounds.
package pricebound

import (
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/internal/lists"
)

// Bounder bounds what the movable operators add in node prices.
type Bounder struct {
	*anytime.State
	// patterns is the column generation that is being worked on, if any.
	patterns *knapsack
}

// New returns a bound that reports to s.
func New(s *anytime.State) *Bounder { return &Bounder{State: s} }

// ByVolume proves what adding up demands shows.
func (s *Bounder) ByVolume() {
	least := s.leastCharges(0)
	for term := 1; term < s.Terms() && !s.Budget.Over(); term++ {
		least += s.leastCharges(term)
	}
	s.ProvePrices(least)
}

// leastCharges returns a bound on the charges that the movable operators add in a term.
func (s *Bounder) leastCharges(term int) float64 {
	operators := lists.Filter(s.Movable, func(i int) bool { return s.Operators[i].Incurs(term) })
	price := func(n int) float64 { return s.Due(s.ChargeOf(term, n)) }
	nodes := s.Union(operators, s.Domain)
	priced := lists.Filter(nodes, func(n int) bool { return price(n) > 0 })
	if len(priced) == 0 {
		return 0
	}
	s.Budget.Spend(60 * len(nodes) * (1 + len(s.Dimensions)))
	count, least := 0, 0.0
	if slices.ContainsFunc(operators, func(i int) bool { return lists.Subset(s.Domain[i], priced) }) {
		count = 1
	}
	for d := range s.Dimensions {
		need := lists.Sum(operators, func(i int) float64 { return s.Takes(term, i, d) })
		if need == 0 {
			continue
		}
		room := func(n int) float64 { return max(s.Room[n][d]+2*s.Slack(n, d), 0) }
		need -= lists.Sum(lists.Filter(nodes, func(n int) bool { return price(n) == 0 }), room)
		count = max(count, lists.FewestReaching(priced, need, room))
		least = max(least, cheapestHolding(priced, need, room, price))
	}
	return max(least, cheapest(priced, count, price))
}

// cheapest returns the least price of so many of the nodes.
func cheapest(nodes []int, count int, price func(int) float64) float64 {
	return -lists.SumOfLargest(nodes, count, func(n int) float64 { return -price(n) })
}

// cheapestHolding returns the price of holding a need, if nodes came in fractions.
func cheapestHolding(nodes []int, need float64, room, price func(int) float64) float64 {
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, lists.Descending(func(n int) float64 { return room(n) / price(n) }))
	total := 0.0
	for _, n := range nodes {
		if need > 0 && room(n) > 0 {
			total += price(n) * min(1, need/room(n))
			need -= room(n)
		}
	}
	return total
}
