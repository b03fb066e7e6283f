package homogeneous_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/homogeneous"
	"github.com/settle/settle/allocate/internal/problem"
)

// The tests of internal/highs/search hold these proofs against the plain model too.
func TestPoolsAreProvenAndAgreeWithEnumeration(t *testing.T) {
	pools := 0
	for seed := range uint64(alloctest.Seeds(400)) {
		p := alloctest.RandomPool(seed)
		costs, bound, recognised := prove(p, int64(seed%2)*1e6)
		if !recognised {
			continue
		}
		pools++
		if slices.Contains(costs, math.Inf(1)) {
			t.Fatalf("seed %d: a placement is invalid: %v", seed, costs)
		}
		cost := slices.Min(append(costs, math.Inf(1)))
		if !alloctest.Same(cost, bound) {
			t.Fatalf("seed %d: cost %v, bound %v", seed, cost, bound)
		}
		if len(p.Operators) > 5 {
			continue
		}
		if whole := alloctest.Enumerate(p); !alloctest.Same(cost, whole) && (cost > whole || !alloctest.Splits(p)) {
			t.Fatalf("seed %d: cost %v, but enumeration gives %v", seed, cost, whole)
		}
	}
	if pools < 300 {
		t.Errorf("only %d of the pools were recognised", pools)
	}
}

func TestAProofLimitedByWorkIsRepeatable(t *testing.T) {
	p := alloctest.Scenario3(1, 24, 10)
	for _, work := range []int64{1e3, 1e6} {
		first, bound, _ := prove(p, work)
		second, again, _ := prove(p, work)
		if !slices.Equal(first, second) || bound != again {
			t.Errorf("work %d gave %v over %v, then %v over %v", work, first, bound, second, again)
		}
		if proven := len(first) > 0 && alloctest.Same(slices.Min(first), bound); proven != (work == 1e6) {
			t.Errorf("work %d: proven is %v", work, proven)
		}
	}
}

// prove runs branch-and-price alone. It returns the cost of each placement that it
// reports, +Inf for an invalid one, and its last bound.
func prove(p *allocate.Problem, work int64) (costs []float64, bound float64, recognised bool) {
	f := homogeneous.Recognise((*problem.Problem)(p))
	if f == nil {
		return nil, 0, false
	}
	opts := homogeneous.Options{Work: work, Known: func() float64 { return math.Inf(1) }, Bound: func(b float64) { bound = b }}
	if work == 0 {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	f.Prove(context.Background(), opts, func(shares [][]allocate.Share) {
		solution, err := p.Complete(shares)
		if err != nil {
			solution.Cost = math.Inf(1)
		}
		costs = append(costs, solution.Cost)
	})
	return costs, bound, true
}
