package allocate_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/alloctest"
)

// With whole operators there is one flow for each stream, so the tests' own checker can
// judge a placement with no help from Complete.
func TestCompleteRefusesJustWhatBreaksALimit(t *testing.T) {
	kept, broken := 0, 0
	for seed := range uint64(alloctest.Seeds(3000)) {
		p := alloctest.RandomNetwork(seed)
		shares := make([][]allocate.Share, len(p.Operators))
		for i := range shares {
			shares[i] = []allocate.Share{{Node: (int(seed) + i*i) % len(p.Nodes), Fraction: 1}}
		}
		unlimited := *p
		unlimited.Limits, unlimited.DelayLimits = nil, nil
		s, err := unlimited.Complete(shares)
		if err != nil {
			continue
		}
		want := check(p, s)
		if _, got := p.Complete(shares); (got == nil) != (want == nil) {
			t.Errorf("seed %d: Complete says %v, and the checker %v", seed, got, want)
		}
		if want == nil {
			kept++
		} else {
			broken++
		}
	}
	if kept < 50 || broken < 50 {
		t.Errorf("%d placements keep the limits and %d break one, too few to show anything", kept, broken)
	}
}

// twoSites has nodes 0 and 1 at one site, and nodes 2 and 3 at another.
func twoSites(operators ...allocate.Operator) *allocate.Problem {
	p := site(4, 4, 4, 4)
	p.RTT, p.Operators = [][]float64{{2, 20}, {20, 2}}, operators
	p.Nodes[2].Site, p.Nodes[3].Site = 1, 1
	return p
}

func TestFlowsGoRoundAThinLink(t *testing.T) {
	for name, routing := range map[string]allocate.Routing{"chosen": allocate.Chosen, "aligned": allocate.Aligned} {
		t.Run(name, func(t *testing.T) {
			p := twoSites(keyed("a"), keyed("b"))
			p.Streams = []allocate.Stream{{From: 0, To: 1, Weight: 1, Rate: 8, Routing: routing}}
			p.Limits = []allocate.Limit{{From: []int{0}, To: []int{1}, Free: 1}}
			// An eighth may go next door, and an eighth then does so at the other site too.
			if s := complete(t, p, on(0.5, 0, 0.5), on(0, 0.5, 0, 0.5)); !near(s.Cost, 0.25*2+0.75*20) {
				t.Errorf("the flows %v cost %g", s.Flows, s.Cost)
			}
		})
	}
}

// Each stream's cheapest flows would send events from node 0 to 1, and from there to 2.
func TestFlowsAvoidASlowPathOfQuickHops(t *testing.T) {
	p := site(1, 1, 1)
	apartBy(p, [][]float64{{0, 10, 12}, {10, 0, 10}, {12, 10, 0}})
	p.Operators = []allocate.Operator{split("a", 0), split("b", 0), split("c", 0)}
	p.Streams = []allocate.Stream{{From: 0, To: 1, Weight: 1}, {From: 1, To: 2, Weight: 1}}
	p.Egress, p.Streams[1].Rate = [][]float64{{0, 0, 20}, {0, 0, 0}, {0, 0, 0}}, 1
	shares := [][]allocate.Share{on(1), on(0.5, 0.5), on(0, 0.5, 0.5)}
	free := complete(t, p, shares...)
	p.DelayLimits = []allocate.DelayLimit{{Streams: []int{0, 1}, MostMs: 6}}
	if limited := complete(t, p, shares...); !near(free.Cost, 15) || !near(limited.Cost, 21) {
		t.Errorf("it costs %g, and %g within the limit", free.Cost, limited.Cost)
	}
}

func TestEgressIsPaidInOneDirection(t *testing.T) {
	p := twoSites(pinned("source", 0, 0), whole("inflate", 1), pinned("sink", 2, 0))
	p.Streams = []allocate.Stream{{From: 0, To: 1, Weight: 1, Rate: 5}, {From: 1, To: 2, Weight: 2, Rate: 1}}
	for want, egress := range map[float64][][]float64{20: {{0, 0}, {9, 0}}, 49: {{0, 9}, {0, 0}}} {
		p.Egress = egress
		if s := solve(t, p, allocate.Options{}); !near(s.Cost, want) || !proven(s) {
			t.Errorf("cost %g over %g, want %g", s.Cost, s.Bound, want)
		}
	}
}

