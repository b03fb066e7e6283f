package optimize

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/diagnose"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/model"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/reuse"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Region is a request together with the nodes that it may use. Its methods are
// not safe for concurrent use.
type Region struct {
	world      *World
	request    Request
	queries    []*logical.Query
	reuse      *reuse.Finder
	candidates *region.Region
	// occupancies hold what queries outside the request take.
	occupancies []snapshot.Occupancy
	// findTime is what FindRegion took, which counts towards a plan's time.
	findTime time.Duration
	// last holds the placements of the latest plan, or else those that run.
	last []query.Placement
}

// FindRegion chooses the nodes among which to place a request's queries. It
// returns a [*NoPlacementError] if some operator has no node that it may run on.
func (w *World) FindRegion(req Request) (*Region, error) {
	began := time.Now()
	r, err := w.emptyRegion(req)
	if err != nil {
		return nil, err
	}
	if err := r.find(); err != nil {
		return nil, err
	}
	r.findTime = time.Since(began)
	return r, nil
}

func (r *Region) find() error {
	in := r.measured(Measurements{})
	r.candidates.SetApart(in.View)
	if len(diagnose.Obstacles(in.View, r.queries)) > 0 {
		return &NoPlacementError{Reasons: diagnose.Causes(in), Proven: true}
	}
	for _, q := range r.queries {
		r.reuse.Locate(in.View, q, r.request.ReuseRadiusMs)
	}
	r.candidates.Select(r.measured(Measurements{}).View)
	return nil
}

// emptyRegion prepares a request's queries, and chooses no nodes yet.
func (w *World) emptyRegion(req Request) (*Region, error) {
	if len(req.Queries) == 0 {
		return nil, errors.New("there is no query to plan")
	}
	r := &Region{world: w, request: req, last: req.Running, occupancies: []snapshot.Occupancy{w.occupancy(req.Queries)}}
	running := map[string]*query.Placement{}
	for i := range slices.Backward(req.Running) {
		running[req.Running[i].Name] = &req.Running[i]
	}
	calendar := w.cluster.Topology.Calendar.Or(req.Queries)
	named := map[string]bool{}
	for i := range req.Queries {
		spec := &req.Queries[i]
		if named[spec.Name] {
			return nil, fmt.Errorf("two queries are named %s; rename one", spec.Name)
		}
		q, err := logical.NewQuery(w.cluster, calendar, spec, running[spec.Name], req.Hold, req.Readers)
		if err != nil {
			return nil, err
		}
		r.queries, named[spec.Name] = append(r.queries, q), true
	}
	r.reuse = reuse.NewFinder(w.offered, r.queries)
	r.candidates = region.New(w.cluster, r.queries, region.Options{PerOperator: req.Region, MaxNodes: req.MaxNodes, Reuse: req.ReuseRadiusMs >= 0})
	return r, nil
}

// measured returns the request as the stages take it, corrected by measurements.
func (r *Region) measured(m Measurements) search.Request {
	var paid []int
	for _, q := range r.queries {
		paid = append(paid, q.Paid...)
	}
	view := r.world.cluster.View(r.request.Queries, paid, m)
	for _, o := range r.occupancies {
		view = view.Beside(o)
	}
	region.ReleaseReaders(view, r.queries)
	return search.Request{
		Builder: model.Builder{View: view, Region: r.candidates, Moves: cost.Moves(r.request.Moves)},
		Queries: r.queries, Reuse: r.reuse,
	}
}

// Nodes returns the names of the region's nodes, sorted.
func (r *Region) Nodes() []string {
	return lists.SortedSet(r.world.cluster.Names(r.candidates.Nodes()))
}

// Problem returns the allocation problem of the queries over the region, with
// each in the shape, and with the reuse, that promises most.
func (r *Region) Problem() *allocate.Problem {
	return r.measured(Measurements{}).Model(dp.Cheapest).Stated()
}

// Price returns the cost of Request.Running as it stands, priced as [Region.Solve]
// prices a plan. It returns an error if that breaks a rule, or lacks an operator.
func (r *Region) Price(m Measurements) (query.Breakdown, error) {
	o, err := r.measured(m).Complete(r.reuse.Running(r.queries))
	if err != nil {
		return query.Breakdown{}, err
	}
	plan, err := o.Plan(r.queries, r.world.offered.Running)
	return plan.Breakdown, err
}

// Check returns every rule that some placements of the request's queries break.
func (r *Region) Check(m Measurements, placements []query.Placement) error {
	return r.measured(m).View.Checker(r.world.offered.Running).Check(r.request.Queries, placements)
}
