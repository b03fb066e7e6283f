package search

import (
	"context"
	"slices"

	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/highs/model"
)

// Rounds of cuts. Below the root, branching gains more than a second round does.
const rootRounds, nodeRounds = 20, 1

// worker solves nodes on an LP of its own, which it makes when it gets the first.
type worker struct {
	*tree
	api *capi.API
	lp  *capi.LP
	// lower and upper are the LP's bounds, taken its number of the tree's cuts, and
	// basis its state if that has been saved.
	lower, upper []float64
	taken        int
	basis        *capi.Basis
}

func (w *worker) close() {
	if w.lp != nil {
		w.lp.Close()
	}
}

func (w *worker) expand(ctx context.Context, n *node, rose func()) (children []*node, gaveUp bool) {
	status, err := w.relax(ctx, n, rose)
	if err != nil {
		w.fail(err)
	}
	if status != capi.Optimal {
		return nil, status == capi.Unfinished
	}
	x := w.lp.X
	branches, placed := w.model.Branches(x)
	if cost := w.model.Rounded(x); placed && cost < w.cutoff() {
		w.found(x, cost)
	}
	if pruned := n.bound >= w.cutoff(); pruned || branches == nil {
		return nil, !pruned
	}
	w.fixByReducedCost(n)
	w.basis = w.lp.Basis()
	return w.branch(ctx, n, branches), false
}

// relax solves n's LP, with cuts, and raises its bound.
func (w *worker) relax(ctx context.Context, n *node, rose func()) (capi.Status, error) {
	if err := w.enter(n); err != nil {
		return capi.Unfinished, err
	}
	rounds := nodeRounds
	if n.basis == nil {
		rounds = rootRounds
	}
	for round := 0; ; round++ {
		status, cost := w.solve()
		if round == 0 && n.from != nil && status != capi.Unfinished {
			w.costs.learn(*n.from, cost-n.bound)
		}
		if status != capi.Optimal {
			return status, nil
		}
		n.bound = max(n.bound, cost)
		rose()
		if round == rounds || ctx.Err() != nil {
			return status, nil
		}
		cuts := w.model.Cuts(w.lp.X)
		if cuts.Len() == 0 {
			return status, nil
		}
		if err := w.takeCuts(cuts); err != nil {
			return capi.Unfinished, err
		}
	}
}

// enter sets the LP up for n.
func (w *worker) enter(n *node) (err error) {
	if w.lp == nil {
		if w.lp, err = w.api.NewLP(&w.model.Program); err != nil {
			return err
		}
		w.lower, w.upper = w.model.Lower, w.model.Upper
	}
	if err := w.takeCuts(nil); err != nil {
		return err
	}
	w.restrict(n.limits)
	w.restore(n.basis)
	return nil
}

// takeCuts shares any new rows, and brings the LP up to date with all threads' cuts.
func (w *worker) takeCuts(fresh *linear.Rows) error {
	for _, rows := range w.shareCuts(fresh, w.taken) {
		if err := w.lp.AddRows(rows); err != nil {
			return err
		}
		w.taken++
	}
	return nil
}

// restore spares HiGHS a factorisation where it is in that state already.
func (w *worker) restore(basis *capi.Basis) {
	if basis != nil && basis != w.basis {
		w.lp.SetBasis(basis)
		w.basis = basis
	}
}

// restrict gives the LP the model's bounds, narrowed by the limits.
func (w *worker) restrict(limits []model.Limit) {
	lower, upper := slices.Clone(w.model.Lower), slices.Clone(w.model.Upper)
	for _, l := range limits {
		lower[l.Column], upper[l.Column] = max(lower[l.Column], l.Lower), min(upper[l.Column], l.Upper)
	}
	var columns []int32
	var newLower, newUpper []float64
	for j := range lower {
		if lower[j] != w.lower[j] || upper[j] != w.upper[j] {
			columns, newLower, newUpper = append(columns, int32(j)), append(newLower, lower[j]), append(newUpper, upper[j])
		}
	}
	w.lp.SetBounds(columns, newLower, newUpper)
	w.lower, w.upper = lower, upper
}

// solve returns the LP's optimum, or the cut-off if it has none below that.
func (w *worker) solve() (capi.Status, float64) {
	w.basis = nil
	cutoff := w.cutoff()
	status, cost := w.lp.Solve(cutoff)
	if status == capi.Optimal && cost >= cutoff {
		return capi.CutOff, cutoff
	}
	return status, cost
}

// fixByReducedCost holds the integer columns that cannot move without passing the cut-off.
func (w *worker) fixByReducedCost(n *node) {
	room := w.cutoff() - n.bound
	n.limits = slices.Clip(n.limits)
	for j, integer := range w.model.Integer {
		switch d := w.lp.ReducedCost[j]; {
		case !integer || w.lower[j] == w.upper[j]:
		case d > room:
			n.limits = append(n.limits, model.Limit{Column: j, Lower: w.lower[j], Upper: w.lower[j]})
		case -d > room:
			n.limits = append(n.limits, model.Limit{Column: j, Lower: w.upper[j], Upper: w.upper[j]})
		}
	}
}
