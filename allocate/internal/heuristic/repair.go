package heuristic

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// repair keeps as much of broken shares as still holds, and places the rest
// greedily. It returns nil if that finds no room.
func (s *Search) repair(broken [][]problem.Share) [][]problem.Share {
	// Whole operators cannot give way by a little, so they choose first.
	order := slices.Clone(s.Movable)
	slices.SortStableFunc(order, func(a, b int) int {
		first, second := &s.Operators[a], &s.Operators[b]
		return cmp.Or(cmp.Compare(first.MostNodes(), second.MostNodes()),
			cmp.Compare(second.MoveCost+second.StartCost, first.MoveCost+first.StartCost))
	})
	shares, room := slices.Clone(s.Fixed), s.RoomAfter(s.Fixed)
	for _, i := range order {
		shares[i] = s.salvage(i, broken[i], shares, room)
		for _, h := range shares[i] {
			lists.AddScaled(room[h.Node], s.Operators[i].Demand, -h.Fraction)
		}
	}
	return s.fill(shares, s.hardestFirst(s.Movable))
}

// salvage returns what an operator can keep of its shares beside those placed.
func (s *Search) salvage(i int, broken []problem.Share, placed [][]problem.Share, room [][]float64) []problem.Share {
	var kept []problem.Share
	left, most := 1.0, s.Operators[i].MostNodes()
	for _, h := range broken {
		if !lists.Contains(s.Domain[i], h.Node) || problem.FractionOn(kept, h.Node) > 0 || s.Barred(i, h.Node, placed) || s.isolated(i, h.Node, placed) {
			continue
		}
		// The last node that an operator may use must take all that is left.
		fraction := min(h.Fraction, left, s.Portion(i, room[h.Node], h.Node))
		if fraction >= problem.Dust && (len(kept) < most-1 || fraction > left-problem.Residue) {
			kept, left = problem.WithMore(kept, h.Node, fraction), left-fraction
		}
	}
	return kept
}

// isolated reports whether a node reaches no share of one of an operator's neighbours.
func (s *Search) isolated(i, node int, shares [][]problem.Share) bool {
	return slices.ContainsFunc(s.Links[i], func(l problem.Link) bool {
		return shares[l.Other] != nil &&
			!slices.ContainsFunc(shares[l.Other], func(h problem.Share) bool { return !math.IsInf(s.Distance(node, h.Node), 1) })
	})
}
