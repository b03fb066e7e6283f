package optimize

import (
	"math/bits"
	"slices"

	"github.com/settle/settle/query"
)

// exactInputs is the most inputs, or filters in a row, whose every subset is
// searched. Each one more triples the work.
const exactInputs = 8

// merges returns the joins and aggregates that may be split, in the circuit as written.
func (j *job) merges(frozen map[string]bool) []*query.Merge {
	var merges []*query.Merge
	for i := range j.written.Vertices {
		if x := &j.written.Vertices[i]; !frozen[x.Name] {
			if m := x.Merge(); m != nil {
				merges = append(merges, m)
			}
		}
	}
	return merges
}

// chains returns the runs of filters that may change order.
func (j *job) chains(frozen map[string]bool) [][]string {
	var runs [][]string
	for _, chain := range j.written.Chains() {
		for len(chain) > 0 {
			end := slices.IndexFunc(chain, func(name string) bool { return frozen[name] })
			if end < 0 {
				end = len(chain)
			}
			for run := range slices.Chunk(chain[:end], widestSet) {
				runs = append(runs, run)
			}
			chain = chain[min(end+1, len(chain)):]
		}
	}
	return slices.DeleteFunc(runs, func(run []string) bool { return len(run) < 2 })
}

// widestSet is the most members that a set, as a mask, can have.
const widestSet = 64

// rewritable reports whether some rewrite may change the demand of a vertex as written.
func (j *job) rewritable(name string) bool {
	return !j.frozen[name] && j.written.Vertex(name).Operator.Kind != ""
}

// searchedExactly reports whether a sketch considers every rewrite of the job.
func (j *job) searchedExactly() bool {
	for i := range j.written.Vertices {
		x := &j.written.Vertices[i]
		if kind := x.Operator.Kind; (kind == query.Join || kind == query.Aggregate) && len(x.Inputs) > exactInputs {
			if m := x.Merge(); len(x.Inputs) > widestSet || (m != nil && len(m.Inputs) > exactInputs) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(j.written.Chains(), func(chain []string) bool { return len(chain) > exactInputs })
}

// sketchPasses estimates how often a job's sketches go over all pairs of nodes.
func (j *job) sketchPasses() float64 {
	subsets := func(n int) int {
		if n > exactInputs {
			return n * n
		}
		return 1 << n
	}
	passes := 0
	for i := range j.written.Vertices {
		if j.written.Vertices[i].Pin == "" {
			passes++
		}
	}
	for _, m := range j.merges(j.frozen) {
		passes += subsets(len(m.Inputs))
	}
	for _, chain := range j.chains(j.frozen) {
		passes += subsets(len(chain))
	}
	if len(j.wants) > 0 {
		passes *= 2 * nearestServices
	}
	return float64(passes)
}

// sketchWork estimates the work, in a solver's units, of sketching a circuit as it is.
func (j *job) sketchWork(c query.Circuit) int64 {
	const sumsPerUnit = 1000
	nodes := int64(len(j.nodes))
	return int64(len(c.Vertices)) * (1 + nodes*nodes/sumsPerUnit)
}

// everyShape returns all shapes of a job, or false if there are more than limit.
func (j *job) everyShape(limit int) ([]query.Shape, bool) {
	if !j.searchedExactly() {
		return nil, false
	}
	shapes := []query.Shape{j.kept}
	vary := func(choices []query.Shape) {
		var product []query.Shape
		for _, shape := range shapes {
			for _, choice := range choices {
				product = append(product, merged(shape, choice))
			}
		}
		shapes = product[:min(len(product), limit+1)]
	}
	for _, m := range j.merges(j.frozen) {
		vary(stepTrees(m, limit+1))
	}
	for _, chain := range j.chains(j.frozen) {
		vary(orders(chain, limit+1))
	}
	return shapes, len(shapes) <= limit
}

// stepTrees returns up to limit ways to split a merge, the unsplit one first.
func stepTrees(m *query.Merge, limit int) []query.Shape {
	trees := [][]uint64{nil}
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
		for _, set := range trees[i] {
			shapes[i].Steps = append(shapes[i].Steps, m.Step(set))
		}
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

// cluster merges a merge's inputs two at a time, first those that are close and
// shrink most together. It returns the sets so formed, short of all inputs, and an
// order of the inputs in which each of them is a run.
func cluster(m *query.Merge, distance func(a, b int) float64) (order []int, sets []uint64) {
	type group struct {
		set     uint64
		centre  int // its heaviest input
		members []int
	}
	groups := make([]group, len(m.Inputs))
	for i := range groups {
		groups[i] = group{1 << i, i, []int{i}}
	}
	scores := map[uint64]float64{}
	score := func(a, b group) float64 {
		both := a.set | b.set
		if _, known := scores[both]; !known {
			if scores[both] = never; m.Connected(both) {
				const hopMs = 1 // lets shrinkage decide between inputs on one node
				scores[both] = (distance(a.centre, b.centre) + hopMs) * (1 + m.Rate(both)) / (1 + m.Rate(a.set) + m.Rate(b.set))
			}
		}
		return scores[both]
	}
	for len(groups) > 1 {
		a, b, least := 0, 1, never
		for i := range groups {
			for k := i + 1; k < len(groups); k++ {
				if s := score(groups[i], groups[k]); s < least {
					a, b, least = i, k, s
				}
			}
		}
		joined := group{groups[a].set | groups[b].set, groups[a].centre, facing(groups[a].members, groups[b].members, distance)}
		if m.Rate(groups[b].set) > m.Rate(groups[a].set) {
			joined.centre = groups[b].centre
		}
		if joined.set != m.All() && m.Connected(joined.set) {
			sets = append(sets, joined.set)
		}
		groups[a], groups = joined, slices.Delete(groups, b, b+1)
	}
	return groups[0].members, sets
}

// facing joins two rows of inputs by their closest ends.
func facing(left, right []int, distance func(a, b int) float64) []int {
	gap := func(a int) float64 { return min(distance(a, right[0]), distance(a, right[len(right)-1])) }
	if gap(left[0]) < gap(left[len(left)-1]) {
		slices.Reverse(left)
	}
	if end := left[len(left)-1]; distance(end, right[len(right)-1]) < distance(end, right[0]) {
		slices.Reverse(right)
	}
	return slices.Concat(left, right)
}
