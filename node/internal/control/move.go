package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/damping"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/peer"
)

// latePhaseTimeouts multiplies the prepare time-out for the later phases. They cannot be
// undone and may carry much state, but an engine that has lost its marks must not
// hold the query for ever.
const latePhaseTimeouts = 10

// readiness lists the hosts that are done with a step.
type readiness struct {
	step  api.Confirmation
	hosts []string
	// logged says that the log has been told whom the step waits for.
	logged bool
}

// advance takes a move one phase on if its hosts are ready. It works from the stored
// placement alone, so any owner can carry on where another stopped.
func (c *Controller) advance(ctx context.Context, e catalog.Entry, t *task) error {
	p := e.Stored
	waiting, refusals := c.poll(ctx, e, t)
	if c.Catalog.Entry(e.Name).Version != e.Version {
		return nil
	}
	waited := time.Since(e.PhaseSince)
	e = c.Catalog.Entry(e.Name) // with the latest confirmation
	answered, refusal := e.Confirmed()
	engine := p.Current.Engine()
	unanswered := engine != "" && !answered
	if refusal != "" && p.Phase != api.Stop {
		return c.rollBack(ctx, e, fmt.Sprintf("the coordinator of %s says: %s", engine, refusal))
	}
	if p.Phase == api.Prepare {
		lost := slices.DeleteFunc(p.Gainers(), func(node string) bool { return !c.roster().Dead(node) })
		switch {
		case len(lost) > 0:
			return c.rollBack(ctx, e, nodesAre(lost, "dead"), lost...)
		case len(refusals) > 0:
			return c.rollBack(ctx, e, strings.Join(slices.Sorted(maps.Values(refusals)), "; "), slices.Collect(maps.Keys(refusals))...)
		case len(waiting) > 0 && waited > c.PrepareTimeout:
			return c.rollBack(ctx, e, nodesAre(waiting, fmt.Sprintf("not prepared after %v", c.PrepareTimeout)), waiting...)
		case unanswered && waited > c.PrepareTimeout:
			return c.rollBack(ctx, e, fmt.Sprintf("the coordinator of %s is not prepared after %v", engine, c.PrepareTimeout))
		}
	}
	if len(waiting) == 0 && !unanswered {
		return c.publish(ctx, e, nextPhase(p))
	}
	// Only a coordinator knows where its query runs, so a move never goes on without it.
	if p.Phase != api.Prepare && !unanswered && waited > latePhaseTimeouts*c.PrepareTimeout {
		reason := nodesAre(waiting, fmt.Sprintf("not done with %s after %v, so the move goes on and state may be lost", p.Phase, latePhaseTimeouts*c.PrepareTimeout))
		return c.decide(ctx, e, nextPhase(p), c.atSameCost(e, api.ActionMove, reason))
	}
	if waited > catalog.LongWait && (!slices.Equal(waiting, p.Awaited) || !t.ready.logged) {
		wait := api.Wait{Nodes: waiting}
		if unanswered {
			wait.Coordinator = engine
		}
		c.Logger.Warn("a move waits", "query", e.Name, "phase", p.Phase, "for", wait.String(), "waited", waited.Round(time.Second))
		t.ready.logged = true
	}
	if waited > catalog.LongWait && !slices.Equal(waiting, p.Awaited) {
		p.Awaited = waiting
		return c.writer.Place(e, p)
	}
	return errLater
}

// poll tells the hosts of the phase, and returns those that are not done with it.
// A dead host is not waited for.
func (c *Controller) poll(ctx context.Context, e catalog.Entry, t *task) (waiting []string, refusals map[string]string) {
	refusals = map[string]string{}
	if t.ready.step != e.Stored.Step() {
		t.ready = readiness{step: e.Stored.Step()}
	}
	done := func(node string) bool { return slices.Contains(t.ready.hosts, node) || c.roster().Dead(node) }
	waiting = slices.DeleteFunc(e.Stored.Hosts(), done)
	req := peer.DeliverRequest{Query: e.Name, Await: true}
	for node, reply := range c.deliver(ctx, req, waiting, host.AwaitTime+callTime) {
		switch {
		case reply.Refusal != "" && e.Stored.Phase == api.Prepare && slices.Contains(e.Stored.Gainers(), node):
			refusals[node] = reply.Refusal
		case reply.Ready || reply.Refusal != "": // any other refusal is mended once the move is over
			t.ready.hosts = append(t.ready.hosts, node)
		}
	}
	return slices.DeleteFunc(waiting, done), refusals
}

func nextPhase(p catalog.Placement) catalog.Placement {
	switch p.Awaited = nil; {
	case p.Phase == api.Prepare:
		p.Phase = api.Switch
	case p.Phase == api.Switch && p.StopsAnything():
		p.Phase = api.Stop
	default:
		p.Previous, p.Phase = nil, ""
	}
	return p
}

// rollBack returns to the previous deployment, at a new epoch. It is a setback for the
// nodes at fault.
func (c *Controller) rollBack(ctx context.Context, e catalog.Entry, reason string, atFault ...string) error {
	p, restored := e.Stored, *e.Stored.Previous
	d := api.Decision{Action: api.ActionRollBack, Reason: reason, CostBefore: c.Prices().Cost(e).Total()}
	restored.Epoch = e.Version.Counter + 1
	p.Current, p.Previous, p.Phase, p.Awaited, p.Epoch = &restored, nil, "", nil, restored.Epoch
	p.Goal, p.Penalties = nil, c.penalties(e, damping.Event{RolledBack: true, Failed: atFault})
	after := e
	after.Stored = p
	d.CostAfter = c.Prices().Cost(after).Total()
	return c.decide(ctx, e, p, d)
}
