package allocbench

import (
	"context"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// methodLimit is what a method with no proof counts as.
const methodLimit = 5 * time.Second

// BenchmarkMethods races the exact methods on each class of problem, each on one
// core and from nothing.
func BenchmarkMethods(b *testing.B) {
	api := highstest.API(b)
	withHighs := func(method search.Method) func(context.Context, *allocate.Problem) bool {
		return func(ctx context.Context, p *allocate.Problem) bool {
			record := search.NewRecord(p, func([][]allocate.Share, float64) {})
			return search.Searcher{API: api, Method: method}.Run(ctx, record) == nil && record.Closed()
		}
	}
	methods := []struct {
		name  string
		prove func(context.Context, *allocate.Problem) bool
	}{
		{"mip", withHighs(search.MIP)},
		{"tree", withHighs(search.Tree)},
		{"builtin", func(ctx context.Context, p *allocate.Problem) bool {
			solution, err := allocate.Builtin{}.Solve(ctx, p, allocate.Options{Work: math.MaxInt32})
			return err == nil && alloctest.Same(solution.Cost, solution.Bound)
		}},
	}
	var mixed []*allocate.Problem
	for seed, traffic := range []float64{0.1, 1, 10, 0.1, 1, 10} {
		mixed = append(mixed, alloctest.Mixed(uint64(seed), 16, traffic))
	}
	for _, class := range []struct {
		name     string
		problems []*allocate.Problem
	}{
		{"large", problems(b, "thesis/large-0*")},
		{"others", problems(b, "thesis/single-*", "thesis/medium-*", "thesis/small-*")},
		{"packing", problems(b, "packing/*-[24]0-*")},
		{"mixed", mixed},
		{"regions", problems(b, "regions/*")},
	} {
		for _, method := range methods {
			b.Run(class.name+"/"+method.name, func(b *testing.B) { timeProofs(b, class.problems, method.prove) })
		}
	}
}

func timeProofs(b *testing.B, problems []*allocate.Problem, prove func(context.Context, *allocate.Problem) bool) {
	b.Helper()
	var ms []float64
	proven := 0.0
	for _, p := range problems {
		ctx, cancel := context.WithTimeout(b.Context(), methodLimit)
		start, took := time.Now(), methodLimit
		if prove(ctx, p) {
			took = time.Since(start)
			proven++
		}
		cancel()
		ms = append(ms, took.Seconds()*1e3)
	}
	report(b, map[string]float64{"geomean-ms": geometricMean(ms), "proven": proven, "cases": float64(len(problems))})
}

// problems returns the cases' allocation problems, over all nodes.
func problems(b *testing.B, patterns ...string) []*allocate.Problem {
	b.Helper()
	var all []*allocate.Problem
	for _, folder := range cases(b, patterns...) {
		all = append(all, problemIn(b, folder))
	}
	return all
}

func problemIn(b *testing.B, folder string) *allocate.Problem {
	b.Helper()
	cluster, queries := readCase(b, folder)
	region, err := optimize.FromCluster(cluster).FindRegion(optimize.Request{Queries: queries, Region: optimize.AllNodes})
	if err != nil {
		b.Fatal(err)
	}
	return region.Problem()
}

func readCase(b *testing.B, folder string) (query.Cluster, []query.Query) {
	b.Helper()
	cluster, err := query.ReadCluster(filepath.Join(folder, "cluster.json"))
	if err != nil {
		b.Fatal(err)
	}
	queries, err := query.ReadQueries(filepath.Join(folder, "queries.json"))
	if err != nil {
		b.Fatal(err)
	}
	return cluster, queries
}
