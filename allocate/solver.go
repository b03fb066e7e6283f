package allocate

import (
	"context"
	"errors"
)

// Solver solves problems, several at once if asked.
type Solver interface {
	// Solve returns the best solution that it has when it finds a proof, spends
	// its work or ctx ends. Only without a solution does it return an error, which
	// then wraps [ErrInfeasible] or [ErrNotFound].
	Solve(ctx context.Context, p *Problem, opts Options) (Solution, error)
}

// The ways in which a solve finds nothing.
var (
	ErrInfeasible = errors.New("no placement exists")
	ErrNotFound   = errors.New("no placement was found in time")
)

// Options bound and observe one solve.
type Options struct {
	// Work limits the effort where the clock cannot, as in virtual time. A unit is
	// about a microsecond on one core; 0 means no limit. A built-in solve that
	// only Work stops is repeatable.
	Work int64
	// Start holds shares to start from, by operator. It need not be valid.
	Start [][]Share
	// Progress, if set, hears of each better cost or bound, one call at a time.
	Progress func(cost, bound float64)
}
