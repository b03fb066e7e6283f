package query_test

import (
	"math"
	"strings"
	"testing"

	"github.com/settle/settle/query"
)

// scene is a valid plan of two queries, for a test to break.
type scene struct {
	queries  []query.Query
	plan     []query.Placement
	nodes    map[string]*query.Node
	topology query.Topology
	cut      bool
}

func (s *scene) Node(name string) (query.Node, bool) {
	if n := s.nodes[name]; n != nil {
		return *n, true
	}
	return query.Node{}, false
}

func (s *scene) RTT(a, b string) float64 {
	switch {
	case a == b:
		return 0
	case s.cut:
		return math.Inf(1)
	}
	return 10
}

type shares = map[string]float64

func newScene(t *testing.T) *scene {
	const text = `
name: q
periods: [day, night]
operators:
  - {name: in, node: a, rate: 4MB/s, signature: in}
  - {name: parse, inputs: [in], distribution: free, selectivity: 0.5, demand: {cpu: [2, 0]}, signature: parse}
  - {name: count, inputs: [parse], distribution: keyed, key: k, demand: {cpu: [0, 2]}}
  - {name: top, inputs: [count], distribution: keyed, key: k}`
	halves := func() map[string][]query.SlotRange {
		return map[string][]query.SlotRange{"a": {{0, 8191}}, "b": {{8192, 16383}}}
	}
	placement := func() query.Placement {
		return query.Placement{Name: "q", Operators: []query.PlacedOperator{
			{Name: "in", Shares: shares{"a": 1}},
			{Name: "parse", Shares: shares{"a": 0.5, "b": 0.5}},
			{Name: "count", Shares: shares{"a": 0.5, "b": 0.5}, Slots: halves()},
			{Name: "top", Shares: shares{"a": 0.5, "b": 0.5}, Slots: halves()},
		}, Streams: []query.Stream{
			{From: "in", To: "parse", Rate: 4e6, Flows: flowsOf(0.5, "aa", "ab")},
			{From: "parse", To: "count", Rate: 2e6, Flows: flowsOf(0.25, "aa", "ab", "ba", "bb")},
			{From: "count", To: "top", Rate: 2e6, Flows: flowsOf(0.5, "aa", "bb")},
		}}
	}
	s := &scene{queries: []query.Query{parsedQuery(t, text), parsedQuery(t, text)}, plan: []query.Placement{placement(), placement()}, nodes: map[string]*query.Node{}}
	s.queries[1].Name, s.queries[1].Operators = "r", s.queries[1].Operators[:2]
	s.plan[1].Name, s.plan[1].Operators, s.plan[1].Streams = "r", s.plan[1].Operators[:2], s.plan[1].Streams[:1]
	s.plan[1].Operators[0].Reuses, s.plan[1].Operators[1].Reuses = "q/in", "q/parse"
	for _, name := range []string{"a", "b"} {
		s.nodes[name] = &query.Node{Name: name, Capacity: query.Resources{query.CPU: 2}, Load: query.Resources{query.CPU: 0.5}}
	}
	return s
}

// flowsOf returns equal flows between pairs of one-letter nodes.
func flowsOf(share float64, pairs ...string) []query.Flow {
	var flows []query.Flow
	for _, pair := range pairs {
		flows = append(flows, query.Flow{From: pair[:1], To: pair[1:], Share: share})
	}
	return flows
}

func (s *scene) check() error {
	return query.Checker{Network: s, Topology: s.topology}.Check(s.queries, s.plan)
}

func TestPriceOfAValidPlan(t *testing.T) {
	s := newScene(t)
	if err := s.check(); err != nil {
		t.Fatal(err)
	}
	// 2 MB/s and 1 MB/s cross 10 ms, and all 8 MB/s pay 20 x 0.5^2 ms.
	for k, want := range []query.Breakdown{{Traffic: 30, Load: 40}, {}} {
		if got := s.plan[k].Price(s.queries[k], query.DefaultObjective(), s); got != want {
			t.Errorf("%s costs %+v, want %+v", s.plan[k].Name, got, want)
		}
	}
	s.queries[0].Operators[3].Node = "a"
	if got := s.plan[0].Price(s.queries[0], query.DefaultObjective(), s).Load; got != 30 {
		t.Errorf("with a pinned reader the load costs %v, want 30", got)
	}
}

