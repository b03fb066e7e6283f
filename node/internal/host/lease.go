package host

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

// A node takes part in one schedule of moves at a time. Its lease keeps the room that
// one move frees for the move that needs it, and keeps optional moves from undoing a step.

// lease is the schedule that has the node, until it expires.
type lease struct {
	peer.LeaseRequest
	expires time.Time
}

func (h *Host) grantLease(_ context.Context, _ string, req peer.LeaseRequest) (refusal string, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	own := h.lease.ID == req.ID
	switch {
	case req.End && own:
		h.lease = lease{}
		return "", nil
	case req.End:
		return "", nil
	case !own && now.Before(h.lease.expires) && h.lease.Rank >= req.Rank:
		return "takes part in other moves that were planned together", nil
	}
	if !own {
		n, _ := h.node(now)
		held := h.held(slices.Concat(req.Queries, req.Displaced))
		if err := grants.Fits(held, req.Room, grants.Room(n.Free(), h.table.Total(), held)); err != nil {
			return err.Error(), nil
		}
	}
	h.lease = lease{req, now.Add(peer.LeaseLife)}
	return "", nil
}

// held returns what some queries have been granted. The lock is held.
func (h *Host) held(queries []string) query.Usage {
	claims := grants.Claims{}
	for _, name := range queries {
		claims.Cover(h.table.Granted()[name])
	}
	return claims.Sum()
}

// unleased returns free, less what the lease keeps from queries that are no part of it.
// The lock is held.
func (h *Host) unleased(free query.Resources, queries []string, now time.Time) query.Resources {
	if !now.Before(h.lease.expires) || slices.ContainsFunc(queries, func(name string) bool { return slices.Contains(h.lease.Queries, name) }) {
		return free
	}
	kept := h.lease.Room.Plus(-1, h.held(h.lease.Queries)).Peak()
	return query.Usage{query.OtherPeriods: free}.Plus(-1, query.Usage{query.OtherPeriods: kept})[query.OtherPeriods]
}
