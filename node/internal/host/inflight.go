package host

import (
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
)

// inFlight returns, by query, the moves that change what the node runs, with those that
// are reserved and yet to be published. The lock is held.
func (h *Host) inFlight() map[string]catalog.Move {
	moves := h.Catalog.InFlight(h.Node.Name)
	for r := range h.table.Reservations() {
		if r.Arrives || r.Leaves {
			moves[r.Query] = catalog.Move{Arrives: r.Arrives, Leaves: r.Leaves}
		}
	}
	return moves
}

// atMoveLimit reports whether a reservation's move would be one too many into the node
// or out of it. The lock is held.
func (h *Host) atMoveLimit(req peer.ReserveRequest, now time.Time) bool {
	r := req.Reservation
	if req.MaxMoves == 0 || (!r.Arrives && !r.Leaves) {
		return false
	}
	if req.Optional && now.Before(h.lease.expires) {
		return true
	}
	moves := h.inFlight()
	if req.Evicted && !moves[r.Query].Leaves && h.cuts(now)[r.Query] == nil {
		return true // enough others have started to leave since it was asked
	}
	delete(moves, r.Query)
	var arriving, leaving int
	for _, f := range moves {
		if f.Arrives {
			arriving++
		}
		if f.Leaves {
			leaving++
		}
	}
	return (r.Arrives && arriving >= req.MaxMoves) || (r.Leaves && !req.Evicted && leaving >= req.MaxMoves)
}

// slowMove is how long a move into a node takes before others had better go elsewhere
// than queue behind it.
const slowMove = time.Second

// slowArrivals counts such moves.
func (h *Host) slowArrivals(now time.Time) (n int) {
	for _, f := range h.Catalog.InFlight(h.Node.Name) {
		if f.Arrives && now.Sub(f.Since) >= slowMove {
			n++
		}
	}
	return n
}
