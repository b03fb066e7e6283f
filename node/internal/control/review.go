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
		untroubled := e.Live().Current != nil && !e.Moving() && e.Stored.Obstacle == nil && len(t.backoffs) == 0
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
		return errLater // nothing moves for a host's restart, and a death has its own repair
	}
	s := c.newStudy(j.need.spec)
	s.shunned, s.optional, s.solveTime = t.shunned, true, c.SolveTime/haste
	s.barred = c.damper.Barred(time.Now())
	region, err := s.region(ctx, s.request, tolerant)
	var now query.Breakdown
	if err == nil {
		now, err = region.Price(s.measurements(tolerant))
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
	defer func() { c.rest(restFactor*time.Since(started) + time.Duration(len(s.asked)*len(s.asked))*restPerPair) }()
	if e.Paused || c.Catalog.Paused() || now.Total() == 0 {
		return nil
	}
	watched = true
	return s.improve(ctx, j, region, now)
}

func (c *Controller) rest(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.restUntil = time.Now().Add(min(d, c.GainWindow))
}

// improve deploys a cheaper plan, if one has been on offer since long enough ago.
func (s *study) improve(ctx context.Context, j job, region *optimize.Region, now query.Breakdown) error {
	t := j.task
	if s.damper.Saturates(j.entry.Name, time.Now()) {
		s.wary = s.overuse()
	}
	plan, err := s.solve(ctx, region, tolerant)
	if err != nil {
		return err
	}
	gain := s.gain(now, plan.Breakdown) - s.restartCost(j.entry.Stored.Current)/now.Total()
	wait, watch := s.damper.Offer(j.entry.Name, gain, j.entry.MovedSince, time.Now())
	if !watch {
		return nil
	}
	if t.reviewAt = time.Now().Add(min(wait, max(s.GainWindow/2, min(wait/8, quietWindows*s.GainWindow)))); wait > 0 {
		return nil
	}

	t.reviewAt = time.Now().Add(jitter(s.GainWindow / 2))
	p, err := s.stage(ctx, j, plan, tolerant)
	if err != nil {
		return err
	}
	if err := s.takeTurn(ctx, j.entry.Name); err != nil {
		return err
	}
	saving := now.Total() - plan.Cost
	j.need.reason = fmt.Sprintf("saves %.0f%% of its cost", 100*saving/now.Total())
	p.costBefore = estimate(j.entry, s, s.spaces) + j.entry.Stored.Current.Plan.Breakdown.Price
	return s.deploy(ctx, j, p)
}

// gain returns the part of one cost that going to another saves. The solver has
// already weighed the cost of the move itself.
func (s *study) gain(now, then query.Breakdown) float64 {
	saving := now.Total() - then.Total()
	// A host's load may be the query's own and would follow it, so that an operator
	// which uses more than it declares would flee for ever.
	if slices.ContainsFunc(s.hosts(), func(node string) bool { return s.replies[node].Unmeasured }) {
		saving -= max(0, now.Load-then.Load)
	}
	return saving / now.Total()
}
