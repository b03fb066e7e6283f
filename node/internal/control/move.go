package control

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/peer"
)

// patience multiplies the prepare time-out for the later phases. They cannot be
// undone and may carry much state, but an engine that has lost its marks must not
// hold the query for ever.
const patience = 10

// readiness lists the hosts that are done with the phase written at version.
type readiness struct {
	version ledger.Version
	hosts   []string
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
	if p.Phase == api.Prepare {
		lost := slices.DeleteFunc(p.Gainers(), func(node string) bool { return !c.roster().Dead(node) })
		switch {
		case len(lost) > 0:
			return c.rollBack(ctx, e, nodesAre(lost, "dead"))
		case len(refusals) > 0:
			return c.rollBack(ctx, e, strings.Join(refusals, "; "))
		case len(waiting) > 0 && waited > c.PrepareTimeout:
			for _, node := range waiting {
				t.shun(node, c.CoolDown)
			}
			return c.rollBack(ctx, e, nodesAre(waiting, fmt.Sprintf("not prepared after %v", c.PrepareTimeout)))
		}
	}
	if len(waiting) == 0 {
		return c.publish(ctx, e, nextPhase(p))
	}
	if p.Phase != api.Prepare && waited > patience*c.PrepareTimeout {
		reason := nodesAre(waiting, fmt.Sprintf("not done with %s after %v, so the move goes on and state may be lost", p.Phase, patience*c.PrepareTimeout))
		return c.decide(ctx, e, nextPhase(p), standstill(p, api.ActionMove, reason))
	}
	return errLater
}

// poll tells the hosts of the phase, and returns those that are not done with it.
// A dead host is not waited for.
func (c *Controller) poll(ctx context.Context, e catalog.Entry, t *task) (waiting, refusals []string) {
	if t.ready.version != e.Version {
		t.ready = readiness{version: e.Version}
	}
	done := func(node string) bool { return slices.Contains(t.ready.hosts, node) || c.roster().Dead(node) }
	waiting = slices.DeleteFunc(e.Stored.Hosts(), done)
	req := peer.DeliverRequest{Query: e.Name, Await: true}
	for node, reply := range c.deliver(ctx, req, waiting, host.AwaitTime+callTime) {
		switch {
		case reply.Refusal != "" && e.Stored.Phase == api.Prepare && slices.Contains(e.Stored.Gainers(), node):
			refusals = append(refusals, reply.Refusal)
		case reply.Ready || reply.Refusal != "": // any other refusal is mended once the move is over
			t.ready.hosts = append(t.ready.hosts, node)
		}
	}
	slices.Sort(refusals)
	return slices.DeleteFunc(waiting, done), refusals
}

func nextPhase(p catalog.Placement) catalog.Placement {
	switch {
	case p.Phase == api.Prepare:
		p.Phase = api.Switch
	case p.Phase == api.Switch && p.StopsAnything():
		p.Phase = api.Stop
	default:
		p.Previous, p.Phase = nil, ""
	}
	return p
}

// rollBack returns to the previous deployment, at a new epoch.
func (c *Controller) rollBack(ctx context.Context, e catalog.Entry, reason string) error {
	p, restored := e.Stored, *e.Stored.Previous
	d := api.Decision{Action: api.ActionRollBack, Reason: reason, CostBefore: p.Current.Plan.Cost, CostAfter: restored.Plan.Cost}
	restored.Epoch = e.Version.Counter + 1
	p.Current, p.Previous, p.Phase, p.Epoch = &restored, nil, "", restored.Epoch
	return c.decide(ctx, e, p, d)
}
