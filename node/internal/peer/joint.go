package peer

import (
	"time"

	"github.com/settle/settle/query"
)

// The methods by which an agent carries out a schedule: moves of several queries that it
// has planned together.
const (
	// Lease is served by a host, and answers why it refuses, or nothing.
	Lease Method[LeaseRequest, string] = "lease"
	// Command is served by an owner.
	Command Method[Order, OrderReply] = "order"
)

// LeaseLife frees the hosts of a schedule whose agent has crashed.
const LeaseLife = 15 * time.Second

// LeaseRequest takes or renews a host's lease or, with End, gives it up.
type LeaseRequest struct {
	ID  string
	End bool
	// Rank lets a schedule take the lease from one of a lower rank.
	Rank int
	// Room is the most that Queries will hold on the host at once. It may count on
	// the room of the Displaced.
	Queries, Displaced []string
	Room               query.Usage
}

// Order asks a query's owner for one move. It is repeated until the move has begun.
type Order struct {
	Query string
	// Epoch is the one to move from.
	Epoch         uint64
	Cause, Reason string
	// Placed is the JSON of where to move to, unless the query is DisplacedBy another.
	Placed      []byte
	DisplacedBy string
	// Aside marks a move that only clears the way.
	Aside bool
}

// OrderReply says why a move has not begun.
type OrderReply struct {
	// Queued says that it waits for other moves, and Failure that the owner has given up.
	Queued  bool
	Failure string
}
