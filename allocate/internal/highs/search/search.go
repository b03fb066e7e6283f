// Package search finds and proves optimal allocations, with HiGHS in this process.
package search

import (
	"context"

	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/model"
)

// Method is a way to solve a problem's linear part.
type Method int

// The methods. All reach the same optimum.
const (
	Auto     Method = iota // whichever is faster for the class of problem
	Tree                   // our branch-and-bound, over HiGHS's LPs of the pooled model; not for delay limits
	MIP                    // HiGHS's branch-and-cut, on the pooled model
	PlainMIP               // the same on the textbook model, as a reference
)

// Searcher solves problems.
type Searcher struct {
	API    *capi.API
	Method Method
	// Threads is the number of cores that it may use; 0 means 1.
	Threads int
	// Presolve is for a benchmark's baseline, which has to run as HiGHS does by default.
	Presolve bool
}

// Run improves the record until it is proven, nothing more can be tried, or ctx ends.
func (s Searcher) Run(ctx context.Context, r *Record) error {
	if s.Method == PlainMIP {
		return s.branchAndCut(ctx, r, model.Plain(r.p))
	}
	m := model.Pooled(r.p, r.Cost())
	if s.Method == MIP || s.Method == Auto && m.SuitsBranchAndCut() {
		return s.branchAndCut(ctx, r, m)
	}
	err := s.branchAndBound(ctx, r, m)
	if s.Method == Auto && err == nil && ctx.Err() == nil && !r.Closed() && !model.Relaxed(r.p) {
		// The tree gave a node up to rounding errors, which another search may avoid.
		return s.branchAndCut(ctx, r, m)
	}
	return err
}

func (s Searcher) branchAndCut(ctx context.Context, r *Record, m *model.Model) error {
	bound, err := s.API.SolveMIP(&m.Program, capi.MIP{
		Gap:      gap,
		Presolve: s.Presolve,
		Cutoff:   r.Cutoff(),
		Found:    func(x []float64) { r.Offer(m.Shares(x)) },
		Continue: func(bound float64) bool {
			r.Prove(bound)
			return ctx.Err() == nil && !r.Closed()
		},
	})
	if err == nil {
		r.Prove(bound)
	}
	return err
}
