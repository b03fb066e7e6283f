package allocbench

import (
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
		{"thesis/builtin-1s", "--time-limit 1s --solver builtin"},
		{"regions/1s", "--time-limit 1s"},
		{"regions/10s", "--time-limit 10s"},
		{"regions/builtin-1s", "--time-limit 1s --solver builtin"},
		{"rules/10s", "--time-limit 10s"},
		{"packing/1s", "--time-limit 1s"},
		{"packing-large/10s", "--time-limit 10s"},
		{"network/10s", "--time-limit 10s"},
		{"network/builtin-10s", "--time-limit 10s --solver builtin"},
		{"delay/10s", "--time-limit 10s"},
		{"delay/builtin-10s", "--time-limit 10s --solver builtin"},
	} {
		b.Run(row.name, func(b *testing.B) {
			family, _, _ := strings.Cut(row.name, "/")
			folders, figures := cases(b, family+"/*"), map[string]float64{}
			for _, folder := range folders {
				v := score(b, folder, strings.Fields(row.flags)...)
				figures["cases"]++
				figures["mean-ratio-ppm"] += (v.ratio - 1) * 1e6 / float64(len(folders))
				figures["worst-ratio-ppm"] = max(figures["worst-ratio-ppm"], (v.ratio-1)*1e6)
				figures["at-best"] += count(v.ratio <= 1.0001)
				figures["proven"] += count(v.proven)
				figures["slowest-s"] = max(figures["slowest-s"], v.seconds)
			}
			report(b, figures)
		})
	}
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
