package allocate_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
)

func TestCompleteNamesTheBrokenRule(t *testing.T) {
	for _, c := range []struct {
		want   string
		change func(p *allocate.Problem)
		a, b   []allocate.Share
	}{
		{"add up to 0.5", nil, on(0.5), on(0, 1)},
		{"add up to NaN", nil, on(math.NaN()), on(0, 1)},
		{"there are 3 nodes", nil, on(0, 0, 0, 1), on(0, 1)},
		{"n2 would hold 2 cores of cpu, but it has 1 core free", nil, on(0, 0, 1), on(0, 0, 1)},
		{"a is on 2 nodes, but may use only 1", nil, on(0.5, 0.5), on(0, 1)},
		{"b is on 3 nodes, but may use only 2", func(p *allocate.Problem) { p.Operators[1].MaxNodes = 2 }, on(1), on(0.2, 0.4, 0.4)},
		{"a may not run on n0", func(p *allocate.Problem) { p.Operators[0].Candidates = []int{1} }, on(1), on(0, 1)},
		{"a is fixed", func(p *allocate.Problem) { p.Operators[0].Fixed = on(0, 1) }, on(1), on(0, 1)},
		{"must be kept apart", func(p *allocate.Problem) { p.Apart = []allocate.Apart{{A: 0, B: 1, Domain: []int{7, 7, 8}}} }, on(1), on(0, 1)},
		{"cannot reach each other", func(p *allocate.Problem) { p.RTT[0][0] = math.Inf(1) }, on(1), on(0.5, 0.5)},
	} {
		p := site(4, 4, 1)
		p.Operators, p.Streams = []allocate.Operator{whole("a", 1), split("b", 1)}, []allocate.Stream{{From: 0, To: 1}}
		if c.change != nil {
			c.change(p)
		}
		if _, err := p.Complete([][]allocate.Share{c.a, c.b}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestCompleteTellsAnExactFitFromAnExcess(t *testing.T) {
	for _, unit := range []float64{1e-6, 1, 1 << 40} {
		p := site(0.3 * unit)
		p.Operators = []allocate.Operator{whole("a", 0.1*unit), whole("b", 0.2*unit)}
		complete(t, p, on(1), on(1))
		p.Operators[1].Demand[0] *= 1 + 1e-7
		if _, err := p.Complete([][]allocate.Share{on(1), on(1)}); err == nil {
			t.Errorf("in units of %g an excess passed", unit)
		}
	}
}

func TestCompleteKeepsDustOnlyWhereItIsNeeded(t *testing.T) {
	for free, want := range map[float64]int{2: 1, 1 - 5e-7: 2} {
		p := site(free, 1)
		p.Operators = []allocate.Operator{split("a", 1)}
		if s := complete(t, p, on(1-5e-7, 5e-7)); len(s.Shares[0]) != want {
			t.Errorf("with %g free the shares are %v", free, s.Shares[0])
		}
	}
}

func TestCompleteRemovesNoiseFromTightPlans(t *testing.T) {
	for seed := range uint64(alloctest.Seeds(20)) {
		p := alloctest.Regions(seed, alloctest.RegionsSpec{Queries: 1, Operators: 6, Nodes: 8, Fill: 0.6, Price: 1, Split: 0.8, Cycles: 0.2})
		exact := solve(t, p, allocate.Options{Work: 2000})
		random := rand.New(rand.NewPCG(seed, 0))
		noisy := make([][]allocate.Share, len(exact.Shares))
		for i, shares := range exact.Shares {
			for n, x := range byNode(p, shares) {
				noisy[i] = append(noisy[i], allocate.Share{Node: n, Fraction: x*(1+1e-7*random.NormFloat64()) + 1e-9*random.NormFloat64()})
			}
		}
		if s := complete(t, p, noisy...); math.Abs(s.Cost/exact.Cost-1) > 1e-6 {
			t.Errorf("seed %d: noise changed the cost from %g to %g", seed, exact.Cost, s.Cost)
		}
		if again := complete(t, p, exact.Shares...); !cmp.Equal(again.Shares, exact.Shares) {
			t.Errorf("seed %d: completing a solution changed it: %s", seed, cmp.Diff(exact.Shares, again.Shares))
		}
	}
}

func TestFlowsAvoidAnUnreachablePair(t *testing.T) {
	p := site(1, 1, 1)
	apartBy(p, [][]float64{{0, 3, math.Inf(1)}, {3, 0, 5}, {math.Inf(1), 5, 0}})
	p.Operators, p.Streams = []allocate.Operator{split("a", 0), split("b", 0)}, []allocate.Stream{{From: 0, To: 1, Weight: 1}}
	want := []allocate.Flow{{From: 0, To: 1, Fraction: 0.5}, {From: 1, To: 2, Fraction: 0.5}}
	if s := complete(t, p, on(0.5, 0.5), on(0, 0.5, 0.5)); !cmp.Equal(s.Flows[0], want) {
		t.Errorf("the flows are %v", s.Flows[0])
	}
}

// Each stream alone could keep half of its keys local, but no slots give all three that.
func TestACycleOfAlignedStreamsPaysForWhatSlotsCanDo(t *testing.T) {
	for routing, want := range map[allocate.Routing]float64{allocate.Chosen: 1.5, allocate.Aligned: 2} {
		p := site(1, 1, 1)
		p.Operators = []allocate.Operator{keyed("a"), keyed("b"), keyed("c")}
		for _, ends := range [][2]int{{0, 1}, {1, 2}, {0, 2}} {
			p.Streams = append(p.Streams, allocate.Stream{From: ends[0], To: ends[1], Weight: 1, Routing: routing})
		}
		if s := complete(t, p, on(0.5, 0.5), on(0, 0.5, 0.5), on(0.5, 0, 0.5)); !near(s.Cost, want) {
			t.Errorf("routing %d costs %g, want %g", routing, s.Cost, want)
		}
	}
}
