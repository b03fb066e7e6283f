package dp

import (
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// LateNodes is how many nodes besides its query's anchors a vertex is tried on when
// time is running out.
const LateNodes = 12

// mostAnchors is how many anchors a query may have for each of its vertices to try them all.
const mostAnchors = 64

// domain lists where a vertex may go, and its unary cost there.
type domain struct {
	table
	// fit is that of its demand as written, by entry.
	fit []snapshot.Fit
}

// demandChange says what a rewrite may do to a vertex's demand.
type demandChange int

const (
	constant  demandChange = iota
	mayShrink              // so it needs only some room
	mayVanish              // it may be left no input, so it needs none
)

// demandChangeOf returns that of vertices which are rewritten together.
func demandChangeOf(vertices ...*query.Vertex) demandChange {
	for _, x := range vertices {
		if x.Rate == 0 || slices.ContainsFunc(x.Inputs, func(f query.Feed) bool { return f.Rate == 0 }) {
			return mayVanish
		}
	}
	return mayShrink
}

func (r *run) domainOf(x *query.Vertex, change demandChange) domain {
	fixed, demand := r.query.Fixed(x), r.view.Demand(x.Demand)
	ids := fixed.Nodes()
	if fixed == nil {
		ids = r.candidates(x, func(id int) bool {
			fit := r.fitOn(demand, id)
			return change == mayVanish || fit.Takes(x) || (change == mayShrink && fit > 0)
		})
	}
	d := domain{table{make([]int, len(ids)), make([]float64, len(ids))}, make([]snapshot.Fit, len(ids))}
	for k, id := range ids {
		d.at[k], d.fit[k] = r.matrix.index(id), r.fitOn(demand, id)
		d.cost[k] = r.unaryCost(x, id, d.fit[k], fixed != nil)
	}
	return d
}

// candidates returns the nodes to try for a vertex, ascending.
func (r *run) candidates(x *query.Vertex, hasRoom func(id int) bool) []int {
	ids := r.region.Candidates(r.view, r.query, x)
	limit := region.MaxSites * region.MaxSites / max(1, len(ids))
	switch {
	case r.late:
		limit, ids = LateNodes, r.centralFirst(ids)
	case len(ids) <= limit || r.region.Affordable(r.query, len(ids)):
		return lists.Filter(ids, hasRoom)
	}
	var chosen []int
	for _, id := range ids {
		if len(chosen) >= limit {
			r.partial = true
			break
		}
		if hasRoom(id) {
			chosen = append(chosen, id)
		}
	}
	for _, id := range r.ties(x) {
		if r.query.Admits(r.view, x, id) && hasRoom(id) {
			chosen = append(chosen, id)
		}
	}
	return lists.SortedSet(chosen)
}

// ties returns the nodes that save a vertex traffic or a move, however few others it tries.
func (r *run) ties(x *query.Vertex) []int {
	if len(r.query.Anchors) <= mostAnchors {
		return r.query.Anchors
	}
	ids := r.query.Ran[x.Name].Nodes()
	for _, feed := range x.Inputs[:min(len(x.Inputs), LateNodes)] {
		t := r.tables[r.plan.Circuit.Index(feed.From)]
		if entry, least := r.pick(t); least < cost.Infinite {
			ids = append(ids, r.matrix.ids[t.at[entry]])
		}
	}
	return ids
}

// centralFirst orders nodes by the summed cost of reaching them from the query's pins.
func (r *run) centralFirst(ids []int) []int {
	if len(ids) <= LateNodes {
		return ids
	}
	if r.central == nil {
		sums := make([]float64, len(r.matrix.ids))
		for _, pin := range r.query.Pins[:min(len(r.query.Pins), mostAnchors)] {
			lists.AddScaled(sums, r.matrix.row(r.matrix.index(pin), nil), 1)
		}
		r.central = lists.Picked(r.matrix.ids, lists.SortedBy(lists.UpTo(len(sums)), func(at int) float64 { return sums[at] }))
	}
	if len(ids) == len(r.central) {
		return r.central
	}
	return lists.Filter(r.central, func(id int) bool { return lists.Contains(ids, id) })
}

func (r *run) fitOn(demand []float64, id int) snapshot.Fit {
	switch {
	case r.ignoreRoom || len(demand) == 0:
		return snapshot.Fit(cost.Infinite)
	case r.Residual != nil:
		return r.Residual.Fit(demand, id)
	}
	return snapshot.FitIn(demand, r.view.Free(id))
}

// unaryCost returns what a vertex pays on a node wherever its neighbours are: for its
// readers in other queries, for moving and, if it overflows, for more nodes at that price.
func (r *run) unaryCost(x *query.Vertex, id int, fit snapshot.Fit, fixed bool) float64 {
	var sum float64
	for _, s := range r.query.Readers[x.Name] {
		if len(s.Peer) > 0 {
			sum += r.fixedStream(id, s)
		}
	}
	if fixed {
		return sum
	}
	// For a bound, a share that is already there may stay for nothing.
	if ran := r.query.Ran[x.Name]; r.Residual != nil || !x.Splits() || ran.On(id) == 0 {
		sum += r.Moves.Onto(x, ran, id)
	}
	if r.Residual != nil && fit > 0 && !fit.Holds(1) && x.Splits() {
		sum += r.view.Price(id) * float64(1/fit-1)
	}
	return sum
}

// loadCosts returns what load adds to 1 byte per second into each index.
func (r *run) loadCosts(indices []int) []float64 {
	costs := make([]float64, len(indices))
	for k, at := range indices {
		costs[k] = cost.Load(r.view, r.query.Space, 1, r.matrix.ids[at])
	}
	return costs
}

// partOf returns the part of a vertex's demand as written that one node must hold when
// a rewrite leaves it some input rate.
func partOf(x *query.Vertex, rate float64) float64 {
	if written := x.InputRate(); written > 0 && !x.Splits() {
		return rate / written
	}
	return 0
}
