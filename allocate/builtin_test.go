package allocate_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
)

// everyRule is a query that uses the whole model, as an agent might meet it.
var everyRule = alloctest.RegionsSpec{Queries: 1, Operators: 12, Nodes: 24, Fill: 0.25, Price: 1, Split: 0.6, Cycles: 0.2, Rules: 0.25}

func proven(s allocate.Solution) bool { return alloctest.Same(s.Cost, s.Bound) }

func TestAnEmptyProblemCostsNothing(t *testing.T) {
	for _, p := range []*allocate.Problem{{}, site(1, 1)} {
		if s := solve(t, p, allocate.Options{}); s.Cost != 0 {
			t.Errorf("it costs %g", s.Cost)
		}
	}
}

func TestForestsAreSolvedExactlyWithoutSearch(t *testing.T) {
	for seed := range uint64(alloctest.Seeds(10)) {
		p := alloctest.Regions(seed, alloctest.RegionsSpec{Queries: 2, Operators: 2, Nodes: 5})
		if s := solve(t, p, allocate.Options{Work: 100}); !proven(s) || !near(s.Cost, alloctest.Enumerate(p)) {
			t.Errorf("seed %d: cost %g, bound %g, optimum %g", seed, s.Cost, s.Bound, alloctest.Enumerate(p))
		}
	}
}

func TestWorkMakesASolveRepeatableAndProgressOnlyImproves(t *testing.T) {
	for seed := range uint64(alloctest.Seeds(4)) {
		p := alloctest.Regions(seed, everyRule)
		cost, bound := math.Inf(1), 0.0
		first := solve(t, p, allocate.Options{Work: 10_000, Progress: func(c, b float64) {
			if c > cost*(1+1e-9) || b < bound*(1-1e-9) {
				t.Errorf("seed %d: progress went from %g over %g to %g over %g", seed, cost, bound, c, b)
			}
			cost, bound = c, b
		}})
		if first.Cost != cost || first.Bound != bound {
			t.Errorf("seed %d: the last progress was %g over %g, and the result %g over %g", seed, cost, bound, first.Cost, first.Bound)
		}
		if diff := cmp.Diff(first, solve(t, p, allocate.Options{Work: 10_000})); diff != "" {
			t.Errorf("seed %d: %s", seed, diff)
		}
		if diff := cmp.Diff(alloctest.Regions(seed, everyRule), p); diff != "" {
			t.Errorf("seed %d: solving changed the problem: %s", seed, diff)
		}
	}
}

func TestAnEndedContextStillGivesAPlan(t *testing.T) {
	p := alloctest.Regions(1, everyRule)
	good := solve(t, p, allocate.Options{Work: 10_000})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	from := func(start [][]allocate.Share) float64 {
		s, err := allocate.Builtin{}.Solve(ctx, p, allocate.Options{Start: start})
		return checked(t, p, s, err).Cost
	}
	if cold, warm := from(nil), from(good.Shares); cold <= good.Cost || warm != good.Cost {
		t.Errorf("a search gave %g, none gave %g, and none from its result %g", good.Cost, cold, warm)
	}
	broken := make([][]allocate.Share, len(p.Operators))
	broken[1], broken[2] = []allocate.Share{{Node: -1, Fraction: 1}}, on(7)
	from(broken)
	from(broken[:2])
}

func TestAnOverloadMovesOnlyWhatDoesNotFit(t *testing.T) {
	p := site(3, 4, 4, 4)
	a, b := split("a", 6), whole("b", 1)
	a.Running, b.Running = on(0.5, 0.5), on(1)
	a.MoveCost, a.StartCost, b.MoveCost, b.StartCost = 1, 1, 1, 1
	p.Operators = []allocate.Operator{a, b}
	s := solve(t, p, allocate.Options{})
	if x := byNode(p, s.Shares[0]); !near(x[0], 1.0/3) || !near(x[1], 2.0/3) || s.Shares[1][0].Node != 0 || !proven(s) {
		t.Errorf("got %v at %g over %g", s.Shares, s.Cost, s.Bound)
	}
}

func TestEvenTheFirstPlanKeepsWhatStillFits(t *testing.T) {
	p := site(4, 4, 2, 8)
	a := split("a", 12)
	a.Running, a.MoveCost = on(1.0/3, 1.0/3, 1.0/3), 1
	p.Operators = []allocate.Operator{a}
	if s := solve(t, p, allocate.Options{Work: 1}); !near(s.Cost, 1.0/6) {
		t.Errorf("%g of the operator moved, to %v", s.Cost, s.Shares)
	}
}

func TestTightProblemsGetAPlanBeforeAndAfterAChange(t *testing.T) {
	spec := alloctest.RegionsSpec{Queries: 1, Operators: 14, Nodes: 10, Fill: 0.93, Price: 1, Split: 0.6, Cycles: 0.2}
	for seed := range uint64(alloctest.Seeds(4)) {
		p := alloctest.Regions(seed, spec)
		alloctest.Disturb(p, solve(t, p, allocate.Options{Work: 10_000}), 0.1)
		solve(t, p, allocate.Options{Work: 10_000})
	}
}

// These once ended early on a poor plan: at a cycle or at a shuffle.
func TestKnownTrapsAreEscaped(t *testing.T) {
	for seed, want := range map[uint64]float64{101755: 0.1, 100517: 0.0302334, 101522: 3, 9104: 2.5} {
		if s := solve(t, alloctest.Random(seed), allocate.Options{}); s.Cost > want*(1+1e-6) {
			t.Errorf("seed %d: cost %g, want %g", seed, s.Cost, want)
		}
	}
}

