package host

import (
	"context"
	"time"

	"github.com/settle/settle/node/internal/load"
	"github.com/settle/settle/query"
)

// A node that has lost its store may have an engine that runs on. Until its grants
// are back, that work looks like load from elsewhere, or its room looks free.

const (
	// closedCatchingUp is why such a node takes no new work.
	closedCatchingUp = "catching up"
	// engineReturn is how long a move under way waits for an engine that the node no
	// longer knows of. It outlasts a client's pause after a 503.
	engineReturn = 10 * time.Second
)

func (h *Host) catchingUp() bool {
	select {
	case <-h.caughtUp:
		return false
	default:
		return true
	}
}

// awaitCatchUp spares a plan the loss of a node that is only a moment behind, as all
// but one are in a new cluster.
func (h *Host) awaitCatchUp(ctx context.Context) {
	select {
	case <-h.caughtUp:
	case <-time.After(PingTime):
	case <-ctx.Done():
	}
}

// admissible returns the room for what the ledger places here. The lock is held.
func (h *Host) admissible(now time.Time) query.Resources {
	n, _ := h.node(now)
	if h.catchingUp() {
		return n.Capacity
	}
	return n.Free()
}

// CatchUp grants what the ledger places here, once the ledger is whole, and
// measures the load afresh in the light of that. It follows [Config.EmptyStore], and
// is called until it succeeds.
func (h *Host) CatchUp() error {
	var names []string
	for _, e := range h.Catalog.Entries() {
		names = append(names, e.Name)
	}
	if err := h.reconcile(names...); err != nil || !h.catchingUp() {
		return err
	}
	h.mu.Lock()
	granted := len(h.table.Granted()) > 0
	if granted {
		h.meter = load.Meter{}
		h.meter.Report(h.report.Load, h.report.Expires)
	}
	for name := range h.table.Granted() {
		if h.Catalog.Entry(name).Moving() {
			h.engine.awaited = time.Now().Add(engineReturn)
		}
	}
	h.mu.Unlock()
	if granted {
		_ = h.sample() // Run reports a failure that lasts.
	}
	close(h.caughtUp)
	h.Changed.Raise()
	return nil
}

// awaitsEngine reports whether an engine may be in the middle of a move here, though
// none is known. The lock is held.
func (h *Host) awaitsEngine(now time.Time) bool {
	return h.engine.lastSeen.IsZero() && (h.catchingUp() || now.Before(h.engine.awaited))
}
