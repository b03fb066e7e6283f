// Package homogeneous finds and proves the best placement on one pool of identical
// servers, in pure Go.
//
// It branches on which whole operators share a server, and lets the free ones
// fill the rest. Servers have no names, so no placement is met twice. Bounds come
// from a linear program whose columns are the contents of one server; minimum
// cuts generate them, and the bounds hold however inexactly the program is solved.
package homogeneous

import (
	"context"
	"math"
)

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
	Cost        float64
}

// judge keeps the score of a search. With several threads it must be safe for
// concurrent use.
type judge interface {
	// Cutoff returns the cost that a placement must be below to matter, or +Inf.
	// It must be somewhat below the best cost, or no search would end.
	Cutoff() float64
	// Found hears of a placement below the cut-off.
	Found(placement)
	// Bound hears that nothing costs less; +Inf says that no placement exists.
	Bound(float64)
}

// Options limit a search.
type Options struct {
	// Work is in units of about a microsecond; 0 means no limit.
	Work int64
	// Renew, if set, is called when the work is spent, and returns that of the next
	// turn, or 0 to stop. The search waits, so the caller can do other work in it.
	Renew func() int64
	// Threads above 1 make the search unrepeatable.
	Threads int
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

// solve searches until the judge's bound meets its cut-off, or ctx or the work
// ends. The problem must be one that it takes.
func solve(ctx context.Context, p *abstraction, judge judge, opts Options) {
	s := &search{graph: newGraph(p), judge: judge, budget: budget{done: ctx.Done(), renew: opts.Renew, limited: opts.Work > 0}}
	s.grant(opts.Work)
	if s.fewest > s.servers {
		judge.Bound(math.Inf(1))
		return
	}
	s.prove(s.price * float64(s.fewest))
	s.branchAndPrice(max(opts.Threads, 1))
}
