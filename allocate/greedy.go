package allocate

import (
	"cmp"
	"math"
	"slices"
)

// filling is a plan that is being built greedily.
type filling struct {
	*heuristics
	shares [][]Share
	room   [][]float64
	inUse  []bool
	// full holds a bit for each dimension in which a node has no room, which lets a
	// large cluster's full nodes be passed over quickly.
	full []uint64
}

// fill returns placed with what it lacks of the operators of order added, one at a
// time and each where it is cheapest, or nil if one of them finds no room.
func (s *heuristics) fill(placed [][]Share, order []int) [][]Share {
	f := filling{s, slices.Clone(placed), s.roomAfter(placed), s.used(placed), make([]uint64, len(s.Nodes))}
	for _, i := range order {
		if !f.pour(i) {
			return nil
		}
	}
	return f.shares
}

// pour fills an operator's cheapest nodes in turn, and reports whether all of it fitted.
func (f *filling) pour(i int) bool {
	left := 1.0
	for _, s := range f.shares[i] {
		left -= s.Fraction
	}
	for f.shares[i] = slices.Clone(f.shares[i]); left > residue; {
		node, fraction := f.cheapestNode(i, left)
		if node < 0 {
			return false
		}
		f.shares[i], f.inUse[node], left = withMore(f.shares[i], node, fraction), true, left-fraction
		addScaled(f.room[node], f.Operators[i].Demand, -fraction)
		f.full[node] = bits(f.room[node], func(d int) float64 { return residue*f.Nodes[node].Free[d] - f.room[node][d] })
	}
	return true
}

// bits marks the first 64 dimensions in which a value is positive.
func bits(dimensions []float64, value func(d int) float64) uint64 {
	var marks uint64
	for d := range dimensions {
		if value(d) > 0 {
			marks |= 1 << d
		}
	}
	return marks
}

// cheapestNode returns the node, or -1, that takes some of what is left of an
// operator at the least cost for each unit, and how much it takes.
func (f *filling) cheapestNode(i int, left float64) (best int, taken float64) {
	op := &f.Operators[i]
	// With few nodes to go, each must take its part of what is left.
	needed := left / float64(op.mostNodes()-len(f.shares[i]))
	needs := bits(op.Demand, func(d int) float64 { return op.Demand[d] })
	best, least, idlePool, tried := -1, math.Inf(1), -1, 0
	for _, n := range f.domain[i] {
		if f.full[n]&needs != 0 {
			continue
		}
		if !f.inUse[n] {
			if f.twins[n][0] == idlePool {
				continue // no better than its twin
			}
			idlePool = f.twins[n][0]
		}
		tried++
		fraction, held := min(left, f.portion(i, f.room[n], n)), fractionOn(f.shares[i], n)
		if fraction < min(left, dust) || (held == 0 && fraction < needed) || f.barred(i, n, f.shares) {
			continue
		}
		cost := op.hostingCost(n, held+fraction)
		if held > 0 {
			cost -= op.hostingCost(n, held)
		} else if !f.inUse[n] {
			cost += f.Nodes[n].Price
		}
		if cost = cost/fraction + f.pull(i, n, f.shares); cost < least || (cost == least && best >= 0 && fraction > taken) {
			best, taken, least = n, fraction, cost
		}
	}
	f.budget.spend(2*len(f.domain[i]) + 40*tried)
	return best, taken
}

// construct places every operator greedily, in the first order that works.
func (s *heuristics) construct() {
	for _, order := range [][]int{s.outwards(), s.hardestFirst(s.movable)} {
		if s.best == nil {
			s.evaluate(s.fill(s.fixed, order))
		}
	}
}

// outwards lists the movable operators by their distance from the Fixed ones, so
// that each has a placed neighbour to go to.
func (s *heuristics) outwards() []int {
	reached := make([]bool, len(s.Operators))
	order := make([]int, 0, len(reached))
	reach := func(i int) {
		if !reached[i] {
			reached[i], order = true, append(order, i)
		}
	}
	for i, fixed := range s.fixed {
		if fixed != nil {
			reach(i)
		}
	}
	fixed := len(order)
	for k, next := 0, 0; k < len(reached); k++ {
		for ; k == len(order); next++ {
			reach(next)
		}
		for _, l := range s.links[order[k]] {
			reach(l.other)
		}
	}
	return order[fixed:]
}

// hardestFirst orders operators by how few nodes they may be on or choose from,
// and then by bulk.
func (s *heuristics) hardestFirst(operators []int) []int {
	order := slices.Clone(operators)
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(
			cmp.Compare(s.Operators[a].mostNodes(), s.Operators[b].mostNodes()),
			cmp.Compare(len(s.eligible[a]), len(s.eligible[b])),
			cmp.Compare(s.bulk[b], s.bulk[a]))
	})
	return order
}
