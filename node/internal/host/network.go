package host

import (
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

// reserveLinks sets bandwidth aside, as an arbiter. The lock is held.
func (h *Host) reserveLinks(req peer.ReserveRequest, now time.Time) (err error) {
	if len(req.Links) > 0 {
		n, _ := h.node(now)
		for i, link := range req.Links { // gossip lags behind the load on its own ports
			if free, isPort := n.Free()[string(link.Kind)]; isPort {
				req.Links[i].Capacity = free
			}
		}
		members := h.gossip.Members()
		h.Catalog.Read(func(still *catalog.Catalog) {
			err = h.budget.Reserve(network.Of(members, still), req.Reservation, req.Links, now)
		})
	}
	return err
}

// ownTraffic returns what the placements send through the node's ports, if it has limits
// on them. The lock is held.
func (h *Host) ownTraffic() query.Resources {
	traffic := query.Resources{}
	if h.Node.Capacity[query.NetIn]+h.Node.Capacity[query.NetOut] == 0 {
		return traffic
	}
	for name := range h.table.Granted() {
		// Until a move's routes switch, the events take the old ones.
		p := h.Catalog.Entry(name).Live()
		d := p.Current
		if p.Previous != nil && p.Phase != api.Stop {
			d = p.Previous
		}
		for _, s := range d.Placed().Streams {
			for _, flow := range s.Flows {
				switch {
				case flow.From == flow.To || !h.Catalog.Keeps(name, d.IDs[s.To]):
				case flow.From == h.Node.Name:
					traffic[query.NetOut] += s.Rate * flow.Share
				case flow.To == h.Node.Name:
					traffic[query.NetIn] += s.Rate * flow.Share
				}
			}
		}
	}
	return traffic
}

// watchEndpoints keeps measuring the endpoints that the node's work reads or writes.
func (h *Host) watchEndpoints() {
	endpoints := h.Catalog.Endpoints()
	if len(endpoints) == 0 {
		return
	}
	h.mu.Lock()
	names := slices.Collect(maps.Keys(h.table.Granted()))
	h.mu.Unlock()
	for _, name := range names {
		for _, reached := range h.Catalog.Entry(name).Live().Current.EndpointsReachedFrom(h.Node.Name) {
			if e, defined := endpoints[reached]; defined {
				h.Prober.Refresh(e.Address)
			}
		}
	}
}

// Unreached returns why the latest connect failed, for each endpoint to which it did.
func (h *Host) Unreached() map[string]string {
	failures := map[string]string{}
	for name, e := range h.Catalog.Endpoints() {
		if why := h.Prober.Latest(e.Address).Failure; why != "" {
			failures[name] = why
		}
	}
	return failures
}
