package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const (
	// attempts is how often a plan is made afresh, when other owners take its room first.
	attempts = 4
	// contention is the pause before such an attempt.
	contention = 200 * time.Millisecond
	// refusedRounds is how many rounds of attempts it takes for a refusal to be worth reporting.
	refusedRounds = 2
	// repairSpeedup divides the solve time where running work is waiting. A review refines
	// the result later.
	repairSpeedup = 4
)

// replan finds and deploys a placement that meets a need, or records why there is none.
func (c *Controller) replan(ctx context.Context, j job) (err error) {
	e, current := j.entry, j.entry.Stored.Current
	if j.need.cause == catalog.Submit && current != nil && current.Digest == e.Digest {
		return c.relabel(ctx, e)
	}
	if c.queuesToLeave(j.need) {
		return errQueued
	}
	if c.yieldsRepair(j) {
		return errLater
	}
	if err := c.checkWaits(ctx, j); err != nil {
		return err
	}
	if j.need.cause == catalog.Sharing {
		c.deliverKeepers(ctx, e)
	}
	for range attempts {
		s := c.newScheduler(j.need.spec)
		s.unresponsive, s.shedding = j.task.unresponsive, c.stillOverloaded(j)
		if j.need.cause != catalog.Submit {
			s.solveTime /= repairSpeedup
		}
		var p proposal
		if p, err = s.propose(ctx, j); j.need.cause == catalog.Overload && !s.askedToLeave(j.need.nodes) && len(s.shedding) == 0 {
			return errUnchanged
		}
		if err == nil && c.yieldsRoom(j) {
			return errLater
		}
		if isNoPlacement(err) {
			j.task.roomYieldSince = time.Time{}
			if making := s.makeRoom(ctx, j); making != nil {
				return making
			}
			p, err = s.cureInPart(ctx, j, err)
		}
		if err != nil {
			return c.noteObstacle(ctx, j, err)
		}
		switch err = c.deploy(ctx, j, p); {
		case err == nil:
			j.task.room, j.task.repairYieldSince, j.task.roomYieldSince = roomLook{}, time.Time{}, time.Time{}
			return nil
		case errors.Is(err, ledger.ErrTooLarge):
			return c.noteObstacle(ctx, j, err)
		case !errors.Is(err, errRefused):
			return err
		}
		if err := sleep(ctx, jitter(contention)); err != nil {
			return err
		}
	}
	if j.failures >= refusedRounds {
		return c.noteObstacle(ctx, j, err)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// askedToLeave reports whether an alarm still holds, since other work may have made room.
func (s *scheduler) askedToLeave(nodes []string) bool {
	return slices.ContainsFunc(nodes, func(node string) bool {
		reply, answered := s.replies[node]
		return !answered || grants.Fits(nil, reply.Held, reply.Room) != nil
	})
}

// propose meets a need as well as it can, and with the least disturbance.
func (s *scheduler) propose(ctx context.Context, j job) (p proposal, err error) {
	if l, mayStay := map[catalog.Cause]relaxation{catalog.Profile: growing, catalog.Sharing: tolerant}[j.need.cause]; mayStay {
		if plan, err := s.plan(ctx, holdingAll(s.request), l); err == nil {
			p = s.proposal(j, plan)
			p.inPlace = l == growing
			return p, nil
		}
	}
	if j.need.cause == catalog.Calendar {
		return s.scale(ctx, j)
	}
	s.meetsDelay, s.drains = j.need.cause == catalog.Submit || j.need.late, j.need.cause == catalog.Drain
	// A user's submit goes where it is cheapest, unless it has just been rolled back.
	if j.need.cause != catalog.Submit || s.mustAvoidBarred(j) {
		s.barred = s.damper.Barred(time.Now())
	}
	// Another node is better than a queue, and a queue better than a barred node.
	if throttled(j.need.cause) {
		s.maxArrivals = s.MaxMoves
	}
	if p, err = s.cure(ctx, j); isNoPlacement(err) && slices.ContainsFunc(s.asked, s.congested) {
		s.maxArrivals = 0
		p, err = s.cure(ctx, j)
	}
	if isNoPlacement(err) && len(s.barred) > 0 && !s.mustAvoidBarred(j) {
		s.barred = nil
		return s.cure(ctx, j)
	}
	if err == nil && s.mustAvoidBarred(j) { // a pin goes to its node, barred or not
		move := catalog.Placement{Current: p.next, Previous: j.entry.Stored.Current}
		if barred := slices.DeleteFunc(move.Gainers(), func(node string) bool { return !s.barred[node] }); len(barred) > 0 {
			return p, errors.New(nodesAre(barred, "barred for a while, after a move there was rolled back"))
		}
	}
	return p, err
}

// cure moves work off all the hosts that are in trouble, or else off one of them.
func (s *scheduler) cure(ctx context.Context, j job) (p proposal, err error) {
	s.only = ""
	levels := []relaxation{strict, tolerant}
	switch j.need.cause {
	case catalog.Overload:
		levels = []relaxation{strict, bearable}
	case catalog.Drain:
		levels = []relaxation{strict}
	}
	if p, err = s.leastRelaxed(ctx, j, levels); err == nil || s.troubledHosts() < 2 {
		return p, err
	}
	// Trouble on one host that has no cure must not hold up the cure of another.
	for _, s.only = range j.need.nodes {
		if p, err := s.leastRelaxed(ctx, j, levels); err == nil {
			return p, nil
		}
	}
	return p, err
}

// cureInPart moves those operators off a need's nodes that can leave, although others cannot.
// Where none can, it returns noCure.
func (s *scheduler) cureInPart(ctx context.Context, j job, noCure error) (proposal, error) {
	d, p, err := j.entry.Live().Current, proposal{}, noCure
	req := s.request
	for _, op := range d.Placed().Operators {
		if op.Reuses == "" && d.Declared(op).Node == "" && slices.ContainsFunc(j.need.nodes, func(node string) bool { return op.Shares[node] > 0 }) {
			req.Hold = append(req.Hold, j.entry.Name+"/"+op.Name)
		}
	}
	if len(req.Hold) < 2 || d.Spec.OnMove == query.Restart { // which cannot start with a part missing
		return p, err
	}
	s.only, s.vacating = "", j.need.nodes
	for _, name := range slices.Clone(req.Hold[:min(len(req.Hold), maxReleased)]) {
		freer := req
		freer.Hold = slices.DeleteFunc(slices.Clone(req.Hold), func(held string) bool { return held == name })
		if plan, failure := s.plan(ctx, freer, tolerant); failure == nil {
			if next := s.proposal(j, plan); len(s.overcommitted(d, next.next, true)) == 0 {
				req, p, err = freer, next, nil
			}
		}
	}
	return p, err
}

// maxReleased bounds the solves of cureInPart.
const maxReleased = 32

// leastRelaxed returns a proposal under the first relaxation that allows one.
func (s *scheduler) leastRelaxed(ctx context.Context, j job, levels []relaxation) (_ proposal, err error) {
	for _, l := range levels {
		if p, ok := s.resume(ctx, j, l); ok {
			return p, nil
		}
		var plan query.Plan
		if plan, err = s.plan(ctx, s.request, l); err == nil {
			var p proposal
			if p, err = s.reach(ctx, j, plan, l); err == nil {
				return p, nil
			}
		}
		if !isNoPlacement(err) || len(s.held) == 0 {
			break
		}
	}
	return proposal{}, err
}

func holdingAll(req optimize.Request) optimize.Request {
	req.Hold = nil
	for _, running := range req.Running {
		for _, op := range running.Operators {
			req.Hold = append(req.Hold, running.Name+"/"+op.Name)
		}
	}
	return req
}

// relabel makes the deployment, with its corrections, stand for a submit that
// changed nothing.
func (c *Controller) relabel(ctx context.Context, e catalog.Entry) error {
	p, same := e.Stored, *e.Stored.Current
	same.Intent, p.Current = e.Intent, &same
	return c.publish(ctx, e, p.WithObstacles(nil))
}

// clearAway drops a deleted query's placement, and keeps its epoch.
func (c *Controller) clearAway(ctx context.Context, e catalog.Entry) error {
	d := api.Decision{Action: api.ActionRemove, Reason: "removed at " + e.Deleter()}
	if e.Stored.Current != nil {
		d.CostBefore = c.Prices().cost(e, 1).Total() // it no longer counts as a tenant
	}
	return c.decide(ctx, e, catalog.Placement{Epoch: e.Stored.Epoch}, d)
}
