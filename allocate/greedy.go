package allocate

import (
	"cmp"
	"math"
	"slices"
)

// fill returns placed with the operators of order added, one at a time and each
// where it is cheapest, or nil if one of them finds no room.
func (s *search) fill(placed [][]Share, order []int) [][]Share {
	shares := slices.Clone(placed)
	room := s.roomAfter(shares)
	used := s.used(shares)
	for _, i := range order {
		if shares[i] = s.pour(i, shares, room, used); shares[i] == nil {
			return nil
		}
	}
	return shares
}

// used marks the nodes that hold a share.
func (m *model) used(shares [][]Share) []bool {
	used := make([]bool, len(m.Nodes))
	for _, held := range shares {
		for _, s := range held {
			used[s.Node] = true
		}
	}
	return used
}

// pour fills an operator's cheapest nodes in turn, and takes the room that it uses.
func (s *search) pour(i int, shares [][]Share, room [][]float64, used []bool) []Share {
	op := &s.Operators[i]
	var held []Share
	for left := 1.0; left > residue; {
		best, bestFraction, least := -1, 0.0, math.Inf(1)
		// With few nodes to go, each must take its part of what is left.
		needed := max(left/float64(op.mostNodes()-len(held)), min(left, dust))
		s.budget.spend(len(s.domain[i]) * 20)
		var lastIdle []int
		for _, n := range s.domain[i] {
			if twins := s.twins[n]; !used[n] && len(twins) > 1 {
				if lastIdle != nil && lastIdle[0] == twins[0] {
					continue // no better than its twin
				}
				lastIdle = twins
			}
			fraction := min(left, s.portion(i, room[n], n))
			if fraction < needed || s.barred(i, n, shares) || fractionOn(held, n) > 0 {
				continue
			}
			cost := op.hostingCost(n, fraction)
			if !used[n] {
				cost += s.Nodes[n].Price
			}
			if cost /= fraction; cost > least {
				continue
			}
			if cost += s.pull(i, n, shares); cost < least || (cost == least && best >= 0 && fraction > bestFraction) {
				best, bestFraction, least = n, fraction, cost
			}
		}
		if best < 0 {
			return nil
		}
		held = append(held, Share{Node: best, Fraction: bestFraction})
		addScaled(room[best], op.Demand, -bestFraction)
		used[best] = true
		left -= bestFraction
	}
	slices.SortFunc(held, byNode)
	return held
}

// pull returns the traffic between a whole operator on a node and the shares of
// its neighbours.
func (m *model) pull(i, node int, shares [][]Share) float64 {
	cost := 0.0
	for _, l := range m.links[i] {
		for _, s := range shares[l.other] {
			cost += carry(l.weight*s.Fraction, m.rtt(node, s.Node))
		}
	}
	return cost
}

// nodesInUse lists the nodes that hold a share.
func (m *model) nodesInUse(shares [][]Share) []int {
	used := m.used(shares)
	return filter(upTo(len(used)), func(n int) bool { return used[n] })
}

// construct places every operator greedily, in the first order that works.
func (s *search) construct() {
	for _, order := range [][]int{s.outwards(), s.hardestFirst(s.movable)} {
		if s.best == nil {
			s.evaluate(s.fill(s.fixed, order))
		}
	}
}

// outwards lists the movable operators by their distance from the Fixed ones, so
// that each has a placed neighbour to go to.
func (m *model) outwards() []int {
	reached := make([]bool, len(m.Operators))
	order := make([]int, 0, len(reached))
	reach := func(i int) {
		if !reached[i] {
			reached[i], order = true, append(order, i)
		}
	}
	for i, fixed := range m.fixed {
		if fixed != nil {
			reach(i)
		}
	}
	fixed := len(order)
	for k, next := 0, 0; k < len(reached); k++ {
		for ; k == len(order); next++ {
			reach(next)
		}
		for _, l := range m.links[order[k]] {
			reach(l.other)
		}
	}
	return order[fixed:]
}

// hardestFirst orders operators by how few nodes they may be on or choose from,
// and then by bulk.
func (s *search) hardestFirst(operators []int) []int {
	order := slices.Clone(operators)
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(
			cmp.Compare(s.Operators[a].mostNodes(), s.Operators[b].mostNodes()),
			cmp.Compare(len(s.eligible[a]), len(s.eligible[b])),
			cmp.Compare(s.bulk[b], s.bulk[a]))
	})
	return order
}

// mend keeps the operators whose shares still hold, those dearest to move first,
// and places the rest greedily. It returns nil if they find no room.
func (s *search) mend(broken [][]Share) [][]Share {
	shares, room := slices.Clone(s.fixed), s.roomAfter(s.fixed)
	order := slices.Clone(s.movable)
	slices.SortStableFunc(order, descending(func(i int) float64 { return s.Operators[i].MoveCost + s.Operators[i].StartCost }))
	var rest []int
	for _, i := range order {
		held, err := s.merged(&s.Operators[i], broken[i])
		if err != nil || len(held) > s.Operators[i].mostNodes() || slices.ContainsFunc(held, func(h Share) bool {
			return !contains(s.domain[i], h.Node) || s.barred(i, h.Node, shares) ||
				s.portion(i, room[h.Node], h.Node) < h.Fraction*(1-residue) || math.IsInf(s.pull(i, h.Node, shares), 1)
		}) {
			rest = append(rest, i)
			continue
		}
		shares[i] = held
		for _, h := range held {
			addScaled(room[h.Node], s.Operators[i].Demand, -h.Fraction)
		}
	}
	return s.fill(shares, s.hardestFirst(rest))
}
