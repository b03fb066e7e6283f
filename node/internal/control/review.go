package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const (
	// quietWindows is the time between reviews, in gain windows, while nothing that a
	// query uses changes. They find what has become better elsewhere.
	quietWindows = 4
	// restFactor keeps reviews to about a twentieth of a core, and restPerPair their
	// surveys to a few kB/s.
	restFactor  = 20
	restPerPair = 2 * time.Millisecond
)

// dueReview returns the review that has waited longest. The lock is held.
func (c *Controller) dueReview() (j job, due bool) {
	now := time.Now()
	if c.reviewing || now.Before(c.restUntil) {
		return job{}, false
	}
	for name, t := range c.tasks {
		if t.busy || t.reviewAt.After(now) || (due && t.reviewAt.After(j.task.reviewAt)) {
			continue
		}
		r := c.roster()
		if len(r) == 1 {
			break // there is nowhere to move to
		}
		e := c.Catalog.Entry(name)
		// What has no cure, such as an update that does not fit, must not end the care of what runs.
		untroubled := e.Live().Current != nil && !e.Moving() && t.breach == "" &&
			!t.retriesOtherThan(catalog.Submit, catalog.Profile, catalog.Overload, catalog.Drain)
		if untroubled && r.Owner(e) == c.Name {
			j, due = job{entry: e, task: t, need: need{cause: catalog.Gain, spec: e.Stored.Current.Spec}}, true
		}
	}
	if due {
		j.task.reviewedAt, j.task.reviewAt = now, now.Add(jitter(quietWindows*c.GainWindow))
	}
	return j, due
}

// review measures a placement afresh. It mends one that breaks a rule, and moves one
// that a cheaper plan has beaten for long enough.
func (c *Controller) review(ctx context.Context, j job) error {
	e, t := j.entry, j.task
	watched := false
	defer func() {
		if !watched {
			c.damper.Interrupt(e.Name)
		}
	}()
	t.breach = ""
	if slices.ContainsFunc(e.Stored.Hosts(), func(node string) bool { return !c.roster().Alive(node) }) {
		return errLater // nothing moves for a host that restarts or is off until its period, and a death has its own repair
	}
	s := c.newScheduler(j.need.spec)
	s.unresponsive, s.optional, s.solveTime = t.unresponsive, true, c.SolveTime/repairSpeedup
	s.barred = c.damper.Barred(time.Now())
	region, err := s.region(ctx, s.request, tolerant)
	var now query.Breakdown
	if err == nil {
		now, err = region.Price(s.measurements(tolerant))
	}
	if err == nil {
		if err := s.noteMeasurement(e); err != nil {
			return err
		}
		if j.need.late = s.lateBy(e.Stored.Current) > 0 && !s.blind(); j.need.late {
			watched, err = true, s.lateness(j)
		}
	}
	if err != nil {
		// A review can race with a move elsewhere, so it takes a second look to be sure.
		breach := err.Error()
		if j.need.cause == catalog.Breach {
			err = c.replan(ctx, j)
		}
		if err != nil {
			t.breach = breach
		}
		return err
	}
	started := time.Now()
	defer func() {
		c.rest(restFactor*time.Since(started) + time.Duration(len(s.asked)*len(s.asked)+s.askedJointly*s.askedJointly)*restPerPair)
	}()

	stuck := slices.ContainsFunc(e.Obstacles(), func(o catalog.Obstacle) bool { return o.Cause != catalog.Submit })
	if stuck || j.need.late || s.blind() || e.Paused || c.Catalog.Paused() {
		return nil
	}
	if watched = true; now.Total() == 0 { // but its host may have a price that others keep it from bearing
		return s.improveJointly(ctx, j, now, now)
	}
	return s.improve(ctx, j, region, now)
}

func (c *Controller) rest(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.restUntil = time.Now().Add(min(d, c.GainWindow))
}

// improve deploys a cheaper plan, if one has been on offer since long enough ago.
func (s *scheduler) improve(ctx context.Context, j job, region *optimize.Region, now query.Breakdown) error {
	t := j.task
	if s.damper.Saturates(j.entry.Name, time.Now()) {
		s.overuseFactor = s.overuse()
	}
	if p, ok := s.resume(ctx, j, tolerant); ok && p.solved.Cost < now.Total() { // it was judged as a whole
		return s.moveForGain(ctx, j, p)
	}
	plan, err := s.solve(ctx, region, tolerant)
	if err != nil {
		return err
	}
	e := j.entry
	judge := func(plan query.Plan) float64 {
		return (s.saving(now, plan.Breakdown) - s.restartCost(e.Stored.Current)) / now.Total()
	}
	// What counts is the plan that a move can reach, which may be worse than the best.
	gain, p := judge(plan), proposal{}
	if gain > s.MinGain/2 { // less is not even watched
		switch p, err = s.reach(ctx, j, plan, tolerant); {
		case isNoPlacement(err):
			gain = 0
		case err != nil:
			return err
		default:
			gain = judge(p.solved)
		}
	}
	wait, watch := s.damper.Offer(e.Name, gain, e.MovedSince, time.Now())
	if !watch {
		return s.improveJointly(ctx, j, now, plan.Breakdown)
	}
	if e.Stored.Current.Engine() != "" { // a coordinator names no node to avoid
		wait = max(wait, s.damper.RetryIn(e.Name, time.Now()))
	}
	if t.reviewAt = time.Now().Add(s.nextLook(wait)); wait > 0 {
		return s.improveJointly(ctx, j, now, plan.Breakdown)
	}
	return s.moveForGain(ctx, j, p)
}

// nextLook returns how soon to review a query that waits to move. A long wait needs no close watch.
func (t Tuning) nextLook(wait time.Duration) time.Duration {
	return min(wait, max(t.GainWindow/2, min(wait/8, quietWindows*t.GainWindow)))
}

func (s *scheduler) moveForGain(ctx context.Context, j job, p proposal) error {
	j.task.reviewAt = time.Now().Add(jitter(s.GainWindow / 2))
	j.need.reason = s.benefit(p)
	return s.deploy(ctx, j, p)
}

// benefit words what an optional move is for, by the costs that its decision shows.
func (s *scheduler) benefit(p proposal) string {
	switch saving := 1 - p.next.Plan.Cost/p.costBefore; {
	case len(p.stages) > 0:
		return "a cheaper placement is on offer"
	case saving >= 0.005:
		return fmt.Sprintf("saves %.0f%% of its cost", 100*saving)
	case len(s.request.Readers) > 0:
		return "saves the queries that read its shared operators more than it costs"
	}
	return "helps to empty a node that has a price"
}

// saving returns what going from one cost to another saves. The solver has already
// weighed the cost of the move itself.
func (s *scheduler) saving(now, then query.Breakdown) float64 {
	saving := now.Total() - then.Total()
	// A host's load may be the query's own and would follow it, so that an operator
	// which uses more than it declares would flee for ever.
	if slices.ContainsFunc(s.hosts(), func(node string) bool { return s.replies[node].Unmeasured }) {
		saving -= max(0, now.Load-then.Load)
	}
	return saving
}
