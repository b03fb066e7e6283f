package allocate

import (
	"math"
	"slices"
)

// parts partitions the movable operators so that no stream, rule, price or room
// that could run out joins two parts.
func (m *model) parts() [][]int {
	movable := m.movable
	leader := upTo(len(m.Operators) + len(m.Nodes))
	find := func(x int) int {
		for leader[x] != x {
			leader[x], x = leader[leader[x]], leader[x]
		}
		return x
	}
	wanted := matrix(len(m.Nodes), len(m.Dimensions))
	for _, i := range movable {
		for _, n := range m.domain[i] {
			addScaled(wanted[n], m.Operators[i].Demand, 1)
		}
	}
	contested := make([]bool, len(m.Nodes))
	for n := range contested {
		contested[n] = m.price(n) > 0
		for d, demand := range wanted[n] {
			contested[n] = contested[n] || (demand > 0 && demand > m.room[n][d])
		}
	}
	for _, i := range movable {
		for _, other := range m.tied(i) {
			if m.fixed[other] == nil {
				leader[find(other)] = find(i)
			}
		}
		for _, n := range m.domain[i] {
			if contested[n] {
				leader[find(len(m.Operators)+n)] = find(i)
			}
		}
	}
	var parts [][]int
	partOf := make(map[int]int)
	for _, i := range movable {
		if _, ok := partOf[find(i)]; !ok {
			partOf[find(i)], parts = len(parts), append(parts, nil)
		}
		parts[partOf[find(i)]] = append(parts[partOf[find(i)]], i)
	}
	return parts
}

// solveParts solves independent parts one by one, and reports whether there were several.
func (s *search) solveParts() bool {
	parts := s.parts()
	if len(parts) < 2 {
		return false
	}
	var excerpts []excerpt
	for _, part := range parts {
		if s.budget.over() {
			return true
		}
		e := s.newExcerpt(s.fixed, part, s.union(part, s.domain))
		var start [][]Share
		if s.best != nil {
			start = e.start(s.best.Shares)
		}
		e.begin(start)
		excerpts = append(excerpts, e)
	}
	for active := slices.Clone(excerpts); s.join(excerpts) && len(active) > 0; {
		active = slices.DeleteFunc(active, func(e excerpt) bool { return !e.round() })
	}
	return true
}

// join adds up the excerpts of all parts, and reports whether to go on.
func (s *search) join(excerpts []excerpt) bool {
	shares, bound := slices.Clone(s.fixed), s.partialCost(s.fixed)
	for _, e := range excerpts {
		switch {
		case e.infeasible():
			bound = math.Inf(1)
		case e.best == nil:
			shares = nil
		case shares != nil:
			e.paste(shares)
		}
		bound += min(e.bound, e.cost())
	}
	s.evaluate(shares)
	s.prove(bound)
	return !s.stopped()
}
