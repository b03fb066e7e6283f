package allocate_test

import (
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
)

func benchmark(b *testing.B, p *allocate.Problem, work int64) {
	b.Helper()
	b.ReportAllocs()
	var s allocate.Solution
	var err error
	for b.Loop() {
		s, err = allocate.Builtin{}.Solve(b.Context(), p, allocate.Options{Work: work})
	}
	b.ReportMetric(checked(b, p, s, err).Bound/s.Cost, "bound/cost")
}

func BenchmarkTree(b *testing.B) {
	benchmark(b, alloctest.Regions(1, alloctest.RegionsSpec{Queries: 1, Operators: 10, Nodes: 16}), 0)
}

func BenchmarkPricedTree(b *testing.B) {
	benchmark(b, alloctest.Regions(1, alloctest.RegionsSpec{Queries: 1, Operators: 10, Nodes: 16, Fill: 0.03, Price: 0.2}), 0)
}

func BenchmarkForest(b *testing.B) {
	benchmark(b, alloctest.Regions(1, alloctest.RegionsSpec{Queries: 100, Operators: 4, Nodes: 490}), 0)
}

// The time for 50,000 units of work shows how near a unit is to a microsecond.
func BenchmarkReoptimise(b *testing.B) {
	p := alloctest.Regions(1, everyRule)
	alloctest.Disturb(p, solve(b, p, allocate.Options{Work: 50_000}), 0.3)
	benchmark(b, p, 50_000)
}

func BenchmarkFirstPlan(b *testing.B) {
	benchmark(b, alloctest.Scenario3(1, 1000, 2000), 1)
}
