package search

import (
	"context"
	"math"
	"sync"

	"github.com/settle/settle/allocate/internal/bestfirst"
	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/highs/model"
)

// node is a part of the search space.
type node struct {
	bound  float64
	limits []model.Limit
	// from is the side of the branch that made it, unless that was tried beforehand.
	from *origin
	// basis is that of its parent's optimum.
	basis *capi.Basis
}

// Bound implements [bestfirst.Node].
func (n *node) Bound() float64 { return n.bound }

// tree is what the threads of a branch-and-bound share. It branches on where whole
// operators go and on which nodes are used, and lets the free operators fill the rest.
type tree struct {
	record *Record
	model  *model.Model
	costs  *pseudocosts

	mu sync.Mutex
	// cuts only grows. Every LP takes all of it in order, so that a basis of one
	// thread suits the others.
	cuts []*linear.Rows
	// bestCost is what the model says its cheapest solution costs. Where the model is
	// a relaxation, the record knows a higher cost.
	bestCost float64
	failure  error
}

func (s Searcher) branchAndBound(ctx context.Context, r *Record, m *model.Model) error {
	t := &tree{record: r, model: m, costs: newPseudocosts(m.Subjects()), bestCost: math.Inf(1)}
	workers := make([]bestfirst.Expand[*node], max(s.Threads, 1))
	for thread := range workers {
		w := &worker{tree: t, api: s.API}
		defer w.close()
		workers[thread] = func(n *node, rose func()) ([]*node, bool) { return w.expand(ctx, n, rose) }
	}
	going := func() bool { return ctx.Err() == nil }
	bestfirst.Search[*node]{Cutoff: t.cutoff, Going: going, Proved: r.Prove}.Run(&node{}, workers...)
	return t.failure
}

func (t *tree) cutoff() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return min(t.record.Cutoff(), justBelow(t.bestCost))
}

// found takes a solution of the model.
func (t *tree) found(x []float64, cost float64) {
	if math.IsInf(t.record.Offer(t.model.Shares(x)), 1) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bestCost = min(t.bestCost, cost)
}

// shareCuts adds rows, unless nil, and returns those from position known on.
func (t *tree) shareCuts(rows *linear.Rows, known int) []*linear.Rows {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rows != nil {
		t.cuts = append(t.cuts, rows)
	}
	return t.cuts[known:]
}

func (t *tree) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = err
}
