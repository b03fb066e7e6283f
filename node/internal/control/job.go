package control

import (
	"context"
	"time"

	"github.com/settle/settle/node/internal/catalog"
)

// job is one step for one query.
type job struct {
	entry catalog.Entry
	task  *task
	need  need
	// failures counts the earlier jobs for this need.
	failures int
}

// dispatch returns the jobs that the named queries need now, and a review if one is due.
func (c *Controller) dispatch(names []string) []job {
	r, marks := c.roster(), c.Catalog.Marks()
	c.mu.Lock()
	defer c.mu.Unlock()
	var jobs []job
	for _, name := range names {
		if name == everything {
			continue
		}
		e, t := c.Catalog.Entry(name), c.tasks[name]
		if c.learn(e); t != nil && t.busy {
			continue // a job's end brings its query back here
		}
		if (e.Removed() && !uncleared(e)) || !r.Owns(c.Name, e) {
			delete(c.tasks, name)
			c.damper.Interrupt(name)
			continue
		}
		if t == nil {
			t = c.newTask(name)
		}
		if underWay(e, catalog.Gain) && !e.Moving() && t.reviewedAt.Before(e.PhaseSince) {
			t.reviewAt = time.Time{} // its next stage goes ahead of reviews that are overdue
		}
		if n, ok := t.next(c.needs(e, t, r, marks), time.Now()); ok {
			t.busy = true
			jobs = append(jobs, job{e, t, n, t.backoffs[n.cause].failures})
		}
	}
	if j, ok := c.dueReview(); ok {
		j.task.busy, c.reviewing = true, true
		jobs = append(jobs, j)
	}
	return jobs
}

// work does a job, and schedules another try if it does not succeed.
func (c *Controller) work(ctx context.Context, j job) {
	err := c.do(ctx, j)
	if err != nil && ctx.Err() == nil {
		c.Logger.Debug("will try again", "query", j.entry.Name, "cause", j.need.cause, "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	j.task.finish(j.need.cause, err)
	if j.need.cause == catalog.Gain {
		c.reviewing = false
	}
	// Only now have the hosts heard that a move is over, so a task that its end woke may have come too early.
	if j.need.cause == moving && !c.Catalog.Entry(j.entry.Name).Moving() {
		c.wakeQueued(1)
	}
	c.stale.Add(j.entry.Name)
}

func (c *Controller) do(ctx context.Context, j job) error {
	if err := c.entitled(ctx, j.entry); err != nil {
		return err
	}
	switch j.need.cause {
	case removal:
		return c.clearAway(ctx, j.entry)
	case moving:
		return c.advance(ctx, j.entry, j.task)
	case cured:
		return c.writer.Place(j.entry, j.entry.Stored.WithObstacles(j.need.remaining))
	}
	select {
	case c.planning <- struct{}{}:
		defer func() { <-c.planning }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.Catalog.Entry(j.entry.Name).Version != j.entry.Version {
		return nil // overtaken while it waited
	}
	if j.need.order != nil {
		return c.obey(ctx, j)
	}
	if j.need.cause == catalog.Gain || j.need.cause == catalog.Breach {
		return c.review(ctx, j)
	}
	return c.replan(ctx, j)
}
