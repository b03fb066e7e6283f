package allocate_test

import (
	"math"
	"slices"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
)

// The tests of internal/highs/search hold these proofs against the plain model too.
func TestFarmsAreProvenAndAgreeWithEnumeration(t *testing.T) {
	farms := 0
	for seed := range uint64(alloctest.Seeds(400)) {
		p := alloctest.RandomPool(seed)
		costs, bound, isFarm := allocate.ProveFarm(p, int64(seed%2)*1e6)
		if !isFarm {
			continue
		}
		farms++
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
	if farms < 300 {
		t.Errorf("only %d of the pools were taken for farms", farms)
	}
}

func TestAFarmLimitedByWorkIsRepeatable(t *testing.T) {
	p := alloctest.Scenario3(1, 24, 10)
	for _, work := range []int64{1e3, 1e6} {
		first, bound, _ := allocate.ProveFarm(p, work)
		second, again, _ := allocate.ProveFarm(p, work)
		if !slices.Equal(first, second) || bound != again {
			t.Errorf("work %d gave %v over %v, then %v over %v", work, first, bound, second, again)
		}
		if proven := len(first) > 0 && alloctest.Same(slices.Min(first), bound); proven != (work == 1e6) {
			t.Errorf("work %d: proven is %v", work, proven)
		}
	}
}
