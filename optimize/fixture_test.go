package optimize_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/costspace"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// work is enough for the built-in solver on small cases, and makes it repeatable.
var work = allocate.Options{Work: 5000}

var unmeasured = optimize.Measurements{}

// at returns a free node of 4 cores in a plane whose distances are RTTs.
func at(name string, x, y float64) optimize.Node {
	return optimize.Node{
		Node:       query.Node{Name: name, Capacity: query.Resources{query.CPU: 4}},
		Coordinate: costspace.Coordinate{Vec: [costspace.Dimensions]float64{x, y}},
	}
}

// with returns a node after a change.
func with(n optimize.Node, change func(*optimize.Node)) optimize.Node {
	change(&n)
	return n
}

// servers returns a pool whose nodes cost 1 and are 1 ms apart.
func servers(count int, cores float64) query.Cluster {
	c := query.Cluster{Latency: query.Latency{UniformMs: 1}}
	for i := range count {
		c.Nodes = append(c.Nodes, query.Node{Name: fmt.Sprint("n", i), Price: 1, Capacity: query.Resources{query.CPU: cores}})
	}
	return c
}

func parse(t testing.TB, text string) []query.Query {
	t.Helper()
	queries, err := query.ParseQueries("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return queries
}

func find(t testing.TB, w *optimize.World, req optimize.Request) *optimize.Region {
	t.Helper()
	region, err := w.FindRegion(req)
	if err != nil {
		t.Fatal(err)
	}
	return region
}

func attempt(t testing.TB, w *optimize.World, req optimize.Request, m optimize.Measurements) (query.Plan, error) {
	region, err := w.FindRegion(req)
	if err != nil {
		return query.Plan{}, err
	}
	return region.Solve(t.Context(), allocate.Builtin{}, m, work)
}

func solve(t testing.TB, w *optimize.World, req optimize.Request) query.Plan {
	t.Helper()
	plan, err := attempt(t, w, req, unmeasured)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// planOn plans a query file on some nodes.
func planOn(t testing.TB, text string, nodes ...optimize.Node) query.Plan {
	t.Helper()
	return solve(t, optimize.NewWorld(nodes, nil), optimize.Request{Queries: parse(t, text)})
}

func refusal(t testing.TB, err error) *optimize.NoPlacementError {
	t.Helper()
	refused, is := errors.AsType[*optimize.NoPlacementError](err)
	if !is {
		t.Fatalf("got %v, want a refusal", err)
	}
	return refused
}

func operator(t testing.TB, p query.Placement, name string) query.PlacedOperator {
	t.Helper()
	i := slices.IndexFunc(p.Operators, func(op query.PlacedOperator) bool { return op.Name == name })
	if i < 0 {
		t.Fatalf("%s has no operator %s: %+v", p.Name, name, p.Operators)
	}
	return p.Operators[i]
}

func wantOn(t testing.TB, p query.Placement, name string, nodes ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(operator(t, p, name).Shares)); !slices.Equal(got, nodes) {
		t.Errorf("%s is on %v, want %v", name, got, nodes)
	}
}

func steps(p query.Placement) []string {
	var names []string
	for _, op := range p.Operators {
		if op.StepOf != "" {
			names = append(names, op.Name)
		}
	}
	slices.Sort(names)
	return names
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(1, math.Abs(a), math.Abs(b)) }

func wantCost(t testing.TB, plan query.Plan, want float64) {
	t.Helper()
	if !near(plan.Cost, want) {
		t.Errorf("the cost is %v, want %v", plan.Cost, want)
	}
}

func wantProof(t testing.TB, plan query.Plan, scope query.Scope) {
	t.Helper()
	if plan.Status != query.Optimal || plan.Scope != scope {
		t.Errorf("the plan is %s in %s, want optimal in %s", plan.Status, plan.Scope, scope)
	}
}
