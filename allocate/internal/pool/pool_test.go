package pool_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/allocate/internal/pool"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// part is an amount of an operator.
type part struct {
	Amount float64
	Demand []float64
}

// spread returns each part's fractions by server, on the fewest servers, and
// checks that all is placed and fits.
func spread(t *testing.T, parts []part, links []problem.Stream, free []float64) (fractions [][]float64, pieces int) {
	t.Helper()
	totals, servers := make([]float64, len(free)), 1
	whole, amounts := &problem.Problem{Streams: links}, []float64(nil)
	for _, p := range parts {
		whole.Operators, amounts = append(whole.Operators, problem.Operator{Demand: p.Demand}), append(amounts, p.Amount)
		for d, demand := range p.Demand {
			totals[d] += p.Amount * demand / free[d]
			servers = max(servers, int(math.Ceil(totals[d]-1e-9)))
		}
	}
	loads := make([]float64, servers*len(free))
	shares := make([][]problem.Share, len(parts))
	pool.Deal(whole, shares, amounts, lists.UpTo(servers), slices.Repeat([][]float64{free}, servers))
	for i, held := range shares {
		fractions, pieces = append(fractions, make([]float64, servers)), pieces+len(held)
		left := parts[i].Amount
		for _, piece := range held {
			fractions[i][piece.Node], left = piece.Fraction, left-piece.Fraction
			for d, demand := range parts[i].Demand {
				if loads[piece.Node*len(free)+d] += piece.Fraction * demand / free[d]; loads[piece.Node*len(free)+d] > 1+1e-9 {
					t.Fatalf("server %d of %d is overfull", piece.Node, servers)
				}
			}
		}
		if math.Abs(left) > 1e-9 {
			t.Fatalf("%g of part %d has no server", left, i)
		}
	}
	return fractions, pieces
}

func TestSpreadAddsNoTraffic(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		free := []float64{1, 1e12, 0.1}[:1+random.IntN(3)]
		parts := make([]part, 1+random.IntN(12))
		var links []problem.Stream
		for i := range parts {
			parts[i].Amount = []float64{0, 0.25, 0.5, 1, 1, random.Float64()}[random.IntN(6)]
			for _, unit := range free {
				parts[i].Demand = append(parts[i].Demand, unit*float64(random.IntN(7))/2)
			}
			if other := random.IntN(len(parts)); other != i && random.IntN(2) == 0 {
				links = append(links, problem.Stream{From: i, To: other, Weight: 1})
			}
		}
		fractions, _ := spread(t, parts, links, free)
		for _, l := range links {
			local := 0.0
			for server := range fractions[l.From] {
				local += min(fractions[l.From][server], fractions[l.To][server])
			}
			if want := min(parts[l.From].Amount, parts[l.To].Amount); local < want-1e-9 {
				t.Fatalf("seed %d: %g of a link stays local, want %g", seed, local, want)
			}
		}
	}
}

func TestALargePoolIsSpreadInFewPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	parts := make([]part, 300)
	var links []problem.Stream
	for i := range parts {
		parts[i] = part{Amount: 1, Demand: []float64{0.5 + 2.5*random.Float64(), 0.5 + 2.5*random.Float64()}}
		if i > 0 {
			links = append(links, problem.Stream{From: random.IntN(i), To: i, Weight: random.Float64()})
		}
	}
	if _, pieces := spread(t, parts, links, []float64{1, 1}); pieces > 10*len(parts) {
		t.Errorf("%d pieces", pieces)
	}
}
