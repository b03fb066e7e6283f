package heuristic

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// filling is a plan that is being built greedily.
type filling struct {
	*Search
	shares [][]problem.Share
	room   [][]float64
	// left holds the part of each operator that has no node yet.
	left []float64
	// paid marks the charges incurred so far.
	paid []bool
	// full holds a bit for each dimension in which a node has no room, which lets a
	// large cluster's full nodes be passed over quickly.
	full []uint64
}

func (s *Search) newFilling(placed [][]problem.Share) *filling {
	f := &filling{s, slices.Clone(placed), s.RoomAfter(placed), make([]float64, len(placed)), s.Incurred(placed), make([]uint64, len(s.Nodes))}
	for i, held := range placed {
		f.shares[i], f.left[i] = slices.Clone(held), 1
		for _, share := range held {
			f.left[i] -= share.Fraction
		}
	}
	return f
}

// fill returns placed with what it lacks of the operators of order added, one at a
// time and each where it is cheapest, or nil if one of them finds no room.
func (s *Search) fill(placed [][]problem.Share, order []int) [][]problem.Share {
	f := s.newFilling(placed)
	for _, i := range s.steadiestFirst(order) {
		if !f.place(i) || (s.Best != nil && s.HasPeriods() && s.Budget.Over()) {
			return nil
		}
	}
	return f.shares
}

// place fills an operator's cheapest nodes in turn, and reports whether all of it fitted.
func (f *filling) place(i int) bool {
	for f.left[i] > problem.Residue {
		node, fraction := f.cheapestNode(i, f.left[i])
		if node < 0 {
			return false
		}
		f.add(i, node, fraction)
	}
	return true
}

// add puts more of an operator on a node, and of others what that implies.
func (f *filling) add(i, node int, fraction float64) {
	f.addOwn(i, node, fraction)
	for _, heavy := range f.Implied[i] {
		if more := heavy.Part*problem.FractionOn(f.shares[i], node) - problem.FractionOn(f.shares[heavy.Operator], node); more > problem.Residue {
			f.addOwn(heavy.Operator, node, more)
		}
	}
}

func (f *filling) addOwn(i, node int, fraction float64) {
	f.shares[i], f.left[i] = problem.WithMore(f.shares[i], node, fraction), f.left[i]-fraction
	for _, charge := range f.Charges(i, node) {
		f.paid[charge] = true
	}
	lists.AddScaled(f.room[node], f.Operators[i].Demand, -fraction)
	f.full[node] = bits(f.room[node], func(d int) float64 { return problem.Residue*f.Nodes[node].Free[d] - f.room[node][d] })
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
	needed := left / float64(op.MostNodes()-len(f.shares[i]))
	needs := bits(op.Demand, func(d int) float64 { return op.Demand[d] })
	best, least, idlePool, tried := -1, math.Inf(1), -1, 0
	for _, n := range f.Domain[i] {
		if f.full[n]&needs != 0 {
			continue
		}
		if !f.paid[n] {
			if f.Class[n][0] == idlePool {
				continue // no better than the last of its class
			}
			idlePool = f.Class[n][0]
		}
		tried++
		fraction, held := min(left, f.Portion(i, f.room[n], n)), problem.FractionOn(f.shares[i], n)
		for _, heavy := range f.Implied[i] {
			j := heavy.Operator
			fraction = min(fraction, (problem.FractionOn(f.shares[j], n)+min(f.left[j], f.Portion(j, f.room[n], n)))/heavy.Part-held)
		}
		if fraction < min(left, problem.Dust) || (held == 0 && fraction < needed) || f.Barred(i, n, f.shares) {
			continue
		}
		cost := op.HostingCost(n, held+fraction)
		if held > 0 {
			cost -= op.HostingCost(n, held)
		}
		for _, charge := range f.Charges(i, n) {
			if !f.paid[charge] {
				cost += f.Charge(charge)
			}
		}
		if cost = cost/fraction + f.TrafficAt(i, n, f.shares); cost < least || (cost == least && best >= 0 && fraction > taken) {
			best, taken, least = n, fraction, cost
		}
	}
	f.Budget.Spend(2*len(f.Domain[i]) + tried*(40+len(f.Implied[i])*(40+len(f.Dimensions))))
	return best, taken
}

// Construct places every operator greedily, in the first order that works. With periods it
// tries each, since a plan to start from may never scale in.
func (s *Search) Construct() {
	for _, order := range [][]int{s.outwards(), s.hardestFirst(s.Movable)} {
		if s.Best == nil || s.HasPeriods() {
			s.Evaluate(s.fill(s.Fixed, order))
		}
	}
}

// ConstructByQuery gives each query in turn, with solve, a plan in the room and the
// bandwidth that those before it leave. Unlike [Search.Construct], it heeds limits on flows.
func (s *Search) ConstructByQuery(solve func(*anytime.State)) {
	queries := s.Queries()
	if len(queries) < 2 {
		return
	}
	plan := problem.Solution{Shares: slices.Clone(s.Fixed), Flows: make([][]problem.Flow, len(s.Streams))}
	for _, operators := range queries {
		e, sub := s.Restrict(plan, operators, s.Union(operators, s.Domain))
		if solve(sub); sub.Best == nil {
			return
		}
		e.Paste(plan, sub.Best)
	}
	s.Evaluate(plan.Shares)
}

// outwards lists the movable operators by their distance from the Fixed ones, so
// that each has a placed neighbour to go to.
func (s *Search) outwards() []int {
	reached := make([]bool, len(s.Operators))
	order := make([]int, 0, len(reached))
	reach := func(i int) {
		if !reached[i] {
			reached[i], order = true, append(order, i)
		}
	}
	for i, fixed := range s.Fixed {
		if fixed != nil {
			reach(i)
		}
	}
	fixed := len(order)
	for k, next := 0, 0; k < len(reached); k++ {
		for ; k == len(order); next++ {
			reach(next)
		}
		for _, l := range s.Links[order[k]] {
			reach(l.Other)
		}
	}
	return order[fixed:]
}

// hardestFirst orders operators by how few nodes they may be on or choose from,
// and then by bulk.
func (s *Search) hardestFirst(operators []int) []int {
	order := slices.Clone(operators)
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(
			cmp.Compare(s.Operators[a].MostNodes(), s.Operators[b].MostNodes()),
			cmp.Compare(len(s.Eligible[a]), len(s.Eligible[b])),
			cmp.Compare(s.Bulk[b], s.Bulk[a]))
	})
	return order
}
