package optimize

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// Solve returns the cheapest plan that it finds before ctx ends, checked against
// every rule. It grows the region if the queries do not fit, and returns a
// [*NoPlacementError] if they fit nowhere. The plan's cost leaves out the cost of
// moving, which it did weigh. Solve sets opts.Start itself.
func (r *Region) Solve(ctx context.Context, solver allocate.Solver, m Measurements, opts allocate.Options) (query.Plan, error) {
	began := time.Now()
	ctx, cancel := r.lessFinishing(ctx)
	defer cancel()
	for round := 0; ; round++ {
		s := newSearch(ctx, r.view(m), solver, opts)
		if err := s.run(); err != nil {
			return query.Plan{}, err
		}
		if s.best != nil {
			plan, err := s.plan()
			plan.Seconds, r.last = (r.findTime + time.Since(began)).Seconds(), plan.Queries
			return plan, err
		}
		if round == 0 {
			if causes := s.diagnose(); len(causes) > 0 {
				return query.Plan{}, &NoPlacementError{Reasons: causes, Proven: true}
			}
		}
		if r.whole || s.tooLarge || ctx.Err() != nil {
			return query.Plan{}, s.refusal()
		}
		r.grow()
	}
}

// finishTime is what checking and printing take for each vertex, with a margin.
// A search that used it up would return a thousand queries late.
const finishTime = 25 * time.Microsecond

// lessFinishing brings a deadline forward by the time to finish the plan, or by
// half of what is left if that is less.
func (r *Region) lessFinishing(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	var reserve time.Duration
	for _, j := range r.jobs {
		reserve += time.Duration(len(j.written.Vertices)) * finishTime
	}
	return context.WithDeadline(ctx, deadline.Add(-min(reserve, time.Until(deadline)/2)))
}

// Problem returns the allocation problem of the queries over the region, with
// each in the shape, and with the reuse, that promises most.
func (r *Region) Problem() *allocate.Problem {
	s := newSearch(context.Background(), r.view(Measurements{}), nil, allocate.Options{})
	m := s.open(s.draft(approach{r.jobs, anyShape}, whereCheaper), shortlistSeats)
	m.connect()
	return &m.Problem
}

// plan returns the best outcome with all that is known about how good it is.
func (s *search) plan() (query.Plan, error) {
	plan, err := s.best.plan()
	if err != nil {
		return plan, err
	}
	plan.Status, plan.Scope = query.Feasible, query.ScopeRegion
	if bound, everywhere := s.proof(plan.Cost); bound > 0 || plan.Cost == 0 {
		bound = min(bound, plan.Cost)
		plan.Bound = &bound
		if meets(plan.Cost, bound) {
			plan.Status = query.Optimal
		}
		if everywhere {
			plan.Scope = query.ScopeCluster
		}
	}
	if plan.Region = s.region.Nodes(); s.offered != nil {
		plan.Region = sortedSet(s.world.names(s.offered))
	}
	plan.Notes = s.notes(plan)
	return plan, nil
}

// proof returns the best bound on a plan's cost, and whether it holds over all
// nodes, all rewrites and all reuse.
func (s *search) proof(cost float64) (bound float64, everywhere bool) {
	floorHolds := s.coversCluster() && s.floor > 0 && !slices.ContainsFunc(s.region.jobs, func(j *job) bool { return !j.searchedExactly() })
	switch {
	case cost == 0:
		return 0, true
	case s.moving() || meets(cost, s.floor):
		// A solver's bound counts the cost of moving, and so is none on the plan's.
		return s.floor, floorHolds
	}
	return max(s.bound, s.floor), s.coversCluster() && s.exhaustive && !s.narrowed
}

// coversCluster reports whether the search had every node to choose from, and no
// choice of reuse to make.
func (s *search) coversCluster() bool {
	r := s.region
	// Measurements may tell apart the members of a pool.
	poolsHold := len(s.world.pools) == len(s.world.nodes) || (s.measured.RTT == nil && len(s.measured.Nodes) == 0)
	return r.whole && poolsHold && !r.mayReuse() && len(r.request.Hold) == 0
}

// leftChoicesOut reports whether the proof of a cost is silent on some rewrite or reuse.
func (s *search) leftChoicesOut(cost float64) bool {
	return s.region.mayReuse() || (!s.exhaustive && !s.moving() && !meets(cost, s.floor))
}

// meets reports whether a bound proves a cost optimal.
func meets(cost, bound float64) bool { return cost < never && cost-bound <= 1e-6*max(1, cost) }

func (s *search) notes(plan query.Plan) []string {
	var notes []string
	if pairs := s.estimatedPairs(plan.Queries); len(pairs) > 0 {
		notes = append(notes, "these RTTs are estimated from coordinates: "+brief(pairs))
	}
	var bounded []string
	for _, j := range s.region.jobs {
		if !j.searchedExactly() {
			bounded = append(bounded, j.query.Name)
		}
	}
	if bounded != nil {
		notes = append(notes, "the search for rewrites is bounded, not exact, for "+brief(bounded))
	}
	if plan.Bound != nil && plan.Scope == query.ScopeRegion && s.leftChoicesOut(plan.Cost) {
		notes = append(notes, "the bound leaves out some rewrites or reuse, which may cost less")
	}
	if s.hurried {
		notes = append(notes, "the time limit cut the search short; a longer one may give a cheaper plan")
	}
	return notes
}
