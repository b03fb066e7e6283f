// Package search finds and proves optimal allocations, with HiGHS in this process.
package search

import (
	"context"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/highs/capi"
	"github.com/settle/settle/internal/highs/model"
)

// Run improves the record until it is proven or ctx ends.
func Run(ctx context.Context, api *capi.API, p *allocate.Problem, r *Record) error {
	m := model.Plain(p)
	bound, err := api.SolveMIP(&m.Program, capi.MIP{
		Gap:        gap,
		Cutoff:     r.Cutoff(),
		Heuristics: true,
		Found:      func(x []float64) { r.Offer(m.Shares(x)) },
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
