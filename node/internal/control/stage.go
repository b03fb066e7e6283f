package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

// A move starts the new before it stops the old, so a node has to hold both. Where one
// cannot, the move goes in stages, of which the earlier make room for the later.

// overcommit is a node that cannot hold the old and the new at once.
type overcommit struct {
	// leaving is what the node holds only until the move is over. Of the operators that
	// this is for, leavers names those that go on elsewhere.
	leaving   query.Usage
	leavers   []string
	shortfall error
}

// overcommitted returns the nodes that stand in the way of a move from old, which is running
// or else a stage still to come.
func (s *scheduler) overcommitted(old, next *catalog.Deployment, running bool) map[string]overcommit {
	overcommitted := map[string]overcommit{}
	if !isMove(old, next) {
		return overcommitted
	}
	for _, node := range next.Hosts() {
		m, _ := s.members.Get(node)
		state, wanted := s.state(m), claims(next, node)
		both, held := claims(old, node), claims(old, node).Sum()
		if running {
			both, held = old.Claims(node, func(op query.PlacedOperator) bool { return s.Catalog.Keeps(old.Spec.Name, old.IDs[op.Name]) }), state.Held
			if grants.Fits(nil, both.Sum(), held) != nil {
				clear(both) // the node never granted the old
			}
		}
		both.Cover(wanted)
		c := overcommit{leaving: both.Sum().Plus(-1, wanted.Sum()), shortfall: grants.Fits(held, both.Sum(), state.Room)}
		if c.shortfall == nil {
			continue
		}
		for _, op := range old.Placed().Operators {
			if is, goesOn := next.Find(old.IDs[op.Name]); goesOn && op.Shares[node] > is.Shares[node]+catalog.ShareNoise {
				c.leavers = append(c.leavers, old.Spec.Name+"/"+op.Name)
			}
		}
		overcommitted[node] = c
	}
	return overcommitted
}

// goalLife is how soon after a stage the next has to start. Later the plan is made afresh.
const goalLife = time.Minute

// underWay reports whether a query is between the stages of a move for that cause.
func underWay(e catalog.Entry, cause catalog.Cause) bool {
	goal := e.Live().Goal
	return goal != nil && goal.Cause == cause && goal.Digest == e.Digest && time.Since(e.PhaseSince) < goalLife
}

// resume returns the rest of a move that has begun in stages, if its goal still fits.
func (s *scheduler) resume(ctx context.Context, j job, l relaxation) (proposal, bool) {
	if !underWay(j.entry, j.need.cause) {
		return proposal{}, false
	}
	req := s.request
	req.Running = []query.Placement{j.entry.Stored.Goal.Placed}
	plan, err := s.plan(ctx, s.releasing(holdingAll(req), l), l)
	if err != nil {
		return proposal{}, false
	}
	p := s.proposal(j, plan)
	return p, len(s.overcommitted(j.entry.Stored.Current, p.next, true)) == 0 || s.stage(ctx, j, &p)
}

// stage finds the stages that lead to p's deployment, and reports whether there are any.
// Each runs the old spec, with more of its operators where they are to end up.
func (s *scheduler) stage(ctx context.Context, j job, p *proposal) bool {
	old := j.entry.Live().Current
	if old.Spec.OnMove == query.Restart || p.next.Spec.OnMove == query.Restart {
		return false // each stage would be a pause of the whole query
	}
	before := s.newScheduler(old.Spec)
	before.asked, before.replies, before.rtts, before.pending = s.asked, s.replies, s.rtts, s.pending
	before.jitters = s.jitters
	if !slices.Equal(before.endpoints, s.endpoints) { // the replies are about other endpoints
		before.asked, before.replies = nil, map[string]peer.SurveyReply{}
	}
	before.solveTime = min(s.solveTime, s.SolveTime/repairSpeedup)
	defer func() { s.asked = before.asked }()
	j.need = need{spec: old.Spec}

	from := old
	for range old.Placed().Operators { // every stage brings at least one to its place
		partial, progress := s.approach(from, p.next, from == old)
		if !progress {
			return false
		}
		req := before.request
		req.Running = []query.Placement{partial}
		plan, err := before.plan(ctx, holdingAll(req), tolerant)
		if err != nil {
			return false
		}
		next := before.proposal(j, plan).next
		if !isMove(from, next) || len(s.overcommitted(from, next, from == old)) > 0 {
			return false
		}
		if p.stages, from = append(p.stages, next), next; len(s.overcommitted(from, p.next, false)) == 0 {
			return true
		}
	}
	return false
}

// approach returns from with as many operators moved to their place in goal as there is
// room for, and whether there are any.
func (s *scheduler) approach(from, goal *catalog.Deployment, running bool) (_ query.Placement, progress bool) {
	partial := *from
	partial.Plan.Queries = []query.Placement{from.Placed()}
	operators := slices.Clone(from.Placed().Operators)
	partial.Plan.Queries[0].Operators = operators
	for i, was := range operators {
		is, stays := goal.Find(from.IDs[was.Name])
		if !stays || was.Reuses != "" || catalog.SameHosting(was, is) || !allows(from.Declared(was), is, s) {
			continue
		}
		operators[i].SharesByPeriod, operators[i].SlotsByPeriod = is.SharesByPeriod, is.SlotsByPeriod
		if operators[i].Shares, operators[i].Slots = is.Shares, is.Slots; len(s.overcommitted(from, &partial, running)) > 0 {
			operators[i] = was
		} else {
			progress = true
		}
	}
	return partial.Placed(), progress
}

// allows reports whether an operator as it was declared may run where an edit puts it.
func allows(declared query.Operator, placed query.PlacedOperator, net query.Network) bool {
	for name := range placed.Shares {
		if node, _ := net.Node(name); !declared.Accepts(node) || cmp.Or(declared.Node, name) != name {
			return false
		}
	}
	return len(placed.Shares) == 1 || cmp.Or(declared.Distribution, query.Single) != query.Single
}
