package host

import (
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
)

// atMoveLimit reports whether a reservation's move would be one too many into the node
// or, if it can wait, out of it. The lock is held.
func (h *Host) atMoveLimit(req peer.ReserveRequest) bool {
	r := req.Reservation
	if req.MaxMoves == 0 || (!r.Arrives && !r.Leaves) {
		return false
	}
	flights := h.Catalog.InFlight(h.Node.Name)
	for other := range h.table.Reservations() { // moves that are yet to be published
		if other.Arrives || other.Leaves {
			flights[other.Query] = catalog.Flight{Arrives: other.Arrives, Leaves: other.Leaves}
		}
	}
	delete(flights, r.Query)
	var arriving, leaving int
	for _, f := range flights {
		if f.Arrives {
			arriving++
		}
		if f.Leaves {
			leaving++
		}
	}
	return (r.Arrives && arriving >= req.MaxMoves) || (r.Leaves && leaving >= req.MaxMoves)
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
