// Package treedp finds cheap assignments. An assignment is one node for each
// operator of a connected graph; it costs what each operator costs on its node, plus
// each stream's weight times the round trip between its ends. Trees are solved exactly,
// by dynamic programming.
package treedp

import "github.com/settle/settle/allocate/internal/problem"

// Network gives round trips.
type Network struct {
	// RTT holds ms between different nodes, by site; +Inf forbids a stream.
	RTT [][]float64
	// Site holds each node's site.
	Site []int
}

// Vertex is an operator.
type Vertex struct {
	// Nodes ascend. Cost is by position in Nodes, and may change between calls.
	Nodes []int
	Cost  []float64
}

// Edge is a stream between two vertices.
type Edge struct {
	A, B   int
	Weight float64
	// Table, if set, holds the edge's cost in place of its weight times the round trip: by
	// position in A's nodes and then in B's. It may change between calls. No other edge
	// may then join the two.
	Table []float64
}

// Graph finds assignments, written as each vertex's position in its Nodes.
type Graph struct {
	// Steps counts elementary operations. The caller may reset it.
	Steps int

	net      Network
	vertices []Vertex
	arcs     [][]arc
	sites    [][]int     // by vertex, then position
	belief   [][]float64 // the cheapest subtree, by vertex, then position
	message  []float64
	tree     forest
	// covers are forests that cover the vertices, and each hold all the edges
	// between their members. A tree has none.
	covers []forest
	cyclic bool
	trial  []int
	// inbox holds the messages of Bound, by vertex, arc and position.
	inbox    [][][]float64
	gathered []float64
}

type arc struct {
	to     int
	weight float64
	// table is the edge's, with the strides of this end's positions and of the other's.
	table      []float64
	own, other int
}

// back returns the same edge as its other end sees it, for an arc of vertex v.
func (a arc) back(v int) arc { return arc{v, a.weight, a.table, a.other, a.own} }

// New returns the graph of connected vertices.
func New(net Network, vertices []Vertex, edges []Edge) *Graph {
	count := len(vertices)
	g := &Graph{
		net: net, vertices: vertices, arcs: make([][]arc, count),
		sites: make([][]int, count), belief: make([][]float64, count), trial: make([]int, count),
	}
	total, widest := 0, 0
	for _, v := range vertices {
		total, widest = total+len(v.Nodes), max(widest, len(v.Nodes))
	}
	sites, floats := make([]int, total), make([]float64, total+widest)
	for i, v := range vertices {
		width := len(v.Nodes)
		g.sites[i], sites, g.belief[i], floats = sites[:width], sites[width:], floats[:width], floats[width:]
		for k, n := range v.Nodes {
			g.sites[i][k] = net.Site[n]
		}
	}
	g.message = floats
	distinct := 0
	for _, e := range edges {
		a := arc{e.B, e.Weight, e.Table, len(vertices[e.B].Nodes), 1}
		if g.connect(e.B, a.back(e.A)); g.connect(e.A, a) {
			distinct++
		}
	}
	g.cyclic, g.tree = distinct >= count, g.heaviestTree()
	g.Steps = 4*total + 100*count
	return g
}

// connect adds an arc, or its weight to one that is there, and reports whether it is new.
func (g *Graph) connect(from int, a arc) bool {
	for k := range g.arcs[from] {
		if g.arcs[from][k].to == a.to {
			g.arcs[from][k].weight += a.weight
			return false
		}
	}
	g.arcs[from] = append(g.arcs[from], a)
	return true
}

// Cyclic reports whether the graph has a cycle, ignoring direction.
func (g *Graph) Cyclic() bool { return g.cyclic }

// Relax sets assignment to the cheapest one on a spanning tree, and returns its cost
// there. No assignment costs less, and neither do any split shares; without cycles the
// cost is the assignment's own.
func (g *Graph) Relax(assignment []int) float64 { return g.solve(g.tree, assignment) }

// Improve moves forests of operators to their cheapest nodes, given the others,
// while that pays. It returns the assignment's cost.
func (g *Graph) Improve(assignment []int) float64 {
	if g.covers == nil {
		g.covers = g.coverWithForests()
	}
	cost := g.Cost(assignment)
	for k, idle := 0, 0; idle < len(g.covers); k++ {
		idle++
		copy(g.trial, assignment)
		g.solve(g.covers[k%len(g.covers)], g.trial)
		if trial := g.Cost(g.trial); trial < min(cost*(1-1e-12), cost*(1+1e-12)) { // A cost may be below 0.
			cost, idle = trial, 1
			copy(assignment, g.trial)
		}
	}
	return cost
}

// Cost returns the cost of an assignment.
func (g *Graph) Cost(assignment []int) float64 {
	cost := g.Traffic(assignment)
	for i, v := range g.vertices {
		cost += v.Cost[assignment[i]]
	}
	return cost
}

// Traffic returns the cost of an assignment's streams.
func (g *Graph) Traffic(assignment []int) float64 {
	cost := 0.0
	for i, arcs := range g.arcs {
		for _, a := range arcs {
			if a.to > i {
				cost += g.carry(i, a, assignment)
			}
		}
		g.Steps += 3 * len(arcs)
	}
	return cost
}

func (g *Graph) carry(v int, a arc, assignment []int) float64 {
	own, other := assignment[v], assignment[a.to]
	switch {
	case a.table != nil:
		return a.table[own*a.own+other*a.other]
	case g.vertices[v].Nodes[own] == g.vertices[a.to].Nodes[other]:
		return 0
	}
	return problem.TrafficCost(a.weight, g.net.RTT[g.sites[v][own]][g.sites[a.to][other]])
}
