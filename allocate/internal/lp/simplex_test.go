package lp_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/settle/settle/allocate/internal/lp"
)

// A solution is optimal if it is feasible, its prices are too, and their costs agree.
func TestSolutionsMeetTheirDuals(t *testing.T) {
	var p lp.Program
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		p.Reset()
		var limits, penalties []float64
		costs, entries := map[int]float64{}, map[int][]lp.Entry{}
		for range 1 + random.IntN(6) {
			for range 1 + random.IntN(4) {
				limit, penalty := float64(random.IntN(7)-3), []float64{3, 50, 1e7}[random.IntN(3)]
				if limit >= 0 && random.IntN(2) == 0 {
					penalty = math.Inf(1)
				}
				p.AddRow(limit, penalty)
				limits, penalties = append(limits, limit), append(penalties, penalty)
			}
			for range 1 + random.IntN(8) {
				var column []lp.Entry
				for _, row := range random.Perm(p.Rows())[:1+random.IntN(p.Rows())] {
					column = append(column, lp.Entry{Row: row, Value: float64(random.IntN(5) - 2)})
				}
				cost := float64(random.IntN(6))
				j := p.AddColumn(cost, column...)
				costs[j], entries[j] = cost, column
			}
			p.Solve(func(int) bool { return true })
			if fault := certify(&p, limits, penalties, costs, entries); fault != "" {
				t.Fatalf("seed %d: %s", seed, fault)
			}
		}
	}
}

func certify(p *lp.Program, limits, penalties []float64, costs map[int]float64, entries map[int][]lp.Entry) string {
	sums, primal, dual, slack := make([]float64, len(limits)), 0.0, 0.0, 1e-7
	for row := range limits {
		slack += 1e-9 * p.Price(row)
	}
	for j, reduced := range costs {
		primal += reduced * p.Value(j)
		for _, e := range entries[j] {
			sums[e.Row] += e.Value * p.Value(j)
			reduced += e.Value * p.Price(e.Row)
		}
		if reduced < -slack {
			return "a column still pays"
		}
	}
	for row, limit := range limits {
		if excess := sums[row] - limit; excess > 1e-9 {
			primal += excess * penalties[row]
		}
		if dual -= limit * p.Price(row); p.Price(row) > penalties[row]+slack {
			return "a price is above its penalty"
		}
	}
	if math.Abs(primal-dual) > 10*slack || math.Abs(primal-p.Cost()) > 10*slack {
		return "the costs differ"
	}
	return ""
}
