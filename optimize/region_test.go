package optimize_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// row returns nodes n0, n1, ... that are 1 ms apart on a line.
func row(count int, change func(i int, n *optimize.Node)) []optimize.Node {
	nodes := make([]optimize.Node, count)
	for i := range nodes {
		if nodes[i] = at(fmt.Sprint("n", i), float64(i), 0); change != nil {
			change(i, &nodes[i])
		}
	}
	return nodes
}

// pipe returns a query from n0 through an operator "work" back to n0.
func pipe(t testing.TB, fields string) []query.Query {
	t.Helper()
	return parse(t, `{name: q, operators: [{name: in, node: n0, rate: 1MB/s}, {name: work, inputs: [in], `+fields+`}, {name: out, inputs: [work], node: n0}]}`)
}

func TestARegionIsSmallAndSaysSo(t *testing.T) {
	w := optimize.NewWorld(cities(rand.New(rand.NewPCG(1, 1)), 1000), nil)
	req := optimize.Request{Queries: []query.Query{tenOperators(rand.New(rand.NewPCG(1, 1)), 1000)}, MaxNodes: 30}
	region := find(t, w, req)
	nodes := region.Nodes()
	plan, err := region.Solve(t.Context(), allocate.Builtin{}, optimize.Measurements{RTT: func(a, b string) (float64, bool) {
		if !slices.Contains(nodes, a) || !slices.Contains(nodes, b) {
			t.Errorf("it asked about %s and %s, outside the region", a, b)
		}
		return 10, true
	}}, work)
	if err != nil || len(nodes) != 30 || len(plan.Notes) > 0 {
		t.Fatalf("%d nodes, notes %v, error %v", len(nodes), plan.Notes, err)
	}
	wantProof(t, plan, query.ScopeRegion)
}

func TestARegionGrowsUntilTheQueryFits(t *testing.T) {
	w := optimize.NewWorld(row(300, nil), nil)
	plan := solve(t, w, optimize.Request{Queries: pipe(t, "distribution: free, demand: {cpu: 100}"), MaxNodes: 5})
	if shares := operator(t, plan.Queries[0], "work").Shares; len(shares) != 25 || shares["n24"] == 0 {
		t.Errorf("the shares are %v, want the 25 nearest nodes", shares)
	}
}

func TestARegionGrowsWhenMeasurementsRuleItOut(t *testing.T) {
	nodes := row(300, nil)
	full := row(100, func(_ int, n *optimize.Node) { n.Load = query.Resources{query.CPU: 1} })
	plan, err := attempt(t, optimize.NewWorld(nodes, nil), optimize.Request{Queries: pipe(t, "demand: {cpu: 1}")}, optimize.Measurements{Nodes: full})
	if err != nil {
		t.Fatal(err)
	}
	wantOn(t, plan.Queries[0], "work", "n100")
}

func TestAFarButCheapNodeIsNotMissed(t *testing.T) {
	nodes := row(500, func(_ int, n *optimize.Node) { n.Price = 1000 })
	nodes[0].Capacity, nodes[200].Price = nil, 0
	plan := solve(t, optimize.NewWorld(nodes, nil), optimize.Request{Queries: pipe(t, "demand: {cpu: 1}")})
	wantOn(t, plan.Queries[0], "work", "n200")
}

func TestAQueryWithoutPinsGoesWhereItIsCheapest(t *testing.T) {
	nodes := row(500, func(i int, n *optimize.Node) { n.Price = 1 + math.Abs(float64(i-400)) })
	plan := planOn(t, `{name: q, operators: [{name: a, rate: 1MB/s, demand: {cpu: 2}}, {name: b, inputs: [a], demand: {cpu: 2}}]}`, nodes...)
	wantOn(t, plan.Queries[0], "b", "n400")
	wantCost(t, plan, 1)
}

func TestAPoolShowsTheSolverOnlyWhatCouldBeNeeded(t *testing.T) {
	queries := parse(t, `{name: q, operators: [{name: a, rate: 1kB/s, demand: {cpu: 0.6}}, {name: b, inputs: [a], distribution: free, demand: {cpu: 4.2}}]}`)
	plan := solve(t, optimize.FromCluster(servers(5000, 1)), optimize.Request{Queries: queries})
	wantProof(t, plan, query.ScopeCluster)
	if len(plan.Nodes) != 5 || len(plan.Region) > 20 {
		t.Errorf("it uses %d nodes of a region of %d, want 5 of a few", len(plan.Nodes), len(plan.Region))
	}
}

func TestQueriesShareNodesAndTheirPrices(t *testing.T) {
	queries := parse(t, `[{name: a, operators: [{name: x, demand: {cpu: 0.5}}]}, {name: b, operators: [{name: x, demand: {cpu: 0.5}}]}]`)
	wantCost(t, solve(t, optimize.FromCluster(servers(4, 1)), optimize.Request{Queries: queries}), 1)
}

func TestEachQueryIsPricedInItsOwnSpace(t *testing.T) {
	queries := slices.Concat(pipe(t, "selectivity: 1"), pipe(t, "selectivity: 1"))
	queries[1].Name, queries[1].Space = "stores", "disk"
	nodes := row(2, nil)
	nodes[0].Load = query.Resources{"disk": 0.5}
	spaces := map[string]query.Objective{"disk": {Traffic: 3, Load: map[string]float64{"disk": 10}}}
	plan := solve(t, optimize.NewWorld(nodes, spaces), optimize.Request{Queries: queries})
	wantOn(t, plan.Queries[0], "work", "n0")
	wantOn(t, plan.Queries[1], "work", "n1")
	wantCost(t, plan, 6)

	if _, err := optimize.NewWorld(nodes, nil).FindRegion(optimize.Request{Queries: queries}); err == nil || !strings.Contains(err.Error(), `"disk"`) {
		t.Errorf("an unknown space gave %v", err)
	}
}

