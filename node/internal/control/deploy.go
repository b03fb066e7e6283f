package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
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

// deploy reserves room for a proposal, or for its first stage, and then publishes that.
func (c *Controller) deploy(ctx context.Context, j job, pr proposal) error {
	p, d, err := c.decision(j, pr)
	if err != nil {
		return err
	}
	requests := c.reservations(j, p, pr.inPlace)
	hosts := slices.Collect(maps.Keys(requests))
	if err = c.reserve(ctx, j.task, hosts, func(node string) peer.ReserveRequest { return requests[node] }); err == nil {
		err = c.decide(ctx, j.entry, p, d)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		// A reservation that this does not reach runs out by itself.
		peer.Release.CallAll(ctx, c.gossip, hosts, func(node string) grants.Reservation { return requests[node].Reservation })
		return err
	}
	// An arbiter counts a reservation until it has the placement, or the reservation runs out.
	c.Deliver(ctx, j.entry.Name, slices.DeleteFunc(hosts, func(node string) bool { return len(requests[node].Links) == 0 }))
	if p.Previous != nil {
		c.Metrics.Moved(string(j.need.cause))
	}
	return nil
}

// decision returns the placement that starts on a proposal, and its entry in the history.
func (c *Controller) decision(j job, pr proposal) (p catalog.Placement, d api.Decision, err error) {
	e, old, next := j.entry, j.entry.Stored.Current, pr.next
	d = api.Decision{Action: api.ActionPlace, Reason: j.need.reason, CostBefore: pr.costBefore}
	if len(pr.stages) > 0 {
		// The need outlasts the stage, and its next job takes up the goal.
		p.Goal = &catalog.Goal{Cause: j.need.cause, Digest: e.Digest, Placed: next.Placed()}
		d.Reason += fmt.Sprintf("; a stage that makes room for a placement at a cost of %.5g", next.Plan.Cost)
		first := *pr.stages[0]
		first.Epoch, next = next.Epoch, &first
	} else {
		d.Reason = strings.Join(slices.Insert(old.Discards(next.Spec, next), 0, d.Reason), "; ")
	}
	p.Current, p.Epoch, p.History, d.CostAfter = next, next.Epoch, e.Stored.History, next.Plan.Cost

	changes := catalog.Changes(e.Name, old.Placed(), next.Placed())
	switch {
	case isMove(old, next):
		p.Previous, p.Phase, d.Action = old, api.Prepare, api.ActionMove
	case old != nil && j.need.cause != catalog.Submit && j.need.cause != catalog.Profile && len(changes) > 0:
		d.Action = api.ActionMove // which a shared operator's keeper has carried out, or which is for another period
	case j.need.cause == catalog.Profile:
		d.Action = api.ActionCorrect
	case j.need.cause == catalog.Overload || j.need.cause == catalog.Refusal || j.need.cause == catalog.Gain || j.need.order != nil:
		return p, d, errUnchanged // the reason is out of date
	}
	if d.Action == api.ActionMove {
		if len(changes) == 0 {
			changes = catalog.Changes(e.Name, old.Now().Placed(), next.Now().Placed())
		}
		for _, change := range changes {
			d.Moved = append(d.Moved, change.Operator)
		}
	}
	if o := e.Stored.Obstacle; o != nil && o.Cause == catalog.Submit && j.need.cause != catalog.Submit {
		p.Obstacle = o
	}
	p.Penalties = c.penalties(e, j.need.event(p))
	return p, d, nil
}

// reservations returns what to ask of each node before p is published.
func (c *Controller) reservations(j job, p catalog.Placement, inPlace bool) map[string]peer.ReserveRequest {
	var gainers, losers []string
	if p.Previous != nil {
		gainers = p.Gainers()
	}
	if canWait(j.need.cause) {
		losers = p.Losers()
	} else if p.Goal == nil {
		losers = slices.DeleteFunc(p.Losers(), func(node string) bool { return j.need.saturated[node].IsZero() })
	}
	requests, r := map[string]peer.ReserveRequest{}, c.roster()
	var links map[string][]query.LinkUse
	if !inPlace { // what already flows is booked whether it fits or not
		links = c.linkRequests(j.entry, p.Current)
	}
	for _, node := range slices.Concat(p.Current.Hosts(), losers, slices.Collect(maps.Keys(links))) {
		req := peer.ReserveRequest{Claims: claims(p.Current, node), Links: links[node], InPlace: inPlace, Reservation: grants.Reservation{
			Query: j.entry.Name, Owner: c.Name, Epoch: p.Epoch, Arrives: slices.Contains(gainers, node), Leaves: slices.Contains(losers, node),
		}}
		if throttled(j.need.cause) {
			req.MaxMoves, req.Evicted = c.MaxMoves, req.Reservation.Leaves && j.need.cause == catalog.Overload
			req.Optional = j.need.cause == catalog.Gain
		}
		if r.Alive(node) || req.Reservation.Arrives || len(req.Links) > 0 {
			requests[node] = req
		}
	}
	return requests
}

// unresponsiveFor is how long a node that did not answer gets no new work. By then gossip
// knows whether it is dead.
const unresponsiveFor = 15 * time.Second

// slowCallTime is given to a node that did not answer and yet is needed, as a pin at
// the end of a very slow path is.
const slowCallTime = 4 * callTime

func (c *Controller) reserve(ctx context.Context, t *task, hosts []string, request func(string) peer.ReserveRequest) error {
	limit := callTime
	if slices.ContainsFunc(hosts, func(node string) bool { return time.Now().Before(t.unresponsive[node]) }) {
		limit = slowCallTime
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	replies, failures := peer.Reserve.CallAll(ctx, c.gossip, hosts, request)
	var err error
	for node, failure := range failures {
		t.unresponsive[node] = time.Now().Add(unresponsiveFor)
		err = fmt.Errorf("%w: node %s: %w", errRefused, node, failure)
	}
	for node, refusal := range replies {
		if refusal == peer.Busy {
			return errQueued
		}
		if refusal != "" {
			err = fmt.Errorf("%w: node %s %s", errRefused, node, refusal)
		}
	}
	return err
}
