package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lane"
)

// relaxation is the linear program that a layout leaves: each connected block of
// undecided operators is a mix of lanes, and the mixes share the nodes' room.
// It lets every operator split, spreads prices and start costs over the shares,
// and lets shuffles choose their flows, so no plan of the layout costs less.
type relaxation struct {
	*search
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

// block is a connected set of undecided operators.
type block struct {
	operators []int
	vertices  []lane.Vertex
	// base holds the vertices' costs without the prices of rows.
	base  [][]float64
	graph *lane.Graph
	// pick is the lane last found.
	pick []int
}

// newRelaxation returns nil if the layout plainly has no plan.
func (s *search) newRelaxation(l layout, merge bool) *relaxation {
	r := &relaxation{search: s, layout: l, held: slices.Clone(s.fixed)}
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

// joins reports whether a stream of an undecided operator is an edge of its block.
// One to a held operator has forced flows, unless both ends may choose.
func (r *relaxation) joins(i int, l link) bool {
	if r.held[l.other] == nil {
		return !l.shuffle || !r.linearised(i, l.other)
	}
	return len(r.held[l.other]) > 1 && r.splits(i) && !l.shuffle
}

// linearised reports whether each end of a shuffle is priced against where the
// other end was.
func (r *relaxation) linearised(a, b int) bool {
	return r.layout.about != nil && r.held[a] == nil && r.held[b] == nil && len(r.layout.about[a]) > 1 && len(r.layout.about[b]) > 1
}

func (r *relaxation) buildBlocks() bool {
	done := make([]bool, len(r.Operators))
	for i := range r.Operators {
		if r.held[i] != nil || done[i] {
			continue
		}
		b := &block{}
		edges := r.gather(b, i, done)
		for _, member := range b.operators {
			nodes, base := r.options(member)
			if len(nodes) == 0 {
				return false
			}
			b.vertices, b.base = append(b.vertices, lane.Vertex{Nodes: nodes, Cost: slices.Clone(base)}), append(b.base, base)
		}
		b.graph, b.pick = lane.New(r.network, b.vertices, edges), make([]int, len(b.operators))
		r.blocks = append(r.blocks, b)
	}
	return true
}

// gather collects the block around an operator, and returns its edges. A held
// operator joins as a leaf, once for each stream.
func (r *relaxation) gather(b *block, first int, done []bool) []lane.Edge {
	var edges []lane.Edge
	b.operators, done[first], r.vertexOf[first] = []int{first}, true, 0
	for v := 0; v < len(b.operators); v++ {
		i := b.operators[v]
		for _, l := range r.links[i] {
			if r.held[i] != nil || !r.joins(i, l) {
				continue
			}
			if !done[l.other] {
				done[l.other], r.vertexOf[l.other] = r.held[l.other] == nil, len(b.operators)
				b.operators = append(b.operators, l.other)
			}
			if other := r.vertexOf[l.other]; other > v {
				edges = append(edges, lane.Edge{A: v, B: other, Weight: l.weight})
			}
		}
	}
	return edges
}

// options returns the nodes of a block's operator, with what all of it costs on each.
func (r *relaxation) options(i int) (nodes []int, costs []float64) {
	if r.held[i] != nil {
		return nodesOf(r.held[i]), make([]float64, len(r.held[i]))
	}
	nodes = filter(r.layout.domain[i], func(n int) bool {
		absorbed := r.merged[n] != nil && len(r.merged[n]) == 0
		return !absorbed && r.admits(i, r.room[n], n) && !r.barred(i, n, r.held)
	})
	costs = make([]float64, len(nodes))
	for k, n := range nodes {
		costs[k] = r.unitCost(i, n) + r.slope[n]*r.bulk[i]
	}
	for _, l := range r.links[i] {
		if r.joins(i, l) {
			continue
		}
		others := r.held[l.other]
		if others == nil {
			others = r.layout.about[l.other]
		}
		for _, s := range others {
			for k, n := range nodes {
				costs[k] += carry(l.weight*s.Fraction, r.rtt(s.Node, n))
			}
		}
	}
	r.budget.spend(300 + len(r.layout.domain[i])*(20+3*len(r.links[i])))
	return nodes, costs
}

// unitCost returns what each unit of an operator's share costs on a node. Growing
// a running share is priced by a row instead.
func (r *relaxation) unitCost(i, node int) float64 {
	op := &r.Operators[i]
	if !r.splits(i) || len(op.Running) == 0 {
		return op.hostingCost(node, 1)
	}
	cost := 0.0
	if op.Cost != nil {
		cost = op.Cost[node]
	}
	if fractionOn(op.Running, node) > 0 {
		return cost
	}
	if !contains(r.layout.kept[i], node) {
		cost += op.StartCost / r.portion(i, r.room[node], node)
	}
	return cost + op.MoveCost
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
