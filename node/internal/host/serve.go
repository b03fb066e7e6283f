package host

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

// Attach makes the host answer owners, and grants what the restored ledger wants.
// It comes before gossip starts, and before any other method but Metadata and Touch.
func (h *Host) Attach(g *gossip.Gossip, writer catalog.Writer) {
	h.gossip, h.writer = g, writer
	peer.Ping.Serve(g, func(context.Context, string, peer.Empty) (peer.Empty, error) { return peer.Empty{}, nil })
	peer.Survey.Serve(g, h.survey)
	peer.Reserve.Serve(g, h.reserve)
	peer.Release.Serve(g, h.release)
	peer.Lease.Serve(g, h.grantLease)
	peer.Deliver.Serve(g, h.deliver)
	peer.Profile.Serve(g, func(_ context.Context, _ string, p api.Profile) (peer.Empty, error) {
		return peer.Empty{}, h.Profile(p)
	})
	peer.ForgetEngine.Serve(g, h.forgetEngine)
	_ = h.reconcile(h.stale.Take()...) // already reported, and tried again by Run
}

// PingTime bounds the pings of a survey. It allows for the slowest paths on Earth.
const PingTime = 500 * time.Millisecond

func (h *Host) survey(ctx context.Context, _ string, req peer.SurveyRequest) (peer.SurveyReply, error) {
	h.awaitCatchUp(ctx)
	ctx, cancel := context.WithTimeout(ctx, PingTime)
	defer cancel()
	for _, address := range req.Endpoints {
		h.Prober.Refresh(address) // while the pings are under way
	}
	var measured map[string]float64
	if !req.NoPing {
		measured = h.gossip.MeasureRTTs(ctx, req.Peers)
	}
	endpoints := h.Prober.Measure(ctx, req.Endpoints...)
	reply := h.offer(req.Queries)
	reply.Endpoints = endpoints
	for _, name := range req.Peers {
		ms, known := measured[name]
		if !known {
			ms, known = h.gossip.RTT(name)
		}
		switch {
		case !known:
			ms = peer.Unknown
		case math.IsInf(ms, 1):
			ms = peer.Unreachable
		}
		reply.RTTMs = append(reply.RTTMs, float32(ms))
		if req.Jitter {
			reply.JitterMs = append(reply.JitterMs, float32(h.gossip.JitterMs(name)))
		}
	}
	return reply, nil
}

// wellUsed is the part of a resource above which a node is not worth emptying.
const wellUsed = 0.5

// offer returns what the node could do for some queries.
func (h *Host) offer(queries []string) peer.SurveyReply {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	n, stale := h.node(now)
	reply := peer.SurveyReply{Load: n.Load, Tenants: h.table.Tenants(queries), SlowArrivals: h.slowArrivals(now)}

	claims, cut := grants.Claims{}, query.Resources{}
	cuts := h.cuts(now)
	for _, name := range queries {
		claims.Cover(h.table.Granted()[name])
		for resource, amount := range cuts[name] {
			cut[resource] += amount
		}
	}
	total := h.table.Total()
	reply.Held = claims.Sum()
	reply.Room = grants.Less(grants.Room(h.unleased(n.Free(), queries, now), total, reply.Held), reply.Held, cut)
	reply.Spare = query.Usage{query.OtherPeriods: n.Free()}.Plus(-1, total)
	others := total.Plus(-1, reply.Held)
	reply.Bearable = grants.Room(grants.Limit(n), others, nil)
	lasting := h.lastingFree(now)
	reply.Steady, reply.SteadySpare = grants.Room(lasting, total, reply.Held), query.Usage{query.OtherPeriods: lasting}.Plus(-1, total)

	for resource, capacity := range n.Capacity {
		reply.Anchored = reply.Anchored || others.Peak()[resource] > wellUsed*capacity
		if h.meter.Saturated(resource, now) {
			reply.Closed, reply.Bearable = "saturated", reply.Room
		}
	}
	reply.Anchored = reply.Anchored || h.pinnedByOthers(queries)
	reply.Closed = cmp.Or(peer.Closed(stale, h.DiskFailing()), reply.Closed)
	if h.catchingUp() {
		reply.Closed = closedCatchingUp
	}
	if gone := peer.EngineGone(h.engineState(now)); gone != "" && reply.Closed == "" {
		reply.Closed, reply.NoEngine = gone, true
	}
	for id := range claims {
		// A claim under a query's own name stands for its operators.
		measured := slices.Contains(queries, id) || (h.series[id] != nil && h.series[id].Latest() != nil)
		reply.Unmeasured = reply.Unmeasured || (!measured && h.meter.Measures(query.CPU, now))
	}
	return reply
}

func (h *Host) pinnedByOthers(queries []string) bool {
	pinnedHere := func(op query.Operator) bool { return op.Node == h.Node.Name }
	for name := range h.table.Granted() {
		if d := h.Catalog.Entry(name).Live().Current; d != nil && !slices.Contains(queries, name) && slices.ContainsFunc(d.Spec.Operators, pinnedHere) {
			return true
		}
	}
	return false
}

func (h *Host) reserve(ctx context.Context, _ string, req peer.ReserveRequest) (refusal string, _ error) {
	if h.awaitCatchUp(ctx); h.catchingUp() {
		return "is " + closedCatchingUp, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	n, _ := h.node(now)
	free := h.unleased(n.Free(), []string{req.Reservation.Query}, now)
	if req.InPlace {
		free = grants.Limit(n)
	}
	if h.atMoveLimit(req, now) {
		return peer.Busy, nil
	}
	if err := h.reserveLinks(req, now); err != nil {
		return err.Error(), nil
	}
	if err := h.table.Reserve(req.Reservation, req.Claims, free, now); err != nil {
		return err.Error(), nil
	}
	return "", nil
}

func (h *Host) release(_ context.Context, _ string, r grants.Reservation) (peer.Empty, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.table.Release(r)
	delete(h.budget, r)
	return peer.Empty{}, nil
}

// AwaitTime bounds how long a delivery waits for the engine, before the owner asks again.
const AwaitTime = 2 * time.Second

func (h *Host) deliver(ctx context.Context, _ string, req peer.DeliverRequest) (peer.DeliverReply, error) {
	var reply peer.DeliverReply
	if err := h.writer.Ledger.Merge(req.Records...); err != nil {
		return reply, err
	}
	_ = h.reconcile(req.Query) // A failure comes back as a refusal.
	h.publishMetadata()
	h.stale.Add(req.Query) // so that its alarms follow at once

	ctx, cancel := context.WithTimeout(ctx, AwaitTime)
	defer cancel()
	for {
		changed := h.Changed.Next()
		reply.Ready, reply.Refusal = h.ready(req.Query)
		if reply.Ready || reply.Refusal != "" || !req.Await || ctx.Err() != nil {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	reply.Records = slices.DeleteFunc(h.writer.Records(req.Query), func(held ledger.Record) bool {
		return slices.ContainsFunc(req.Records, func(sent ledger.Record) bool { return sent.Key == held.Key && sent.Version == held.Version })
	})
	return reply, nil
}
