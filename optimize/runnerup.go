package optimize

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// runnersUp solves other shapes of the query in the room that the other queries
// leave, and returns those that fit.
func (e *explainer) runnersUp() []query.RunnerUp {
	alone := *e.region
	alone.jobs, alone.paid = []*job{e.job}, maps.Clone(e.region.paid)
	alone.request.Queries, alone.request.Moves = []query.Query{*e.job.query}, MoveCost{}
	m := Measurements{Nodes: slices.Clone(e.measured.Nodes), RTT: e.measured.RTT, Topology: e.measured.Topology}
	for name, usage := range e.others {
		if id, known := e.world.ids[name]; known {
			node := *e.node(id)
			node.Room = e.host(id).room.Plus(-1, usage)
			m.Nodes, alone.paid[id] = append(m.Nodes, node), true
		}
	}
	s := newSearch(context.Background(), alone.view(m), allocate.Builtin{}, allocate.Options{})
	var found []query.RunnerUp
	for _, d := range s.rivals(e.design) {
		if cost, fits := s.costOf(d); fits {
			name := d[0].String()
			if len(e.design.borrowed) > 0 {
				name += ", with no reuse"
			}
			found = append(found, query.RunnerUp{Shape: name, Cost: cost})
		}
	}
	slices.SortStableFunc(found, func(a, b query.RunnerUp) int { return cmp.Compare(a.Cost, b.Cost) })
	return found[:min(len(found), shownShapes)]
}

// rivals returns the most promising designs of the search's one job, other than
// the chosen one.
func (s *search) rivals(chosen *design) []draft {
	j := chosen.job
	drafts, few := s.everyDraft()
	if !few {
		for _, rewrite := range []rewriting{anyShape, asGiven, lightest} {
			drafts = append(drafts, s.draft(approach{s.region.jobs, rewrite}, noReuse))
		}
		for k, step := range chosen.shape.Steps {
			if !j.frozen[step.Of] && k < fewShapes {
				fewer := query.Shape{Orders: chosen.shape.Orders, Steps: slices.Delete(slices.Clone(chosen.shape.Steps), k, k+1)}
				drafts = append(drafts, draft{j.design(fewer)})
			}
		}
	}
	costs := map[*design]float64{}
	seen := map[string]bool{chosen.String(): true}
	var rivals []draft
	for _, d := range drafts {
		if !seen[d[0].String()] {
			d = s.resketch(d)
			seen[d[0].String()], costs[d[0]], rivals = true, s.estimate(d[0], style{ledger: s.newLedger()}), append(rivals, d)
		}
	}
	slices.SortStableFunc(rivals, func(a, b draft) int { return cmp.Compare(costs[a[0]], costs[b[0]]) })
	return rivals[:min(len(rivals), 2*shownShapes)]
}

// costOf returns the cost, without node prices, of a one-job draft's best placement.
func (s *search) costOf(d draft) (cost float64, fits bool) {
	e := &entrant{draft: d}
	s.best, _ = s.complete(d)
	e.keep(s.best)
	s.opts.Work = runnerUpWork
	if _, s.floor = s.relaxed(d, asGiven, MoveCost{}); s.contest([]*entrant{e}, shortlistSeats) != nil || s.best == nil {
		return 0, false
	}
	plan, err := s.best.plan()
	if err != nil {
		return 0, false
	}
	return plan.Queries[0].Cost, true
}
