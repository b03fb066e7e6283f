package control

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
)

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
		c.Deliver(ctx, e.Name, slices.Concat(e.Stored.Hosts(), p.Hosts(), []string{e.Submitter}))
	}
	return nil
}

// Deliver hands a query's registers to those of nodes that are alive, and waits
// briefly until they have acted on them. Gossip reaches any that this misses.
func (c *Controller) Deliver(ctx context.Context, name string, nodes []string) {
	c.deliver(ctx, peer.DeliverRequest{Query: name}, nodes, callTime)
}

// DeliverEndpoint is Deliver for an endpoint.
func (c *Controller) DeliverEndpoint(ctx context.Context, name string, nodes []string) {
	c.deliver(ctx, peer.DeliverRequest{Records: c.writer.EndpointRecords(name)}, nodes, callTime)
}

func (c *Controller) deliver(ctx context.Context, req peer.DeliverRequest, nodes []string, limit time.Duration) map[string]peer.DeliverReply {
	r := c.roster()
	nodes = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(nodes))), func(node string) bool { return !r.Alive(node) })
	// Who gets a query needs the endpoints that it names.
	req.Records = slices.Concat(req.Records, c.writer.EndpointRecords(c.Catalog.Entry(req.Query).Pins()...), c.writer.Records(req.Query))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	replies, _ := peer.Deliver.CallAll(ctx, c.gossip, nodes, func(string) peer.DeliverRequest { return req })
	for _, reply := range replies {
		_ = c.writer.Ledger.Merge(reply.Records...) // the ledger reports its own failures
	}
	return replies
}
