package optimize

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/diagnose"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

const (
	// Finding out which queries fit takes up to choosingShare of the time limit, and one try
	// at fitting several together up to attemptShare of what is left of that.
	choosingShare, attemptShare = 0.6, 0.3
	// besideWork is the solver's work on a query in the room that others leave.
	besideWork = 20_000
)

// SolvePartial plans as many of a request's queries as fit, and lists the others in
// [query.Plan.Unplaced]. It takes them by falling priority and otherwise in the order listed,
// and keeps each that fits together with those kept before it.
func (w *World) SolvePartial(ctx context.Context, req Request, solver allocate.Solver, opts allocate.Options) (query.Plan, error) {
	began := time.Now()
	whole, err := w.emptyRegion(req)
	if err != nil {
		return query.Plan{}, err
	}
	c := &chooser{world: w, request: req, solver: solver, work: opts.Work, view: whole.measured(Measurements{}).View}
	c.offering = &World{cluster: w.cluster, offered: w.offered.Clone()}
	choosing, cancel := search.Portion(ctx, choosingShare)
	defer cancel()
	if err := c.choose(choosing); err != nil {
		return query.Plan{}, err
	}
	plan, err := c.optimise(ctx, opts)
	if c.late && c.unplaced != nil {
		plan.Notes = append(plan.Notes, "there was no time to try every way to make room; with a longer time limit, more queries may fit")
	}
	plan.Unplaced, plan.Seconds = c.unplaced, time.Since(began).Seconds()
	return plan, err
}

// chooser finds out which queries of a request fit.
type chooser struct {
	world   *World
	request Request
	solver  allocate.Solver
	work    int64
	view    *snapshot.View

	// kept holds the queries that fit, providers first, and placements a way in which they do.
	// occupancy is what that takes, and offering the world with their operators on offer.
	kept       []query.Query
	placements []query.Placement
	occupancy  snapshot.Occupancy
	offering   *World
	unplaced   []query.Unplaced
	// late says that a try at making room ran out of time.
	late bool
}

func (c *chooser) choose(ctx context.Context) error {
	first, cancel := search.Portion(ctx, attemptShare)
	defer cancel()
	if fit, err := c.keepTogether(first, c.request.Queries); fit || err != nil {
		return err
	}
	queue := lists.SortedBy(c.request.Queries, func(q query.Query) float64 { return -float64(q.Priority) })
	// streak counts the queries in a row that fit only together with the kept ones. As many are
	// tried at once, so that a long row takes few solves.
	for streak := 0; len(queue) > 0; {
		q := queue[0]
		err := c.keepBeside(ctx, q)
		refused, isRefusal := errors.AsType[*NoPlacementError](err)
		if !isRefusal {
			if err != nil {
				return err
			}
			queue, streak = queue[1:], 0
			continue
		}
		batch := queue[:min(max(1, streak), len(queue))]
		fit, err := c.makeRoomFor(ctx, batch)
		switch {
		case err != nil:
			return err
		case fit:
			queue, streak = queue[len(batch):], streak+len(batch)
		case len(batch) > 1:
			streak = 0
		default:
			c.unplaced = append(c.unplaced, query.Unplaced{Name: q.Name, Reasons: c.reasons(ctx, q, refused)})
			queue, streak = queue[1:], 0
		}
	}
	return nil
}

// about returns the request for some of its queries.
func (c *chooser) about(queries ...query.Query) Request {
	req := c.request
	req.Queries = queries
	return req
}

func (c *chooser) keep(queries []query.Query, placements []query.Placement) {
	c.kept, c.placements = append(c.kept, queries...), append(c.placements, placements...)
	c.occupancy.AddPlaced(c.view, placements...)
	for k, p := range placements {
		c.offering.Offer(queries[k], p)
	}
}

// keepBeside keeps a query if it fits beside the kept ones where they are, perhaps by sharing.
func (c *chooser) keepBeside(ctx context.Context, q query.Query) error {
	plan, err := c.planAlone(ctx, c.offering, q, c.occupancy)
	if err == nil {
		c.keep([]query.Query{q}, plan.Queries)
	}
	return err
}

// planAlone finds any plan of one query. That is quick, and has to decide even when time is up,
// so only work limits it.
func (c *chooser) planAlone(ctx context.Context, w *World, q query.Query, beside snapshot.Occupancy) (query.Plan, error) {
	r, err := c.region(w, c.about(q), beside)
	if err != nil {
		return query.Plan{}, err
	}
	return r.solve(context.WithoutCancel(ctx), allocate.Builtin{}, r.forAnyPlan(), allocate.Options{Work: besideWork})
}

