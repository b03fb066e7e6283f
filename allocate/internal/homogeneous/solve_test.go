package homogeneous

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"
)

type result struct{ cost, bound float64 }

// run prices the placements that it hears of itself.
func run(ctx context.Context, p *abstraction, opts Options) result {
	got := result{cost: math.Inf(1)}
	opts.Known, opts.Bound = func() float64 { return got.cost }, func(bound float64) { got.bound = bound }
	solve(ctx, p, opts, func(found placement) {
		got.cost = p.Price * float64(len(found.Servers)+found.RestServers)
		for _, content := range append(found.Servers, found.Rest) {
			for _, l := range p.Links {
				got.cost += l.Weight * math.Abs(content[l.A]-content[l.B]) / 2
			}
		}
	})
	return got
}

// Their volume fits on two servers, but no two of them fit together.
func TestWholeOperatorsCanNeedMoreServersThanTheirVolume(t *testing.T) {
	big := operator{Size: []float64{0.6}, Whole: true}
	for servers, want := range map[int]float64{2: math.Inf(1), 3: 3} {
		got := run(t.Context(), &abstraction{Operators: []operator{big, big, big, {Size: []float64{0.1}}}, Price: 1, Servers: servers}, Options{})
		if got.cost != want && math.Abs(got.cost-want) > 1e-9 || got.bound < want-1e-7 {
			t.Errorf("on %d servers: got %v over %v, want %v", servers, got.cost, got.bound, want)
		}
	}
}

func TestASearchInTurnsEndsAsOneInAPiece(t *testing.T) {
	p, turns := randomProblem(rand.New(rand.NewPCG(1, 2)), 20, 8), 0
	want := run(t.Context(), p, Options{})
	got := run(t.Context(), p, Options{Work: 10, Renew: func() int64 { turns++; return 10 }})
	if turns < 2 || math.Abs(got.cost-want.cost)+math.Abs(got.bound-want.bound) > 1e-9 {
		t.Errorf("%d turns gave %v over %v, want %v over %v", turns, got.cost, got.bound, want.cost, want.bound)
	}
}

func TestACancelledSearchClaimsNoProof(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p := randomProblem(rand.New(rand.NewPCG(1, 2)), 40, 20)
	if got := run(ctx, p, Options{Threads: 2}); got.bound > p.Price*float64(p.Servers) {
		t.Errorf("the bound is %v", got.bound)
	}
}

// cheapestPartition returns the optimum of whole operators, by trying for each set
// of them every server that holds its first.
func cheapestPartition(g *graph) float64 {
	best, load := make([]float64, 1<<g.n), make([]float64, g.dims)
	for left := mask(1); left <= below(g.n); left++ {
		best[left] = math.Inf(1)
		for server := left; server != 0; server = (server - 1) & left {
			if server.has(left.first()) && bits.OnesCount64(uint64(server&below(g.pinned))) <= 1 && g.fits(load, server) {
				best[left] = min(best[left], g.price+g.boundary(set{server})+best[left&^server])
			}
		}
	}
	return best[below(g.n)] * g.scale
}

func TestBranchAndPriceMatchesEnumeration(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := randomProblem(r, 11, 11)
		for i := range r.IntN(3) {
			p.Operators[i].Pinned = true
		}
		want, got := cheapestPartition(newGraph(p)), run(t.Context(), p, Options{Threads: 1 + int(seed%2)})
		if math.Abs(got.cost-want) > 1e-7 || math.Abs(got.bound-want) > 1e-7*max(1, want) {
			t.Errorf("seed %d: got %v over %v, want %v", seed, got.cost, got.bound, want)
		}
	}
}
