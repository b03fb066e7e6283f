// Package homogeneous finds and proves the best placement on one pool of identical
// servers, in pure Go.
//
// It branches on which whole operators share a server, and lets the free ones
// fill the rest. Servers have no names, so no placement is met twice. Bounds come
// from a linear program whose columns are the contents of one server; minimum
// cuts generate them, and the bounds hold however inexactly the program is solved.
package homogeneous

// The largest problem that the search takes.
const (
	maxOperators = 128
	maxWhole     = 64
)

// abstraction asks for the least sum of server prices and link weights, where a link
// is paid for the part of its operators that is not on the same servers.
type abstraction struct {
	Operators []operator
	Links     []link
	Price     float64
	Servers   int
	// Offset is the cost that no placement changes.
	Offset float64
}

// operator is a thing to place.
type operator struct {
	// Size is its demand in each dimension, in servers.
	Size []float64
	// Whole keeps it on one server. No two Pinned operators, which must be whole,
	// share a server.
	Whole, Pinned bool
}

// link is the traffic between two operators.
type link struct {
	A, B   int
	Weight float64
}

// placement holds fractions by operator.
type placement struct {
	// Servers are those that hold a whole operator.
	Servers [][]float64
	// Rest is spread evenly over RestServers more.
	Rest        []float64
	RestServers int
}

// Options limit and observe a search. Its functions are called one at a time.
type Options struct {
	// Work is in units of about a microsecond; 0 means no limit.
	Work int64
	// Renew, if set, is called when the work is spent, and returns that of the next
	// turn, or 0 to stop. The search waits, so the caller can do other work in it.
	Renew func() int64
	// Threads above 1 make the search unrepeatable.
	Threads int
	// Known returns the best cost so far, or +Inf. It is asked before each turn.
	Known func() float64
	// Bound hears of each better bound; +Inf says that no placement exists.
	Bound func(float64)
}

// smallEnough reports whether p is within maxOperators and maxWhole.
func (p *abstraction) smallEnough() bool {
	whole := 0
	for _, op := range p.Operators {
		if op.Whole {
			whole++
		}
	}
	return len(p.Operators) > 0 && len(p.Operators) <= maxOperators && whole <= maxWhole
}