// makeRoomFor keeps some queries if there is time to find that they fit once the kept ones move.
func (c *chooser) makeRoomFor(ctx context.Context, queries []query.Query) (fit bool, err error) {
	if c.kept == nil {
		return false, nil
	}
	ctx, cancel := search.Portion(ctx, attemptShare)
	defer cancel()
	if ctx.Err() == nil {
		fit, err = c.keepTogether(ctx, slices.Concat(c.kept, queries))
	}
	c.late = c.late || (!fit && len(queries) == 1 && ctx.Err() != nil)
	return fit, err
}

// keepTogether keeps some queries, in place of those kept so far, if it finds a plan for all.
func (c *chooser) keepTogether(ctx context.Context, queries []query.Query) (fit bool, err error) {
	r, err := c.region(c.world, c.about(queries...), snapshot.Occupancy{})
	if _, refused := errors.AsType[*NoPlacementError](err); refused {
		return false, nil
	} else if err != nil {
		return false, err
	}
	in := r.forAnyPlan()
	found, err := r.searchGrowing(ctx, c.solver, in, allocate.Options{Work: c.work}, nil)
	if err != nil || found.Best == nil {
		return false, err
	}
	providersFirst, specs := make([]*logical.Query, len(queries)), make([]query.Query, len(queries))
	for k, p := range found.Best.Set {
		providersFirst[k], specs[k] = p.Query, *p.Query.Query
	}
	plan, err := found.Best.Plan(providersFirst, c.world.offered.Running)
	c.kept, c.placements, c.occupancy = nil, nil, snapshot.Occupancy{}
	c.keep(specs, plan.Queries)
	return true, err
}

// region finds that of some of the queries, beside others that are kept.
func (c *chooser) region(w *World, req Request, kept snapshot.Occupancy) (*Region, error) {
	r, err := w.emptyRegion(req)
	if err != nil {
		return nil, err
	}
	r.occupancies = []snapshot.Occupancy{c.world.occupancy(c.request.Queries), kept}
	return r, r.find()
}

func (r *Region) forAnyPlan() search.Request {
	in := r.measured(Measurements{})
	in.AnyPlan = true
	return in
}

// reasons says why a query was not kept: what it lacks in any case, or else beside the kept ones.
func (c *chooser) reasons(ctx context.Context, q query.Query, refused *NoPlacementError) []string {
	if c.kept == nil {
		return refused.Reasons
	}
	_, err := c.planAlone(ctx, c.world, q, snapshot.Occupancy{})
	if alone, isRefusal := errors.AsType[*NoPlacementError](err); isRefusal {
		return alone.Reasons
	}
	names := make([]string, len(c.kept))
	for k := range names {
		names[k] = c.kept[k].Name
	}
	return append(refused.Reasons, "that is in the room left by "+diagnose.Brief(names)+", of a higher priority or listed earlier")
}

// optimise returns the best plan of the kept queries.
func (c *chooser) optimise(ctx context.Context, opts allocate.Options) (query.Plan, error) {
	if c.kept == nil {
		return query.Plan{Status: query.Optimal, Scope: query.ScopeRegion, Bound: new(0.0), Solver: "builtin", Queries: []query.Placement{}}, nil
	}
	kept := map[string]bool{}
	for _, q := range c.kept {
		kept[q.Name] = true
	}
	req := c.about(lists.Filter(c.request.Queries, func(q query.Query) bool { return kept[q.Name] })...)
	known, err := c.asKept(req)
	if err != nil {
		return known, err
	}
	// Starting from the known plan would hide from the solver that nodes are alike.
	r, err := c.region(c.world, req, snapshot.Occupancy{})
	if err != nil {
		return known, err
	}
	plan, err := r.Solve(ctx, c.solver, Measurements{}, opts)
	if _, refused := errors.AsType[*NoPlacementError](err); refused || (err == nil && cost.Less(known.Cost, plan.Cost) && plan.Status != query.Optimal) {
		return known, nil
	}
	return plan, err
}

// asKept returns the plan that showed the kept queries to fit.
func (c *chooser) asKept(req Request) (query.Plan, error) {
	listed := req.Queries
	req.Queries, req.Running, req.Moves = c.kept, c.placements, MoveCost{}
	r, err := c.region(c.world, req, snapshot.Occupancy{})
	if err != nil {
		return query.Plan{}, err
	}
	plan, err := r.solve(context.Background(), allocate.Builtin{}, r.forAnyPlan(), allocate.Options{Work: besideWork})
	position := map[string]float64{}
	for k, q := range listed {
		position[q.Name] = float64(k)
	}
	plan.Queries = lists.SortedBy(plan.Queries, func(p query.Placement) float64 { return position[p.Name] })
	return plan, err
}
