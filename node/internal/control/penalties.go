package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/damping"
	"github.com/settle/settle/query"
)

// penalties returns what a query's placement is to carry after an event.
func (c *Controller) penalties(e catalog.Entry, event damping.Event) catalog.Penalties {
	return catalog.Penalties{Record: c.damper.After(e.Name, event, time.Now()), At: c.WallClock().UTC(), Digest: e.Digest}
}

// learn passes a placement's penalties to the damper, if they are new. Every agent does
// so for every query, so that one query's setback on a node warns the others. The lock is held.
func (c *Controller) learn(e catalog.Entry) {
	if e.Removed() {
		c.damper.Forget(e.Name)
		delete(c.learnt, e.Name)
		return
	}
	p, at := e.Live().Penalties, time.Now()
	last, known := c.learnt[e.Name]
	if known && last.Equal(p.At) {
		return
	}
	if !known { // only the writer's clock can tell the age of what an agent finds as it starts
		at = at.Add(-max(0, c.WallClock().Sub(p.At)))
	}
	c.learnt[e.Name] = p.At
	c.damper.Adopt(e.Name, p.Record, at)
}

// event returns what meeting a need means for the penalties.
func (n need) event(p catalog.Placement) damping.Event {
	e, moves := damping.Event{Redeclared: n.cause == catalog.Submit}, p.Previous != nil && p.Goal == nil
	switch n.cause {
	case catalog.Overload, catalog.Failure, catalog.Refusal:
		e.Moved, e.Saturated, e.Failed = moves, len(n.saturated) > 0, n.nodes
		if moves { // a full port fails only the work that leaves it, since the cure may be to bring work there
			e.Failed = slices.Concat(n.nodes, slices.DeleteFunc(n.ports(), func(node string) bool { return !slices.Contains(p.Losers(), node) }))
		}
	case catalog.Gain, catalog.Breach, catalog.Profile:
		e.Moved = moves
	case catalog.Joint:
		e.Moved = moves && !n.order.Aside
	}
	return e
}

var errFollowed = errors.New("the overload followed the query from another host, so it waits longer before it moves again; " +
	"declare what its operators really use, or have the engine report a profile")

// failureSpeedup divides the wait after a rollback, for the repair of a failure.
const failureSpeedup = 10

// checkWaits returns an error while a penalty keeps a query from meeting a need.
func (c *Controller) checkWaits(ctx context.Context, j job) error {
	e, now := j.entry, time.Now()
	if wait, waited := c.damper.RetryIn(e.Name, now), now.Sub(e.PhaseSince); wait > 0 {
		switch {
		case j.need.cause == catalog.Failure: // work is down, so it only pauses
			if waited < min(maxBackoff, (waited+wait)/failureSpeedup) {
				return errLater
			}
		case e.Stored.Current.Engine() == "": // it avoids the nodes at fault, which a coordinator does not name
		case waited < c.PrepareTimeout:
			return errLater
		case e.Digest == e.Stored.Penalties.Digest: // a new spec may be the cure
			return c.noteObstacle(ctx, j, fmt.Errorf("its moves keep being rolled back, so the next waits up to %.0f min", wait.Minutes()+0.5))
		}
	}
	free := func(node string) bool {
		since, saturated := j.need.saturated[node]
		return !saturated || c.damper.MayLeave(e.Name, node, since, now)
	}
	if len(j.need.saturated) > 0 && !slices.ContainsFunc(j.need.nodes, free) {
		return c.noteObstacle(ctx, j, errFollowed)
	}
	return nil
}

// mustAvoidBarred reports whether a need had better go unmet than send work to a
// barred node: its query may take the overload along, or has just failed to start there.
func (c *Controller) mustAvoidBarred(j job) bool {
	onlySaturated := len(j.need.saturated) > 0 && len(j.need.saturated) == len(j.need.nodes)
	e := j.entry
	retries := j.need.cause != catalog.Failure && e.Digest == e.Stored.Penalties.Digest && c.damper.RetryIn(e.Name, time.Now()) > 0
	return onlySaturated || retries || (len(j.need.nodes) == 0 && len(j.need.ports()) > 0)
}

// overuse returns how many times its declared CPU a query would need, if it and its
// neighbours were the cause of all the load on its hosts that no profile explains.
func (s *scheduler) overuse() float64 {
	factor := 1.0
	for node := range s.held {
		m, _ := s.members.Get(node)
		committed := max(m.Metadata.Committed.Peak()[query.CPU], s.held[node].Peak()[query.CPU])
		if reply := s.replies[node]; reply.Unmeasured && s.held[node].Peak()[query.CPU] > 0 {
			factor = max(factor, 1+reply.Load[query.CPU]*m.Metadata.Capacity[query.CPU]/committed)
		}
	}
	return factor
}
