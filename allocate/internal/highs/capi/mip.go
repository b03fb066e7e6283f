package capi

import (
	"math"
	"sync"
	"unsafe"

	"github.com/settle/settle/allocate/internal/highs/linear"
)

// MIP says how to run HiGHS's own branch-and-cut.
type MIP struct {
	// Gap is the relative and the absolute gap at which it stops.
	Gap float64
	// Cutoff is a cost that only cheaper solutions matter below; +Inf if none.
	Cutoff float64
	// Presolve lets HiGHS reduce the program first, at the risk of a false proof.
	Presolve bool
	// Found hears of each better solution, and must not keep x.
	Found func(x []float64)
	// Continue hears of the bound many times a second, and returns false to stop.
	Continue func(bound float64) bool
}

// Codes of the C API.
const (
	improvingSolution = 4
	mipInterrupt      = 6
	solutionFeasible  = 2
)

// running maps a HiGHS object to its *mipRun, since C may hold no Go pointer.
var running sync.Map

type mipRun struct {
	MIP
	*instance
}

// SolveMIP solves p, and returns a bound on its cost: at most the cut-off, which
// it equals where nothing is cheaper.
func (a *API) SolveMIP(p *linear.Program, m MIP) (bound float64, err error) {
	in, err := a.newInstance(p)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	r := &mipRun{m, in}
	isMIP := r.markIntegers(p.Integer)
	r.configure()
	running.Store(in.h, r)
	defer running.Delete(in.h)

	status := in.run()
	if in.hasSolution() {
		x := make([]float64, in.columns)
		a.solution(in.h, x, nil, nil, nil)
		m.Found(x)
	}
	switch {
	case status == Infeasible || status == CutOff:
		return m.Cutoff, nil
	case status != Optimal:
		return math.Inf(-1), nil // Continue has heard all that can be trusted.
	case isMIP:
		a.doubleInfo(in.h, "mip_dual_bound", &bound)
	default:
		bound = a.objective(in.h)
	}
	return min(bound, m.Cutoff), nil
}

func (in *instance) hasSolution() bool {
	var primal int32
	in.api.intInfo(in.h, "primal_solution_status", &primal)
	return primal == solutionFeasible
}

// markIntegers reports whether there are any.
func (r *mipRun) markIntegers(integer []bool) (some bool) {
	kinds := make([]int32, len(integer))
	for j, is := range integer {
		if is {
			kinds[j], some = 1, true
		}
	}
	if some {
		r.api.setIntegrality(r.h, 0, int32(len(kinds)-1), kinds)
	}
	return some
}

func (r *mipRun) configure() {
	a, h := r.api, r.h
	a.setDouble(h, "mip_rel_gap", r.Gap)
	a.setDouble(h, "mip_abs_gap", r.Gap)
	a.setDouble(h, "mip_feasibility_tolerance", 10*tolerance)
	a.setDouble(h, "objective_bound", r.Cutoff)
	// The presolve of HiGHS 1.15.1 loses the optimum of some problems, or all their solutions.
	// Switching off single rules only changes which ones.
	if !r.Presolve {
		a.setString(h, "presolve", "off")
	}
	// A solution from this heuristic can make it cut off a better one.
	a.setBool(h, "mip_heuristic_run_feasibility_jump", 0)
	if !math.IsInf(r.Cutoff, 1) { // With a placement in hand, its searches for one only slow the proof.
		a.setDouble(h, "mip_heuristic_effort", 0)
		for _, name := range []string{"rins", "rens", "root_reduced_cost"} {
			a.setBool(h, "mip_heuristic_run_"+name, 0)
		}
	}
	a.setCallback(h, a.callback, h)
	a.startCallback(h, improvingSolution)
	a.startCallback(h, mipInterrupt)
}

// dispatch is the C callback. The first field of its input is the flag that stops a solve.
func dispatch(kind int32, _, out unsafe.Pointer, interrupt *int32, h uintptr) {
	value, _ := running.Load(h)
	r, ok := value.(*mipRun)
	if !ok {
		return
	}
	switch kind {
	case improvingSolution:
		r.Found(unsafe.Slice(r.api.callbackItem(out, "mip_solution"), r.columns))
	case mipInterrupt:
		if !r.Continue(min(*r.api.callbackItem(out, "mip_dual_bound"), r.Cutoff)) {
			*interrupt = 1
		}
	}
}
