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
	legs      []leg
	tables    []*table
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
		if r.held[i] == nil && !done[i] && !r.addBlock(r.gather(i, done)) {
			return false
		}
	}
	return true
}

// gather collects the operators and streams of the block around an operator. A held
// operator joins as a leaf, once for each stream.
func (r *relaxation) gather(first int, done []bool) *block {
	b := &block{operators: []int{first}}
	done[first], r.vertexOf[first] = true, 0
	for v := 0; v < len(b.operators); v++ {
		i := b.operators[v]
		for k := 0; r.held[i] == nil && k < len(r.Links[i]); k++ {
			l := r.Links[i][k]
			if !r.joins(i, l) {
				b.legs = append(b.legs, leg{Link: l, vertex: v, shares: r.standing(l.Other)})
				continue
			}
			if !done[l.Other] {
				done[l.Other], r.vertexOf[l.Other] = r.held[l.Other] == nil, len(b.operators)
				b.operators = append(b.operators, l.Other)
			}
			if other := r.vertexOf[l.Other]; other > v {
				b.legs = append(b.legs, leg{Link: l, vertex: v, other: other})
			}
		}
	}
	return b
}

// standing returns the shares against which a stream that is no edge is priced.
func (r *relaxation) standing(i int) []problem.Share {
	if r.held[i] != nil {
		return r.held[i]
	}
	return r.branching.About[i]
}

// addBlock prices a block's operators and streams, and reports whether each has a node.
func (r *relaxation) addBlock(b *block) bool {
	for _, member := range b.operators {
		nodes, base := r.options(member)
		if len(nodes) == 0 {
			return false
		}
		b.vertices, b.base = append(b.vertices, treedp.Vertex{Nodes: nodes, Cost: slices.Clone(base)}), append(b.base, base)
	}
	b.graph, b.pick = treedp.New(r.sites, b.vertices, r.edges(b)), make([]int, len(b.operators))
	r.blocks = append(r.blocks, b)
	return true
}

func (r *relaxation) edges(b *block) []treedp.Edge {
	if r.network != nil {
		return r.tabulate(b)
	}
	edges := make([]treedp.Edge, 0, len(b.legs))
	for _, l := range b.legs {
		if l.shares == nil {
			edges = append(edges, treedp.Edge{A: l.vertex, B: l.other, Weight: l.Weight})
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
		costs[k] = r.unitCost(i, n)
		for term, charge := range r.Charges(i, n) {
			costs[k] += r.slope[charge] * r.BulkIn[term][i]
		}
	}
	for _, l := range r.Links[i] {
		if r.joins(i, l) {
			continue
		}
		for _, s := range r.standing(l.Other) {
			for k, n := range nodes {
				from, to := l.Ends(n, s.Node)
				costs[k] += s.Fraction * r.flowCost(l.Stream, from, to)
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
