package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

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
	reason := j.need.reason
	var goal *catalog.Goal
	if len(pr.stages) > 0 {
		// The need outlasts the stage, and its next job takes up the goal.
		goal = &catalog.Goal{Cause: j.need.cause, Digest: e.Digest, Placed: next.Placed()}
		first := *pr.stages[0]
		first.Epoch, next = next.Epoch, &first
		reason += fmt.Sprintf("; a stage that makes room for a placement at a cost of %.5g", pr.next.Plan.Cost)
	} else if j.need.cause == catalog.Submit {
		reason = strings.Join(slices.Insert(old.Discards(next.Spec, next), 0, reason), "; ")
	}
	p := catalog.Placement{Current: next, Epoch: next.Epoch, History: e.Stored.History, Goal: goal}
	d := api.Decision{Action: api.ActionPlace, Reason: reason, CostBefore: pr.costBefore, CostAfter: next.Plan.Cost}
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
	p.Penalties = c.penalties(e, j.need.event(p.Previous != nil && goal == nil))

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

// slowCallTime is given to a node that did not answer and yet is needed, as a pin at
// the end of a very slow path is.
const slowCallTime = 4 * callTime

func (c *Controller) reserve(ctx context.Context, t *task, hosts []string, request func(string) peer.ReserveRequest) error {
	limit := callTime
	if slices.ContainsFunc(hosts, func(node string) bool { return time.Now().Before(t.shunned[node]) }) {
		limit = slowCallTime
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	replies, failures := peer.Reserve.CallAll(ctx, c.gossip, hosts, request)
	var err error
	for node, failure := range failures {
		t.shunned[node] = time.Now().Add(silence)
		err = fmt.Errorf("%w: node %s: %w", errRefused, node, failure)
	}
	for node, refusal := range replies {
		if refusal != "" {
			err = fmt.Errorf("%w: node %s %s", errRefused, node, refusal)
		}
	}
	return err
}
