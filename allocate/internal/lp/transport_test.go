package lp_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/settle/settle/allocate/internal/lp"
)

// cheapestMatching tries every way to pair units of supply with units of demand.
func cheapestMatching(from, to []int, costs [][]float64) float64 {
	if len(from) == 0 {
		return 0
	}
	least := math.Inf(1)
	for k := range to {
		to[0], to[k] = to[k], to[0]
		least = min(least, costs[from[0]][to[0]]+cheapestMatching(from[1:], to[1:], costs))
		to[0], to[k] = to[k], to[0]
	}
	return least
}

func TestSolveAgainstEveryMatching(t *testing.T) {
	const units = 6
	infeasible := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		supply, demand := make([]float64, 1+random.IntN(5)), make([]float64, 1+random.IntN(5))
		costs := make([][]float64, len(supply))
		for a := range costs {
			for range demand {
				costs[a] = append(costs[a], []float64{0, 1, 1, 2, 7, 30, math.Inf(1)}[random.IntN(7)])
			}
		}
		from, to := make([]int, units), make([]int, units)
		for u := range units {
			from[u], to[u] = random.IntN(len(supply)), random.IntN(len(demand))
			supply[from[u]] += 1.0 / units
			demand[to[u]] += 1.0 / units
		}
		want := cheapestMatching(from, to, costs) / units
		moves, ok := lp.Transport(supply, demand, func(a, b int) float64 { return costs[a][b] })
		if ok == math.IsInf(want, 1) {
			t.Fatalf("seed %d: feasible is %v, but the best matching costs %g", seed, ok, want)
		}
		if !ok {
			infeasible++
			continue
		}
		got := 0.0
		for _, m := range moves {
			got += m.Amount * costs[m.From][m.To]
			supply[m.From] -= m.Amount
			demand[m.To] -= m.Amount
		}
		for _, left := range append(append(supply, demand...), got-want) {
			if math.Abs(left) > 1e-9 {
				t.Fatalf("seed %d: cost %g, want %g; left over: %v and %v", seed, got, want, supply, demand)
			}
		}
	}
	if infeasible == 0 {
		t.Error("no problem was infeasible")
	}
}
