package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// order is a move that a schedule asks of a query's owner, and when it last did.
type order struct {
	peer.Order
	at time.Time
}

const (
	// orderLife lets an order outlast one lost repeat, and no longer its schedule.
	orderLife = 3 * orderRepeat
	// orderTries allows for a host that has yet to hear that the move before is over.
	orderTries = 3
)

// takeOrder notes an order, and says how it stands.
func (c *Controller) takeOrder(_ context.Context, _ string, o peer.Order) (reply peer.OrderReply, _ error) {
	if catalog.Cause(o.Cause) != catalog.Room && (c.Catalog.Paused() || c.Catalog.Entry(o.Query).Paused) {
		return peer.OrderReply{Failure: "optional moves have been paused"}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tasks[o.Query]
	if t == nil {
		t = c.newTask(o.Query)
	}
	b := t.backoffs[catalog.Cause(o.Cause)]
	if reply.Queued = !b.queuedAt.IsZero(); b.failures >= orderTries && b.err != nil {
		reply.Failure, t.order = b.err.Error(), order{}
	} else {
		t.order = order{o, time.Now()}
	}
	c.stale.Add(o.Query)
	return reply, nil
}

// needs returns the order as a need, while it stands.
func (o order) needs(e catalog.Entry) []need {
	if time.Since(o.at) > orderLife || o.Epoch != e.Stored.Epoch {
		return nil
	}
	return []need{{cause: catalog.Cause(o.Cause), reason: o.Reason, spec: e.Stored.Current.Spec, order: &o.Order}}
}

// obey makes the move of an order, if that still keeps every rule.
func (c *Controller) obey(ctx context.Context, j job) error {
	o := j.need.order
	if o.DisplacedBy != "" {
		return c.giveWay(ctx, j.entry, o.DisplacedBy)
	}
	var placed query.Placement
	if err := json.Unmarshal(o.Placed, &placed); err != nil {
		return err
	}
	s := c.newScheduler(j.need.spec)
	req := s.request
	req.Running, req.Region, s.solveTime = []query.Placement{placed}, 1, s.solveTime/repairSpeedup
	plan, err := s.plan(ctx, holdingAll(req), tolerant)
	if err != nil {
		return err
	}
	p := s.proposal(j, plan)
	if !catalog.SameShares(p.next.Placed(), placed) {
		return errors.New("the placement that was planned for it no longer holds")
	}
	for _, node := range (catalog.Placement{Current: p.next, Previous: j.entry.Stored.Current}).Gainers() {
		if m, _ := s.members.Get(node); s.node(m, strict).Admission != optimize.Open {
			return fmt.Errorf("node %s takes no new work: %s", node, s.node(m, strict).Why)
		}
	}
	if o.Aside {
		j.need.reason = "steps aside for a swap, as " + j.need.reason
	}
	return c.deploy(ctx, j, p)
}

// giveWay stops a query for one of a higher priority. It is then pending, like one that
// has just been submitted.
func (c *Controller) giveWay(ctx context.Context, e catalog.Entry, name string) error {
	if winner := c.Catalog.Entry(name).Spec; winner == nil || winner.Priority <= e.Priority() {
		return fmt.Errorf("query %s no longer has a higher priority", name)
	}
	d := e.Stored.Current
	p := catalog.Placement{Epoch: e.Version.Counter + 1, History: e.Stored.History, Penalties: e.Stored.Penalties}
	p.Displaced = &catalog.Displaced{By: name, Intent: d.Intent, Digest: d.Digest, Spec: d.Spec}
	return c.decide(ctx, e, p, api.Decision{Action: api.ActionDisplace, Reason: p.Displaced.Reason(), CostBefore: c.Prices().Cost(e).Total()})
}
