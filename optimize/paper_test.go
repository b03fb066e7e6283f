package optimize_test

// The figures of "A Cost-Space Approach to Distributed Query Optimization in Stream
// Based Overlays" (Shneidman et al., ICDE 2005).

import (
	"slices"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func TestFigure1PlanningWithPlacementBeatsTwoSteps(t *testing.T) {
	// Producers 1 and 3 are in the west, 2 and 4 in the east. Pairing 1 with 2 and 3
	// with 4 gives slightly less data, but sends two whole streams across.
	w := optimize.NewWorld([]optimize.Node{at("west", 0, 0), at("east", 100, 0), at("consumer", 50, 50)}, nil)
	queries := parse(t, `
name: figure1
operators:
  - {name: p1, node: west, rate: 1MB/s}
  - {name: p2, node: east, rate: 1MB/s}
  - {name: p3, node: west, rate: 1MB/s}
  - {name: p4, node: east, rate: 1MB/s}
  - name: join
    kind: join
    inputs: [p1, p2, p3, p4]
    predicates:
      - {between: [p1, p2], selectivity: 0.10}
      - {between: [p3, p4], selectivity: 0.10}
      - {between: [p1, p3], selectivity: 0.11}
      - {between: [p2, p4], selectivity: 0.11}
  - {name: out, inputs: [join], node: consumer}`)
	ours := solve(t, w, optimize.Request{Queries: queries})
	twoStep := solve(t, w, optimize.Request{Queries: []query.Query{plannedBlind(t, queries[0])}})

	if !slices.ContainsFunc(steps(ours.Queries[0]), func(step string) bool { return step == "join~p1+p3" || step == "join~p2+p4" }) {
		t.Errorf("the steps are %v, want the neighbours joined first", steps(ours.Queries[0]))
	}
	if ours.Cost > twoStep.Cost/4 {
		t.Errorf("ours costs %v and the two-step plan %v", ours.Cost, twoStep.Cost)
	}
}

const figure3 = `
name: figure3
operators:
  - {name: left, node: p1, rate: 1MB/s}
  - {name: right, node: p2, rate: 1MB/s}
  - {name: service, inputs: [left, right], selectivity: 0.5}
  - {name: out, inputs: [service], node: consumer}`

func figure3World(load float64) *optimize.World {
	return optimize.NewWorld([]optimize.Node{
		at("p1", -100, 0), at("p2", 100, 0), at("consumer", 0, 173), at("n2", 0, 70),
		with(at("n1", 0, 58), func(n *optimize.Node) { n.Load = query.Resources{query.CPU: load} }),
	}, nil)
}

func TestFigure3TheNearerButLoadedNodeLoses(t *testing.T) {
	for _, region := range []int{0, 1} { // 1 leaves the choice to the index alone
		req := optimize.Request{Queries: parse(t, figure3), Region: region}
		wantOn(t, solve(t, figure3World(0), req).Queries[0], "service", "n1")
		wantOn(t, solve(t, figure3World(0.9), req).Queries[0], "service", "n2")
	}
}

func TestFigure4TheNearServiceIsReusedAndTheFarOneIsNot(t *testing.T) {
	nodes := []optimize.Node{at("p1", 0, 0), at("p2", 20, 0), at("near", 10, 20), at("far", 10, 45), at("consumer", 10, 50)}
	sources := [3]string{"p1", "p2", "p1"}
	req := optimize.Request{Queries: []query.Query{subscriber("new", 0, sources, "consumer")}, ReuseRadiusMs: 30}
	reused := func(hosts ...string) string {
		w := optimize.NewWorld(nodes, nil)
		for _, host := range hosts {
			q := subscriber(host, 0, sources, host)
			w.Offer(q, placedAt(t, q, host))
		}
		return operator(t, solve(t, w, req).Queries[0], "merge").Reuses
	}
	if got := reused("far", "near"); got != "near/merge" {
		t.Errorf("it reuses %q, want the service within the radius", got)
	}
	if got := reused("far"); got != "" {
		t.Errorf("it reuses %q, which is outside the radius", got)
	}
	req.ReuseRadiusMs = 100
	if got := reused("far", "near"); got != "far/merge" {
		t.Errorf("with a wide radius it reuses %q, want the cheaper one", got)
	}
}
