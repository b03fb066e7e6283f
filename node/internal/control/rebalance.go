package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
)

const (
	// eagerness divides the price that keeps a solve from moving work for crumbs.
	eagerness = 25
	// maxPinged bounds the nodes that a rebalance has measure each other. Beyond it they
	// give the RTTs that they have.
	maxPinged = 256
)

// Rebalance plans the running queries together and, unless it is a dry run, starts the moves.
// A limit of 0 grows with the number of queries.
func (c *Controller) Rebalance(ctx context.Context, limit time.Duration, dryRun bool) (api.Rebalance, error) {
	s := c.newScheduler()
	s.pending, s.barred, s.optional = newPending(), c.damper.Barred(time.Now()), true
	byEngine, left := s.rebalanced()
	prices := c.Prices()
	total := prices.Total().Total()
	answer := api.Rebalance{CostBefore: total, CostAfter: total, Moves: []api.Move{}}
	sch, parts := schedule{cause: catalog.Rebalance}, 0
	// Engines have different nodes, so each one's queries are planned in the room that the earlier leave.
	for _, engine := range slices.Sorted(maps.Keys(byEngine)) {
		group := byEngine[engine]
		t := s.surveyed(ctx, group)
		if t.blind() {
			group = slices.DeleteFunc(group, func(e catalog.Entry) bool {
				blind := slices.ContainsFunc(e.Stored.Current.Endpoints, func(name string) bool { return !t.reached(slices.Index(t.endpoints, name)) })
				if why := "has an endpoint that no node reaches"; blind {
					left[why] = append(left[why], e.Name)
				}
				return blind
			})
			if len(group) == 0 {
				continue
			}
			t = s.surveyed(ctx, group)
		}
		t.solveTime = cmp.Or(limit/time.Duration(len(byEngine)), c.SolveTime*time.Duration(min(20, 2+len(group)/10)))
		kept, waves, err := t.solveJointly(ctx, tolerant, func(parts []part) []part {
			return slices.DeleteFunc(parts, func(p part) bool {
				now, then := t.worth(p)
				return now-then <= c.movePrice(p.moves)
			})
		})
		if err != nil && !errors.Is(err, errDeadlock) {
			return answer, err
		}
		if t.deadlocked != nil {
			left["would change places with others, and has no room to step aside"] = t.deadlocked
		}
		// The saving is at the RTTs just measured, so what it is taken from has to be too.
		for _, m := range movesOf(kept) {
			e := c.Catalog.Entry(m.Query)
			drift := t.measuredCost(e).Total() - prices.Cost(e).Total()
			answer.CostBefore, answer.CostAfter = answer.CostBefore+drift, answer.CostAfter+drift
		}
		now, then := t.worth(kept...)
		answer.CostAfter -= now - then
		for _, wave := range waves {
			for i, m := range wave {
				wave[i].Part += parts
				answer.Moves = append(answer.Moves, catalog.Transfers(m.Query, m.From.Deployment.Placed(), m.To.Deployment.Placed())...)
			}
		}
		s.pending.finish(s.view, waves)
		sch.waves, parts = append(sch.waves, waves...), parts+len(group)
	}
	for _, why := range slices.Sorted(maps.Keys(left)) {
		answer.Notes = append(answer.Notes, fmt.Sprintf("left as it is, since it %s: %s", why, strings.Join(slices.Sorted(slices.Values(left[why])), ", ")))
	}
	if dryRun || len(sch.waves) == 0 {
		return answer, nil
	}
	sch.reason = fmt.Sprintf("one of %d queries that a rebalance moves, to save %.0f%% of the cluster's cost", len(sch.movers()), 100*(1-answer.CostAfter/answer.CostBefore))
	return answer, c.begin(ctx, sch)
}

// surveyed returns a scheduler for a group that has asked all nodes, and may use them all.
func (s *scheduler) surveyed(ctx context.Context, group []catalog.Entry) *scheduler {
	t := s.jointly(group)
	t.request.MaxNodes, t.request.Moves, t.pinged = 0, t.moveCost(stickiness/eagerness), maxPinged
	t.locateEndpoints(ctx)
	t.survey(ctx, t.members.Living(), len(t.members))
	return t
}

// rebalanced returns the queries that take part in a rebalance, by engine, and the names of
// the other running ones, by the reason.
func (s *scheduler) rebalanced() (byEngine map[string][]catalog.Entry, left map[string][]string) {
	byEngine, left = map[string][]catalog.Entry{}, map[string][]string{}
	running := slices.DeleteFunc(s.Catalog.Entries(), func(e catalog.Entry) bool { return e.Live().Current == nil })
	slices.SortFunc(running, byCost)
	taken := signatures{}
	for _, e := range running {
		d, why := e.Stored.Current, s.whyLeftOut(e)
		if why == "" && !taken.admits(d.Spec) {
			why = "could share an operator with a dearer query"
		}
		if why == "" {
			byEngine[d.Engine()] = append(byEngine[d.Engine()], e)
		} else {
			left[why] = append(left[why], e.Name)
		}
	}
	return byEngine, left
}
