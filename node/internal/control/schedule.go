package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/sequence"
)

// schedule is moves of several queries, in waves. The agent that planned it orders each from
// the query's owner, and keeps it in memory alone: between any two moves all queries run and
// all nodes are within their room, so a schedule that is cut short costs only its gain.
type schedule struct {
	cause  catalog.Cause
	reason string
	// A move in these that leads nowhere displaces its query.
	waves [][]sequence.Move
	// newcomer, if there is one, is the move that the others make room for. Its owner makes
	// it by itself once they are over.
	newcomer sequence.Move
	// wanted, if set, says whether the moves are still of use.
	wanted func() bool
	leases map[string]peer.LeaseRequest // by node
}

// movers returns the queries of the waves, sorted.
func (sch schedule) movers() (names []string) {
	for _, m := range slices.Concat(sch.waves...) {
		names = append(names, m.Query)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func displaces(m sequence.Move) bool { return m.To.Deployment == nil }

// leaseRequests returns what to ask of each living node whose work the schedule changes.
func (c *Controller) leaseRequests(sch schedule) map[string]peer.LeaseRequest {
	var staying [][]sequence.Move
	for _, wave := range slices.Concat(sch.waves, [][]sequence.Move{{sch.newcomer}}) {
		staying = append(staying, slices.DeleteFunc(slices.Clone(wave), displaces))
	}
	id, peak, r := rand.Text(), sequence.Peak(staying), c.roster()
	rank := slices.Index([]catalog.Cause{catalog.Joint, catalog.Rebalance, catalog.Room}, sch.cause)
	requests, moves := map[string]peer.LeaseRequest{}, append(slices.Concat(sch.waves...), sch.newcomer)
	for _, m := range moves {
		p := catalog.Placement{Previous: m.From.Deployment, Current: m.To.Deployment}
		nodes := slices.Concat(p.Gainers(), p.Losers())
		for _, place := range m.Takes() { // which may be for another period
			nodes = append(nodes, place.Node)
		}
		for _, node := range slices.DeleteFunc(nodes, r.Dead) {
			requests[node] = peer.LeaseRequest{ID: id, Rank: rank, Room: peak[sequence.Place{Node: node}]}
		}
	}
	for _, m := range moves {
		for _, place := range m.Places() {
			req, leased := requests[place.Node]
			switch {
			case !leased:
				continue
			case displaces(m):
				req.Displaced = append(req.Displaced, m.Query)
			default:
				req.Queries = append(req.Queries, m.Query)
			}
			requests[place.Node] = req
		}
	}
	return requests
}

// ErrContested says that something else has come between a schedule and its nodes or queries.
var ErrContested = errors.New("the moves cannot start")

// lease takes or renews all of a schedule's leases, or else ends them.
func (c *Controller) lease(ctx context.Context, sch schedule, end bool) error {
	ctx, cancel := context.WithTimeout(ctx, slowCallTime)
	defer cancel()
	refusals, failures := peer.Lease.CallAll(ctx, c.gossip, slices.Collect(maps.Keys(sch.leases)), func(node string) peer.LeaseRequest {
		req := sch.leases[node]
		req.End = end
		return req
	})
	for _, node := range slices.Sorted(maps.Keys(sch.leases)) {
		if failures[node] != nil {
			return fmt.Errorf("%w: node %s: %w", ErrContested, node, failures[node])
		} else if refusals[node] != "" {
			return fmt.Errorf("%w: node %s %s", ErrContested, node, refusals[node])
		}
	}
	return nil
}

// begin leases a schedule's nodes, and has Run carry it out.
func (c *Controller) begin(ctx context.Context, sch schedule) error {
	sch.leases = c.leaseRequests(sch)
	err := c.lease(ctx, sch, false)
	if err == nil {
		select {
		case c.schedules <- sch:
			return nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	_ = c.lease(ctx, sch, true) // one that this does not reach runs out by itself
	return err
}

// maxOrders bounds the moves of one schedule that are under way or queued at once.
const maxOrders = 64

// carryOut makes a schedule's moves. One that fails ends those of its part, and the loss of a lease all.
func (c *Controller) carryOut(running context.Context, sch schedule) {
	ctx, cancel := context.WithCancelCause(running)
	var renewals sync.WaitGroup
	renewals.Go(func() {
		for sleep(ctx, peer.LeaseLife/3) == nil {
			if err := c.lease(ctx, sch, false); err != nil {
				cancel(err)
			}
		}
	})
	var failed sync.Map // by part
	complete := true
	for _, wave := range sch.waves {
		var orders errgroup.Group
		orders.SetLimit(maxOrders)
		for _, m := range wave {
			orders.Go(func() error {
				if _, over := failed.Load(m.Part); over {
					return nil
				}
				err := c.command(ctx, sch, m)
				if err != nil {
					if _, known := failed.LoadOrStore(m.Part, true); !known && running.Err() == nil {
						c.Logger.Warn("moves that were planned together are cut short", "query", m.Query, "cause", sch.cause, "error", err)
					}
				}
				return err
			})
		}
		complete = orders.Wait() == nil && complete
	}
	if sch.newcomer.Query != "" {
		c.admitNewcomer(ctx, sch.newcomer.Query, complete)
	}
	cancel(nil)
	renewals.Wait()
	_ = c.lease(running, sch, true)
}

const (
	// orderPoll is how often the ledger is read for a move's progress, and orderRepeat how often it is ordered.
	orderPoll, orderRepeat = 200 * time.Millisecond, time.Second
	// orderPatience is how long an owner may neither move nor queue.
	orderPatience = 30 * time.Second
)

var errNotWanted = errors.New("the query that it was to make room for has been placed or changed")

// command has a query's owner make one move, and waits until that is over.
func (c *Controller) command(ctx context.Context, sch schedule, m sequence.Move) error {
	order := peer.Order{Query: m.Query, Cause: string(sch.cause), Reason: sch.reason, Aside: m.Aside}
	if displaces(m) {
		order.DisplacedBy = sch.newcomer.Query
	} else {
		order.Placed, _ = json.Marshal(m.To.Deployment.Placed()) // a plan can always be written
	}
	// A move that waits for a coordinator never times out, and must not hold the leases for ever.
	ctx, stop := context.WithTimeoutCause(ctx, 2*latePhaseTimeouts*c.PrepareTimeout, errors.New("its move takes too long"))
	defer stop()
	var orderedAt time.Time
	for heard := time.Now(); sleep(ctx, orderPoll) == nil; {
		e := c.Catalog.Entry(m.Query)
		placed, changed := e.Live().Current.Placed(), !orderedAt.IsZero() && e.Stored.Epoch != order.Epoch
		switch stayed := catalog.SameShares(placed, m.From.Deployment.Placed()); {
		case !e.Moving() && (catalog.SameShares(placed, m.To.Deployment.Placed()) || (displaces(m) && changed && !stayed)):
			return nil
		case sch.wanted != nil && !sch.wanted():
			return errNotWanted
		case e.Moving():
			heard = time.Now()
			continue
		case changed || !stayed || (!displaces(m) && e.Intent != m.To.Deployment.Intent):
			return errors.New("it has been changed, moved or rolled back meanwhile")
		case time.Since(heard) > orderPatience:
			return errors.New("its owner does not act")
		case time.Since(orderedAt) < orderRepeat:
			continue
		}
		order.Epoch, orderedAt = e.Stored.Epoch, time.Now()
		call, cancel := context.WithTimeout(ctx, callTime)
		reply, _ := peer.Command.Call(call, c.gossip, c.roster().Owner(e), order)
		if cancel(); reply.Failure != "" {
			return errors.New(reply.Failure)
		} else if reply.Queued {
			heard = time.Now()
		}
	}
	return context.Cause(ctx)
}
