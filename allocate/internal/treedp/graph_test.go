package treedp_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/allocate/internal/treedp"
)

func randomGraph(random *rand.Rand, extraEdges int) (*treedp.Graph, []treedp.Vertex) {
	const nodes, sites = 5, 3
	net := treedp.Network{RTT: make([][]float64, sites)}
	for a := range sites {
		net.RTT[a] = make([]float64, sites)
		for b := range a + 1 {
			rtt := []float64{1, 1, 2, 3, 5, 9, 20, math.Inf(1)}[random.IntN(8)]
			net.RTT[a][b], net.RTT[b][a] = rtt, rtt
		}
	}
	for range nodes {
		net.Site = append(net.Site, random.IntN(sites))
	}
	vertices := make([]treedp.Vertex, 3+random.IntN(3))
	var edges []treedp.Edge
	for v := range vertices {
		vertices[v].Nodes = slices.Sorted(slices.Values(random.Perm(nodes)[:1+random.IntN(nodes-1)]))
		for range vertices[v].Nodes {
			vertices[v].Cost = append(vertices[v].Cost, float64(random.IntN(10)))
		}
		if v > 0 {
			edges = append(edges, treedp.Edge{A: random.IntN(v), B: v, Weight: float64(random.IntN(4))})
		}
	}
	for range extraEdges {
		ends := random.Perm(len(vertices))
		edges = append(edges, treedp.Edge{A: ends[0], B: ends[1], Weight: 1})
	}
	return treedp.New(net, vertices, edges), vertices
}

func cheapestOfAll(g *treedp.Graph, vertices []treedp.Vertex, chosen []int) float64 {
	if len(chosen) == len(vertices) {
		return g.Cost(chosen)
	}
	least := math.Inf(1)
	for position := range vertices[len(chosen)].Nodes {
		least = min(least, cheapestOfAll(g, vertices, append(chosen, position)))
	}
	return least
}

func TestRelaxIsExactOnTrees(t *testing.T) {
	for seed := range uint64(300) {
		g, vertices := randomGraph(rand.New(rand.NewPCG(seed, 0)), 0)
		pick := make([]int, len(vertices))
		if got, want := g.Relax(pick), cheapestOfAll(g, vertices, nil); got != want || g.Cost(pick) != want || g.Cyclic() {
			t.Errorf("seed %d: %g with an assignment of %g, want %g", seed, got, g.Cost(pick), want)
		}
	}
}

func TestBoundsAndAssignmentsEncloseTheOptimumOnCycles(t *testing.T) {
	var graphs, relaxed, bounded, found int
	for seed := range uint64(400) {
		g, vertices := randomGraph(rand.New(rand.NewPCG(seed, 1)), 3)
		optimum, pick := cheapestOfAll(g, vertices, nil), make([]int, len(vertices))
		if math.IsInf(optimum, 1) || !g.Cyclic() {
			continue
		}
		tree, bound, cost := g.Relax(pick), g.Bound(optimum+1), g.Improve(pick)
		if tree > optimum || bound > optimum+1e-6 || cost != g.Cost(pick) {
			t.Fatalf("seed %d: bounds %g and %g, optimum %g, assignment %g", seed, tree, bound, optimum, cost)
		}
		for count, holds := range map[*int]bool{&graphs: true, &relaxed: tree == optimum, &bounded: bound > optimum-0.1, &found: cost == optimum} {
			if holds {
				*count++
			}
		}
	}
	if bounded <= relaxed || bounded < graphs*8/10 || found < graphs*9/10 {
		t.Errorf("of %d optima the tree met %d, the bound %d and the assignment %d", graphs, relaxed, bounded, found)
	}
}
