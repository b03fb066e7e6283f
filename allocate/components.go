package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
)

// component is a part of a problem that is solved on its own.
type component struct {
	*portfolio
	sub *problem.Subproblem
}

// solveComponents solves independent parts one by one, and reports whether there
// were several.
func (s *portfolio) solveComponents() bool {
	parts := s.Components()
	if len(parts) < 2 {
		return false
	}
	var components []component
	for _, part := range parts {
		if s.Budget.Over() {
			return true
		}
		sub, state := s.Restrict(Solution{Shares: s.Fixed}, part, s.Union(part, s.Domain))
		e := component{newPortfolio(state), sub}
		var start [][]Share
		if s.Best != nil {
			start = sub.Start(s.Best.Shares)
		}
		e.begin(start)
		components = append(components, e)
	}
	for active := slices.Clone(components); s.join(components) && len(active) > 0; {
		active = slices.DeleteFunc(active, func(e component) bool { return !e.round() })
	}
	return true
}

// join adds up the components, and reports whether to go on.
func (s *portfolio) join(components []component) bool {
	shares, bound := slices.Clone(s.Fixed), s.PartialCost(s.Fixed)
	for _, e := range components {
		switch {
		case e.Infeasible():
			bound = math.Inf(1)
		case e.Best == nil:
			shares = nil
		case shares != nil:
			e.sub.Paste(Solution{Shares: shares}, e.Best)
		}
		bound += min(e.Bound, e.Cost())
	}
	s.Evaluate(shares)
	s.Prove(bound)
	return !s.Stopped()
}
