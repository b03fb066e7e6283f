package capi

import (
	"slices"

	"github.com/settle/settle/allocate/internal/highs/linear"
)

// LP is the relaxation of a program. Each solve starts from the last one's basis.
type LP struct {
	*instance
	// X and ReducedCost hold the last optimum.
	X, ReducedCost []float64
}

// Codes of the C API.
const (
	steepestEdge = 2
	basic        = 1
)

// NewLP loads p without its integrality. The caller must close the LP.
func (a *API) NewLP(p *linear.Program) (*LP, error) {
	in, err := a.newInstance(p)
	if err != nil {
		return nil, err
	}
	a.setString(in.h, "presolve", "off")
	// Left to choose, HiGHS drops to a rule that needs half as many pivots again here.
	a.setInt(in.h, "simplex_dual_edge_weight_strategy", steepestEdge)
	return &LP{instance: in, X: make([]float64, in.columns), ReducedCost: make([]float64, in.columns)}, nil
}

// SetBounds changes the bounds of the columns, which must ascend.
func (lp *LP) SetBounds(columns []int32, lower, upper []float64) {
	if len(columns) > 0 {
		lp.api.setBounds(lp.h, int32(len(columns)), columns, lower, upper)
	}
}

// Solve finds the optimum, unless it is above cutoff.
func (lp *LP) Solve(cutoff float64) (Status, float64) {
	lp.api.setDouble(lp.h, "objective_bound", cutoff)
	status := lp.run()
	if status == Unfinished { // A stale basis is the usual cause.
		lp.api.clearSolver(lp.h)
		status = lp.run()
	}
	if status != Optimal {
		return status, cutoff
	}
	lp.api.solution(lp.h, lp.X, lp.ReducedCost, nil, nil)
	return Optimal, lp.api.objective(lp.h)
}

// Basis is a saved state, good for any LP that has the same columns and first rows.
type Basis struct{ columns, rows []int8 }

// Basis returns the state after the last solve.
func (lp *LP) Basis() *Basis {
	statuses := make([]int32, lp.columns+lp.rows)
	lp.api.basis(lp.h, statuses[:lp.columns], statuses[lp.columns:])
	packed := make([]int8, len(statuses))
	for k, status := range statuses {
		packed[k] = int8(status)
	}
	return &Basis{columns: packed[:lp.columns], rows: packed[lp.columns:]}
}

// SetBasis makes the next solve start from b. Rows added since then start slack.
func (lp *LP) SetBasis(b *Basis) {
	statuses := slices.Repeat([]int32{basic}, lp.columns+lp.rows)
	for k, status := range slices.Concat(b.columns, b.rows) {
		statuses[k] = int32(status)
	}
	lp.api.setBasis(lp.h, statuses[:lp.columns], statuses[lp.columns:])
}
