package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/pool"
)

// consolidate looks for plans on fewer nodes, and for a fresh arrangement of the
// nodes in use. It works on whole operators, and lets the split ones fill in.
func (s *heuristics) consolidate() {
	if t := s.unfinished; t != nil {
		if t.tightenCutoff(); !t.descend() {
			return
		}
		s.unfinished = nil
	}
	all := s.union(s.movable, s.domain)
	if s.best == nil && s.tractableOn(len(all)) {
		s.settleOn(all, s.start, s.budget.left())
	}
	s.settleOnFewest()
	if s.best == nil && !s.stopped() {
		s.settleOn(all, nil, s.budget.left())
	}
	s.shrink()
	if s.best != nil && !s.stopped() && len(s.Streams) > 0 {
		s.settleOn(s.nodesInUse(s.best.Shares), s.best.Shares, s.budget.left())
	}
}

// settleOnFewest tries the cheapest nodes that have room for everything, and then
// ever more of them.
func (s *heuristics) settleOnFewest() {
	nodes := s.byValue()
	fewest := s.enough(nodes)
	for extra := 0; fewest+extra <= len(nodes) && !s.stopped(); extra = 2*extra + 1 {
		set := slices.Sorted(slices.Values(nodes[:fewest+extra]))
		if s.saves(set) && s.settleOn(set, nil, s.budget.left()/8) {
			return
		}
	}
}

// shrink empties one node after another, until it fails and looks for the reason.
func (s *heuristics) shrink() {
	for s.best != nil && !s.stopped() {
		before, set := s.cost(), s.oneFewer()
		if set == nil || !s.saves(set) {
			return
		}
		if s.settleOn(set, s.best.Shares, s.budget.left()/2); s.cost() >= before {
			s.priceBound.boundByPatterns(s.budget.left() * 2 / 3)
			return
		}
	}
}

// saves reports whether a set of nodes has a lower price than the best plan's, by
// enough to matter beside its other costs, yet not so low that the bound rules it out.
func (s *heuristics) saves(nodes []int) bool {
	const noticeable = 0.02
	price := sum(nodes, s.price)
	if s.best == nil {
		return price >= s.prices*(1-gapTolerance)
	}
	now := sum(s.nodesInUse(s.best.Shares), s.price)
	return price >= s.prices*(1-gapTolerance) && now-price > noticeable*(s.cost()-now)+s.tolerance()
}

// oneFewer returns the nodes in use but the one that holds least for its price,
// if the others have room enough.
func (s *heuristics) oneFewer() []int {
	nodes := s.nodesInUse(s.best.Shares)
	held := make([]float64, len(s.Nodes))
	for i, shares := range s.best.Shares {
		for _, share := range shares {
			held[share.Node] += share.Fraction * s.bulk[i] * (1 + s.random.Float64())
		}
	}
	priced := filter(nodes, func(n int) bool { return s.price(n) > 0 })
	if len(priced) == 0 {
		return nil
	}
	idlest := slices.MinFunc(priced, ascending(func(n int) float64 { return held[n] / s.price(n) }))
	if nodes = filter(nodes, func(n int) bool { return n != idlest }); s.enough(nodes) > len(nodes) {
		return nil
	}
	return nodes
}

// settleOn looks for a plan on a set of nodes, starting from shares if there are
// any, and reports whether it found one.
func (s *heuristics) settleOn(nodes []int, from [][]Share, effort int64) bool {
	whole := filter(s.movable, func(i int) bool { return !s.splits(i) })
	a := s.arrangement(whole, nodes, from)
	if a == nil {
		return false
	}
	packed := false
	if s.budget.within(effort, func() { packed = a.Pack() }); !packed {
		return false
	}
	found := false
	if s.best == nil || s.saves(nodes) {
		if found = s.fillIn(nodes, whole, a.At); !found && len(whole) == len(s.movable) {
			return false
		}
	}
	if len(s.Streams) == 0 || s.stopped() {
		return found
	}
	// Small operators that may split are arranged whole too, to pull the others.
	items := filter(s.movable, func(i int) bool { return !s.splits(i) || s.small(i, nodes) })
	if len(items) > len(whole) {
		if a = s.arrangement(items, nodes, nil); a == nil {
			return found
		}
	}
	if len(items) == 0 {
		return found
	}
	at := a.Anneal(int(min(s.budget.left()/300, int64(annealTries*len(items)*len(nodes)))))
	if at == nil {
		at = a.At
	}
	return s.fillIn(nodes, items, at) || found
}

// annealTries bounds an annealing run, for each item and bin; longer ones gain nothing.
const annealTries = 2000

// small reports whether an operator would leave much of a node to others.
func (s *heuristics) small(i int, nodes []int) bool {
	const most = 0.6
	return slices.ContainsFunc(nodes, func(n int) bool {
		for d, demand := range s.Operators[i].Demand {
			if demand > most*s.room[n][d] {
				return false
			}
		}
		return contains(s.domain[i], n)
	})
}

// fillIn puts each whole operator of items on its bin, lets the split ones fill
// the room that is left on nodes, and reports whether they fitted.
func (s *heuristics) fillIn(nodes, items, at []int) bool {
	shares := slices.Clone(s.fixed)
	for k, i := range items {
		if !s.splits(i) {
			shares[i] = []Share{{Node: nodes[at[k]], Fraction: 1}}
		}
	}
	split := filter(s.movable, s.splits)
	switch {
	case len(split) == 0:
		return s.evaluate(shares) != nil
	case s.best != nil && s.budget.cancelled:
		return false
	case !s.tractableOn(len(nodes)):
		return s.evaluate(s.flood(shares, split, nodes)) != nil
	}
	cutoff, l := s.ceiling, s.around(shares, nodes, nil)
	var like *mix
	if s.best != nil {
		cutoff, like = s.cutoff(), s.relax.incumbent().mix
	}
	t := s.relax.dive(l, cutoff, longDive, like)
	if t.found == nil && s.budget.over() {
		s.unfinished = t
	}
	return t.found != nil
}

// tractableOn reports whether the relaxation is worth solving on so many nodes.
// Beyond that it is slow, and its plans have too many pieces.
func (s *heuristics) tractableOn(nodes int) bool {
	return len(s.movable)*nodes <= pool.MaxPieces
}

// flood adds split operators to shares, filling nodes to the brim without regard
// to distance. The result may break rules.
func (s *heuristics) flood(shares [][]Share, split, nodes []int) [][]Share {
	room, used := s.roomAfter(shares), s.used(shares)
	nodes = slices.Concat(filter(nodes, func(n int) bool { return used[n] }), filter(nodes, func(n int) bool { return !used[n] }))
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
	s.relax.deal(shares, amounts, nodes, rooms)
	return shares
}

// byValue orders the nodes that can hold anything, most room for the price first.
func (s *heuristics) byValue() []int {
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

// enough returns how many of the first nodes together have room for all demand,
// or more than there are.
func (s *heuristics) enough(nodes []int) int {
	need := s.totalDemand(s.movable)
	for k, n := range nodes {
		for d, room := range s.room[n] {
			need[d] -= max(room+capacityTolerance*s.Nodes[n].Free[d], 0)
		}
		if !slices.ContainsFunc(need, func(x float64) bool { return x > 0 }) {
			return k + 1
		}
	}
	return len(nodes) + 1
}
