// Package search finds the cheapest plan in one region. [Run] lists its stages.
package search

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/model"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/reuse"
)

// dpShare is the part of the time limit that the dynamic programme may take, so that the
// rest leaves the solver enough.
const dpShare = 0.7

// Request is what a search is about.
type Request struct {
	model.Builder
	Queries []*logical.Query
	Reuse   *reuse.Finder
	// AnyPlan ends the search at the first plan.
	AnyPlan bool
}

// Result is what a search found and proved.
type Result struct {
	// Best is nil if nothing was found.
	Best *model.Outcome
	// DPBound is a lower bound over the region and every shape that the dynamic programme
	// considers; 0 where there is none.
	DPBound float64
	// SolverBound is the least of the candidates' bounds, moves included. It is infinite if
	// none of them fits.
	SolverBound float64
	// Exhaustive says that the candidates were all shapes, Narrowed that a model left out
	// some of the region, and TooLarge that one had too many sites.
	Exhaustive, Narrowed, TooLarge bool
	// Late says that the time limit made the search cut corners.
	Late bool
	// Offered holds the ids of the nodes that a solver could choose from; nil if none ran.
	Offered []int
}

// search is one attempt to place a request in its region as it stands.
type search struct {
	Request
	Result
	ctx    context.Context
	solver allocate.Solver
	opts   allocate.Options
	dp     *dp.Planner
	// shapesLeft says that there are shapes beyond the candidates.
	shapesLeft bool
	// found is called for each better plan.
	found func()
}

// Run searches until it has a proof, has spent opts.Work or ctx ends. Finding nothing is no error.
func Run(ctx context.Context, req Request, solver allocate.Solver, opts allocate.Options) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newSearch(ctx, req, solver, opts)
	if req.AnyPlan {
		s.found = cancel
	}
	if s.lacksNodes() {
		return s.Result, nil
	}
	// 1. What runs is the plan to beat, unless it breaks a rule.
	var running *model.Outcome
	if logical.AnyRuns(s.Queries) {
		running, _ = s.Complete(s.Reuse.Running(s.Queries))
		if s.keep(running); running != nil && (req.AnyPlan || running.Set.AllHeld()) {
			return s.Result, nil
		}
	}
	// 2. The dynamic programme gives a lower bound, and often a plan that meets it.
	if !logical.MayShare(s.Queries) && s.provedByDP() {
		return s.Result, nil
	}
	// 3. Otherwise the promising shapes and ways to share become candidates.
	candidates := s.candidates(running)
	if s.Best != nil && s.mostlyMergeTrees() {
		return s.Result, nil
	}
	// 4. The solver places them, on shortlists of nodes that widen until one fits.
	for width, first := model.FirstWidth*s.Region.Growth, true; ; width, first = width*region.GrowthFactor, false {
		err := s.evaluate(candidates, width)
		if err != nil || !s.Narrowed || s.TooLarge || ctx.Err() != nil || (s.Best != nil && (!first || !s.worthWidening())) {
			return s.Result, err
		}
	}
}

// worthWidening reports whether a plan that is best on its shortlists may yet be beaten. They
// rank nodes by cost, so they can miss the one that keeps a limit most cheaply.
func (s *search) worthWidening() bool {
	return s.LimitsFlows() && s.meets(s.SolverBound) && s.Best.Total() > s.DPBound*(1+climbGap)
}

func newSearch(ctx context.Context, req Request, solver allocate.Solver, opts allocate.Options) *search {
	s := &search{Request: req, ctx: ctx, solver: solver, opts: opts, found: func() {}}
	deadline, limited := ctx.Deadline()
	lateAt := time.Now().Add(time.Duration(dpShare * float64(time.Until(deadline))))
	s.dp = &dp.Planner{View: req.View, Region: req.Region, Late: func() bool {
		s.Late = s.Late || ctx.Err() != nil || (limited && time.Now().After(lateAt))
		return s.Late
	}}
	return s
}

// LimitsFlows reports whether there is any limit on bandwidth or delay.
func (r Request) LimitsFlows() bool {
	return r.View.Limited() || (!r.View.IgnoreLimits && slices.ContainsFunc(r.Queries, (*logical.Query).LimitsDelay))
}

// Moving reports whether changes have a price.
func (r Request) Moving() bool { return r.Moves != (cost.Moves{}) && logical.AnyRuns(r.Queries) }

// Model returns the first that a solver would get, with each query in the one of some shapes,
// and with the reuse, that promises most.
func (r Request) Model(shapes dp.Shapes) *model.Model {
	s := newSearch(context.Background(), r, nil, allocate.Options{})
	m := s.Shortlisted(s.construct(strategy{s.Queries, shapes}, whereCheaper), model.FirstWidth)
	m.Connect()
	return m
}

// lacksNodes reports whether the region has no node that the rules allow for some vertex.
func (s *search) lacksNodes() bool {
	for _, q := range s.Queries {
		for i := range q.Written.Vertices {
			x := &q.Written.Vertices[i]
			if id, known := s.View.ID(x.Pin); x.Pin != "" && (!known || !x.Operator.Accepts(s.View.Node(id).Node)) {
				return true
			}
			if q.Fixed(x) == nil && q.Reuses[x.Name] == "" && !s.Region.HasCandidate(s.View, q, x) {
				return true
			}
		}
	}
	return false
}

// provedByDP finds DPBound, and reports whether a known outcome meets it or must do for
// lack of time.
func (s *search) provedByDP() bool {
	if logical.AnyWide(s.Queries) {
		return false // it has only an estimate of a merge tree's cost
	}
	if len(s.Region.Of(s.Queries[0])) > dp.LateNodes && s.dp.Late() {
		return s.Best != nil // it would leave out nodes, and so give no bound
	}
	written := logical.AsWritten(s.Queries)
	ideal, bound := s.dp.Bound(written, dp.Cheapest, cost.Moves{})
	s.DPBound = bound
	if s.Moving() && !s.meets(bound) {
		ideal, bound = s.dp.Bound(written, dp.Cheapest, s.Moves)
	}
	if !s.meets(bound) {
		o, _ := s.Complete(ideal) // it may overfill a node
		s.keep(o)
	}
	if s.gainsFromTrees() && !s.AnyPlan && !s.dp.Late() { // the bound leaves out most of their shapes
		o, _ := s.Complete(s.construct(strategy{s.Queries, dp.Trees}, noReuse))
		s.keep(o)
	}
	return s.meets(bound) || ((s.Late || s.AnyPlan) && s.Best != nil)
}

// mostlyMergeTrees reports whether the request is little else than the inputs of very wide
// aggregates. A solver would take long over so many streams, and improve few steps.
func (s *search) mostlyMergeTrees() bool {
	const manyInputs, restShare = 1000, 0.01
	inputs, unpinned := 0, 0
	for _, q := range s.Queries {
		unpinned += len(q.Written.Vertices) - len(q.Pins)
		for _, name := range q.Rewrites.Wide {
			inputs += len(q.Written.Vertex(name).Inputs)
		}
	}
	return inputs >= manyInputs && float64(unpinned) <= restShare*float64(inputs)
}

// meets reports whether the best outcome is as cheap as a lower bound.
func (s *search) meets(bound float64) bool { return cost.Meets(s.Best.Total(), bound) }

// keep takes an outcome, which may be nil, if it beats the best. On a tie the
// earlier one stays: the running placement, or else the simpler shape.
func (s *search) keep(o *model.Outcome) {
	const noise = 1e-9
	if o.Total() < s.Best.Total()*(1-noise) {
		s.Best = o
		s.found()
	}
}
