package costspace

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/settle/settle/internal/benchdir"
)

// table gives the true RTT of a pair, or 0 where there is none.
type table func(i, j int) float64

// hidden picks about percent of the pairs, repeatably.
func hidden(i, j int, percent uint64) bool {
	return rand.NewPCG(uint64(min(i, j)), uint64(max(i, j))).Uint64()%100 < percent
}

// fitErrors fits the table with a part of its cells missing, and returns the
// median and the 90th percentile of the relative error on those cells.
func fitErrors(n int, truth table, missingPercent uint64) (median, p90 float64) {
	sites := Fit(n, func(i, j int) (float64, bool) {
		ms := truth(i, j)
		return ms, ms > 0 && !hidden(i, j, missingPercent)
	})
	var errs []float64
	for i := range min(n, 500) {
		for j := range i {
			if ms := truth(i, j); ms > 0 && hidden(i, j, missingPercent) {
				errs = append(errs, math.Abs(sites[i].RTT(sites[j])-ms)/ms)
			}
		}
	}
	slices.Sort(errs)
	return errs[len(errs)/2], errs[len(errs)*9/10]
}

// embeddable returns a table that coordinates can match exactly.
func embeddable(n int) table {
	r := rand.New(rand.NewPCG(5, 6))
	sites := make([]Coordinate, n)
	for i := range sites {
		sites[i] = Coordinate{Vec: [Dimensions]float64{200 * r.Float64(), 100 * r.Float64(), 50 * r.Float64()}, Height: 10 * r.Float64()}
	}
	return func(i, j int) float64 { return sites[i].RTT(sites[j]) }
}

func TestFitRecoversMissingCells(t *testing.T) {
	for _, n := range []int{40, allPairsUpTo + 1} {
		if median, p90 := fitErrors(n, embeddable(n), 30); median > 0.02 || p90 > 0.06 {
			t.Errorf("%d sites: median error %.3f, 90th percentile %.3f", n, median, p90)
		}
	}
}

func TestFitShrugsOffSpikes(t *testing.T) {
	truth := embeddable(60)
	spiked := func(i, j int) float64 {
		if !hidden(i, j, 20) && hidden(i, j, 23) {
			return 3000
		}
		return truth(i, j)
	}
	if median, _ := fitErrors(60, spiked, 20); median > 0.03 {
		t.Errorf("median error %.3f", median)
	}
}

func TestFitIsRepeatable(t *testing.T) {
	truth := embeddable(30)
	rtt := func(i, j int) (float64, bool) { return truth(i, j), true }
	if first, second := Fit(30, rtt), Fit(30, rtt); !slices.Equal(first, second) {
		t.Error("two fits of one table differ")
	}
}

func TestFitSmallTables(t *testing.T) {
	for name, c := range map[string]struct {
		n   int
		rtt table
	}{
		"no sites":    {0, nil},
		"one site":    {1, nil},
		"two sites":   {2, func(int, int) float64 { return 80 }},
		"one value":   {50, func(int, int) float64 { return 3 }},
		"all at zero": {5, func(int, int) float64 { return 0 }},
		"a line":      {4, func(i, j int) float64 { return 20 * float64(j-i) }},
		"two rooms":   {10, func(i, j int) float64 { return 1 + 99*float64(j/5-i/5) }},
	} {
		sites := Fit(c.n, func(i, j int) (float64, bool) { return c.rtt(i, j), true })
		if len(sites) != c.n {
			t.Fatalf("%s: %d coordinates", name, len(sites))
		}
		for j := range sites {
			for i := range j {
				if got, want := sites[i].RTT(sites[j]), c.rtt(i, j); !(math.Abs(got-want) <= 0.02*want+0.2) {
					t.Errorf("%s: RTT(%d, %d) = %v, want %v", name, i, j, got, want)
				}
			}
		}
	}
}

func TestASiteWithoutUsableRTTsIsNotNearAnyone(t *testing.T) {
	for _, cell := range []float64{math.NaN(), math.Inf(1), -5} {
		sites := Fit(4, func(i, _ int) (float64, bool) {
			if i == 0 {
				return cell, true
			}
			return 50, true
		})
		if got := sites[0].RTT(sites[1]); !(math.Abs(got-50) < 1) {
			t.Errorf("with cells of %v: RTT %v, want the usual 50", cell, got)
		}
	}
}

// readMatrix reads a bare square matrix, and averages the two directions.
func readMatrix(tb testing.TB, name string) (int, table) {
	tb.Helper()
	data, err := os.ReadFile(benchdir.Path(tb, "data", "latency", name))
	if err != nil {
		tb.Fatal(err)
	}
	var cells []float64
	for field := range strings.FieldsSeq(strings.ReplaceAll(string(data), ",", " ")) {
		ms, err := strconv.ParseFloat(field, 64)
		if err != nil {
			tb.Fatal(err)
		}
		cells = append(cells, ms)
	}
	n := int(math.Sqrt(float64(len(cells))))
	return n, func(i, j int) float64 {
		there, back := cells[i*n+j], cells[j*n+i]
		if there == 0 || back == 0 {
			return there + back
		}
		return (there + back) / 2
	}
}

func TestFitPredictsMeasuredRTTs(t *testing.T) {
	// Seattle's table is mostly noise: guessing its median for every cell also errs by 0.4.
	for name, limit := range map[string]float64{"planetlab-490/1.tsv": 0.06, "wonder-222.csv": 0.065, "seattle-99/1.tsv": 0.45} {
		n, truth := readMatrix(t, name)
		for _, missing := range []uint64{10, 70} {
			median, p90 := fitErrors(n, truth, missing)
			t.Logf("%s, %d%% missing: median error %.3f, 90th percentile %.3f", name, missing, median, p90)
			if median > limit {
				t.Errorf("%s, %d%% missing: the median error is over %v", name, missing, limit)
			}
		}
	}
}

func BenchmarkFit(b *testing.B) {
	for _, n := range []int{33, 490, 5000} {
		truth := embeddable(n)
		b.Run(fmt.Sprintf("sites=%d", n), func(b *testing.B) {
			for b.Loop() {
				Fit(n, func(i, j int) (float64, bool) { return truth(i, j), true })
			}
		})
	}
}
