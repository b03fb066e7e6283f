package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// relaxation is the linear program that a branching leaves: each connected block of
// undecided operators is a mix of columns, and the mixes share the nodes' room.
// It lets every operator split, spreads prices and start costs over the shares,
// and lets shuffles choose their flows, so no plan of the branching costs less.
type relaxation struct {
	*Solver
	branching Branching
	// held holds the shares of the decided operators, and nil for the others.
	held [][]problem.Share
	// room is what they leave; that of merged nodes is added up at their leader.
	room   [][]float64
	merged [][]int // by leader
	// slope spreads each unpaid charge over the demand for one dimension.
	slope []float64
	// sunk is the cost that no column changes.
	sunk   float64
	blocks []*block
	// network is nil if the problem has none, or is too large for it.
	*network
}

// newRelaxation returns nil if the branching plainly has no plan.
func (s *Solver) newRelaxation(l Branching, merge bool) *relaxation {
	r := &relaxation{Solver: s, branching: l, held: slices.Clone(l.Held)}
	for i, domain := range l.Domain {
		if r.held[i] == nil && len(domain) == 1 {
			r.held[i] = []problem.Share{{Node: domain[0], Fraction: 1}}
		}
	}
	r.room = s.RoomAfter(r.held)
	s.Budget.Spend(2*anytime.Microsecond + 40*len(s.Nodes) + 150*len(s.Operators) + 30*len(s.Streams))
	if !r.heldFit() || s.HasNetwork() && !r.addNetwork() {
		return nil
	}
	r.sink()
	if r.merged = make([][]int, len(s.Nodes)); merge {
		r.mergePools()
	}
	if math.IsInf(r.sunk, 1) || !r.buildBlocks() {
		return nil
	}
	if r.network != nil {
		r.addHeldBlocks()
	}
	return r
}

func (r *relaxation) heldFit() bool {
	for n, room := range r.room {
		for d, x := range room {
			if x < -r.Slack(n, d) {
				return false
			}
		}
	}
	for _, n := range r.Nestings {
		if _, found := n.Breach(r.held); found && r.held[n.Heavy] != nil {
			return false
		}
	}
	return !slices.ContainsFunc(r.Apart, func(rule problem.Apart) bool {
		_, _, found := rule.Clash(r.held[rule.A], r.held[rule.B])
		return found
	})
}

// sink adds up what is decided, and spreads the other charges.
func (r *relaxation) sink() {
	r.sunk = r.PartialCost(r.held)
	for k, s := range r.Streams {
		if s.Routing == problem.Shuffle && r.linearised(s.From, s.To) { // both ends pay it
			r.sunk -= r.StreamCost(k, problem.ProductFlows(r.branching.About[s.From], r.branching.About[s.To]))
		}
	}
	incurred := r.Incurred(r.held)
	for charge, paid := range r.branching.Paid {
		if paid && !incurred[charge] {
			r.sunk, incurred[charge] = r.sunk+r.Charge(charge), true
		}
	}
	r.branching.Paid, r.slope = incurred, make([]float64, len(incurred))
	undecided := lists.Filter(r.Movable, func(i int) bool { return r.held[i] == nil })
	for _, i := range undecided {
		for k := 0; r.Splits(i) && k < len(r.branching.Kept[i]); k++ {
			r.sunk += r.Operators[i].HostingCost(r.branching.Kept[i][k], 0)
		}
	}
	for term, d := range r.Scarcest {
		total := lists.Sum(undecided, func(i int) float64 { return r.BulkIn[term][i] })
		for n := range r.Nodes {
			most := total
			if d >= 0 {
				most = min(most, r.Room[n][d]+r.Slack(n, d))
			}
			if charge := r.ChargeOf(term, n); !incurred[charge] && most > 0 {
				r.slope[charge] = r.Charge(charge) / most
			}
		}
	}
}

// mergePools lets paid, interchangeable nodes that only split operators can use
// act as one large node.
func (r *relaxation) mergePools() {
	free := slices.Clone(r.branching.Paid)
	for i, domain := range r.branching.Domain {
		if r.held[i] != nil || !r.Splits(i) {
			for _, n := range domain {
				free[n] = false
			}
		}
	}
	for _, class := range r.Pools {
		if group := lists.Filter(class, func(n int) bool { return free[n] }); len(group) > 1 {
			r.merged[group[0]] = group
			for _, n := range group[1:] {
				lists.AddScaled(r.room[group[0]], r.room[n], 1)
				r.merged[n] = group[:0]
			}
		}
	}
}

// ignoringRoom puts each block on its one cheapest column, and returns the shares
// with a bound; on forests that is their cost here. The shares are nil if the
// budget ended first.
func (r *relaxation) ignoringRoom() (shares [][]problem.Share, bound float64) {
	shares, bound = slices.Clone(r.held), r.sunk
	for _, b := range r.blocks {
		if r.Budget.Over() {
			return nil, bound
		}
		if bound += b.graph.Relax(b.pick); b.graph.Cyclic() {
			b.graph.Improve(b.pick)
		}
		for v, i := range b.operators {
			if r.held[i] == nil {
				shares[i] = []problem.Share{{Node: b.vertices[v].Nodes[b.pick[v]], Fraction: 1}}
			}
		}
		r.charge(b)
	}
	return shares, bound
}

// charge moves a block's steps to the budget.
func (r *relaxation) charge(b *block) {
	r.Budget.Spend(b.graph.Steps)
	b.graph.Steps = 0
}
