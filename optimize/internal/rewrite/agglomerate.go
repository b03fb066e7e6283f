package rewrite

import (
	"math"
	"slices"

	"github.com/settle/settle/query"
)

// Agglomerate joins a merge's inputs two at a time, first those that are close and
// shrink most together. It returns the steps so formed, and an order of the inputs in
// which each step covers a run.
func Agglomerate(m *query.Merge, distance func(a, b int) float64) (order []int, steps query.Shape) {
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
			if scores[both] = math.Inf(1); m.Connected(both) {
				const hopMs = 1 // lets shrinkage decide between inputs on one node
				scores[both] = (distance(a.centre, b.centre) + hopMs) * (1 + m.Rate(both)) / (1 + m.Rate(a.set) + m.Rate(b.set))
			}
		}
		return scores[both]
	}
	for len(groups) > 1 {
		a, b, least := 0, 1, math.Inf(1)
		for i := range groups {
			for k := i + 1; k < len(groups); k++ {
				if s := score(groups[i], groups[k]); s < least {
					a, b, least = i, k, s
				}
			}
		}
		joined := group{groups[a].set | groups[b].set, groups[a].centre, concatByClosestEnds(groups[a].members, groups[b].members, distance)}
		if m.Rate(groups[b].set) > m.Rate(groups[a].set) {
			joined.centre = groups[b].centre
		}
		if joined.set != m.All() && m.Connected(joined.set) {
			steps.Steps = append(steps.Steps, m.Step(joined.set))
		}
		groups[a], groups = joined, slices.Delete(groups, b, b+1)
	}
	return groups[0].members, steps
}

// concatByClosestEnds joins two rows of inputs, each reversed where that brings them closer.
func concatByClosestEnds(left, right []int, distance func(a, b int) float64) []int {
	gap := func(a int) float64 { return min(distance(a, right[0]), distance(a, right[len(right)-1])) }
	if gap(left[0]) < gap(left[len(left)-1]) {
		slices.Reverse(left)
	}
	if end := left[len(left)-1]; distance(end, right[len(right)-1]) < distance(end, right[0]) {
		slices.Reverse(right)
	}
	return slices.Concat(left, right)
}
