package homogeneous

import (
	"context"
	"math"
	"sync"

	"github.com/settle/settle/allocate/internal/bestfirst"
)

const (
	// gap is the relative gap at which an instance counts as solved. Prices dwarf
	// traffic there, so the usual 1e-6 would leave a visibly worse cut.
	gap = 1e-8
	// stepsPerUnit is the number of arithmetic steps that take about a microsecond.
	stepsPerUnit = 500
)

// search is the state that all threads share. Its methods take and return costs in
// the graph's scale, and without the offset.
type search struct {
	*graph
	opts   Options
	offset float64
	done   <-chan struct{}
	found  func(placement)

	mu sync.Mutex
	// best and proven are in the problem's own costs.
	best, proven float64
	// left is the steps left in this turn.
	left int64
}

// solve searches until its bound meets the best cost, or ctx or the work ends.
func solve(ctx context.Context, p *abstraction, opts Options, found func(placement)) {
	s := &search{graph: newGraph(p), opts: opts, offset: p.Offset, done: ctx.Done(), found: found, best: opts.Known(), left: math.MaxInt64}
	if opts.Work > 0 {
		s.grant(opts.Work)
	}
	if s.fewest > s.servers {
		opts.Bound(math.Inf(1))
		return
	}
	s.prove(s.price * float64(s.fewest))
	workers := make([]bestfirst.Expand[*node], max(opts.Threads, 1))
	for thread := range workers {
		// Most searches end before their last thread gets a node.
		worker := sync.OnceValue(func() *worker { return newWorker(s, len(workers)) })
		workers[thread] = func(n *node, rose func()) ([]*node, bool) { return worker().expand(n, rose) }
	}
	going := func() bool { return s.spend(0) }
	bestfirst.Search[*node]{Cutoff: s.cutoff, Going: going, Proved: s.prove}.Run(s.root(), workers...)
}

// cutoff returns the cost that a placement must be below to matter. It is finite even
// with no placement yet, so that a rising bound can show that none exists.
func (s *search) cutoff() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min((s.justBelowBest()-s.offset)/s.scale, s.ceiling)
}

func (s *search) justBelowBest() float64 { return min(s.best*(1-gap), s.best-gap) }

// offer reports a placement, if it is the best so far.
func (s *search) offer(p placement, cost float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cost = cost*s.scale + s.offset; cost < s.best {
		s.best = cost
		s.found(p)
	}
}

// prove reports a bound on all that the cut-off leaves.
func (s *search) prove(bound float64) {
	if bound >= s.ceiling {
		bound = math.Inf(1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if bound = min(bound*s.scale+s.offset, s.justBelowBest()); bound > s.proven {
		s.proven = bound
		s.opts.Bound(bound)
	}
}

// mostServers returns the number of servers beyond which the price alone is too high.
func (s *search) mostServers() int {
	if affordable := s.cutoff() / s.price; affordable < float64(s.servers) {
		return int(math.Floor(affordable))
	}
	return s.servers
}

func (s *search) grant(work int64) { s.left = min(work, math.MaxInt64/stepsPerUnit) * stepsPerUnit }

// spend counts steps, and reports whether the search may go on.
func (s *search) spend(steps int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	going := s.left > 0
	if s.left -= int64(steps); going && s.left <= 0 && s.opts.Renew != nil {
		s.grant(s.opts.Renew())
		s.best = min(s.best, s.opts.Known())
	}
	select {
	case <-s.done:
		return false
	default:
		return s.left > 0
	}
}
