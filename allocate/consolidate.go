package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/arrange"
	"github.com/settle/settle/internal/pool"
)

// consolidate looks for plans on fewer nodes, and for a fresh arrangement of the
// nodes in use. It works on whole operators, and lets the split ones fill in.
func (s *search) consolidate() {
	if t := s.unfinished; t != nil {
		if t.cutoff = min(t.cutoff, s.cutoff()); !t.descend() {
			return
		}
		s.unfinished = nil
	}
	effort := s.budget.left()
	if all := s.union(s.movable, s.domain); s.best == nil && s.tractableOn(len(all)) {
		s.settleOn(all, s.start, effort)
	}
	nodes := s.byValue()
	fewest := s.enough(nodes)
	for extra := 0; fewest+extra <= len(nodes) && !s.stopped(); extra = 2*extra + 1 {
		set := slices.Sorted(slices.Values(nodes[:fewest+extra]))
		if !s.saves(set) || s.settleOn(set, nil, effort/4) {
			break
		}
	}
	if s.best == nil && !s.stopped() {
		s.settleOn(s.union(s.movable, s.domain), nil, effort)
	}
	for s.best != nil && !s.stopped() {
		before := s.cost()
		set := s.oneFewer()
		if set == nil || !s.saves(set) {
			break
		}
		if s.settleOn(set, s.best.Shares, effort/2); s.cost() >= before {
			s.boundByPatterns(effort / 4)
			break
		}
	}
	if s.best != nil && !s.stopped() && len(s.Streams) > 0 {
		s.settleOn(s.nodesInUse(s.best.Shares), s.best.Shares, effort)
	}
}

// saves reports whether a set of nodes has a lower price than the best plan's, by
// enough to matter beside its other costs, yet not so low that the bound rules it out.
func (s *search) saves(nodes []int) bool {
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
func (s *search) oneFewer() []int {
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
func (s *search) settleOn(nodes []int, from [][]Share, effort int64) bool {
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
func (s *search) small(i int, nodes []int) bool {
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

// arrangement states the problem of putting operators whole on nodes, each at
// first where from has most of it. It returns nil if one has nowhere to go.
func (s *search) arrangement(operators, nodes []int, from [][]Share) *arrange.Arrangement {
	unit := make([]float64, len(s.Dimensions))
	need := s.totalDemand(operators)
	for d := range unit {
		unit[d] = max(sum(nodes, func(n int) float64 { return min(max(s.room[n][d], 0), need[d]) })/float64(len(nodes)), math.SmallestNonzeroFloat64)
	}
	bins := make([]arrange.Bin, len(nodes))
	for b, n := range nodes {
		bins[b] = arrange.Bin{Room: make([]float64, len(unit)), Site: s.Nodes[n].Site}
		for d, room := range s.room[n] {
			// The margin is above the drift of the search's sums, and within the tolerance.
			bins[b].Room[d] = min(max(room+s.Nodes[n].Free[d]*capacityTolerance/2, 0), 2*need[d])/unit[d] + 1e-12
		}
		if len(operators) == len(s.movable) {
			bins[b].Price = s.price(n)
		}
	}
	items, at := make([]arrange.Item, len(operators)), slices.Repeat([]int{-1}, len(operators))
	for k, i := range operators {
		if items[k] = s.item(i, operators, nodes, unit); math.IsInf(slices.Min(items[k].Cost), 1) {
			return nil
		}
		if from != nil && len(from[i]) > 0 {
			if b, ok := slices.BinarySearch(nodes, largest(from[i]).Node); ok {
				at[k] = b
			}
		}
	}
	s.budget.spend(30 * len(items) * len(bins))
	return arrange.New(items, bins, s.RTT, at, s.random, s.budget.spend)
}

func largest(shares []Share) Share {
	best := shares[0]
	for _, s := range shares {
		if s.Fraction > best.Fraction {
			best = s
		}
	}
	return best
}

func (s *search) item(i int, operators, nodes []int, unit []float64) arrange.Item {
	item := arrange.Item{Size: make([]float64, len(unit)), Cost: make([]float64, len(nodes))}
	for d := range unit {
		item.Size[d] = s.demand(i, d) / unit[d]
	}
	for b, n := range nodes {
		if item.Cost[b] = math.Inf(1); contains(s.domain[i], n) {
			item.Cost[b] = s.Operators[i].hostingCost(n, 1) + s.pull(i, n, s.fixed)
		}
	}
	for _, l := range s.links[i] {
		if other, ok := slices.BinarySearch(operators, l.other); ok {
			item.Links = append(item.Links, arrange.Link{Other: other, Weight: l.weight})
		}
	}
	for _, r := range s.rivals[i] {
		if other, ok := slices.BinarySearch(operators, r.other); ok {
			domain := make([]int, len(nodes))
			for b, n := range nodes {
				domain[b] = r.rule.domain(n)
			}
			item.Rivals = append(item.Rivals, arrange.Rival{Other: other, Domain: domain})
		}
	}
	return item
}

// fillIn puts each whole operator of items on its bin, lets the split ones fill
// the room that is left on nodes, and reports whether they fitted.
func (s *search) fillIn(nodes, items, at []int) bool {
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
	case !s.tractableOn(len(nodes)):
		return s.evaluate(s.flood(shares, split, nodes)) != nil
	}
	cutoff, l := s.ceiling, s.around(shares, nodes, nil)
	var like *mix
	if s.best != nil {
		cutoff, like = s.cutoff(), s.best.mix
	}
	t := s.dive(l, cutoff, longDive, like)
	if t.found == nil && s.budget.over() {
		s.unfinished = t
	}
	return t.found != nil
}

// tractableOn reports whether the relaxation is worth solving on so many nodes.
// Beyond that it is slow, and its plans have too many pieces.
func (s *search) tractableOn(nodes int) bool {
	return len(s.movable)*nodes <= pool.MaxPieces
}

// flood adds split operators to shares, filling nodes to the brim without regard
// to distance. The result may break rules.
func (s *search) flood(shares [][]Share, split, nodes []int) [][]Share {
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
	s.deal(shares, amounts, nodes, rooms)
	return shares
}
