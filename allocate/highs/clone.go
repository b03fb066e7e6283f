package highs

import (
	"slices"

	"github.com/settle/settle/allocate"
)

// clone returns a copy of p that shares no memory with it.
func clone(p *allocate.Problem) *allocate.Problem {
	shares := func(s []allocate.Share) []allocate.Share {
		return cloneEach(s, func(s *allocate.Share) { s.Slots = slices.Clone(s.Slots) })
	}
	return &allocate.Problem{
		Dimensions: slices.Clone(p.Dimensions),
		Nodes:      cloneEach(p.Nodes, func(n *allocate.Node) { n.Free = slices.Clone(n.Free) }),
		RTT:        cloneEach(p.RTT, func(row *[]float64) { *row = slices.Clone(*row) }),
		Operators: cloneEach(p.Operators, func(op *allocate.Operator) {
			op.Demand, op.Candidates, op.Cost = slices.Clone(op.Demand), slices.Clone(op.Candidates), slices.Clone(op.Cost)
			op.Fixed, op.Running = shares(op.Fixed), shares(op.Running)
		}),
		Streams: slices.Clone(p.Streams),
		Apart:   cloneEach(p.Apart, func(a *allocate.Apart) { a.Domain = slices.Clone(a.Domain) }),
	}
}

func cloneEach[T any](items []T, deepen func(*T)) []T {
	items = slices.Clone(items)
	for k := range items {
		deepen(&items[k])
	}
	return items
}
