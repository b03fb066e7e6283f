package allocate

import (
	"cmp"
	"math"
	"slices"
)

// mend keeps as much of broken shares as still holds, and places the rest
// greedily. It returns nil if that finds no room.
func (s *heuristics) mend(broken [][]Share) [][]Share {
	// Whole operators cannot give way by a little, so they choose first.
	order := slices.Clone(s.movable)
	slices.SortStableFunc(order, func(a, b int) int {
		first, second := &s.Operators[a], &s.Operators[b]
		return cmp.Or(cmp.Compare(first.mostNodes(), second.mostNodes()),
			cmp.Compare(second.MoveCost+second.StartCost, first.MoveCost+first.StartCost))
	})
	shares, room := slices.Clone(s.fixed), s.roomAfter(s.fixed)
	for _, i := range order {
		shares[i] = s.salvage(i, broken[i], shares, room)
		for _, h := range shares[i] {
			addScaled(room[h.Node], s.Operators[i].Demand, -h.Fraction)
		}
	}
	return s.fill(shares, s.hardestFirst(s.movable))
}

// salvage returns what an operator can keep of its shares beside those placed.
func (s *heuristics) salvage(i int, broken []Share, placed [][]Share, room [][]float64) []Share {
	var kept []Share
	left, most := 1.0, s.Operators[i].mostNodes()
	for _, h := range broken {
		if !contains(s.domain[i], h.Node) || fractionOn(kept, h.Node) > 0 || s.barred(i, h.Node, placed) || s.cutOff(i, h.Node, placed) {
			continue
		}
		// The last node that an operator may use must take all that is left.
		fraction := min(h.Fraction, left, s.portion(i, room[h.Node], h.Node))
		if fraction >= dust && (len(kept) < most-1 || fraction > left-residue) {
			kept, left = withMore(kept, h.Node, fraction), left-fraction
		}
	}
	return kept
}

// cutOff reports whether a node reaches no share of one of an operator's neighbours.
func (s *heuristics) cutOff(i, node int, shares [][]Share) bool {
	return slices.ContainsFunc(s.links[i], func(l link) bool {
		return shares[l.other] != nil &&
			!slices.ContainsFunc(shares[l.other], func(h Share) bool { return !math.IsInf(s.rtt(node, h.Node), 1) })
	})
}
