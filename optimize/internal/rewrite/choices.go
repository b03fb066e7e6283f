// Package rewrite lists the shapes that a query may take: the steps into which its
// joins and aggregates are split, and the order of its filters. It knows no nodes.
package rewrite

import (
	"math/bits"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/query"
)

const (
	// ExactInputs is the most inputs, or filters in a row, whose every subset is
	// searched. Each one more triples the work.
	ExactInputs = 8
	// MaxInputs is the most members that a set, as a mask, can have.
	MaxInputs = 64
)

// Choices are the parts of a circuit that may be rewritten.
type Choices struct {
	// Merges are the joins and aggregates that may be split.
	Merges []*query.Merge
	// Large names the aggregates that may be split, but have too many inputs for a search of
	// every shape. Wide names those of them that have more than a mask holds, and so no Merge.
	Large, Wide []string
	// Chains are the runs of filters that may change order.
	Chains [][]string
	// Exact says that none is too large for a search of every shape.
	Exact bool
}

// Find returns the choices in a circuit as written that touch no frozen vertex.
func Find(written query.Circuit, frozen map[string]bool) Choices {
	c := Choices{Exact: true}
	for i := range written.Vertices {
		x := &written.Vertices[i]
		m := x.Merge()
		if m != nil && !frozen[x.Name] {
			c.Merges = append(c.Merges, m)
		}
		// Steps shrink nothing unless the aggregate does.
		if x.Operator.Kind == query.Aggregate && len(x.Inputs) > ExactInputs && !frozen[x.Name] && x.Rate < x.InputRate() {
			if c.Large = append(c.Large, x.Name); IsWide(x) {
				c.Wide = append(c.Wide, x.Name)
			}
		}
		merges := x.Operator.Kind == query.Join || x.Operator.Kind == query.Aggregate
		if (merges && len(x.Inputs) > MaxInputs) || (m != nil && len(m.Inputs) > ExactInputs) {
			c.Exact = false
		}
	}
	for _, chain := range written.Chains() {
		c.Exact = c.Exact && len(chain) <= ExactInputs
		for len(chain) > 0 {
			end := slices.IndexFunc(chain, func(name string) bool { return frozen[name] })
			if end < 0 {
				end = len(chain)
			}
			c.Chains = slices.AppendSeq(c.Chains, slices.Chunk(chain[:end], MaxInputs))
			chain = chain[min(end+1, len(chain)):]
		}
	}
	c.Chains = slices.DeleteFunc(c.Chains, func(run []string) bool { return len(run) < 2 })
	return c
}

// IsWide reports whether a vertex is an aggregate of more inputs than a mask holds.
func IsWide(x *query.Vertex) bool {
	return x.Operator.Kind == query.Aggregate && len(x.Inputs) > MaxInputs
}

// Subsets estimates how many sets of inputs and of filters a search goes through.
func (c Choices) Subsets() int {
	of := func(n int) int {
		if n > ExactInputs {
			return n * n
		}
		return 1 << n
	}
	const stepsOfWide = 64
	count := stepsOfWide * len(c.Wide)
	for _, m := range c.Merges {
		count += of(len(m.Inputs))
	}
	for _, chain := range c.Chains {
		count += of(len(chain))
	}
	return count
}

// Shapes returns a base shape with each combination of the choices, or false if
// there are more than limit.
func (c Choices) Shapes(base query.Shape, limit int) ([]query.Shape, bool) {
	if !c.Exact {
		return nil, false
	}
	shapes := []query.Shape{base}
	vary := func(options []query.Shape) {
		var product []query.Shape
		for _, shape := range shapes {
			for _, option := range options {
				product = append(product, Union(shape, option))
			}
		}
		shapes = product[:min(len(product), limit+1)]
	}
	for _, m := range c.Merges {
		vary(splits(m, limit+1))
	}
	for _, chain := range c.Chains {
		vary(orders(chain, limit+1))
	}
	return shapes, len(shapes) <= limit
}

// splits returns up to limit ways to split a merge, the unsplit one first.
func splits(m *query.Merge, limit int) []query.Shape {
	trees := []stepTree{nil}
	for set := uint64(1); set < m.All() && len(trees) < limit; set++ {
		if bits.OnesCount64(set) < 2 || !m.Connected(set) {
			continue
		}
		for _, tree := range trees {
			// Sets come in ascending order, so an earlier one never contains this one.
			if !slices.ContainsFunc(tree, func(other uint64) bool { return other&set != 0 && other&set != other }) {
				trees = append(trees, append(slices.Clip(tree), set))
			}
		}
	}
	shapes := make([]query.Shape, min(len(trees), limit))
	for i := range shapes {
		shapes[i] = trees[i].shape(m)
	}
	return shapes
}

// orders returns up to limit orders of a chain, the written one first.
func orders(chain []string, limit int) []query.Shape {
	var shapes []query.Shape
	var extend func(order []string)
	extend = func(order []string) {
		if len(order) == len(chain) {
			shapes = append(shapes, query.Reorder(chain, order))
		}
		for _, name := range chain {
			if len(shapes) < limit && !slices.Contains(order, name) {
				extend(append(slices.Clip(order), name))
			}
		}
	}
	extend(nil)
	return shapes
}

// Union returns the rewrites of two shapes that touch different vertices.
func Union(a, b query.Shape) query.Shape {
	return query.Shape{Orders: slices.Concat(a.Orders, b.Orders), Steps: slices.Concat(a.Steps, b.Steps)}
}

// Partition returns the rewrites of a shape that touch any of some vertices, and the rest.
func Partition(shape query.Shape, vertices map[string]bool) (touching, rest query.Shape) {
	listed := func(name string) bool { return vertices[name] }
	part := func(touches bool) query.Shape {
		return query.Shape{
			Steps:  lists.Filter(shape.Steps, func(s query.Step) bool { return listed(s.Of) == touches }),
			Orders: lists.Filter(shape.Orders, func(order []string) bool { return slices.ContainsFunc(order, listed) == touches }),
		}
	}
	return part(true), part(false)
}
