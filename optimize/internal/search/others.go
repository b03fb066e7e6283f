package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/model"
	"github.com/settle/settle/query"
)

// explainWork is the solver's work on each plan that an explanation compares with.
const explainWork = 20_000

// OtherShapes solves up to count of the most promising shapes of a request's one query,
// other than that of a chosen plan. It returns the outcomes of those that fit.
func OtherShapes(req Request, chosen *logical.Plan, count int) []*model.Outcome {
	s := newSearch(context.Background(), req, allocate.Builtin{}, allocate.Options{})
	sets := s.promisingShapes(chosen)
	s.opts.Work = explainWork
	var outcomes []*model.Outcome
	for _, set := range sets[:min(len(sets), count)] {
		s.Best, _ = s.Complete(set)
		_, s.DPBound = s.dp.Bound(set, dp.AsGiven, cost.Moves{})
		if s.evaluate([]*candidate{{set: set, best: s.Best}}, model.FirstWidth) == nil && s.Best != nil {
			outcomes = append(outcomes, s.Best)
		}
	}
	return outcomes
}

// promisingShapes returns placed sets of one plan each, the cheapest first.
func (s *search) promisingShapes(chosen *logical.Plan) []logical.Set {
	q := chosen.Query
	sets, few := s.everyShape()
	if !few {
		for _, shapes := range s.likelyShapes() {
			sets = append(sets, s.construct(strategy{s.Queries, shapes}, noReuse))
		}
		for k, step := range chosen.Shape.Steps {
			if !q.Frozen[step.Of] && k < fewShapes {
				fewer := query.Shape{Orders: chosen.Shape.Orders, Steps: slices.Delete(slices.Clone(chosen.Shape.Steps), k, k+1)}
				sets = append(sets, logical.Set{q.Plan(fewer)})
			}
		}
	}
	estimates := map[*logical.Plan]float64{}
	seen := map[string]bool{chosen.String(): true}
	var placed []logical.Set
	for _, set := range sets {
		if name := set[0].String(); !seen[name] {
			set = s.place(set)
			seen[name], estimates[set[0]], placed = true, s.Region.Residual(s.View).Estimate(set[0], cost.Moves{}), append(placed, set)
		}
	}
	slices.SortStableFunc(placed, func(a, b logical.Set) int { return cmp.Compare(estimates[a[0]], estimates[b[0]]) })
	return placed
}

// WithoutLimits plans a request as if there were no limit on bandwidth or delay. It returns the
// outcome, if any, and the limit that it breaks, if any.
func WithoutLimits(ctx context.Context, req Request) (best *model.Outcome, broken error) {
	free, view := req, *req.View
	free.View, view.IgnoreLimits = &view, true
	found, err := Run(ctx, free, allocate.Builtin{}, allocate.Options{Work: explainWork})
	if err != nil || found.Best == nil {
		return nil, nil
	}
	_, broken = req.Complete(found.Best.Placed())
	return found.Best, broken
}
