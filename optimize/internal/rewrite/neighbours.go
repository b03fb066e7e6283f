package rewrite

import (
	"math/bits"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/query"
)

// Neighbours returns the shapes that differ from one, which gives a circuit, by one
// step or by the place of one filter.
func (c Choices) Neighbours(shape query.Shape, circuit query.Circuit) []query.Shape {
	var shapes []query.Shape
	for _, m := range c.Merges {
		shapes = append(shapes, otherSteps(shape, m)...)
	}
	for _, chain := range c.Chains {
		shapes = append(shapes, otherOrders(shape, circuit, chain)...)
	}
	return shapes
}

// otherOrders returns the shapes with one filter of a chain moved, the shortest moves first.
func otherOrders(shape query.Shape, circuit query.Circuit, chain []string) []query.Shape {
	members := map[string]bool{}
	for _, name := range chain {
		members[name] = true
	}
	_, rest := Partition(shape, members)
	order := slices.SortedFunc(slices.Values(chain), func(a, b string) int { return circuit.Index(a) - circuit.Index(b) })
	var shapes []query.Shape
	for hops := 1; hops < min(len(order), ExactInputs); hops++ {
		for from := range order {
			for _, to := range []int{from - hops, from + hops} {
				if to >= 0 && to < len(order) {
					moved := slices.Insert(slices.Delete(slices.Clone(order), from, from+1), to, order[from])
					shapes = append(shapes, Union(rest, query.Reorder(chain, moved)))
				}
			}
		}
	}
	return shapes
}

// otherSteps returns the shapes with one step of a merge dropped, replaced or added.
func otherSteps(shape query.Shape, m *query.Merge) []query.Shape {
	own, rest := Partition(shape, map[string]bool{m.Step(0).Of: true})
	tree := make(stepTree, len(own.Steps))
	for k, step := range own.Steps {
		for _, input := range step.Covers {
			tree[k] |= 1 << slices.Index(m.Inputs, input)
		}
	}
	var shapes []query.Shape
	for _, other := range tree.neighbours(m) {
		shapes = append(shapes, Union(rest, other.shape(m)))
	}
	return shapes
}

// stepTree holds the sets of inputs that a merge's steps cover.
type stepTree []uint64

func (t stepTree) shape(m *query.Merge) query.Shape {
	var shape query.Shape
	for _, set := range t {
		shape.Steps = append(shape.Steps, m.Step(set))
	}
	return shape
}

func (t stepTree) neighbours(m *query.Merge) []stepTree {
	var trees []stepTree
	grow := func(base stepTree, parent uint64, sets []uint64) {
		for _, set := range sets {
			if bits.OnesCount64(set) > 1 && set != parent && m.Connected(set) && !slices.Contains(t, set) {
				trees = append(trees, append(slices.Clip(base), set))
			}
		}
	}
	for k, dropped := range t {
		base := slices.Concat(t[:k], t[k+1:])
		parent := base.parent(dropped, m.All())
		trees = append(trees, base)
		parts := base.parts(parent)
		sets := lists.Filter(unions(parts), func(set uint64) bool { return set&dropped != 0 })
		for _, part := range parts {
			sets = append(sets, dropped^part) // it gains or loses one stream
		}
		grow(base, parent, sets)
	}
	for _, parent := range append(slices.Clip(t), m.All()) {
		grow(t, parent, unions(t.parts(parent)))
	}
	return trees
}

// parent returns the smallest step that covers a set, or all if none does.
func (t stepTree) parent(set, all uint64) uint64 {
	for _, other := range t {
		if other&set == set {
			all &= other
		}
	}
	return all
}

// parts returns the sets of the streams that the step over a set reads.
func (t stepTree) parts(set uint64) []uint64 {
	var parts []uint64
	for rest := set; rest != 0; {
		part := rest & -rest
		for _, other := range t {
			if other != set && other&^set == 0 && other&part != 0 {
				part |= other
			}
		}
		parts, rest = append(parts, part), rest&^part
	}
	return parts
}

// unions returns the union of each pair of sets.
func unions(sets []uint64) []uint64 {
	var both []uint64
	for i, a := range sets {
		for _, b := range sets[:i] {
			both = append(both, a|b)
		}
	}
	return both
}
