package control

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/query"
)

// These bound a joint solve that nobody has asked for. Its survey has to leave room for
// nodes that the group does not use yet.
const maxGroup, maxGroupOperators, maxGroupHosts = 40, 200, maxSurveyed * 3 / 4

// planAlone returns the scheduler's query as it would run if no other held any room, and the
// places at which it would take more than it has.
func (s *scheduler) planAlone(ctx context.Context, l relaxation) (plan query.Plan, wanted []sequence.Place, err error) {
	alone := *s
	alone.alone, alone.only, alone.solveTime = true, "", min(s.solveTime, s.SolveTime/repairSpeedup)
	plan, err = alone.plan(ctx, s.request, l)
	if s.asked = alone.asked; err != nil {
		return plan, nil, err
	}
	return plan, s.move(plan.Queries[0]).Takes(), nil
}

// nearest returns the other running queries that accept admits, by how near they are to some
// places: first those that hold room there. Among nodes that are about as near, the emptier
// come first, since they are the ones that packing can do something with.
func (s *scheduler) nearest(places []sequence.Place, accept func(catalog.Entry) bool) []catalog.Entry {
	type rank struct {
		distance, fullness float64
		node               string
	}
	compare := func(a, b rank) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.fullness, b.fullness), cmp.Compare(a.node, b.node))
	}
	byNode := map[string]rank{}
	for _, m := range s.members {
		r := rank{distance: math.Inf(1), node: m.Name}
		for _, place := range places {
			if place.Node == m.Name {
				r.distance = -1
			} else if place.Node != "" {
				r.distance = min(r.distance, math.Round(2*math.Log2(1+s.RTT(place.Node, m.Name)))) // in steps that noise seldom crosses
			}
		}
		for resource, amount := range m.Metadata.Committed.Peak() {
			r.fullness = max(r.fullness, amount/m.Metadata.Capacity[resource])
		}
		byNode[m.Name] = r
	}

	byLimit := slices.ContainsFunc(places, func(place sequence.Place) bool { return place.Node == "" })
	ranks := map[string]rank{}
	entries := slices.DeleteFunc(s.pending.apply(s.Catalog.Entries()), func(e catalog.Entry) bool {
		d := e.Live().Current
		if d == nil || e.Name == s.request.Queries[0].Name || !accept(e) {
			return true
		}
		best := rank{distance: math.Inf(1)}
		for _, op := range d.Placed().Operators {
			for node := range op.Shares {
				if r, isNode := byNode[node]; isNode && (d.Declared(op).Node == "" || grants.Fits(nil, op.Demand, nil) != nil) && compare(r, best) < 0 {
					best = r
				}
			}
		}
		if byLimit {
			for limit := range s.view.Held(d) {
				if slices.Contains(places, sequence.Place{Limit: limit}) {
					best.distance = -1
				}
			}
		}
		ranks[e.Name] = best
		return math.IsInf(best.distance, 1)
	})
	slices.SortStableFunc(entries, func(a, b catalog.Entry) int { return compare(ranks[a.Name], ranks[b.Name]) })
	return entries
}

// neighbourhood returns the queries to plan together with the scheduler's, which wants room at some places.
func (s *scheduler) neighbourhood(places []sequence.Place, accept func(catalog.Entry) bool) (group []catalog.Entry) {
	spec, taken := s.request.Queries[0], signatures{}
	taken.admits(spec)
	operators, hosts := len(spec.Operators), map[string]bool{}
	for _, e := range s.nearest(places, func(e catalog.Entry) bool { return e.Stored.Current.Engine() == spec.Engine && accept(e) }) {
		d := e.Stored.Current
		if len(group) == maxGroup || operators > maxGroupOperators || len(hosts) > maxGroupHosts {
			break
		}
		if s.whyLeftOut(e) == "" && d.MovableOn(func(string) bool { return true }) != nil && taken.admits(d.Spec) {
			group, operators = append(group, e), operators+len(d.Placed().Operators)
			for _, node := range d.Hosts() {
				hosts[node] = true
			}
		}
	}
	return group
}

// fingerprint is the same for the same queries at the same epochs, in any order.
func fingerprint(entries []catalog.Entry) (sum uint64) {
	for _, e := range entries {
		sum += xxhash.Sum64(fmt.Append(nil, e.Name, e.Stored.Epoch, e.Intent))
	}
	return sum
}
