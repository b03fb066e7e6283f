package treedp

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// forest lists some of the vertices, each after its parent.
type forest []member

type member struct {
	vertex int
	parent arc // to is -1 at a root
	// outside holds the arcs to vertices that stay where they are.
	outside []arc
}

// heaviestTree returns the spanning tree that leaves out the least weight (Prim).
func (g *Graph) heaviestTree() forest {
	tree := make(forest, 0, len(g.vertices))
	reached := make([]bool, len(g.vertices))
	frontier := []member{{vertex: 0, parent: arc{to: -1}}}
	for len(frontier) > 0 {
		best := len(frontier) - 1
		for k := 0; g.cyclic && k < len(frontier); k++ {
			if frontier[k].parent.weight > frontier[best].parent.weight {
				best = k
			}
		}
		next := frontier[best]
		if frontier = slices.Delete(frontier, best, best+1); reached[next.vertex] {
			continue
		}
		reached[next.vertex], tree = true, append(tree, next)
		for _, a := range g.arcs[next.vertex] {
			if !reached[a.to] {
				frontier = append(frontier, member{vertex: a.to, parent: a.back(next.vertex)})
			}
		}
	}
	return tree
}

// coverWithForests returns induced forests that together hold every vertex.
func (g *Graph) coverWithForests() []forest {
	var forests []forest
	covered := make([]bool, len(g.vertices))
	for slices.Contains(covered, false) {
		inside := g.acyclicSet(covered)
		forests = append(forests, g.induced(inside))
		for v, in := range inside {
			covered[v] = covered[v] || in
		}
	}
	return forests
}

// acyclicSet takes each vertex that closes no cycle, those not yet covered first.
func (g *Graph) acyclicSet(covered []bool) []bool {
	inside, trees := make([]bool, len(g.vertices)), lists.NewPartition(len(g.vertices))
	var joined []int
	for _, turn := range []bool{false, true} {
		for _, m := range g.tree {
			v := m.vertex
			if covered[v] != turn {
				continue
			}
			joined, inside[v] = joined[:0], true
			for _, a := range g.arcs[v] {
				if tree := trees.Of(a.to); inside[a.to] {
					inside[v], joined = inside[v] && !slices.Contains(joined, tree), append(joined, tree)
				}
			}
			for k := 0; inside[v] && k < len(joined); k++ {
				trees.Join(joined[k], v)
			}
		}
	}
	return inside
}

func (g *Graph) induced(inside []bool) forest {
	f := make(forest, 0, len(inside))
	reached := make([]bool, len(inside))
	for root, in := range inside {
		if !in || reached[root] {
			continue
		}
		reached[root], f = true, append(f, member{vertex: root, parent: arc{to: -1}})
		for k := len(f) - 1; k < len(f); k++ {
			for _, a := range g.arcs[f[k].vertex] {
				if !inside[a.to] {
					f[k].outside = append(f[k].outside, a)
				} else if !reached[a.to] {
					reached[a.to], f = true, append(f, member{vertex: a.to, parent: a.back(f[k].vertex)})
				}
			}
		}
	}
	return f
}

// solve moves a forest's members to their cheapest nodes by dynamic programming,
// and returns what they and their streams then cost.
func (g *Graph) solve(f forest, assignment []int) float64 {
	for _, m := range f {
		copy(g.belief[m.vertex], g.vertices[m.vertex].Cost)
		for _, a := range m.outside {
			g.addStream(m.vertex, a, assignment)
		}
	}
	for _, m := range slices.Backward(f) {
		if m.parent.to >= 0 {
			for j, cost := range g.cheapestVia(m.vertex, m.parent) {
				g.belief[m.parent.to][j] += cost
			}
		}
	}
	cost := 0.0
	for _, m := range f {
		if m.parent.to >= 0 {
			g.addStream(m.vertex, m.parent, assignment)
		}
		belief, best := g.belief[m.vertex], 0
		for k, b := range belief {
			if b < belief[best] {
				best = k
			}
		}
		if assignment[m.vertex] = best; m.parent.to < 0 {
			cost += belief[best]
		}
	}
	return cost
}

// addStream adds to a vertex's belief its stream to a neighbour's node in assignment.
func (g *Graph) addStream(v int, a arc, assignment []int) {
	g.Steps += 3*len(g.belief[v]) + 10
	if a.table != nil {
		for k := range g.belief[v] {
			g.belief[v][k] += a.table[k*a.own+assignment[a.to]*a.other]
		}
		return
	}
	other := g.vertices[a.to].Nodes[assignment[a.to]]
	rtts, belief, sites := g.net.RTT[g.net.Site[other]], g.belief[v], g.sites[v]
	for k, n := range g.vertices[v].Nodes {
		if n != other {
			belief[k] += problem.TrafficCost(a.weight, rtts[sites[k]])
		}
	}
}

// cheapestVia returns, for each of the parent's nodes, the least of v's belief
// plus their stream.
func (g *Graph) cheapestVia(v int, parent arc) []float64 {
	belief, sites, nodes := g.belief[v], g.sites[v], g.vertices[v].Nodes
	targets := g.sites[parent.to]
	message := g.message[:len(targets)]
	if parent.table != nil {
		for j := range message {
			message[j] = cheapestIn(belief, parent.table[j*parent.other:], parent.own)
		}
		g.Steps += len(belief)*len(targets) + 10
		return message
	}
	k := 0
	for j, n := range g.vertices[parent.to].Nodes {
		for k < len(nodes) && nodes[k] < n {
			k++
		}
		if message[j] = math.Inf(1); k < len(nodes) && nodes[k] == n {
			message[j] = belief[k]
		}
	}
	least := math.Inf(1)
	for k, b := range belief {
		if b < least {
			least = b
		}
		// Of neighbouring nodes in one site only the cheapest can be the best to send from.
		if k+1 < len(sites) && sites[k+1] == sites[k] {
			continue
		}
		lower(message, targets, g.net.RTT[sites[k]], least, parent.weight)
		least = math.Inf(1)
		g.Steps += len(targets)
	}
	g.Steps += 3*(len(belief)+len(targets)) + 10
	return message
}

// lower offers each target the cost of being reached from one site. No weight
// over an unreachable pair gives NaN, which is never lower.
func lower(message []float64, targets []int, rtts []float64, cost, weight float64) {
	message = message[:len(targets)]
	for j, site := range targets {
		if offer := cost + weight*rtts[site]; offer < message[j] {
			message[j] = offer
		}
	}
}

// cheapestIn returns the least sum of a belief and its cell in a row or column of a table.
func cheapestIn(belief, cells []float64, stride int) float64 {
	least := math.Inf(1)
	for k, b := range belief {
		if cost := b + cells[k*stride]; cost < least {
			least = cost
		}
	}
	return least
}
