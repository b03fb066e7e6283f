package homogeneous

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// slack is the part of a server by which a load may exceed it, so that rounding
// does not rule out an exact fit.
const slack = problem.CapacityTolerance

// graph is a problem with its operators renumbered: the pinned ones, the other
// whole ones with the heaviest communicators first, then the free ones.
type graph struct {
	n, whole, pinned, dims int
	// original holds each operator's index in the problem.
	original []int
	size     [][]float64
	edges    []edge
	arcs     [][]arc
	// degree sums the halves of each operator's edges.
	degree []float64

	// scale is the cost that the search counts as 1, which its tolerances assume.
	scale float64
	// ceiling is above the cost of any placement.
	price, ceiling  float64
	fewest, servers int
}

// edge has half of its link's weight, since both servers that a cut parts pay it.
type edge struct {
	a, b int
	half float64
}

// arc is an edge as one end sees it; sign is +1 from a to b.
type arc struct {
	to, edge   int32
	half, sign float64
}

func newGraph(p *abstraction) *graph {
	g := &graph{n: len(p.Operators), dims: len(p.Operators[0].Size), servers: p.Servers, scale: p.Price, original: order(p)}
	total := make([]float64, g.dims)
	for _, i := range g.original {
		op := p.Operators[i]
		g.size = append(g.size, op.Size)
		lists.AddScaled(total, op.Size, 1)
		if op.Whole {
			g.whole++
		}
		if op.Pinned {
			g.pinned++
		}
	}
	g.fewest = max(1, g.pinned)
	for _, volume := range total {
		g.fewest = max(g.fewest, int(min(math.Ceil(volume/(1+slack)), float64(g.servers+1))))
	}
	for _, l := range p.Links {
		g.scale = max(g.scale, l.Weight)
	}
	if g.scale == 0 {
		g.scale = 1
	}
	g.price = p.Price / g.scale
	g.connect(p.Links)
	g.ceiling = g.price*float64(g.servers) + 1
	for _, e := range g.edges {
		g.ceiling += 2 * e.half
	}
	return g
}

func order(p *abstraction) []int {
	keys := make([][]float64, len(p.Operators))
	order := make([]int, len(p.Operators))
	for i, op := range p.Operators {
		order[i], keys[i] = i, []float64{0, 0, 0}
		switch {
		case op.Pinned:
			keys[i][0] = 2
		case op.Whole:
			keys[i][0] = 1
		}
		for _, size := range op.Size {
			keys[i][2] += size
		}
	}
	for _, l := range p.Links {
		keys[l.A][1] += l.Weight
		keys[l.B][1] += l.Weight
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(keys[b], keys[a]) })
	return order
}

func (g *graph) connect(links []link) {
	index := make([]int, g.n)
	for i, original := range g.original {
		index[original] = i
	}
	g.arcs, g.degree = make([][]arc, g.n), make([]float64, g.n)
	for _, l := range links {
		e := edge{a: index[l.A], b: index[l.B], half: l.Weight / 2 / g.scale}
		if e.a == e.b || e.half == 0 {
			continue
		}
		id := int32(len(g.edges))
		g.edges = append(g.edges, e)
		g.arcs[e.a] = append(g.arcs[e.a], arc{to: int32(e.b), edge: id, half: e.half, sign: 1})
		g.arcs[e.b] = append(g.arcs[e.b], arc{to: int32(e.a), edge: id, half: e.half, sign: -1})
		g.degree[e.a] += e.half
		g.degree[e.b] += e.half
	}
}

// boundary returns the halves of the edges that leave s.
func (g *graph) boundary(s set) float64 {
	sum := 0.0
	for i := range s.all() {
		for _, a := range g.arcs[i] {
			if !s.has(int(a.to)) {
				sum += a.half
			}
		}
	}
	return sum
}

// load sets into to the sizes of s, summed.
func (g *graph) load(into []float64, s set) {
	clear(into)
	for i := range s.all() {
		for d, size := range g.size[i] {
			into[d] += size
		}
	}
}

// fits reports whether a server with this load has room for the operators in more.
func (g *graph) fits(load []float64, more mask) bool {
	for d, sum := range load {
		for i := range more.all() {
			sum += g.size[i][d]
		}
		if sum > 1+slack {
			return false
		}
	}
	return true
}

// renumbered returns fractions by the problem's own indices.
func (g *graph) renumbered(fractions []float64) []float64 {
	out := make([]float64, g.n)
	for i, f := range fractions {
		out[g.original[i]] = f
	}
	return out
}
