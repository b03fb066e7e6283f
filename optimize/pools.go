package optimize

import (
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/query"
)

// choose lists the candidates of each vertex that is free to move; the others get nil.
func (v *view) choose(d draft, candidates func(*job, *query.Vertex) []int) choices {
	chosen := make(choices, len(d))
	for k, design := range d {
		chosen[k] = make([][]int, len(design.circuit.Vertices))
		for i := range chosen[k] {
			x := &design.circuit.Vertices[i]
			if _, borrowed := design.borrowed[x.Name]; !borrowed && v.fixed(design.job, x) == nil {
				if chosen[k][i] = candidates(design.job, x); chosen[k][i] == nil {
					chosen[k][i] = []int{}
				}
			}
		}
	}
	return chosen
}

func (c choices) leaders() []int {
	seen := map[int]bool{}
	var previous []int
	for _, design := range c {
		for _, ids := range design {
			if len(ids) > 0 && !slices.Equal(ids, previous) {
				for _, id := range ids {
					seen[id] = true
				}
				previous = ids
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// modelOver states a draft over chosen pools, each with the members that it may need.
func (v *view) modelOver(d draft, chosen choices) *model {
	need := v.appetiteOf(d)
	members := map[int][]int{}
	var ids []int
	for _, leader := range chosen.leaders() {
		members[leader] = need.members(leader)
		ids = append(ids, members[leader]...)
	}
	m := v.newModel(d, ids)
	for k := range chosen {
		for i, leaders := range chosen[k] {
			if leaders != nil {
				m.Operators[m.operator[k][i]].Candidates = m.expand(leaders, members)
			}
		}
	}
	return m
}

// expand returns the positions of the leaders' members, or nil if that is all nodes.
func (m *model) expand(leaders []int, members map[int][]int) []int {
	count := 0
	for _, leader := range leaders {
		count += len(members[leader])
	}
	if count == len(m.ids) && count > 0 {
		return nil
	}
	nodes := make([]int, 0, count)
	for _, leader := range leaders {
		for _, id := range members[leader] {
			nodes = append(nodes, m.local[id])
		}
	}
	slices.Sort(nodes)
	return nodes
}

// appetite sums up a draft, to bound how many members of a pool it could use.
type appetite struct {
	view    *view
	all     []float64 // demand
	singles int
	splits  bool
	rivals  int // vertices under an apart rule
}

func (v *view) appetiteOf(d draft) appetite {
	a := appetite{view: v, all: make([]float64, len(v.dimensions))}
	for _, design := range d {
		rivals := map[int]bool{}
		for _, pair := range design.circuit.Apart() {
			rivals[pair[0]], rivals[pair[1]] = true, true
		}
		for i := range design.circuit.Vertices {
			x := &design.circuit.Vertices[i]
			if x.Pin != "" {
				continue
			}
			if rivals[i] {
				a.rivals++
			}
			demand := v.demand(x)
			addScaled(a.all, demand, 1)
			if x.Splits() {
				a.splits = true
			} else {
				a.singles++
			}
		}
	}
	return a
}

// members returns as many of a leader's pool as could be needed. Two members whose
// loads fit on one can be merged at no cost. So some best plan has only one member, or
// one for each set of rivals, that is half empty in every resource.
func (a appetite) members(leader int) []int {
	ids := a.view.region.members(leader)
	if len(ids) == 1 {
		return ids
	}
	var fill float64
	for d, free := range a.view.host(leader).free {
		if free > 0 {
			fill += a.all[d] / free
		}
	}
	count := min(float64(len(ids)), math.Floor(2*fill)+math.Exp2(float64(a.rivals)))
	if !a.splits {
		count = min(count, float64(max(1, a.singles)))
	}
	return ids[:int(count)]
}

// pinPrices returns the prices that every plan pays.
func (v *view) pinPrices() float64 {
	var sum float64
	for _, id := range slices.Sorted(maps.Keys(v.region.pinned)) {
		sum += v.host(id).price
	}
	return sum
}