func TestIndependentQueriesCostWhatEachDoesAlone(t *testing.T) {
	p, want := site(), 0.0
	for q := range 30 {
		// Each needs two of its own three nodes, of which the larger is dearer.
		p.Nodes = append(p.Nodes, allocate.Node{Free: []float64{2}, Price: 1},
			allocate.Node{Free: []float64{2}, Price: 2}, allocate.Node{Free: []float64{3}, Price: 4 + float64(q)})
		a, b := split("a", 2.5), whole("b", 1)
		a.Candidates = []int{3 * q, 3*q + 1, 3*q + 2}
		b.Candidates = a.Candidates
		p.Operators = append(p.Operators, a, b)
		p.Streams = append(p.Streams, allocate.Stream{From: 2 * q, To: 2*q + 1, Weight: 1})
		want += 3 + 0.6
	}
	if s := solve(t, p, allocate.Options{}); !near(s.Cost, want) || !proven(s) {
		t.Errorf("cost %g and bound %g, want %g", s.Cost, s.Bound, want)
	}
}

func TestManyQueriesOnSharedNodesImproveOnTheFirstPlan(t *testing.T) {
	p := alloctest.Regions(1, alloctest.RegionsSpec{Queries: 10, Operators: 6, Nodes: 40, Fill: 0.4, Price: 1, Split: 0.4, Cycles: 0.1, Rules: 0.05})
	if first, later := solve(t, p, allocate.Options{Work: 1}), solve(t, p, allocate.Options{Work: 60_000}); later.Cost > 0.8*first.Cost {
		t.Errorf("the cost went from %g only to %g", first.Cost, later.Cost)
	}
}

// No three of these items share a node, which their total demand does not show.
func TestPackingIsProvenBeyondTheTotalDemand(t *testing.T) {
	p := site()
	for k := range 70 {
		p.Nodes = append(p.Nodes, allocate.Node{Free: []float64{1}, Price: 1})
		p.Operators = append(p.Operators, whole("item", 0.35+0.001*float64(k)))
	}
	if s := solve(t, p, allocate.Options{Work: 500_000}); s.Cost != 35 || s.Bound != 35 {
		t.Errorf("cost %g, bound %g", s.Cost, s.Bound)
	}
}

func TestPackingInSeveralDimensionsIsProvenByPatterns(t *testing.T) {
	p, random := site(), rand.New(rand.NewPCG(1, 1))
	p.Dimensions = []allocate.Dimension{{Resource: "cpu"}, {Resource: "memory"}, {Resource: "disk"}}
	totals := make([]float64, 3)
	for n := range 24 {
		// Unequal prices keep branch-and-price out of it.
		p.Nodes = append(p.Nodes, allocate.Node{Free: []float64{150, 150, 150}, Price: 1 + float64(n/20)})
		item := whole("item", 0, 0, 0)
		for d := range totals {
			item.Demand[d] = float64(20 + random.IntN(81))
			totals[d] += item.Demand[d] / 150
		}
		p.Operators = append(p.Operators, item)
	}
	if s := solve(t, p, allocate.Options{Work: 100_000}); !proven(s) || s.Cost <= math.Ceil(slices.Max(totals)) {
		t.Errorf("cost %g, bound %g, demands %v", s.Cost, s.Bound, totals)
	}
}

func TestALargePoolGetsTheFewestServersInFewPieces(t *testing.T) {
	const operators, spare = 300, 100
	p := alloctest.Scenario3(1, operators, spare)
	s := solve(t, p, allocate.Options{Work: 60_000})
	servers, pieces := describe(s)
	if servers != len(p.Nodes)-spare || s.Bound < float64(servers) || pieces > 10*operators {
		t.Errorf("%d of %d servers in %d pieces, with the bound %g", servers, len(p.Nodes), pieces, s.Bound)
	}
}

func describe(s allocate.Solution) (servers, pieces int) {
	used := make(map[int]bool)
	for _, shares := range s.Shares {
		for _, share := range shares {
			used[share.Node], pieces = true, pieces+1
		}
	}
	return len(used), pieces
}

// If flows could be chosen, equal shares at both ends would cost nothing.
func TestAShuffleSplitAtBothEndsGetsItsTrueCost(t *testing.T) {
	p := &allocate.Problem{
		Dimensions: []allocate.Dimension{{Resource: "cpu"}},
		Nodes:      []allocate.Node{{Free: []float64{2}}, {Free: []float64{1}}, {Free: []float64{0.5}}},
		RTT:        [][]float64{{1}},
		Operators:  []allocate.Operator{{Demand: []float64{2}, Split: true}, {Demand: []float64{1}, Split: true, Keyed: true}},
		Streams:    []allocate.Stream{{From: 0, To: 1, Weight: 1, Routing: allocate.Shuffle}},
	}
	const steps = 12
	var spreads [][]allocate.Share
	for a := range steps + 1 {
		for b := range steps + 1 - a {
			first, second := float64(a)/steps, float64(b)/steps
			spreads = append(spreads, []allocate.Share{{Node: 0, Fraction: first}, {Node: 1, Fraction: second}, {Node: 2, Fraction: 1 - first - second}})
		}
	}
	best := math.Inf(1)
	for _, sender := range spreads {
		for _, reader := range spreads {
			best = min(best, costOf(p, [][]allocate.Share{sender, reader}))
		}
	}
	if s := solve(t, p, allocate.Options{}); best == 0 || s.Cost > best*(1+1e-6) {
		t.Errorf("got %v, and the best on a grid is %v", s.Cost, best)
	}
}
