package sequence

import (
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/settle/settle/query"
)

// Partition returns the moves in parts, each of which can be made without the others.
// Moves belong together if they meet at a place that has no room for all of them at once,
// or at one that ties them for another reason, such as a node that they empty.
func Partition(moves []Move, spare Room, ties func(Place) bool) [][]Move {
	t, g := newTally(moves, spare), simple.NewUndirectedGraph()
	taken, changing := map[Place]query.Usage{}, map[Place][]int{}
	for i, m := range moves {
		g.AddNode(simple.Node(i))
		for _, p := range m.Places() {
			if taken[p] = taken[p].Plus(1, m.takes(p)); isSome(m.takes(p)) || isSome(m.frees(p)) || ties(p) {
				changing[p] = append(changing[p], i)
			}
		}
	}
	for p, meeting := range changing {
		if ties(p) || !t.fits(p, taken[p]) {
			for _, i := range meeting[1:] {
				g.SetEdge(g.NewEdge(simple.Node(meeting[0]), simple.Node(i)))
			}
		}
	}
	var parts [][]Move
	for n, component := range indices(topo.ConnectedComponents(g)) {
		parts = append(parts, nil)
		for _, i := range component {
			m := moves[i]
			m.Part = n
			parts[n] = append(parts[n], m)
		}
	}
	return parts
}
