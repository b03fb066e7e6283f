package model

import (
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

// Candidates returns the nodes that an unpinned vertex may use, one for each pool, ascending.
type Candidates func(q *logical.Query, x *query.Vertex) []int

// choices holds candidates by plan and vertex; nil for a vertex that cannot move.
type choices [][][]int

func choose(set logical.Set, candidates Candidates) choices {
	chosen := make(choices, len(set))
	for k, p := range set {
		chosen[k] = make([][]int, len(p.Circuit.Vertices))
		for i, x := range p.Own() {
			if p.Query.Fixed(x) == nil {
				if chosen[k][i] = candidates(p.Query, x); chosen[k][i] == nil {
					chosen[k][i] = []int{}
				}
			}
		}
	}
	return chosen
}

// union returns the candidates of all vertices.
func (c choices) union() []int {
	seen := map[int]bool{}
	var previous []int
	for _, plan := range c {
		for _, ids := range plan {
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

// Over states a set over some candidates, each with the members of its pool that may be needed.
func (b Builder) Over(set logical.Set, candidates Candidates) *Model {
	return b.over(set, choose(set, candidates))
}

func (b Builder) over(set logical.Set, chosen choices) *Model {
	bound := b.poolBound(set)
	members := map[int][]int{}
	var ids []int
	for _, representative := range chosen.union() {
		members[representative] = bound.members(representative)
		ids = append(ids, members[representative]...)
	}
	m := b.newModel(set, ids)
	var previous, expanded []int
	for k := range chosen {
		for i, representatives := range chosen[k] {
			if representatives == nil {
				continue
			}
			if previous == nil || !slices.Equal(representatives, previous) {
				previous, expanded = representatives, m.expand(representatives, members)
			}
			m.Operator(k, i).Candidates = expanded
		}
	}
	return m
}

// expand returns the positions of the representatives' members, or nil if that is all nodes.
func (m *Model) expand(representatives []int, members map[int][]int) []int {
	nodes := make([]int, 0, len(representatives))
	for _, representative := range representatives {
		for _, id := range members[representative] {
			nodes = append(nodes, m.local[id])
		}
	}
	if len(nodes) == len(m.IDs) && len(nodes) > 0 {
		return nil
	}
	slices.Sort(nodes)
	return nodes
}

// LacksCandidates reports whether some operator has no node to go to.
func (m *Model) LacksCandidates() bool {
	return slices.ContainsFunc(m.Operators, func(op allocate.Operator) bool { return op.Candidates != nil && len(op.Candidates) == 0 })
}

// poolBound sums up a set, to bound how many members of a pool it could use.
type poolBound struct {
	Builder
	demand  []float64
	rate    float64 // of all streams
	singles int
	splits  bool
	apart   int // vertices under an apart rule
}

func (b Builder) poolBound(set logical.Set) poolBound {
	bound := poolBound{Builder: b, demand: make([]float64, len(b.View.Dimensions))}
	for _, p := range set {
		apart := map[int]bool{}
		for _, pair := range p.Circuit.Apart() {
			apart[pair[0]], apart[pair[1]] = true, true
		}
		for i := range p.Circuit.Vertices {
			x := &p.Circuit.Vertices[i]
			bound.rate += x.InputRate()
			for _, s := range p.Query.Readers[x.Name] {
				bound.rate += s.Rate
			}
			if x.Pin != "" {
				continue
			}
			if apart[i] {
				bound.apart++
			}
			lists.AddScaled(bound.demand, b.View.Demand(x.Demand), 1)
			if x.Splits() {
				bound.splits = true
			} else {
				bound.singles++
			}
		}
	}
	return bound
}

// members returns as many of a representative's pool as could be needed. Two members whose
// loads fit on one can be merged at no cost. So some best plan has only one member, or one
// for each set of vertices under an apart rule, that is half empty in every resource and port.
func (b poolBound) members(representative int) []int {
	ids := b.Region.Members(representative)
	if len(ids) == 1 {
		return ids
	}
	var fill float64
	for d, free := range b.View.Free(representative) {
		if free > 0 {
			fill += b.demand[d] / free
		}
	}
	for limit, room := range b.View.OwnLimits(representative) {
		if limit.IsPort() && room > 0 {
			fill += b.rate / room
		}
	}
	count := min(float64(len(ids)), math.Floor(2*fill)+math.Exp2(float64(b.apart)))
	if !b.splits {
		count = min(count, float64(max(1, b.singles)))
	}
	return ids[:int(count)]
}
