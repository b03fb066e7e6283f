package allocate

import (
	"math"
	"slices"
)

// relaxation is the linear program that a layout leaves: each connected block of
// undecided operators is a mix of lanes, and the mixes share the nodes' room.
// It lets every operator split, spreads prices and start costs over the shares,
// and lets shuffles choose their flows, so no plan of the layout costs less.
type relaxation struct {
	*relaxer
	layout layout
	// held holds the shares of the decided operators, and nil for the others.
	held [][]Share
	// room is what they leave; that of merged nodes is added up at their leader.
	room   [][]float64
	merged [][]int // by leader
	// slope spreads each unpaid node's price over the demand for one dimension.
	slope []float64
	// sunk is the cost that no lane changes.
	sunk   float64
	blocks []*block
}

// newRelaxation returns nil if the layout plainly has no plan.
func (s *relaxer) newRelaxation(l layout, merge bool) *relaxation {
	r := &relaxation{relaxer: s, layout: l, held: slices.Clone(s.fixed)}
	for i, domain := range l.domain {
		if r.held[i] == nil && len(domain) == 1 {
			r.held[i] = []Share{{Node: domain[0], Fraction: 1}}
		}
	}
	r.room = s.roomAfter(r.held)
	s.budget.spend(2*microsecond + 40*len(s.Nodes) + 150*len(s.Operators) + 30*len(s.Streams))
	if !r.heldFit() {
		return nil
	}
	r.sink()
	if r.merged = make([][]int, len(s.Nodes)); merge {
		r.mergeTwins()
	}
	if math.IsInf(r.sunk, 1) || !r.buildBlocks() {
		return nil
	}
	return r
}

func (r *relaxation) heldFit() bool {
	for n, room := range r.room {
		for d, x := range room {
			if x < -capacityTolerance*max(r.Nodes[n].Free[d], 0) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(r.Apart, func(rule Apart) bool {
		_, _, found := rule.clash(r.held[rule.A], r.held[rule.B])
		return found
	})
}

// sink adds up what is decided, and spreads the other nodes' prices.
func (r *relaxation) sink() {
	r.sunk = r.partialCost(r.held)
	for _, s := range r.Streams {
		if s.Routing == Shuffle && r.linearised(s.From, s.To) { // both ends pay it
			r.sunk -= s.Weight * r.meanRTT(productFlows(r.layout.about[s.From], r.layout.about[s.To]))
		}
	}
	used := r.used(r.held)
	for n, paid := range r.layout.paid {
		if paid && !used[n] {
			r.sunk, used[n] = r.sunk+r.Nodes[n].Price, true
		}
	}
	r.layout.paid = used
	total := 0.0
	for i, kept := range r.layout.kept {
		if r.held[i] != nil {
			continue
		}
		total += r.bulk[i]
		for k := 0; r.splits(i) && k < len(kept); k++ {
			r.sunk += r.Operators[i].hostingCost(kept[k], 0)
		}
	}
	r.slope = make([]float64, len(r.Nodes))
	for n, paid := range used {
		most := total
		if r.scarcest >= 0 {
			most = min(most, r.room[n][r.scarcest]+capacityTolerance*r.Nodes[n].Free[r.scarcest])
		}
		if !paid && most > 0 {
			r.slope[n] = r.Nodes[n].Price / most
		}
	}
}

// mergeTwins lets paid, interchangeable nodes that only split operators can use
// act as one large node.
func (r *relaxation) mergeTwins() {
	free := slices.Clone(r.layout.paid)
	for i, domain := range r.layout.domain {
		if r.held[i] != nil || !r.splits(i) {
			for _, n := range domain {
				free[n] = false
			}
		}
	}
	for _, twins := range r.pools {
		if group := filter(twins, func(n int) bool { return free[n] }); len(group) > 1 {
			r.merged[group[0]] = group
			for _, n := range group[1:] {
				addScaled(r.room[group[0]], r.room[n], 1)
				r.merged[n] = group[:0]
			}
		}
	}
}

// ignoringRoom puts each block on its one cheapest lane, and returns the shares
// with a bound; on forests that is their cost here. The shares are nil if the
// budget ended first.
func (r *relaxation) ignoringRoom() (shares [][]Share, bound float64) {
	shares, bound = slices.Clone(r.held), r.sunk
	for _, b := range r.blocks {
		if r.budget.over() {
			return nil, bound
		}
		if bound += b.graph.Relax(b.pick); b.graph.Cyclic() {
			b.graph.Improve(b.pick)
		}
		for v, i := range b.operators {
			if r.held[i] == nil {
				shares[i] = []Share{{Node: b.vertices[v].Nodes[b.pick[v]], Fraction: 1}}
			}
		}
		r.charge(b)
	}
	return shares, bound
}

// charge moves a block's steps to the budget.
func (r *relaxation) charge(b *block) {
	r.budget.spend(b.graph.Steps)
	b.graph.Steps = 0
}
