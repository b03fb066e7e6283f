package search_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/allocate/internal/highs/highstest"
	"github.com/settle/settle/allocate/internal/highs/model"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/allocate/internal/problem"
)

// result has +Inf for both where no placement exists.
type result struct{ cost, bound float64 }

func (r result) proven() bool { return alloctest.Same(r.cost, r.bound) }

// run searches p, knowing of a placement that costs known.
func run(ctx context.Context, tb testing.TB, s search.Searcher, p *allocate.Problem, known float64) result {
	tb.Helper()
	var got result
	record := search.NewRecord(p, func(_ [][]allocate.Share, bound float64) { got.bound = bound })
	record.Match(known)
	if err := s.Run(ctx, record); err != nil {
		tb.Fatal(err)
	}
	got.cost = record.Cost()
	return got
}

func builtin(ctx context.Context, p *allocate.Problem, work int64) result {
	solution, err := allocate.Builtin{}.Solve(ctx, p, allocate.Options{Work: work})
	switch {
	case errors.Is(err, allocate.ErrInfeasible):
		return result{math.Inf(1), math.Inf(1)}
	case err != nil:
		return result{cost: math.Inf(1)}
	}
	return result{solution.Cost, solution.Bound}
}

func above(a, b float64) bool { return a > b && !alloctest.Same(a, b) }

var unknown = math.Inf(1)

// agree fails unless got is consistent with want, and as good where p's model is exact.
func agree(t *testing.T, seed uint64, method string, p *allocate.Problem, got, want result) {
	t.Helper()
	if above(got.bound, min(got.cost, want.cost)) || above(want.bound, got.cost) || !model.Relaxed((*problem.Problem)(p)) && !got.proven() {
		t.Errorf("seed %d: %s gives %+v, against %+v", seed, method, got, want)
	}
}

func TestMagnitudesFarApartInOneProblem(t *testing.T) {
	api, ctx := highstest.API(t), t.Context()
	for seed := range uint64(alloctest.Seeds(60)) {
		p := []func(uint64) *allocate.Problem{alloctest.Random, alloctest.RandomPool}[seed%2](seed)
		alloctest.Skew(seed, p)
		got, quick := run(ctx, t, search.Searcher{API: api}, p, unknown), builtin(ctx, p, 1e5)
		agree(t, seed, "the search", p, got, quick)
	}
}

func TestThePlainModelAgreesWithEnumeration(t *testing.T) {
	plain := search.Searcher{API: highstest.API(t), Method: search.PlainMIP}
	for seed := range uint64(alloctest.Seeds(100)) {
		p := alloctest.Random(seed)
		got, whole := run(t.Context(), t, plain, p, unknown), alloctest.Enumerate(p)
		if above(got.bound, whole) || !alloctest.Splits(p) && !alloctest.Same(got.cost, whole) {
			t.Errorf("seed %d: the model gives %+v, and enumeration %v", seed, got, whole)
		}
	}
}

func TestPoolsAgreeWithThePlainModel(t *testing.T) {
	api, ctx := highstest.API(t), t.Context()
	for seed := range uint64(alloctest.Seeds(80)) {
		p := alloctest.RandomPool(seed)
		plain := run(ctx, t, search.Searcher{API: api, Method: search.PlainMIP}, p, unknown)
		agree(t, seed, "the tree", p, run(ctx, t, search.Searcher{API: api, Method: search.Tree}, p, unknown), plain)
		agree(t, seed, "the built-in solver", p, builtin(ctx, p, 1e6), plain)
	}
}

// These are too large for the plain model, and large enough to need real branching.
func TestLargerProblemsAgreeAcrossMethods(t *testing.T) {
	api, ctx := highstest.API(t), t.Context()
	tree := search.Searcher{API: api, Method: search.Tree, Threads: 2}
	for seed := range uint64(alloctest.Seeds(4)) {
		spec := alloctest.PoolSpec{
			Operators: 14, Singles: []int{4, 7, 10, 14}[seed%4], Spare: int(seed % 3),
			Single: alloctest.Range{Min: 0.05, Max: 0.5}, Free: alloctest.Range{Max: 0.2 + float64(seed%3)},
		}
		pool := alloctest.Pool(seed, spec)
		for n := range pool.Nodes {
			pool.Nodes[n].Price = []float64{1, 0.02, 0}[seed%5%3]
		}
		want := run(ctx, t, tree, pool, unknown)
		agree(t, seed, "the tree on a pool", pool, want, want)
		agree(t, seed, "the built-in solver on a pool", pool, builtin(ctx, pool, 1e7), want)

		mixed := alloctest.Mixed(seed, 8, 3)
		want = run(ctx, t, search.Searcher{API: api, Method: search.PlainMIP}, mixed, unknown)
		agree(t, seed, "the tree on a mixed cluster", mixed, run(ctx, t, tree, mixed, unknown), want)
	}
}
