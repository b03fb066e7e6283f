package allocate

import (
	"context"
	"fmt"
	"strings"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/homogeneous"
	"github.com/settle/settle/allocate/internal/problem"
)

// Builtin is the solver in pure Go. It has a valid solution almost at once, and
// improves it by branch-and-bound and local search over a linear relaxation. It
// returns early with a proof, or when more search has stopped paying.
type Builtin struct{}

// Solve implements [Solver].
func (Builtin) Solve(ctx context.Context, p *Problem, opts Options) (Solution, error) {
	m := problem.NewIndex(p.core().WithoutAmpleLimits())
	if causes := (diagnosis{m}).causes(); causes != nil {
		return Solution{}, fmt.Errorf("%w: %s", ErrInfeasible, strings.Join(causes, "; "))
	}
	s := newPortfolio(anytime.NewState(m, anytime.NewBudget(ctx, opts.Work), opts.Progress))
	s.begin(opts.Start)
	if f := homogeneous.Recognise(m.Problem); f != nil {
		s.improveHomogeneous(ctx, f, opts.Work == 0)
	} else {
		s.improve()
	}
	switch {
	case s.Infeasible() && m.LimitsFlows():
		return Solution{}, fmt.Errorf("%w: the operators do not fit together within the limits on bandwidth and delay", ErrInfeasible)
	case s.Infeasible():
		return Solution{}, fmt.Errorf("%w: the operators fit one by one, but not together", ErrInfeasible)
	case s.Best == nil:
		return Solution{}, ErrNotFound
	}
	solution := *s.Best
	solution.Bound, solution.Solver = min(s.Bound, solution.Cost), "builtin"
	return solution, nil
}
