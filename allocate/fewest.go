package allocate

import (
	"math"
	"slices"
)

// priceBound bounds what the movable operators add in node prices.
type priceBound struct {
	*state
	// patterns is the column generation that is being worked on, if any.
	patterns *knapsack
}

// newPriceBound returns a bound that reports to s.
func newPriceBound(s *state) *priceBound { return &priceBound{state: s} }

// byVolume proves what adding up demands shows.
func (s *priceBound) byVolume() { s.provePrices(s.leastPrices()) }

// leastPrices returns a bound on what the movable operators add in prices.
func (s *priceBound) leastPrices() float64 {
	movable := s.movable
	nodes := s.union(movable, s.domain)
	priced := filter(nodes, func(n int) bool { return s.price(n) > 0 })
	if len(priced) == 0 {
		return 0
	}
	s.budget.spend(60 * len(nodes) * (1 + len(s.Dimensions)))
	count, least := 0, 0.0
	if slices.ContainsFunc(movable, func(i int) bool { return subset(s.domain[i], priced) }) {
		count = 1
	}
	for d := range s.Dimensions {
		need := sum(movable, func(i int) float64 { return s.demand(i, d) })
		room := func(n int) float64 { return max(s.room[n][d]+2*capacityTolerance*s.Nodes[n].Free[d], 0) }
		need -= sum(filter(nodes, func(n int) bool { return s.price(n) == 0 }), room)
		count = max(count, s.fewestHolding(priced, need, room), s.fewestForWhole(nodes, d, room)-len(nodes)+len(priced))
		least = max(least, s.cheapestHolding(priced, need, room))
	}
	return max(least, s.cheapest(priced, count))
}

// cheapest returns the least price of so many of the nodes.
func (s *priceBound) cheapest(nodes []int, count int) float64 {
	return -sumOfLargest(nodes, count, func(n int) float64 { return -s.price(n) })
}

// fewestHolding returns how many of the nodes it takes to hold a need.
func (s *priceBound) fewestHolding(nodes []int, need float64, room func(int) float64) int {
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, descending(room))
	count := 0
	for ; need > 0 && count < len(nodes); count++ {
		need -= room(nodes[count])
	}
	return count
}

// fewestForWhole returns how many of the nodes the whole operators need, given that
// none holds more of a size than the largest does.
func (s *priceBound) fewestForWhole(nodes []int, d int, room func(int) float64) int {
	var sizes []float64
	for _, i := range s.movable {
		if !s.splits(i) && s.demand(i, d) > 0 {
			sizes = append(sizes, s.demand(i, d))
		}
	}
	slices.Sort(sizes)
	count, most := 0.0, room(slices.MaxFunc(nodes, ascending(room)))
	for k, size := range sizes {
		count = max(count, math.Ceil(float64(len(sizes)-k)/max(math.Floor(most/size), 1)))
	}
	return int(count)
}

// cheapestHolding returns the price of holding a need, if nodes came in fractions.
func (s *priceBound) cheapestHolding(nodes []int, need float64, room func(int) float64) float64 {
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, descending(func(n int) float64 { return room(n) / s.price(n) }))
	price := 0.0
	for _, n := range nodes {
		if need > 0 && room(n) > 0 {
			price += s.price(n) * min(1, need/room(n))
			need -= room(n)
		}
	}
	return price
}
