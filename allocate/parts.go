package allocate

import (
	"math"
	"slices"
)

// component is a part of a problem that is solved on its own.
type component struct {
	*portfolio
	sub *excerpt
}

// solveParts solves independent parts one by one, and reports whether there were several.
func (s *portfolio) solveParts() bool {
	parts := s.parts()
	if len(parts) < 2 {
		return false
	}
	var components []component
	for _, part := range parts {
		if s.budget.over() {
			return true
		}
		sub, state := s.restrict(s.fixed, part, s.union(part, s.domain))
		e := component{newPortfolio(state), sub}
		var start [][]Share
		if s.best != nil {
			start = sub.start(s.best.Shares)
		}
		e.begin(start)
		components = append(components, e)
	}
	for active := slices.Clone(components); s.join(components) && len(active) > 0; {
		active = slices.DeleteFunc(active, func(e component) bool { return !e.round() })
	}
	return true
}

// join adds up the components of all parts, and reports whether to go on.
func (s *portfolio) join(components []component) bool {
	shares, bound := slices.Clone(s.fixed), s.partialCost(s.fixed)
	for _, e := range components {
		switch {
		case e.infeasible():
			bound = math.Inf(1)
		case e.best == nil:
			shares = nil
		case shares != nil:
			e.sub.paste(shares, e.best.Shares)
		}
		bound += min(e.bound, e.cost())
	}
	s.evaluate(shares)
	s.prove(bound)
	return !s.stopped()
}
