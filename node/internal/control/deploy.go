package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/slots"
	"github.com/settle/settle/query"
)

// proposal returns the deployment that would follow the job's with plan.
func (s *study) proposal(j job, plan query.Plan) proposal {
	e, old := j.entry, j.entry.Stored.Current
	// The register's counter only rises, so the epochs that come from it never restart.
	next := &catalog.Deployment{Epoch: e.Version.Counter + 1, Intent: e.Intent, Spec: j.need.spec, Plan: s.atFullPrices(plan)}
	p := proposal{next: next, costAfter: next.Plan.Cost}
	if old != nil {
		p.costBefore = old.Plan.Cost
		if j.need.cause != catalog.Submit {
			next.Intent = old.Intent
		}
	}
	next.IDs = s.identify(e, next, s.providers)
	next.SlotEpochs = map[string][]api.SlotEpoch{}
	for _, op := range next.Placed().Operators {
		if len(op.Slots) == 0 {
			continue
		}
		var stamps []api.SlotEpoch
		id := next.IDs[op.Name]
		keeper, _ := s.Catalog.Keeper(id)
		from := keeper.Live().Current
		was, ran := from.Find(id)
		if ran && from.Declared(was).Key == next.Declared(op).Key {
			stamps = from.SlotEpochs[was.Name]
		}
		next.SlotEpochs[op.Name] = slots.Stamp(was.Slots, op.Slots, stamps, next.Epoch)
	}
	return p
}

// isMove reports whether going from old to next needs the engines to hand over.
func isMove(old, next *catalog.Deployment) bool {
	if old == nil {
		return false
	}
	if !slices.Equal(wiring(old), wiring(next)) {
		return true
	}
	return slices.ContainsFunc(next.Placed().Operators, func(op query.PlacedOperator) bool {
		was, _ := old.Find(next.IDs[op.Name])
		return op.Reuses == "" && !catalog.SameHosting(was, op)
	})
}

// wiring lists a deployment's operators and streams by ID.
func wiring(d *catalog.Deployment) []string {
	parts := slices.Collect(maps.Values(d.IDs))
	for _, s := range d.Placed().Streams {
		parts = append(parts, d.IDs[s.From]+" "+d.IDs[s.To])
	}
	slices.Sort(parts)
	return parts
}

// claims returns what a deployment needs on a node, beyond what other queries keep there.
func claims(d *catalog.Deployment, node string) grants.Claims {
	return d.Claims(node, func(op query.PlacedOperator) bool { return op.Reuses == "" })
}

var (
	errRefused   = errors.New("a host refused")
	errUnchanged = errors.New("the best plan is the one that runs")
)

// deploy reserves room for a proposal at each of its hosts, and then publishes it.
func (c *Controller) deploy(ctx context.Context, j job, pr proposal) error {
	e, old, next := j.entry, j.entry.Stored.Current, pr.next
	p := catalog.Placement{Current: next, Epoch: next.Epoch, History: e.Stored.History}
	d := api.Decision{Action: api.ActionPlace, Reason: j.need.reason, CostBefore: pr.costBefore, CostAfter: pr.costAfter}
	changes := catalog.Changes(e.Name, old.Placed(), next.Placed())
	switch {
	case isMove(old, next):
		p.Previous, p.Phase, d.Action = old, api.Prepare, api.ActionMove
	case j.need.cause == catalog.Sharing && len(changes) > 0:
		d.Action = api.ActionMove // which the shared operator's keeper has carried out
	case j.need.cause == catalog.Profile:
		d.Action = api.ActionCorrect
	case j.need.cause == catalog.Overload || j.need.cause == catalog.Refusal:
		return errUnchanged // the alarm is out of date
	}
	if o := e.Stored.Obstacle; o != nil && o.Cause == catalog.Submit && j.need.cause != catalog.Submit {
		p.Obstacle = o
	}
	var gainers []string
	if p.Previous != nil {
		gainers = p.Gainers()
	}
	if d.Action == api.ActionMove {
		for _, change := range changes {
			d.Moved = append(d.Moved, change.Operator)
		}
	}
	p.Flight = flightAfter(e, j.need, gainers)

	reservation := grants.Reservation{Query: e.Name, Owner: c.Name, Epoch: next.Epoch}
	hosts := slices.DeleteFunc(next.Hosts(), func(node string) bool { return !c.roster().Alive(node) && !slices.Contains(gainers, node) })
	err := c.reserve(ctx, j.task, hosts, func(node string) peer.ReserveRequest {
		return peer.ReserveRequest{Reservation: reservation, Claims: claims(next, node), InPlace: pr.inPlace}
	})
	if err == nil {
		err = c.decide(ctx, e, p, d)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		// A reservation that this does not reach runs out by itself.
		peer.Release.CallAll(ctx, c.gossip, hosts, func(string) grants.Reservation { return reservation })
		return err
	}
	if p.Previous != nil {
		c.Metrics.Moved(string(j.need.cause))
	}
	return nil
}

// silence is how long a node that did not answer gets no new work. By then gossip
// knows whether it is dead.
const silence = 15 * time.Second

func (c *Controller) reserve(ctx context.Context, t *task, hosts []string, request func(string) peer.ReserveRequest) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	replies, failures := peer.Reserve.CallAll(ctx, c.gossip, hosts, request)
	var err error
	for node, failure := range failures {
		t.shun(node, silence)
		err = fmt.Errorf("%w: node %s: %w", errRefused, node, failure)
	}
	for node, refusal := range replies {
		if refusal != "" {
			err = fmt.Errorf("%w: node %s %s", errRefused, node, refusal)
		}
	}
	return err
}

// decide publishes p with a decision in its history.
func (c *Controller) decide(ctx context.Context, e catalog.Entry, p catalog.Placement, d api.Decision) error {
	d.At, d.Query, d.Epoch, d.By = c.WallClock(), e.Name, p.Epoch, c.Name
	if err := c.publish(ctx, e, p.Noting(d)); err != nil {
		return err
	}
	c.Logger.Info("decided", "query", d.Query, "action", d.Action, "epoch", d.Epoch, "reason", d.Reason,
		"cost_before", d.CostBefore, "cost_after", d.CostAfter)
	return nil
}

// publish writes a placement, and tells those who wait for it ahead of gossip.
func (c *Controller) publish(ctx context.Context, e catalog.Entry, p catalog.Placement) error {
	if err := c.writer.Place(e, p); err != nil {
		return err
	}
	if p.Previous == nil { // a move tells its hosts as it goes
		c.Deliver(ctx, e.Name, slices.Concat(e.Stored.Hosts(), p.Hosts(), []string{e.Intent.Writer}))
	}
	return nil
}

// Deliver hands a query's registers to those of nodes that are alive, and waits
// briefly until they have acted on them. Gossip reaches any that this misses.
func (c *Controller) Deliver(ctx context.Context, name string, nodes []string) {
	c.deliver(ctx, peer.DeliverRequest{Query: name}, nodes, callTime)
}

func (c *Controller) deliver(ctx context.Context, req peer.DeliverRequest, nodes []string, limit time.Duration) map[string]peer.DeliverReply {
	r := c.roster()
	nodes = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(nodes))), func(node string) bool { return !r.Alive(node) })
	req.Records = c.writer.Records(req.Query)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	replies, _ := peer.Deliver.CallAll(ctx, c.gossip, nodes, func(string) peer.DeliverRequest { return req })
	for _, reply := range replies {
		_ = c.writer.Ledger.Merge(reply.Records...) // the ledger reports its own failures
	}
	return replies
}
