package colgen

import (
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/allocate/internal/treedp"
	"github.com/settle/settle/internal/lists"
)

// block is a connected set of undecided operators.
type block struct {
	operators []int
	vertices  []treedp.Vertex
	// base holds the vertices' costs without the prices of rows.
	base  [][]float64
	graph *treedp.Graph
	// pick is the column last found.
	pick []int
}

// joins reports whether a stream of an undecided operator is an edge of its block.
// One to a held operator has forced flows, unless both ends may choose.
func (r *relaxation) joins(i int, l problem.Link) bool {
	if r.held[l.Other] == nil {
		return !l.Shuffle || !r.linearised(i, l.Other)
	}
	return len(r.held[l.Other]) > 1 && r.Splits(i) && !l.Shuffle
}

// linearised reports whether each end of a shuffle is priced against where the
// other end was.
func (r *relaxation) linearised(a, b int) bool {
	return r.branching.About != nil && r.held[a] == nil && r.held[b] == nil && len(r.branching.About[a]) > 1 && len(r.branching.About[b]) > 1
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
			b.vertices, b.base = append(b.vertices, treedp.Vertex{Nodes: nodes, Cost: slices.Clone(base)}), append(b.base, base)
		}
		b.graph, b.pick = treedp.New(r.network, b.vertices, edges), make([]int, len(b.operators))
		r.blocks = append(r.blocks, b)
	}
	return true
}

// gather collects the block around an operator, and returns its edges. A held
// operator joins as a leaf, once for each stream.
func (r *relaxation) gather(b *block, first int, done []bool) []treedp.Edge {
	var edges []treedp.Edge
	b.operators, done[first], r.vertexOf[first] = []int{first}, true, 0
	for v := 0; v < len(b.operators); v++ {
		i := b.operators[v]
		for _, l := range r.Links[i] {
			if r.held[i] != nil || !r.joins(i, l) {
				continue
			}
			if !done[l.Other] {
				done[l.Other], r.vertexOf[l.Other] = r.held[l.Other] == nil, len(b.operators)
				b.operators = append(b.operators, l.Other)
			}
			if other := r.vertexOf[l.Other]; other > v {
				edges = append(edges, treedp.Edge{A: v, B: other, Weight: l.Weight})
			}
		}
	}
	return edges
}

// options returns the nodes of a block's operator, with what all of it costs on each.
func (r *relaxation) options(i int) (nodes []int, costs []float64) {
	if r.held[i] != nil {
		return problem.NodesOf(r.held[i]), make([]float64, len(r.held[i]))
	}
	nodes = lists.Filter(r.branching.Domain[i], func(n int) bool {
		absorbed := r.merged[n] != nil && len(r.merged[n]) == 0
		return !absorbed && r.Admits(i, r.room[n], n) && !r.Barred(i, n, r.held)
	})
	costs = make([]float64, len(nodes))
	for k, n := range nodes {
		costs[k] = r.unitCost(i, n) + r.slope[n]*r.Bulk[i]
	}
	for _, l := range r.Links[i] {
		if r.joins(i, l) {
			continue
		}
		others := r.held[l.Other]
		if others == nil {
			others = r.branching.About[l.Other]
		}
		for _, s := range others {
			for k, n := range nodes {
				costs[k] += problem.TrafficCost(l.Weight*s.Fraction, r.Distance(s.Node, n))
			}
		}
	}
	r.Budget.Spend(300 + len(r.branching.Domain[i])*(20+3*len(r.Links[i])))
	return nodes, costs
}

// unitCost returns what each unit of an operator's share costs on a node. Growing
// a running share is priced by a row instead.
func (r *relaxation) unitCost(i, node int) float64 {
	op := &r.Operators[i]
	if !r.Splits(i) || len(op.Running) == 0 {
		return op.HostingCost(node, 1)
	}
	cost := 0.0
	if op.Cost != nil {
		cost = op.Cost[node]
	}
	if problem.FractionOn(op.Running, node) > 0 {
		return cost
	}
	if !lists.Contains(r.branching.Kept[i], node) {
		cost += op.StartCost / r.Portion(i, r.room[node], node)
	}
	return cost + op.MoveCost
}
