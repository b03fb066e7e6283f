package capi

import (
	"github.com/settle/settle/internal/highs/linear"
)

// LP is the relaxation of a program. Each solve starts from the last one's basis.
type LP struct {
	*instance
	// X and ReducedCost hold the last optimum by column, and Dual by row.
	X, ReducedCost, Dual []float64
}

// Codes of the C API.
const devexPricing = 1

// NewLP loads p without its integrality. The caller must close the LP.
func (a *API) NewLP(p *linear.Program) (*LP, error) {
	in, err := a.newInstance(p)
	if err != nil {
		return nil, err
	}
	a.setString(in.h, "presolve", "off")
	// Exact steepest-edge weights take longer to set up than most re-solves do.
	a.setInt(in.h, "simplex_dual_edge_weight_strategy", devexPricing)
	return &LP{instance: in}, nil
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
	lp.X, lp.ReducedCost, lp.Dual = resize(lp.X, lp.columns), resize(lp.ReducedCost, lp.columns), resize(lp.Dual, lp.rows)
	lp.api.solution(lp.h, lp.X, lp.ReducedCost, nil, lp.Dual)
	return Optimal, lp.api.objective(lp.h)
}

func resize(s []float64, n int) []float64 {
	if cap(s) < n {
		return make([]float64, n, n+n/4)
	}
	return s[:n]
}
