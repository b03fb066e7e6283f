package allocate

import (
	"math"
	"slices"
)

// leastPrices returns a bound on what the movable operators add in prices.
func (s *search) leastPrices() float64 {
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
func (m *model) cheapest(nodes []int, count int) float64 {
	return -sumOfLargest(nodes, count, func(n int) float64 { return -m.price(n) })
}

// fewestHolding returns how many of the nodes it takes to hold a need.
func (m *model) fewestHolding(nodes []int, need float64, room func(int) float64) int {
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
func (m *model) fewestForWhole(nodes []int, d int, room func(int) float64) int {
	var sizes []float64
	for _, i := range m.movable {
		if !m.splits(i) && m.demand(i, d) > 0 {
			sizes = append(sizes, m.demand(i, d))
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
func (m *model) cheapestHolding(nodes []int, need float64, room func(int) float64) float64 {
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, descending(func(n int) float64 { return room(n) / m.price(n) }))
	price := 0.0
	for _, n := range nodes {
		if need > 0 && room(n) > 0 {
			price += m.price(n) * min(1, need/room(n))
			need -= room(n)
		}
	}
	return price
}

// byValue orders the nodes that can hold anything, most room for the price first.
func (s *search) byValue() []int {
	movable := s.movable
	need := s.totalDemand(movable)
	nodes := slices.Clone(s.union(movable, s.domain))
	value := make([]float64, len(s.Nodes))
	for _, n := range nodes {
		holds := 1.0
		for d, room := range s.room[n] {
			if need[d] > 0 {
				holds = min(holds, max(room, 0)/need[d])
			}
		}
		if value[n] = math.Inf(1); s.price(n) > 0 {
			value[n] = holds / s.price(n)
		}
	}
	slices.SortStableFunc(nodes, descending(func(n int) float64 { return value[n] }))
	return nodes
}

func (m *model) totalDemand(operators []int) []float64 {
	need := make([]float64, len(m.Dimensions))
	for _, i := range operators {
		addScaled(need, m.Operators[i].Demand, 1)
	}
	return need
}

// enough returns how many of the first nodes together have room for all demand,
// or more than there are.
func (m *model) enough(nodes []int) int {
	need := m.totalDemand(m.movable)
	for k, n := range nodes {
		for d, room := range m.room[n] {
			need[d] -= max(room+capacityTolerance*m.Nodes[n].Free[d], 0)
		}
		if !slices.ContainsFunc(need, func(x float64) bool { return x > 0 }) {
			return k + 1
		}
	}
	return len(nodes) + 1
}
