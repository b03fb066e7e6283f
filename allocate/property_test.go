package allocate_test

import (
	"errors"
	"math"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
)

// inHalves returns the cost of the cheapest plan whose shares are all 1 or 1/2,
// or of the cheapest whole plan where that would take too long; or +Inf.
func inHalves(p *allocate.Problem) float64 {
	const mostPlans = 1000
	options, plans := make([][][]allocate.Share, len(p.Operators)), 1
	for i, op := range p.Operators {
		for a := range p.Nodes {
			options[i] = append(options[i], []allocate.Share{{Node: a, Fraction: 1}})
			for b := 0; op.Split && b < a; b++ {
				options[i] = append(options[i], []allocate.Share{{Node: b, Fraction: 0.5}, {Node: a, Fraction: 0.5}})
			}
		}
		if op.Fixed != nil {
			options[i] = [][]allocate.Share{op.Fixed}
		}
		plans *= len(options[i])
	}
	if plans > mostPlans {
		return alloctest.Enumerate(p)
	}
	best, shares := math.Inf(1), make([][]allocate.Share, len(options))
	for plan := range plans {
		for i, choices := range options {
			shares[i], plan = choices[plan%len(choices)], plan/len(choices)
		}
		best = min(best, costOf(p, shares))
	}
	return best
}

func TestBuiltinAgainstEnumeration(t *testing.T) {
	for name, generate := range map[string]func(uint64) *allocate.Problem{
		"mixed": alloctest.Random, "pool": alloctest.RandomPool, "network": alloctest.RandomNetwork, "periods": alloctest.RandomPeriods,
	} {
		t.Run(name, func(t *testing.T) {
			seeds, solved, refuted := alloctest.Seeds(250), 0, 0
			for seed := range uint64(seeds) {
				p := generate(seed)
				if math.Pow(float64(len(p.Nodes)), float64(len(p.Operators))) > 5000 {
					continue
				}
				known := inHalves(p)
				s, err := allocate.Builtin{}.Solve(t.Context(), p, allocate.Options{Work: 20_000})
				switch {
				case errors.Is(err, allocate.ErrInfeasible) && math.IsInf(known, 1):
					refuted++
				case err != nil && (!math.IsInf(known, 1) || !alloctest.Splits(p)):
					t.Errorf("seed %d: %v, but enumeration gives %g", seed, err, known)
				case err == nil:
					solved++
					judge(t, seed, p, s, known)
				}
			}
			if solved < seeds/4 || refuted == 0 {
				t.Errorf("%d problems were solved and %d refuted, too few to show anything", solved, refuted)
			}
		})
	}
}

func judge(t *testing.T, seed uint64, p *allocate.Problem, s allocate.Solution, known float64) {
	t.Helper()
	if err := check(p, s); err != nil {
		t.Errorf("seed %d: %v", seed, err)
	}
	if causes := p.Diagnose(); causes != nil {
		t.Errorf("seed %d has a solution, but the diagnosis %q", seed, causes)
	}
	if s.Bound > known*(1+1e-8) {
		t.Errorf("seed %d: the bound %g is above a plan of %g", seed, s.Bound, known)
	}
	if !alloctest.Splits(p) && s.Cost < known*(1-1e-8) {
		t.Errorf("seed %d: the cost %g is below the optimum %g", seed, s.Cost, known)
	}
	if s.Cost > known*(1+1e-6) {
		t.Errorf("seed %d: the cost %g is above a plan of %g", seed, s.Cost, known)
	}
}
