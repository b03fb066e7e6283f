package optimize_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func TestPerInputCopiesRunWhereTheirInputsArise(t *testing.T) {
	plan := planOn(t, `
name: q
operators:
  - {name: a, node: west, rate: 3MB/s}
  - {name: b, node: east, rate: 1MB/s}
  - {name: parse, inputs: [a, b], distribution: per_input, selectivity: 0.1, demand: {cpu: 4}}
  - {name: out, inputs: [parse], node: middle}`, at("west", 0, 0), at("middle", 50, 0), at("east", 100, 0))
	wantOn(t, plan.Queries[0], "parse~a", "west")
	wantOn(t, plan.Queries[0], "parse~b", "east")
	wantCost(t, plan, 20)
}

// total returns an aggregate of inputs that all arise on n0, where its output is read.
func total(t *testing.T, inputs int, fields string) []query.Query {
	var sources, names []string
	for i := range inputs {
		names, sources = append(names, fmt.Sprint("s", i)), append(sources, fmt.Sprintf("{name: s%d, node: n0, rate: 1MB/s}", i))
	}
	return parse(t, fmt.Sprintf("{name: q, operators: [%s, {name: sum, kind: aggregate, rate: 1kB/s, inputs: [%s], %s}, {name: out, inputs: [sum], node: n0}]}",
		strings.Join(sources, ", "), strings.Join(names, ", "), fields))
}

func TestStepsRelieveANodeAndMergeAgain(t *testing.T) {
	for _, inputs := range []int{4, 6, 12} { // every shape, every subset, and the bounded search
		req := optimize.Request{Queries: total(t, inputs, "demand: {cpu: 6}"), Moves: optimize.MoveCost{PerStart: 0.01}}
		large := optimize.NewWorld(row(6, func(_ int, n *optimize.Node) { n.Capacity[query.CPU] = 8 }), nil)
		for _, phase := range []struct {
			world *optimize.World
			split bool
		}{{large, false}, {optimize.NewWorld(row(6, nil), nil), true}} {
			req.Running = solve(t, phase.world, req).Queries
			if got := steps(req.Running[0]); (got != nil) != phase.split {
				t.Errorf("%d inputs: the steps are %v", inputs, got)
			}
		}
		if plan := solve(t, large, req); plan.Cost != 0 {
			t.Errorf("%d inputs: with room again it costs %v, with steps %v", inputs, plan.Cost, steps(plan.Queries[0]))
		}
	}
}

func TestSixtyFourInputsAreSearchedWithinBounds(t *testing.T) {
	queries := total(t, 64, "state: 0")
	for i, site := range rand.New(rand.NewPCG(1, 1)).Perm(64) {
		queries[0].Operators[i].Node = fmt.Sprint("n", site%8)
	}
	plan := solve(t, optimize.NewWorld(row(8, nil), nil), optimize.Request{Queries: queries})
	wantCost(t, plan, 0.007) // each site adds its own, and passes 1 kB/s on to the next
	if plan.Scope != query.ScopeRegion || !slices.ContainsFunc(plan.Notes, func(note string) bool { return strings.Contains(note, "bounded") }) {
		t.Errorf("the scope is %s and the notes are %q", plan.Scope, plan.Notes)
	}
}

func TestALongChainPutsItsMostSelectiveFilterFirst(t *testing.T) {
	text := "{name: f0, node: n0, rate: 1MB/s}"
	for i := range 20 {
		text += fmt.Sprintf(", {name: f%d, inputs: [f%d], kind: filter, selectivity: %g}", i+1, i, 1-float64(i)/20)
	}
	nodes := row(1, func(_ int, n *optimize.Node) { n.Load = query.Resources{query.CPU: 0.5} })
	if first := planOn(t, "{name: q, operators: ["+text+"]}", nodes...).Queries[0].Streams[0]; first.To != "f20" {
		t.Errorf("the first stream is %+v", first)
	}
}

