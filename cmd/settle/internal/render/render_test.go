package render

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// samplePlan names its query, its reader and one node after name.
func samplePlan(name string) query.Plan {
	return query.Plan{
		Status: query.Feasible, Scope: query.ScopeCluster, Cost: 22, Bound: new(20.0), Solver: "builtin", Seconds: 0.1234,
		Breakdown: query.Breakdown{Price: 2, Traffic: 20},
		Queries: []query.Placement{{
			Name: name, Cost: 20, DelayMs: 5,
			Operators: []query.PlacedOperator{
				{Name: "source", Shares: map[string]float64{"pool-10": 1}},
				{Name: name, Shares: map[string]float64{"pool-10": 0.001, name: 0.999}},
			},
			Streams: []query.Stream{{From: "source", To: name, Rate: 2e6, Flows: []query.Flow{
				{From: "pool-10", To: "pool-10", Share: 0.001}, {From: "pool-10", To: name, Share: 0.999},
			}}},
		}},
		Nodes: []query.NodeUse{
			{Name: "pool-10"},
			{Name: name, Demand: query.Resources{"memory": 3 << 29}, Utilisation: query.Resources{"memory": 0.5}},
		},
	}
}

func TestPlan(t *testing.T) {
	const want = `pool-2: cost 20, worst delay 5 ms
  OPERATOR  INPUT   REMOTE  NODES
  source                    pool-10
  pool-2    2 MB/s  >99%    pool-2 >99%, pool-10 <1%

NODE     MEMORY
pool-2   1.5 GiB (50%)
pool-10  -

Cost 22 = price 2 + traffic 20 + load 0
Feasible, at most 10% above the best over the whole cluster (builtin, 0.12 s)
`
	if diff := cmp.Diff(want, Plan(samplePlan("pool-2"))); diff != "" {
		t.Error(diff)
	}
}

func TestStatusCountsFurtherReasonsApart(t *testing.T) {
	q := api.Query{Name: "q", Reasons: []string{"node b is draining, and no move cures that", "x", "y"}}
	if text := Status(api.Status{}, []api.Query{q}); !strings.Contains(text, "no move cures that (+2 more)\n") {
		t.Error(text)
	}
}

func TestSnapshotWarnings(t *testing.T) {
	got := SnapshotWarnings([]api.Node{
		{Name: "a", State: api.Alive, Overloaded: true},
		{Name: "c", State: api.Alive, LoadStale: true},
		{Name: "b", State: api.Alive, Draining: true},
		{Name: "d", State: api.Dead, Draining: true},
		{Name: "e", State: api.Restarting},
	})
	if len(got) != 2 || !strings.Contains(got[0], "on b (draining), c (load stale), which") || !strings.Contains(got[1], "out d (dead), e (restarting);") {
		t.Errorf("got %q", got)
	}
}

const hostile = "x\x1b[2J\n\u202e\xff\"];</text><script>&"

func TestNamesCannotDriveATerminal(t *testing.T) {
	plan := samplePlan(hostile)
	q := api.Query{Name: hostile, Plan: &plan, Reasons: []string{hostile}}
	decision := api.Decision{Query: hostile, Reason: hostile, Moved: []string{hostile}}
	for name, text := range map[string]string{
		"dry run":     DryRun(api.DryRun{Plan: plan, Changes: []api.Change{{Query: hostile}}}),
		"queries":     Queries(q),
		"status":      Status(api.Status{Node: hostile, Warnings: []string{hostile}}, []api.Query{q}),
		"nodes":       Nodes([]api.Node{{Name: "a", Labels: map[string]string{"k": hostile}}}),
		"history":     History([]api.Decision{decision}),
		"decision":    Decision(decision, q),
		"drain":       Drain(api.Drain{Draining: true, Pins: []string{hostile}}),
		"assignments": Assignments(api.Assignments{Assignments: []api.Assignment{{ID: hostile}}}),
		"explanation": Explanation(query.Explanation{Operators: []query.OperatorExplanation{{Name: hostile}}}),
	} {
		if strings.ContainsAny(text, "\x1b\u202e") || !strings.Contains(text, `x\x1b[2J\n\u202e\xff"`) {
			t.Errorf("%s: %q", name, text)
		}
	}
}

func TestNamesStayTextInDrawings(t *testing.T) {
	plan := samplePlan(hostile)
	if dot, want := DOT(plan), `q0_1 [label="x\\x1b[2J\\n\\u202e\\xff\"];</text><script>&amp;\n`; !strings.Contains(dot, want) {
		t.Errorf("no %s in:\n%s", want, dot)
	}
	var svg struct {
		Texts   []string `xml:"text"`
		Scripts []string `xml:"script"`
	}
	if err := xml.Unmarshal([]byte(SVG(plan)), &svg); err != nil {
		t.Fatal(err)
	}
	if texts := strings.Join(svg.Texts, "\n"); len(svg.Scripts) > 0 || !strings.Contains(texts, "\n"+Safe(hostile)+"\n") {
		t.Errorf("got scripts %q and texts:\n%s", svg.Scripts, texts)
	}
}

func TestColumnsOfATreeDoNotCross(t *testing.T) {
	var placement query.Placement
	for _, name := range []string{"a", "b", "c", "d", "reads-b", "reads-a-c", "sink"} {
		placement.Operators = append(placement.Operators, query.PlacedOperator{Name: name})
	}
	for _, ends := range [][2]string{{"a", "reads-a-c"}, {"b", "reads-b"}, {"c", "reads-a-c"}, {"d", "sink"}, {"reads-b", "sink"}, {"reads-a-c", "sink"}} {
		placement.Streams = append(placement.Streams, query.Stream{From: ends[0], To: ends[1]})
	}
	if diff := cmp.Diff([][]int{{1, 0, 2}, {3, 4, 5}, {6}}, columns(placement)); diff != "" {
		t.Error(diff)
	}
}