func TestRoomBindsInEachPeriodThatItNames(t *testing.T) {
	cores := func(n float64) query.Resources { return query.Resources{query.CPU: n} }
	nodes := row(3, nil)
	nodes[0].Room = query.Usage{query.OtherPeriods: cores(0), "day": cores(1), "night": cores(3)}
	nodes[2].Room = query.Usage{query.OtherPeriods: cores(4), "holiday": cores(4)}
	w := optimize.NewWorld(nodes, nil)
	queries := pipe(t, "demand: {cpu: 3}")
	wantOn(t, solve(t, w, optimize.Request{Queries: queries}).Queries[0], "work", "n1")

	queries[0].Periods, queries[0].Operators[1].Demand[query.CPU] = []string{"day", "night"}, query.Amount{1, 3}
	wantOn(t, solve(t, w, optimize.Request{Queries: queries}).Queries[0], "work", "n0")
}

func TestNoStreamCrossesAPairThatIsCutOff(t *testing.T) {
	nodes := row(3, nil)
	nodes[0].Capacity = nil
	cut := func(a, b string) (float64, bool) { return math.Inf(1), a+b == "n0n1" }
	plan, err := attempt(t, optimize.NewWorld(nodes, nil), optimize.Request{Queries: pipe(t, "demand: {cpu: 1}")}, optimize.Measurements{RTT: cut})
	if err != nil {
		t.Fatal(err)
	}
	wantOn(t, plan.Queries[0], "work", "n2")
	if want := "these RTTs are estimated from coordinates: n0 to n2"; !slices.Equal(plan.Notes, []string{want}) {
		t.Errorf("the notes are %q", plan.Notes)
	}
	if delay := plan.Queries[0].DelayMs; !near(delay, 2) {
		t.Errorf("the delay is %v ms, want 2", delay)
	}
}

func TestARefusalGivesEveryCause(t *testing.T) {
	nodes := row(200, nil)
	nodes[7].Labels, nodes[7].Admission, nodes[7].Why = map[string]string{"gpu": "yes"}, optimize.PinsOnly, "draining"
	queries := parse(t, `
name: q
operators:
  - {name: lost, node: atlantis}
  - {name: misplaced, node: n1, requires: {gpu: "yes"}}
  - {name: nowhere, requires: {area: mars}}
  - {name: drained, requires: {gpu: "yes"}}
  - {name: huge, demand: {cpu: 5}}`)
	_, err := attempt(t, optimize.NewWorld(nodes, nil), optimize.Request{Queries: queries}, unmeasured)
	refused := refusal(t, err)
	for _, cause := range []string{"q/lost is pinned to atlantis", "n1, which lacks the label gpu=yes", "area=mars, which no node has", "n7 (draining)", "q/huge"} {
		if !refused.Proven || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q lacks %q", err, cause)
		}
	}
}

func TestARefusalIsAboutTheCluster(t *testing.T) {
	_, err := attempt(t, optimize.NewWorld(row(3000, nil), nil), optimize.Request{Queries: pipe(t, "distribution: free, demand: {cpu: 12001}"), MaxNodes: 10}, unmeasured)
	if !refusal(t, err).Proven || !strings.Contains(err.Error(), "short by 1") {
		t.Errorf("got %v, want a proof that the cluster is one core short", err)
	}
}

func TestAPlanComesEvenWithNoTimeLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	req := optimize.Request{Queries: pipe(t, "distribution: free, demand: {cpu: 10}")}
	plan, err := find(t, optimize.NewWorld(row(40, nil), nil), req).Solve(ctx, allocate.Builtin{}, unmeasured, allocate.Options{})
	if err != nil || len(operator(t, plan.Queries[0], "work").Shares) < 3 {
		t.Errorf("got %+v, %v", plan, err)
	}
}

// reckless returns what a solver must not: everything on the first node.
type reckless struct{}

func (reckless) Solve(_ context.Context, p *allocate.Problem, _ allocate.Options) (allocate.Solution, error) {
	var s allocate.Solution
	for range p.Operators {
		s.Shares = append(s.Shares, []allocate.Share{{Fraction: 1}})
	}
	for range p.Streams {
		s.Flows = append(s.Flows, []allocate.Flow{{Fraction: 1}})
	}
	return s, nil
}

func TestASolversMistakeNeverLeavesSolve(t *testing.T) {
	req := optimize.Request{Queries: pipe(t, "distribution: free, demand: {cpu: 10}")}
	_, err := find(t, optimize.NewWorld(row(4, nil), nil), req).Solve(t.Context(), reckless{}, unmeasured, work)
	if err == nil || !strings.Contains(err.Error(), "n0 is over capacity") {
		t.Errorf("got %v", err)
	}
}

func TestProblemStatesTheRegion(t *testing.T) {
	p := find(t, optimize.NewWorld(row(4, nil), nil), optimize.Request{Queries: pipe(t, "distribution: free, demand: {cpu: 6}")}).Problem()
	if s, err := (allocate.Builtin{}).Solve(t.Context(), p, work); err != nil || !near(s.Cost, 2.0/3) {
		t.Errorf("it solves to %v, %v; want a third of the stream sent 1 ms and back", s.Cost, err)
	}
}