// If flows could be chosen, equal shares at both ends would send nothing.
func TestAShuffleSplitAtBothEndsKeepsToAPort(t *testing.T) {
	p := site(3, 3)
	p.Operators = []allocate.Operator{split("a", 3.5), split("b", 2)}
	p.Streams = []allocate.Stream{{From: 0, To: 1, Weight: 1, Rate: 10, Routing: allocate.Shuffle}}
	p.Limits = []allocate.Limit{{From: []int{0}, Free: 1}, {From: []int{1}, Free: 8}}
	solve(t, p, allocate.Options{})
}

// manyThroughOneUplink returns queries whose filters would all rather run at the far site.
func manyThroughOneUplink(queries int, free float64) *allocate.Problem {
	p := twoSites()
	for n := range p.Nodes {
		p.Nodes[n].Free[0] = float64(queries)
	}
	for q := range queries {
		filter := whole("filter", 1)
		filter.Cost = []float64{50, 50, 0, 0}
		p.Operators = append(p.Operators, pinned("source", 0, 0), filter, pinned("sink", 2, 0))
		p.Streams = append(p.Streams, allocate.Stream{From: 3 * q, To: 3*q + 1, Weight: 1, Rate: 5e6}, allocate.Stream{From: 3*q + 1, To: 3*q + 2, Weight: 0.2, Rate: 1e6})
	}
	p.Limits = []allocate.Limit{{Name: "the uplink of plant", From: []int{0, 1}, Free: free}}
	return p
}

func TestManyQueriesShareAnUplink(t *testing.T) {
	// There is bandwidth for all results, and for ten filters to run at the far site.
	p := manyThroughOneUplink(100, 100e6+10*4e6)
	if s := solve(t, p, allocate.Options{Work: 300_000}); !near(s.Cost, 10*20+90*54) {
		t.Errorf("it costs %g", s.Cost)
	}
}

func TestARefusalNamesTheLimitAndItsShortfall(t *testing.T) {
	delay := allocate.DelayLimit{Name: "the max_delay of q", Streams: []int{0, 1}, MostMs: 8}
	for want, change := range map[string]func(p *allocate.Problem){
		"the uplink of plant would carry 3 MB/s, but it has 2.5 MB/s free: short by 500 kB/s": func(p *allocate.Problem) {
			p.Limits[0].Free = 2.5e6
			p.Limits = append(p.Limits, allocate.Limit{Name: "a port", To: []int{3}, Free: 1e6})
		},
		"the uplink of plant would carry 100 MB/s, but it has 0 B/s free: short by 100 MB/s": func(p *allocate.Problem) {
			*p = *manyThroughOneUplink(100, 0)
		},
		"the uplink of plant would carry 100 MB/s, but it has 99 MB/s free: short by 1 MB/s": func(p *allocate.Problem) {
			*p = *manyThroughOneUplink(100, 99e6)
		},
		"the path from source to sink (n0 -> n2) would take 10 ms, but the max_delay of q is 8 ms: short by 2 ms": func(p *allocate.Problem) {
			p.DelayLimits = []allocate.DelayLimit{delay}
		},
		"no placement keeps the uplink of plant and the max_delay of q together: " +
			"the uplink of plant would carry 7 MB/s, but it has 4 MB/s free: short by 3 MB/s; or " +
			"the path from source to sink (n0 -> n1 -> n2) would take 11 ms, but the max_delay of q is 10 ms: short by 1 ms": func(p *allocate.Problem) {
			delay := delay
			delay.MostMs = 10
			p.Nodes[0].Free[0], p.Limits[0].Free, p.DelayLimits = 0, 4e6, []allocate.DelayLimit{delay}
		},
		"filter, filter and filter together need": func(p *allocate.Problem) {
			p.Operators[1].Demand[0], p.Operators[4].Demand[0], p.Operators[7].Demand[0] = 5, 5, 5
		},
	} {
		p := manyThroughOneUplink(3, math.Inf(1))
		change(p)
		if _, err := (allocate.Builtin{}).Solve(t.Context(), p, allocate.Options{}); !errors.Is(err, allocate.ErrInfeasible) {
			t.Errorf("%s: the solver says %v", want, err)
		}
		if got := p.Diagnose(); !slices.ContainsFunc(got, func(cause string) bool { return strings.HasPrefix(cause, want) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