func TestCheckerCatchesEachBreach(t *testing.T) {
	var s *scene
	spec := func(i int) *query.Operator { return &s.queries[0].Operators[i] }
	op := func(i int) *query.PlacedOperator { return &s.plan[0].Operators[i] }
	stream := func(i int) *query.Stream { return &s.plan[0].Streams[i] }
	for _, c := range []struct {
		want  string
		spoil func()
	}{
		{"r is not placed", func() { s.plan = s.plan[:1] }},
		{"2 placements for 1", func() { s.queries = s.queries[:1] }},
		{"operator top is missing", func() { op(3).Name = "other" }},
		{"stream count -> top is missing", func() { stream(2).From = "in" }},
		{"lists 5 operators", func() { s.plan[0].Operators = append(s.plan[0].Operators, *op(0)) }},
		{"and 4 streams", func() { s.plan[0].Streams = append(s.plan[0].Streams, *stream(0)) }},
		{"may not have steps", func() { op(1).StepOf = "count" }},
		{"not in the cluster", func() { delete(s.nodes, "b") }},
		{"a share of 0", func() { op(0).Shares["b"] = 0 }},
		{"add up to 1.1", func() { op(1).Shares["b"] = 0.6 }},
		{"add up to NaN", func() { op(1).Shares["b"] = math.NaN() }},
		{"pinned to b", func() { spec(0).Node = "b" }},
		{"an endpoint, to which it is not pinned", func() { s.nodes["b"].Endpoint = true }},
		{"lacks a label", func() { spec(3).Requires = map[string]string{"area": "eu"} }},
		{"distribution is single", func() { spec(1).Distribution = query.Single }},
		{"max_nodes is 1", func() { spec(3).MaxNodes = 1 }},
		{"apart from in, but both are in a", func() { spec(3).Apart = []string{"in"} }},
		{"states a demand", func() { op(1).Demand = query.Usage{query.OtherPeriods: {query.CPU: 1}} }},
		{"states a rate", func() { stream(1).Rate = 1e6 }},
		{"not between its shares", func() { stream(0).Flows = flowsOf(0.5, "aa", "bb") }},
		{"do not add up to its shares", func() { stream(0).Flows = flowsOf(1, "aa") }},
		{"is a shuffle", func() { stream(1).Flows = flowsOf(0.5, "aa", "bb") }},
		{"count -> top is a shuffle", func() { spec(3).Key = "other" }},
		{"cannot reach each other", func() { s.cut = true }},
		{"cover each key once", func() { op(2).Slots["b"][0][0]-- }},
		{"cover each key once", func() { op(2).Slots["b"][0][1]-- }},
		{"cover each key once", func() { op(2).Slots = nil }},
		{"do not follow its shares", func() { op(2).Slots = map[string][]query.SlotRange{"a": {{0, 99}}, "b": {{100, 16383}}} }},
		{"do not line up", func() { op(3).Slots["a"], op(3).Slots["b"] = op(3).Slots["b"], op(3).Slots["a"] }},
		{"is not keyed", func() { op(1).Slots = op(2).Slots }},
		{"over capacity in period night", func() { spec(2).Demand[query.CPU][1] = 2.1 }},
		{"over capacity in period day", func() { s.nodes["a"].Headroom = 0.01 }},
		{"over capacity in period weekend", func() { s.queries[1].Periods = []string{"weekend"} }},
		{"of gpu", func() { spec(3).Demand = map[string]query.Amount{"gpu": {1}} }},
		{"over capacity", func() { s.plan[1].Operators[1].Reuses = "" }},
		{"its input in is not", func() { s.plan[1].Operators[0].Reuses = "" }},
		{"which does not run", func() { s.plan[1].Operators[1].Reuses = "gone/parse" }},
		{"which does not run", func() { s.plan[1].Operators[1].Reuses = "r/parse" }},
		{"the same stream", func() { spec(0).Signature = "other" }},
		{"not its shares and slots", func() { s.plan[1].Operators[1].Shares = shares{"a": 1} }},
	} {
		s = newScene(t)
		c.spoil()
		if err := s.check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestApartByComparesLabels(t *testing.T) {
	q := parsedQuery(t, `{name: q, operators: [{name: x, apart: [y], apart_by: zone}, {name: y}]}`)
	for zones, valid := range map[[2]string]bool{{"1", "2"}: true, {"1", "1"}: false, {"", ""}: false} {
		s := newScene(t)
		s.nodes["a"].Labels, s.nodes["b"].Labels = map[string]string{"zone": zones[0]}, map[string]string{"zone": zones[1]}
		s.queries = []query.Query{q}
		s.plan = []query.Placement{{Name: "q", Operators: []query.PlacedOperator{{Name: "x", Shares: shares{"a": 1}}, {Name: "y", Shares: shares{"b": 1}}}}}
		if err := s.check(); (err == nil) != valid {
			t.Errorf("zones %q: got %v", zones, err)
		}
	}
}

func TestCheckerUsesTheGivenRoomAndProvider(t *testing.T) {
	s := newScene(t)
	checker := query.Checker{
		Network:  s,
		Room:     func(string) query.Usage { return nil },
		Provider: func(name string) (query.Query, query.Placement, bool) { return s.queries[0], s.plan[0], name == "q" },
	}
	if err := checker.Check(s.queries[1:], s.plan[1:]); err != nil {
		t.Errorf("a query that only reuses needs no room, but got %v", err)
	}
	if err := checker.Check(s.queries, s.plan); err == nil {
		t.Error("the provider fits in no room")
	}
}
