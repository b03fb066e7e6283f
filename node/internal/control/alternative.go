package control

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// maxAlternatives bounds the solves that look for the cheapest plan that a move can reach, and
// maxFallbacks those that look for any.
const maxAlternatives, maxFallbacks = 6, 4

// alternative is a plan under restrictions that keep it out of room which its move needs.
type alternative struct {
	plan query.Plan
	// hold names the operators that stay, and withheld the room of those that leave.
	hold     []string
	withheld map[string]query.Usage
	// fallbacks counts how often it may yet give up all the room in question. That is the
	// surest way to a plan, so it does not wait behind the cheaper ones.
	fallbacks int
}

// reach returns the way to best if there is one, and else to the cheapest plan that it
// finds a way to, which may be to leave everything where it is.
func (s *scheduler) reach(ctx context.Context, j job, best query.Plan, l relaxation) (proposal, error) {
	var reasons []string
	old := j.entry.Live().Current
	open, solves := []alternative{{plan: best, fallbacks: maxFallbacks + 1}}, 0
	for len(open) > 0 {
		d := open[0]
		p := s.proposal(j, d.plan)
		overcommitted := s.overcommitted(old, p.next, true)
		if len(overcommitted) == 0 || s.stage(ctx, j, &p) {
			return p, nil
		}
		ways := d.restrictions(overcommitted, dropped(old, p.next))
		if reasons == nil {
			reasons, ways = shortfalls(overcommitted), slices.Insert(ways, 0, alternative{hold: holdingAll(s.request).Hold})
		}
		open = open[1:]
		for _, next := range ways {
			if next.fallbacks == 0 {
				if solves++; solves > maxAlternatives {
					continue
				}
			}
			around, req := *s, s.request
			around.withheld, around.solveTime, req.Hold = next.withheld, min(s.solveTime, s.SolveTime/repairSpeedup), next.hold
			var err error
			next.plan, err = around.plan(ctx, s.releasing(req, l), l)
			known := func(other alternative) bool {
				return len(catalog.Changes("", other.plan.Queries[0], next.plan.Queries[0])) == 0
			}
			if s.asked = around.asked; err == nil && (next.fallbacks > 0 || (!known(d) && !slices.ContainsFunc(open, known))) {
				open = append(open, next)
			}
		}
		slices.SortStableFunc(open, func(a, b alternative) int { return cmp.Compare(a.plan.Cost, b.plan.Cost) })
	}
	return proposal{}, &optimize.NoPlacementError{Reasons: reasons}
}

// releasing returns req without its hold on operators that are on a node which they have
// to leave, since the planner lets what is held stay anywhere.
func (s *scheduler) releasing(req optimize.Request, l relaxation) optimize.Request {
	req.Hold = slices.Clone(req.Hold)
	for _, op := range req.Running[0].Operators {
		for node := range op.Shares {
			if m, _ := s.members.Get(node); op.Reuses == "" && s.node(m, l).Admission == optimize.PinsOnly {
				req.Hold = slices.DeleteFunc(req.Hold, func(held string) bool { return held == req.Running[0].Name+"/"+op.Name })
			}
		}
	}
	return req
}

func shortfalls(overcommitted map[string]overcommit) (reasons []string) {
	for _, node := range slices.Sorted(maps.Keys(overcommitted)) {
		reasons = append(reasons, fmt.Sprintf("node %s %v to run the new placement beside the old one", node, overcommitted[node].shortfall))
	}
	return append(reasons, "the query moves by itself once there is room; to remove it and submit it again needs none, but loses its state")
}

// dropped returns, by node, the room of the operators that a move stops for good.
func dropped(old, next *catalog.Deployment) map[string]query.Usage {
	room := map[string]query.Usage{}
	for _, node := range old.Hosts() {
		room[node] = old.Claims(node, func(op query.PlacedOperator) bool {
			_, goesOn := next.Find(old.IDs[op.Name])
			return !goesOn && op.Reuses == ""
		}).Sum()
	}
	return room
}

// restrictions returns the ways to relieve overcommitted nodes: the room of what leaves goes
// unused on all of them, or what was to leave stays, or the room goes unused on one.
func (d alternative) restrictions(overcommitted map[string]overcommit, dropped map[string]query.Usage) []alternative {
	unused, stay := d.withholding(dropped), alternative{hold: slices.Clone(d.hold), withheld: d.withheld}
	var single []alternative
	for _, node := range slices.Sorted(maps.Keys(overcommitted)) {
		room := map[string]query.Usage{node: overcommitted[node].leaving}
		unused, single = unused.withholding(room), append(single, d.withholding(room))
		stay.hold = append(stay.hold, overcommitted[node].leavers...)
	}
	unused.fallbacks = max(0, d.fallbacks-1)
	ways := []alternative{unused}
	if len(stay.hold) > len(d.hold) {
		ways = append(ways, stay)
	}
	if len(single) > 1 {
		ways = append(ways, single...)
	}
	return ways
}

func (d alternative) withholding(room map[string]query.Usage) alternative {
	withheld := map[string]query.Usage{}
	maps.Copy(withheld, d.withheld)
	for node, usage := range room {
		withheld[node] = larger(withheld[node], usage)
	}
	return alternative{hold: d.hold, withheld: withheld}
}
