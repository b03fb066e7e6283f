package heuristic

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/arrange"
	"github.com/settle/settle/allocate/internal/colgen"
	"github.com/settle/settle/allocate/internal/pool"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// Consolidate looks for plans on fewer nodes, and for a fresh arrangement of the
// nodes in use. It works on whole operators, and lets the split ones fill in.
func (s *Search) Consolidate() {
	if t := s.unfinished; t != nil {
		if t.TightenCutoff(); !t.Descend() {
			return
		}
		s.unfinished = nil
	}
	all := s.Union(s.Movable, s.Domain)
	if s.Best == nil && s.tractableOn(len(all)) {
		s.packOn(all, s.start, s.Budget.Left())
	}
	if len(s.Streams) == 0 && s.Best != nil { // Shrinking gets there too, by surer steps.
		s.Budget.Within(s.Budget.Left()/8, s.packOnFewest)
	} else {
		s.packOnFewest()
	}
	if s.Best == nil && !s.Stopped() {
		s.packOn(all, nil, s.Budget.Left())
	}
	s.shrink()
	if s.Best != nil && !s.Stopped() && len(s.Streams) > 0 {
		s.packOn(s.NodesInUse(s.Best.Shares), s.Best.Shares, s.Budget.Left())
	}
}

// packOnFewest tries the cheapest nodes that have room for everything, and then
// ever more of them.
func (s *Search) packOnFewest() {
	nodes := s.byValue()
	fewest := s.enough(nodes)
	for extra := 0; fewest+extra <= len(nodes) && !s.Stopped(); extra = 2*extra + 1 {
		set := slices.Sorted(slices.Values(nodes[:fewest+extra]))
		if s.saves(set) && s.packOn(set, nil, s.Budget.Left()/8) {
			return
		}
	}
}

// shrink empties nodes, twice as many after each success and one after a failure.
// Once even one fails, it looks for the reason.
func (s *Search) shrink() {
	for count := 1; s.Best != nil && !s.Stopped(); {
		before, set := s.Cost(), s.fewer(count)
		promising := set != nil && s.saves(set)
		if promising {
			s.packOn(set, s.Best.Shares, s.Budget.Left()*3/int64(4*count))
		}
		switch {
		case s.Cost() < before:
			count *= 2
		case count > 1:
			count = 1
		case promising:
			s.priceBound.ByPatterns(s.Budget.Left() * 2 / 3)
			return
		default:
			return
		}
	}
}

// saves reports whether a set of nodes has a lower price than the best plan's, by
// enough to matter beside its other costs, yet not so low that the bound rules it out.
func (s *Search) saves(nodes []int) bool {
	const noticeable = 0.02
	price := lists.Sum(nodes, s.Price)
	if s.Best == nil {
		return price >= s.Prices*(1-anytime.GapTolerance)
	}
	now := lists.Sum(s.NodesInUse(s.Best.Shares), s.Price)
	return price >= s.Prices*(1-anytime.GapTolerance) && now-price > noticeable*(s.Cost()-now)+s.Tolerance()
}

// fewer returns the nodes in use but a count of those that hold least for their price,
// if the others have room enough.
func (s *Search) fewer(count int) []int {
	nodes := s.NodesInUse(s.Best.Shares)
	held := make([]float64, len(s.Nodes))
	for i, shares := range s.Best.Shares {
		for _, share := range shares {
			held[share.Node] += share.Fraction * s.Bulk[i] * (1 + s.Random.Float64())
		}
	}
	priced := slices.Clone(lists.Filter(nodes, func(n int) bool { return s.Price(n) > 0 }))
	if len(priced) < count {
		return nil
	}
	slices.SortFunc(priced, lists.Ascending(func(n int) float64 { return held[n] / s.Price(n) }))
	if nodes = lists.Filter(nodes, func(n int) bool { return !slices.Contains(priced[:count], n) }); s.enough(nodes) > len(nodes) {
		return nil
	}
	return nodes
}

// packOn looks for a plan on a set of nodes, starting from shares if there are
// any, and reports whether it found one.
func (s *Search) packOn(nodes []int, from [][]problem.Share, effort int64) bool {
	whole := lists.Filter(s.Movable, func(i int) bool { return !s.Splits(i) })
	a := s.arrangement(whole, nodes, from)
	if a == nil {
		return false
	}
	if !s.pack(a, whole, effort) {
		return false
	}
	found := false
	if s.Best == nil || s.saves(nodes) {
		if found = s.fillIn(nodes, whole, a.At); !found && len(whole) == len(s.Movable) {
			return false
		}
	}
	if len(s.Streams) == 0 || len(whole) == 0 || s.Stopped() {
		return found
	}
	at := a.Anneal(int(min(s.Budget.Left()/300, int64(annealTries*len(whole)*len(nodes)))))
	if at == nil {
		at = a.At
	}
	return s.fillIn(nodes, whole, at) || found
}

