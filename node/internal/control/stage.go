package control

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// detours is how often a plan is made again around room that its own move needs.
const detours = 3

// stage returns plan if its hosts can hold it beside what runs, as a move needs.
// Failing that, it returns a first stage of plan, or another plan that they can hold.
func (s *study) stage(ctx context.Context, j job, plan query.Plan, l leeway) (proposal, error) {
	var reasons []string
	for range detours {
		p := s.proposal(j, plan)
		crowded := s.crowded(j.entry.Stored.Current, p.next)
		if len(crowded) == 0 {
			return p, nil
		}
		if first, ok := s.firstStage(ctx, j, p.next, crowded); ok {
			return first, nil
		}
		reasons = nil
		for _, node := range slices.Sorted(maps.Keys(crowded)) {
			s.withheld[node] = larger(s.withheld[node], crowded[node].leaving)
			reasons = append(reasons, fmt.Sprintf(
				"node %s %v to run the new placement beside the old one; free some room, or remove the query and submit it again",
				node, crowded[node].shortfall))
		}
		var err error
		if plan, err = s.plan(ctx, s.request, l); err != nil {
			break
		}
	}
	return proposal{}, &optimize.NoPlacementError{Reasons: reasons}
}

// crowding is a node that cannot hold the old and the new at once.
type crowding struct {
	// leaving is what the node holds only until the move is over.
	leaving   query.Usage
	shortfall error
}

func (s *study) crowded(old, next *catalog.Deployment) map[string]crowding {
	crowded := map[string]crowding{}
	if !isMove(old, next) {
		return crowded
	}
	for _, node := range next.Hosts() {
		m, _ := s.members.Get(node)
		state := s.state(m)
		both := old.Claims(node, func(op query.PlacedOperator) bool { return s.Catalog.Keeps(old.Spec.Name, old.IDs[op.Name]) })
		if grants.Fits(nil, both.Sum(), state.Held) != nil {
			clear(both) // the node never granted the old
		}
		both.Cover(claims(next, node))
		if err := grants.Fits(state.Held, both.Sum(), state.Room); err != nil {
			crowded[node] = crowding{leaving: both.Sum().Plus(-1, claims(next, node).Sum()), shortfall: err}
		}
	}
	return crowded
}

// firstStage moves only the operators that need no room on a crowded node. That
// makes room for the rest, which the next plan finds.
func (s *study) firstStage(ctx context.Context, j job, next *catalog.Deployment, crowded map[string]crowding) (proposal, bool) {
	old, partial := j.entry.Stored.Current, next.Placed()
	if j.need.cause == catalog.Submit || !maps.Equal(old.IDs, next.IDs) {
		return proposal{}, false
	}
	partial.Operators = slices.Clone(partial.Operators)
	for i, op := range partial.Operators {
		was, _ := old.Find(next.IDs[op.Name])
		for node := range crowded {
			if op.Shares[node] > was.Shares[node]+catalog.ShareNoise {
				partial.Operators[i] = was
			}
		}
	}
	req := s.request
	req.Running = []query.Placement{partial}
	plan, err := s.plan(ctx, holdingAll(req), tolerant)
	if err != nil {
		return proposal{}, false
	}
	p := s.proposal(j, plan)
	return p, isMove(old, p.next) && len(s.crowded(old, p.next)) == 0
}
