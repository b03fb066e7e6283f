package allocate

import (
	"math"
	"slices"
)

// fill returns placed with the operators of order added, one at a time and each
// where it is cheapest, or nil if one of them finds no room.
func (m *model) fill(placed [][]Share, order []int) [][]Share {
	shares := slices.Clone(placed)
	room := m.roomAfter(shares)
	used := m.used(shares)
	for _, i := range order {
		if shares[i] = m.pour(i, shares, room, used); shares[i] == nil {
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
func (m *model) pour(i int, shares [][]Share, room [][]float64, used []bool) []Share {
	op := &m.Operators[i]
	var held []Share
	for left := 1.0; left > residue; {
		best, bestFraction, least := -1, 0.0, math.Inf(1)
		// With few nodes to go, each must take its part of what is left.
		needed := max(left/float64(op.mostNodes()-len(held)), min(left, dust))
		for _, n := range m.domain[i] {
			fraction := min(left, m.portion(i, room[n], n))
			if fraction < needed || m.barred(i, n, shares) || fractionOn(held, n) > 0 {
				continue
			}
			cost := op.hostingCost(n, fraction)
			if !used[n] {
				cost += m.Nodes[n].Price
			}
			if cost /= fraction; cost > least {
				continue
			}
			if cost += m.pull(i, n, shares); cost < least || (cost == least && best >= 0 && fraction > bestFraction) {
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