// pack makes the whole operators of an arrangement fit, and reports whether it did. Of the
// two searches for that, the one that last succeeded gets most of the effort.
func (s *Search) pack(a *arrange.Arrangement, whole []int, effort int64) (packed bool) {
	first := effort / 2
	if s.ejects {
		first = effort / 16
	}
	if s.Budget.Within(first, func() { packed = a.Pack() }); packed {
		s.ejects = false
		return true
	}
	s.Budget.Within(effort-first, func() { packed = a.Eject() })
	for k, i := range whole {
		s.weights[i] = a.Weight(k)
	}
	s.ejects = s.ejects || packed
	return packed
}

// annealTries bounds an annealing run, for each item and bin; longer ones gain nothing.
const annealTries = 2000

// fillIn puts each whole operator on its bin, lets the split ones fill
// the room that is left on nodes, and reports whether they fitted.
func (s *Search) fillIn(nodes, whole, at []int) bool {
	shares := slices.Clone(s.Fixed)
	for k, i := range whole {
		shares[i] = []problem.Share{{Node: nodes[at[k]], Fraction: 1}}
	}
	split := lists.Filter(s.Movable, s.Splits)
	switch {
	case len(split) == 0:
		return s.Evaluate(shares) != nil
	case s.Best != nil && s.Budget.Cancelled:
		return false
	case !s.tractableOn(len(nodes)):
		return s.Evaluate(s.fillSplit(shares, split, nodes)) != nil
	}
	cutoff, l := s.Ceiling, s.around(shares, nodes)
	var like *colgen.Mix
	if s.Best != nil {
		cutoff, like = s.Cutoff(), s.relax.Incumbent().Mix
	}
	t := s.relax.Dive(l, cutoff, colgen.LongDive, like)
	if t.Found == nil && s.Budget.Over() {
		s.unfinished = t
	}
	return t.Found != nil
}

// tractableOn reports whether the relaxation is worth solving on so many nodes.
// Beyond that it is slow, and its plans have too many pieces.
func (s *Search) tractableOn(nodes int) bool {
	return len(s.Movable)*nodes <= pool.MaxPieces
}

// fillSplit adds split operators to shares, filling nodes to the brim without regard
// to distance. The result may break rules.
func (s *Search) fillSplit(shares [][]problem.Share, split, nodes []int) [][]problem.Share {
	room, used := s.RoomAfter(shares), s.Used(shares)
	nodes = slices.Concat(lists.Filter(nodes, func(n int) bool { return used[n] }), lists.Filter(nodes, func(n int) bool { return !used[n] }))
	rooms, amounts := make([][]float64, len(nodes)), make([]float64, len(shares))
	for k, n := range nodes {
		rooms[k] = room[n]
		for d := range room[n] {
			room[n][d] = max(room[n][d], 0)
		}
	}
	for _, i := range split {
		amounts[i] = 1
	}
	s.Deal(shares, amounts, nodes, rooms)
	return shares
}

// byValue orders the nodes that can hold anything, most room for the price first.
func (s *Search) byValue() []int {
	need := s.TotalDemand(s.Movable)
	nodes := slices.Clone(s.Union(s.Movable, s.Domain))
	value := make([]float64, len(s.Nodes))
	for _, n := range nodes {
		holds := 1.0
		for d, room := range s.Room[n] {
			if need[d] > 0 {
				holds = min(holds, max(room, 0)/need[d])
			}
		}
		if value[n] = math.Inf(1); s.Price(n) > 0 {
			value[n] = holds / s.Price(n)
		}
	}
	slices.SortStableFunc(nodes, lists.Descending(func(n int) float64 { return value[n] }))
	return nodes
}

// enough returns how many of the first nodes together have room for all demand,
// or more than there are.
func (s *Search) enough(nodes []int) int {
	need := s.TotalDemand(s.Movable)
	for k, n := range nodes {
		for d, room := range s.Room[n] {
			need[d] -= max(room+s.Slack(n, d), 0)
		}
		if !slices.ContainsFunc(need, func(x float64) bool { return x > 0 }) {
			return k + 1
		}
	}
	return len(nodes) + 1
}
