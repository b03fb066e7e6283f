package optimize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func explain(t *testing.T, w *optimize.World, queries []query.Query, node string) query.Explanation {
	t.Helper()
	req := optimize.Request{Queries: queries}
	req.Running = solve(t, w, req).Queries
	e, err := find(t, w, req).Explain(unmeasured, req.Running[0], node)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestExplainFollowsAnOperatorToItsNode(t *testing.T) {
	w, queries := figure3World(0.9), parse(t, figure3)
	e := explain(t, w, queries, "")
	op := e.Operators[2]
	if op.Ideal[1] < 55 || op.Ideal[1] > 60 || op.Region[0] != "n2" || op.MappingErrorMs < 10 || op.MappingErrorMs > 15 {
		t.Errorf("got %+v", op)
	}
	req := optimize.Request{Queries: queries, Running: []query.Placement{placedAt(t, queries[0], "n1")}}
	there, err := find(t, w, req).Price(unmeasured)
	if next := op.Alternatives[0]; err != nil || next.Node != "n1" || !near(*next.ExtraCost, there.Total()-e.Cost) {
		t.Errorf("the next best is %+v, but on n1 it costs %v more (%v)", next, there.Total()-e.Cost, err)
	}
}

func TestExplainNamesTheRuleThatExcludesANode(t *testing.T) {
	nodes := row(6, func(_ int, n *optimize.Node) { n.Labels = map[string]string{"area": "eu"} })
	nodes[2].Labels, nodes[3].Admission, nodes[3].Why, nodes[4].Capacity[query.CPU] = nil, optimize.PinsOnly, "draining", 1
	w, queries := optimize.NewWorld(nodes, nil), pipe(t, "requires: {area: eu}, apart: [in], demand: {cpu: 2}")
	for node, want := range map[string]string{
		"n0": "apart from in", "n1": "it runs there", "n2": "lacks the label area=eu", "n3": "draining",
		"n4": "1 of cpu left, and 2 is needed", "n5": "traffic +8",
	} {
		got := explain(t, w, queries, node).Operators[1].Alternatives[0]
		if !strings.Contains(got.Reason, want) || (got.ExtraCost != nil) != (node == "n1" || node == "n5") {
			t.Errorf("%s: got %+v, want %q", node, got, want)
		}
	}
	if _, err := find(t, w, optimize.Request{Queries: queries}).Explain(unmeasured, query.Placement{Name: "q"}, "atlantis"); err == nil {
		t.Error("an unknown node was explained")
	}
}

func TestExplainPricesTheShapesThatLost(t *testing.T) {
	got := explain(t, loadedNode(), parse(t, sieves), "").RunnersUp
	if !slices.EqualFunc(got, []query.RunnerUp{{Shape: "as written", Cost: 9.5}}, func(a, b query.RunnerUp) bool {
		return a.Shape == b.Shape && near(a.Cost, b.Cost)
	}) {
		t.Errorf("the runners-up are %+v", got)
	}
}

func TestExplainCountsTheReadersOfASharedOperator(t *testing.T) {
	sources := [3]string{"n1", "n1", "n0"}
	queries := []query.Query{subscriber("a", 0, sources, "n1"), subscriber("b", 0, sources, "n1")}
	// From n1 to n3, three sources of 5 MB/s and two readers of 3 MB/s each go 2 ms further.
	got := explain(t, optimize.NewWorld(row(4, nil), nil), queries, "n3").Operators[3].Alternatives[0]
	if !near(*got.ExtraCost, 2*(15+6)) {
		t.Errorf("got %v: %s", *got.ExtraCost, got.Reason)
	}
}

func TestExplainWordsAShortageOnceAtItsWorst(t *testing.T) {
	nodes := row(2, nil)
	nodes[1].Capacity[query.CPU] = 1
	for demand, want := range map[string]string{
		"2":      "it has 1 of cpu left, and 2 is needed",
		"[2, 3]": "it has 1 of cpu left, and 3 is needed in period night",
	} {
		queries := parse(t, `{name: q, periods: [day, night], operators: [{name: x, demand: {cpu: `+demand+`}}]}`)
		if got := explain(t, optimize.NewWorld(nodes, nil), queries, "n1").Operators[0].Alternatives[0].Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestExplainPricesANodeWhereOnlyAPartWouldFit(t *testing.T) {
	nodes := row(3, nil)
	nodes[2].Capacity[query.CPU] = 1
	queries := parse(t, `{name: q, operators: [{name: in, node: n0, rate: 5MB/s}, {name: x, inputs: [in], distribution: free, demand: {cpu: 2}}]}`)
	got := explain(t, optimize.NewWorld(nodes, nil), queries, "n2").Operators[1].Alternatives[0]
	const want = "for all of it, it has 1 of cpu left, and 2 is needed; given room, traffic +10, load +0, node prices +0"
	if got.Reason != want || got.ExtraCost != nil {
		t.Errorf("got %q at a cost of %v, want %q and no cost", got.Reason, got.ExtraCost, want)
	}
}
