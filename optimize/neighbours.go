package optimize

import (
	"math/bits"
	"slices"

	"github.com/settle/settle/query"
)

// neighbours returns the shapes that differ from a design's by one step, or by the
// place of one filter.
func (d *design) neighbours() []query.Shape {
	var shapes []query.Shape
	for _, m := range d.job.merges(d.frozen) {
		shapes = append(shapes, otherSteps(d.shape, m)...)
	}
	for _, chain := range d.job.chains(d.frozen) {
		shapes = append(shapes, d.otherOrders(chain)...)
	}
	return shapes
}

func (d *design) otherOrders(chain []string) []query.Shape {
	members := map[string]bool{}
	for _, name := range chain {
		members[name] = true
	}
	rest := without(d.shape, members)
	order := slices.SortedFunc(slices.Values(chain), func(a, b string) int { return d.circuit.Index(a) - d.circuit.Index(b) })
	var shapes []query.Shape
	for hops := 1; hops < min(len(order), exactInputs); hops++ {
		for from := range order {
			for _, to := range []int{from - hops, from + hops} {
				if to >= 0 && to < len(order) {
					moved := slices.Insert(slices.Delete(slices.Clone(order), from, from+1), to, order[from])
					shapes = append(shapes, merged(rest, query.Reorder(chain, moved)))
				}
			}
		}
	}
	return shapes
}

// otherSteps returns the shapes with one step of a merge dropped, replaced or added.
func otherSteps(shape query.Shape, m *query.Merge) []query.Shape {
	name := m.Step(0).Of
	rest := without(shape, map[string]bool{name: true})
	var tree stepTree
	for _, step := range restrict(shape, map[string]bool{name: true}).Steps {
		var set uint64
		for _, input := range step.Covers {
			set |= 1 << slices.Index(m.Inputs, input)
		}
		tree = append(tree, set)
	}
	steps := map[uint64]query.Step{}
	var shapes []query.Shape
	for _, other := range tree.neighbours(m) {
		var own query.Shape
		for _, set := range other {
			if _, known := steps[set]; !known {
				steps[set] = m.Step(set)
			}
			own.Steps = append(own.Steps, steps[set])
		}
		shapes = append(shapes, merged(rest, own))
	}
	return shapes
}

// stepTree holds the sets of inputs that a merge's steps cover.
type stepTree []uint64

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
		sets := filter(unions(parts), func(set uint64) bool { return set&dropped != 0 })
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
