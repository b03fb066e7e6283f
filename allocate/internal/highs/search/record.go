package search

import (
	"math"
	"sync"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/problem"
)

// gap is the relative gap at which a search stops. It is well inside the 1e-6 that
// makes a plan optimal, so that rounding afterwards does not undo a proof.
const gap = 1e-7

// Proven reports whether bound shows cost to be optimal.
func Proven(cost, bound float64) bool {
	return !math.IsInf(cost, 1) && cost-bound <= 5*gap*max(1, cost)
}

// Record holds the best that is known of a problem. It is safe for concurrent use.
type Record struct {
	p       *problem.Problem
	changed func(shares [][]allocate.Share, bound float64)

	mu          sync.Mutex
	cost, bound float64
}

// NewRecord returns an empty record. changed hears, one call at a time, of each
// better placement, and with nil shares of each better bound. A bound of +Inf
// says that no placement exists.
func NewRecord(p *allocate.Problem, changed func(shares [][]allocate.Share, bound float64)) *Record {
	return &Record{p: (*problem.Problem)(p).WithoutAmpleLimits(), changed: changed, cost: math.Inf(1)}
}

// Offer keeps shares if they are valid and the cheapest so far. It returns their
// cost, or +Inf if they break a rule.
func (r *Record) Offer(shares [][]allocate.Share) float64 {
	solution, err := r.p.Complete(shares)
	if err != nil {
		return math.Inf(1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if solution.Cost < r.cost {
		r.cost = solution.Cost
		r.changed(solution.Shares, r.bound)
	}
	return solution.Cost
}

// Match notes that a placement of this cost is known elsewhere.
func (r *Record) Match(cost float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cost = min(r.cost, cost)
}

// Prove notes that no placement costs less than bound.
func (r *Record) Prove(bound float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if bound > r.bound {
		r.bound = bound
		r.changed(nil, bound)
	}
}

// Cost returns the lowest cost that is known, or +Inf.
func (r *Record) Cost() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cost
}

// Cutoff returns the cost that a placement must be below to be worth finding.
func (r *Record) Cutoff() float64 { return justBelow(r.Cost()) }

func justBelow(cost float64) float64 {
	if math.IsInf(cost, 1) {
		return cost
	}
	return cost - gap*max(1, cost)
}

// Closed reports whether nothing is left to search for.
func (r *Record) Closed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return math.IsInf(r.bound, 1) || Proven(r.cost, r.bound)
}
