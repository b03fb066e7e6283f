package optimize

import (
	"context"
	"sync"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/diagnose"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/query"
)

// Solve returns the cheapest plan that it finds before ctx ends, checked against
// every rule. It grows the region if the queries do not fit, and returns a
// [*NoPlacementError] if they fit nowhere. The plan's cost leaves out the cost of
// moving, which it did weigh. Solve sets opts.Start itself.
func (r *Region) Solve(ctx context.Context, solver allocate.Solver, m Measurements, opts allocate.Options) (query.Plan, error) {
	return r.solve(ctx, solver, r.measured(m), opts)
}

func (r *Region) solve(ctx context.Context, solver allocate.Solver, in search.Request, opts allocate.Options) (query.Plan, error) {
	began := time.Now()
	ctx, cancel := r.lessFinishing(ctx)
	defer cancel()
	if causes := diagnose.StepsLackCores(in); causes != nil { // a search of so many inputs takes long to fail
		return query.Plan{}, &NoPlacementError{Reasons: causes, Proven: true}
	}
	causes := sync.OnceValue(func() []string { return diagnose.Causes(in) })
	found, err := r.searchGrowing(ctx, solver, in, opts, func() bool { return len(causes()) > 0 })
	switch {
	case err != nil:
		return query.Plan{}, err
	case found.Best == nil && len(causes()) > 0:
		return query.Plan{}, &NoPlacementError{Reasons: causes(), Proven: true}
	case found.Best == nil:
		return query.Plan{}, r.refusal(ctx, in, found)
	}
	plan, err := found.Best.Plan(r.queries, r.world.offered.Running)
	if err != nil {
		return plan, err
	}
	r.annotate(&plan, in, found)
	plan.Seconds, r.last = (r.findTime + time.Since(began)).Seconds(), plan.Queries
	return plan, nil
}

// searchGrowing searches an ever larger region until it has a plan. It gives up early if
// hopeless, which may be nil, says so.
func (r *Region) searchGrowing(ctx context.Context, solver allocate.Solver, in search.Request, opts allocate.Options, hopeless func() bool) (search.Result, error) {
	for {
		found, err := search.Run(ctx, in, solver, opts)
		if err != nil || found.Best != nil || r.candidates.Whole || found.TooLarge || ctx.Err() != nil || (hopeless != nil && hopeless()) {
			return found, err
		}
		r.candidates.Grow(r.measured(Measurements{}).View)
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
	for _, q := range r.queries {
		reserve += time.Duration(len(q.Written.Vertices)) * finishTime
	}
	return context.WithDeadline(ctx, deadline.Add(-min(reserve, time.Until(deadline)/2)))
}
