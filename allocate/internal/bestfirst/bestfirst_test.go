package bestfirst_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/settle/settle/allocate/internal/bestfirst"
)

// span stands for the costs in it; its bound is below the least of them.
type span []float64

func (s span) Bound() float64 { return slices.Min(s) - float64(len(s)-1)/100 }

// search looks for the least of the costs in at most so many nodes, and gives up
// on the node that holds only the cost skip.
func search(t *testing.T, costs []float64, threads, nodes int, skip float64) (best, bound float64) {
	t.Helper()
	var mu sync.Mutex
	best = math.Inf(1)
	locked := func(f func()) { mu.Lock(); defer mu.Unlock(); f() }
	expand := func(s span, rose func()) ([]span, bool) {
		rose()
		locked(func() { nodes-- })
		if len(s) > 1 {
			return []span{s[:len(s)/2], s[len(s)/2:]}, false
		}
		if s[0] != skip {
			locked(func() { best = min(best, s[0]) })
		}
		return nil, s[0] == skip
	}
	bestfirst.Search[span]{
		Cutoff: func() (cutoff float64) { locked(func() { cutoff = best }); return cutoff },
		Going:  func() (going bool) { locked(func() { going = nodes > 0 }); return going },
		Proved: func(b float64) {
			if bound = b; b > slices.Min(costs) {
				t.Errorf("the bound %v is above the optimum %v", b, slices.Min(costs))
			}
		},
	}.Run(costs, slices.Repeat([]bestfirst.Expand[span]{expand}, threads)...)
	return best, bound
}

func TestTheBoundIsNeverAboveTheOptimum(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		costs := make([]float64, 2+r.IntN(60))
		for k := range costs {
			costs[k] = r.Float64()
		}
		optimum, threads := slices.Min(costs), 1+r.IntN(4)
		if best, bound := search(t, costs, threads, 1000, -1); best != optimum || bound != optimum {
			t.Errorf("seed %d: got %v over %v, want %v", seed, best, bound, optimum)
		}
		if best, bound := search(t, costs, threads, 1000, optimum); bound >= best {
			t.Errorf("seed %d: %v counts as proven, though a better node was given up", seed, best)
		}
		search(t, costs, threads, r.IntN(10), -1)
	}
}
