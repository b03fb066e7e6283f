package allocbench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkSpeed times whole commands against the textbook model in HiGHS and GLPK.
func BenchmarkSpeed(b *testing.B) {
	for _, row := range [][]string{{"large", "thesis/large-0*"}, {"others", "thesis/single-*", "thesis/medium-*", "thesis/small-*"}} {
		b.Run(row[0], func(b *testing.B) {
			var speedups []float64
			for _, folder := range cases(b, row[1:]...) {
				b.Run(filepath.Base(folder), func(b *testing.B) {
					seconds, slow := medianSeconds(b, folder), baseline(b, filepath.Base(folder))
					speedups = append(speedups, slow/seconds)
					report(b, map[string]float64{"ms": seconds * 1e3, "baseline-s": slow, "speedup": slow / seconds, "proven": count(score(b, folder).proven)})
				})
			}
			b.Run("geomean", func(b *testing.B) { report(b, map[string]float64{"speedup": geometricMean(speedups)}) })
		})
	}
}

// BenchmarkQuality scores each family under a time limit.
func BenchmarkQuality(b *testing.B) {
	for _, row := range []struct{ name, flags string }{
		{"thesis/1s", "--time-limit 1s"},
		{"thesis/10s", "--time-limit 10s"},
		{"thesis/builtin-1s", "--time-limit 1s --solver builtin"},
		{"regions/1s", "--time-limit 1s"},
		{"regions/10s", "--time-limit 10s"},
		{"regions/all-120s", "--time-limit 120s --region all"},
		{"regions/builtin-1s", "--time-limit 1s --solver builtin"},
		{"rules/10s", "--time-limit 10s"},
		{"packing/1s", "--time-limit 1s"},
		{"packing/10s", "--time-limit 10s"},
	} {
		b.Run(row.name, func(b *testing.B) {
			family, _, _ := strings.Cut(row.name, "/")
			folders, figures := cases(b, family+"/*"), map[string]float64{}
			for _, folder := range folders {
				v := score(b, folder, strings.Fields(row.flags)...)
				figures["cases"]++
				figures["mean-ratio-ppm"] += (v.ratio - 1) * 1e6 / float64(len(folders))
				figures["at-best"] += count(v.ratio <= 1.0001)
				figures["proven"] += count(v.proven)
				figures["slowest-s"] = max(figures["slowest-s"], v.seconds)
			}
			report(b, figures)
		})
	}
}

// BenchmarkServers counts the servers beyond the fewest, after a second.
func BenchmarkServers(b *testing.B) {
	extra := 0.0
	for _, folder := range cases(b, "thesis/*") {
		var best struct {
			Price float64 `json:"price"`
		}
		text, err := os.ReadFile(filepath.Join(folder, "best.json"))
		if err == nil {
			err = json.Unmarshal(text, &best)
		}
		if err != nil {
			b.Fatal(err)
		}
		servers, _ := footprint(plan(b, folder, "--time-limit", "1s"))
		extra += float64(servers) - best.Price
	}
	report(b, map[string]float64{"extra-servers": extra})
}

// footprint returns the nodes that a plan uses, and its shares for each operator.
func footprint(r run) (servers int, shares float64) {
	used, operators := map[string]bool{}, r.plan.Queries[0].Operators
	for _, op := range operators {
		for node := range op.Shares {
			used[node] = true
			shares++
		}
	}
	return len(used), shares / float64(len(operators))
}
