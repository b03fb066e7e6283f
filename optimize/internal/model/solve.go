package model

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/logical"
)

// steadyWork is the most work for a plan in which elastic operators stay put.
const steadyWork = 200_000

// Stated returns the problem as a solver gets it, with its periods spelled out.
func (m *Model) Stated() *allocate.Problem { return &m.unroll(true).Problem }

// Diagnose is [allocate.Problem.Diagnose] over all periods. It leaves out that elastic
// operators only scale out, since the demands from which that follows may have been relaxed.
func (m *Model) Diagnose() []string {
	p := m.Stated()
	p.Nestings = nil
	return p.Diagnose()
}

// Solve runs a solver, from where a placed copy of the model's set is. Its errors are the solver's.
func (m *Model) Solve(ctx context.Context, placed logical.Set, solver allocate.Solver, opts allocate.Options) (*Outcome, error) {
	u := m.unroll(true)
	if opts.Start = u.start(placed); len(u.Operators) > len(m.Operators) {
		opts = u.withSteadyStart(ctx, opts)
	}
	solution, err := solver.Solve(ctx, &u.Problem, opts)
	if err != nil {
		return nil, err
	}
	return u.outcome(solution), nil
}

// start lays the shares of a placed copy of the model's set out by operator.
func (u *unrolled) start(placed logical.Set) [][]allocate.Share {
	start := make([][]allocate.Share, len(u.Operators))
	for i := range u.Operators {
		start[i] = u.Operators[i].Fixed
	}
	for k, p := range placed {
		for i, shares := range p.Shares {
			op := u.model.operator[k][i]
			if start[op] == nil {
				start[op] = u.model.shares(shares)
			}
			for t, w := range u.periods {
				if light := u.operator[op][t]; start[light] == nil {
					start[light] = u.model.shares(p.SharesIn(i, w.Period))
				}
			}
		}
	}
	return start
}

// withSteadyStart spends up to a quarter of the effort on a plan that never scales, and
// starts from that if it is the better. The solvers have more methods for such plans, and
// being elastic should not make a query dearer.
func (u *unrolled) withSteadyStart(ctx context.Context, opts allocate.Options) allocate.Options {
	steady := allocate.Options{Work: steadyWork, Start: slices.Clone(opts.Start[:len(u.model.Operators)])}
	if opts.Work > 0 {
		steady.Work = min(steady.Work, opts.Work/4+1)
		opts.Work = max(1, opts.Work-steady.Work)
	}
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/4)
		defer cancel()
	}
	found, err := allocate.Builtin{}.Solve(ctx, &u.model.unroll(false).Problem, steady)
	if known, invalid := u.Complete(opts.Start); err == nil && (invalid != nil || found.Cost < known.Cost) {
		opts.Start = lists.Picked(found.Shares, u.original)
	}
	return opts
}
