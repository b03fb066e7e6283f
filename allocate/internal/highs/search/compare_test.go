package search_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/model"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/allocate/internal/problem"
)

// compareSolvers holds each solver's bound against the plans of all, so that none
// serves as the judge. It returns the cost of the best plan.
func compareSolvers(t *testing.T, api *capi.API, title string, p *allocate.Problem) float64 {
	t.Helper()
	with := func(method search.Method, known float64) result {
		return run(t.Context(), t, search.Searcher{API: api, Method: method, Threads: 1 + len(p.Operators)%2}, p, known)
	}
	const quick = "the built-in solver"
	results := map[string]result{
		"the plain model": with(search.PlainMIP, unknown),
		"the pooled MIP":  with(search.MIP, unknown),
		quick:             builtin(t.Context(), p, 1000),
	}
	// The tree is far too slow under a delay limit, so it is never given one.
	useTree := len(p.DelayLimits) == 0
	if useTree {
		results["the tree"] = with(search.Tree, unknown)
	}
	best := math.Inf(1)
	for _, r := range results {
		best = min(best, r.cost)
	}
	// In a race, HiGHS mostly starts from a plan of the built-in solver's.
	results["the pooled MIP below a cut-off"] = with(search.MIP, best*1.3)
	if useTree {
		results["the tree below a cut-off"] = with(search.Tree, best*1.01)
	}
	for _, r := range results {
		best = min(best, r.cost)
	}
	for name, r := range results {
		if above(r.bound, best) {
			t.Errorf("%s: %s proves %v, and a plan costs %v", title, name, r.bound, best)
		} else if name != quick && !model.Relaxed((*problem.Problem)(p)) && !r.proven() {
			t.Errorf("%s: %s ends at %+v, without a proof", title, name, r)
		}
	}
	return best
}

// packing returns a random problem without its streams: the class that HiGHS's own
// branch-and-cut solves.
func packing(seed uint64) *allocate.Problem {
	p := alloctest.Random(seed)
	p.Streams = nil
	return p
}

// make test-solvers runs this on 50,000 problems.
func TestSolversAgree(t *testing.T) {
	api := highstest.API(t)
	feasible, infeasible := 0, 0
	for seed := range uint64(alloctest.Seeds(50)) {
		for kind, generate := range map[string]func(uint64) *allocate.Problem{
			"Random": alloctest.Random, "packing": packing, "RandomNetwork": alloctest.RandomNetwork, "RandomPeriods": alloctest.RandomPeriods,
		} {
			if math.IsInf(compareSolvers(t, api, fmt.Sprintf("%s(%d)", kind, seed), generate(seed)), 1) {
				infeasible++
			} else {
				feasible++
			}
		}
	}
	if t.Logf("%d feasible and %d infeasible problems", feasible, infeasible); feasible < 100 || infeasible < 10 {
		t.Error("those are too few")
	}
}

func TestProblemsThatHiGHSHasGotWrong(t *testing.T) {
	api := highstest.API(t)
	for _, c := range []struct {
		generate func(uint64) *allocate.Problem
		seed     uint64
		want     float64
	}{
		{packing, 4377, 0.004},
		{alloctest.Random, 4430, 34},
		{alloctest.RandomNetwork, 8122, 32e6 / 7},
		{alloctest.RandomNetwork, 11381, 0.0141},
		{alloctest.RandomPeriods, 611, 4.75e6},
		{alloctest.RandomPeriods, 2232, 0.0214},
		{alloctest.RandomPeriods, 5031, 108.2},
	} {
		if best := compareSolvers(t, api, fmt.Sprint("seed ", c.seed), c.generate(c.seed)); !alloctest.Same(best, c.want) {
			t.Errorf("seed %d: the best plan costs %v, want %v", c.seed, best, c.want)
		}
	}
	compareSolvers(t, api, "packing(12476)", packing(12476))
}