func TestAChangeOfShapePaysForWhatItStartsAndAbandons(t *testing.T) {
	queries := total(t, 4, "state: 2GB")
	w := optimize.NewWorld(row(11, nil), nil)
	place := func(node string, moves optimize.MoveCost, running []query.Placement) []query.Placement {
		queries[0].Operators[0].Node, queries[0].Operators[1].Node = node, node
		queries[0].Operators[4].Node = "n0"
		return solve(t, w, optimize.Request{Queries: queries, Running: running, Moves: moves}).Queries
	}
	// A step on n10 saves 19.99. It starts, and the last step reads new streams.
	whole := place("n0", optimize.MoveCost{}, nil)
	if got := steps(place("n10", optimize.MoveCost{PerStart: 10}, whole)[0]); got != nil {
		t.Errorf("starts that cost 20 gave the steps %v", got)
	}
	split := place("n10", optimize.MoveCost{PerStart: 9.9}, whole)
	if got := steps(split[0]); !slices.Equal(got, []string{"sum~s0+s1"}) {
		t.Fatalf("starts that cost 19.8 gave the steps %v", got)
	}
	// Back on n0 the step only wastes 20.01, and holds 1 GB.
	wantOn(t, place("n0", optimize.MoveCost{PerGB: 20.1}, split)[0], "sum~s0+s1", "n10")
	if op := place("n0", optimize.MoveCost{PerGB: 19.9}, split)[0].Operators; slices.ContainsFunc(op, func(op query.PlacedOperator) bool { return op.Shares["n10"] > 0 }) {
		t.Errorf("it stayed on n10: %+v", op)
	}
}

func TestAMoveMustPay(t *testing.T) {
	queries := pipe(t, "state: 1GB")
	req := optimize.Request{Queries: queries, Running: []query.Placement{placedAt(t, queries[0], "n5")}}
	w := optimize.NewWorld(row(6, nil), nil)
	for moves, node := range map[optimize.MoveCost]string{
		{PerStart: 3, PerShare: 3, PerGB: 3}: "n0", {PerStart: 4, PerShare: 4, PerGB: 3}: "n5",
	} {
		req.Moves = moves
		plan := solve(t, w, req)
		wantOn(t, plan.Queries[0], "work", node)
		wantCost(t, plan, map[string]float64{"n0": 0, "n5": 10}[node])
	}
}

func TestAdmissionDecidesWhatStaysAndWhatComes(t *testing.T) {
	queries := pipe(t, "selectivity: 1")
	for admission, node := range map[optimize.Admission]string{optimize.RunningOnly: "n1", optimize.PinsOnly: "n2"} {
		w := optimize.NewWorld(row(3, func(i int, n *optimize.Node) {
			if i < 2 {
				n.Admission = admission
			}
		}), nil)
		req := optimize.Request{Queries: queries, Running: []query.Placement{placedAt(t, queries[0], "n1")}}
		wantOn(t, solve(t, w, req).Queries[0], "work", node)
		if _, err := find(t, w, req).Price(unmeasured); (err != nil) != (admission == optimize.PinsOnly) {
			t.Errorf("admission %d: Price returned %v", admission, err)
		}
	}
}

func TestPriceNamesANodeThatIsGone(t *testing.T) {
	queries := pipe(t, "selectivity: 1")
	req := optimize.Request{Queries: queries, Running: []query.Placement{placedAt(t, queries[0], "n9")}}
	w := optimize.NewWorld(row(2, nil), nil)
	if _, err := find(t, w, req).Price(unmeasured); err == nil || !strings.Contains(err.Error(), "n9, which is gone") {
		t.Errorf("got %v", err)
	}
	wantOn(t, solve(t, w, req).Queries[0], "work", "n0")
}

func TestHeldOperatorsKeepTheirSharesAndSlots(t *testing.T) {
	queries := pipe(t, "distribution: keyed, key: road, demand: {cpu: 6}")
	before := solve(t, optimize.NewWorld(row(3, nil), nil), optimize.Request{Queries: queries})
	roomy := optimize.NewWorld(row(3, func(_ int, n *optimize.Node) { n.Capacity[query.CPU] = 8 }), nil)
	*queries[0].Operators[0].Rate *= 2
	for _, hold := range [][]string{{"q/work"}, {"q/in", "q/work", "q/out"}} {
		after := solve(t, roomy, optimize.Request{Queries: queries, Running: before.Queries, Hold: hold})
		if !reflect.DeepEqual(after.Queries[0].Operators, before.Queries[0].Operators) {
			t.Errorf("holding %v changed %+v to %+v", hold, before.Queries[0].Operators, after.Queries[0].Operators)
		}
		wantCost(t, after, 2*before.Cost)
	}
}
