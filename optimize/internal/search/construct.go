package search

import (
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/reuse"
	"github.com/settle/settle/optimize/internal/snapshot"
)

// fewQueries is the most queries whose ways to share, or neighbouring shapes, are tried one
// by one. With more, that would only take time from the solver.
const fewQueries = 8

// strategy is a way to construct a set.
type strategy struct {
	// queries are in the order in which they are placed; each reuses from those before it.
	queries []*logical.Query
	shapes  dp.Shapes
}

// reusing says when a plan takes a service.
type reusing int

const (
	noReuse reusing = iota
	whereCheaper
	wherePossible // for queries that fit only if they share, or gain once the service has moved
)

// options returns those of the dynamic programme for a plan that comes after some others.
func (s *search) options(shapes dp.Shapes, earlier ...*logical.Plan) dp.Options {
	return dp.Options{Shapes: shapes, Moves: s.Moves, Residual: s.Region.Residual(s.View, earlier...)}
}

// place places plans in the shapes that they have, each in what those before it leave.
func (s *search) place(set logical.Set) logical.Set {
	opts, placed := s.options(dp.AsGiven), make(logical.Set, len(set))
	for k, p := range set {
		placed[k] = s.dp.Place(p, opts)
		opts.Residual.Add(placed[k])
	}
	return placed
}

// construct chooses each query's shape, reuse and nodes, in what those before it leave.
func (s *search) construct(st strategy, when reusing) logical.Set {
	opts, earlier := s.options(st.shapes), reuse.NewCatalog(s.View.Cluster)
	set := make(logical.Set, len(st.queries))
	for k, q := range st.queries {
		set[k] = s.placeWithReuse(q, opts, when, earlier)
		opts.Residual.Add(set[k])
		earlier.Add(set[k])
	}
	return set
}

// placeWithReuse places a query, and then takes services one at a time, readers before
// their inputs, where each pays or lets more of it fit.
func (s *search) placeWithReuse(q *logical.Query, opts dp.Options, when reusing, earlier *reuse.Catalog) *logical.Plan {
	plan := s.Reuse.Required(q, earlier)
	best := s.dp.Place(plan, opts)
	if !q.Shareable || when == noReuse {
		return best
	}
	least := opts.Residual.Estimate(best, s.Moves)
	for _, w := range s.Reuse.Wants(q) {
		if plan.IsReused(w.Vertex.Name) {
			continue
		}
		radius, bar, from := w.Radius, least, plan
		if when == wherePossible {
			radius, bar = w.Limit, cost.Infinite
		}
		for _, service := range w.Services(earlier, radius) {
			if trial := s.Reuse.Bind(from, w.Vertex.Name, service); trial != nil {
				placed := s.dp.Place(trial, opts)
				estimate, relief := opts.Residual.Estimate(placed, s.Moves), opts.Residual.Misfits(best)-opts.Residual.Misfits(placed)
				if (relief > 0 && estimate < cost.Infinite) || (relief == 0 && cost.Less(estimate, bar)) {
					plan, best, least, bar = trial, placed, estimate, estimate
				}
			}
		}
	}
	return best
}

// sharingStrategies returns the strategies under which to try reuse. Beyond the first,
// they find savings that the order in which the queries are listed would hide.
func (s *search) sharingStrategies() []strategy {
	shareable := lists.Filter(s.Queries, func(q *logical.Query) bool { return q.Shareable })
	if len(shareable) == 0 {
		return nil
	}
	strategies := []strategy{{s.Queries, dp.Cheapest}}
	// Filters that change order no longer offer the streams between them.
	if len(shareable) > 1 && slices.ContainsFunc(shareable, func(q *logical.Query) bool { return len(q.Rewrites.Chains) > 0 }) {
		strategies = append(strategies, strategy{s.Queries, dp.AsGiven})
	}
	if logical.AnyRuns(s.Queries) {
		return strategies // what runs is priced in the order listed
	}
	// A provider pays at its own space's rates, so each space gets a turn to provide.
	spaces := []*snapshot.Space{shareable[0].Space}
	for _, next := range shareable {
		if !slices.Contains(spaces, next.Space) {
			first := lists.Filter(s.Queries, func(q *logical.Query) bool { return q.Space == next.Space })
			rest := lists.Filter(s.Queries, func(q *logical.Query) bool { return q.Space != next.Space })
			spaces, strategies = append(spaces, next.Space), append(strategies, strategy{slices.Concat(first, rest), dp.Cheapest})
		}
	}
	return strategies
}

// everySharing returns a set for each way in which the queries can share, or nil if there
// are many. The dynamic programme judges a service where its provider alone would put it,
// so only the solver can tell which queries gain once it has moved between them.
func (s *search) everySharing(st strategy) []logical.Set {
	if n := len(st.queries); n < 2 || n > fewQueries {
		return nil
	}
	sets := []logical.Set{nil}
	for _, q := range st.queries {
		var longer []logical.Set
		for _, set := range sets {
			room := fewShapes - len(longer)
			plans := s.everyReuse(q, reuse.NewCatalog(s.View.Cluster, set...), room+1)
			if len(plans) > room || s.dp.Late() {
				return nil
			}
			opts := s.options(st.shapes, set...)
			for _, p := range plans {
				longer = append(longer, append(slices.Clip(set), s.dp.Place(p, opts)))
			}
		}
		sets = longer
	}
	return lists.Filter(sets, logical.Set.SharesWithin)
}

// everyReuse returns a plan for each set of services that a query can take, the empty one
// first. It stops once it has enough.
func (s *search) everyReuse(q *logical.Query, earlier *reuse.Catalog, enough int) []*logical.Plan {
	plans := []*logical.Plan{s.Reuse.Required(q, earlier)}
	for _, w := range s.Reuse.Wants(q) {
		services := w.Services(earlier, w.Limit)
		for _, p := range plans {
			if p.IsReused(w.Vertex.Name) || len(plans) >= enough {
				continue
			}
			for _, service := range services {
				if next := s.Reuse.Bind(p, w.Vertex.Name, service); next != nil {
					plans = append(plans, next)
				}
			}
		}
	}
	return plans
}
