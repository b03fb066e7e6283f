package dashboard_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

func plain(name string) string { return name }

// cluster makes up nodes on four continents, and queries among them. Every name
// and message goes through text.
func cluster(nodes, queries int, text func(string) string) *mock {
	r := rand.New(rand.NewPCG(1, 2))
	m := &mock{
		status:       api.Status{Node: text("node-0"), Solver: text("highs"), Spaces: map[string]query.Objective{query.DefaultSpace: query.DefaultObjective()}},
		explanations: map[string]query.Explanation{},
	}
	continents := [][2]float64{{0, 0}, {-95, 20}, {130, 60}, {40, -70}}
	for i := range nodes {
		vec := make([]float64, costspace.Dimensions)
		for d := range vec {
			vec[d] = continents[i%4][d%2]/2 + 12*r.NormFloat64()
		}
		m.nodes = append(m.nodes, api.Node{
			Name: text(fmt.Sprint("node-", i)), State: api.Alive, Coordinate: api.Coordinate{VecMs: vec},
			Capacity: query.Resources{query.CPU: 8, query.Memory: 32 << 30}, Headroom: 0.15, Price: 1,
			Load: query.Resources{query.CPU: 0.8 * math.Pow(r.Float64(), 2)}, Committed: query.Resources{},
			Labels: map[string]string{text("area"): text("eu")},
		})
	}
	now := time.Now()
	for i := range queries {
		name := text(fmt.Sprint("query-", i))
		m.addQuery(name, 4*i, text)
		m.history.Decisions = append(m.history.Decisions, api.Decision{
			At: now.Add(-time.Duration(i) * time.Minute), Query: name, Action: api.ActionMove, By: text("node-0"),
			Reason: text("node-3 is overloaded"), CostBefore: 310, CostAfter: 240, Moved: []string{text("count")},
		})
	}
	for i := range 10 * queries {
		m.history.Costs = append(m.history.Costs, api.CostSample{At: now.Add(time.Duration(i-10*queries) * 10 * time.Second), Cost: 700 + 80*r.Float64()})
	}
	return m
}

// addQuery places two sources, a count and a sink on the nodes from first on. The
// count needs 4 cores, and is split 3 to 1 between the sources' nodes.
func (m *mock) addQuery(name string, first int, text func(string) string) {
	node := func(i int) *api.Node { return &m.nodes[(first+i)%len(m.nodes)] }
	a, b, c := node(0).Name, node(1).Name, node(2).Name
	node(0).Committed[query.CPU] += 3
	node(1).Committed[query.CPU]++
	cars, vans, count, sink := text("cars"), text("vans"), text("count"), text("sink")
	split := map[string]float64{a: 0.75, b: 0.25}
	config, _ := json.Marshal(map[string]string{"epl": text("select")})
	spec := query.Query{Name: name, Operators: []query.Operator{
		{Name: cars, Node: a},
		{Name: vans, Node: b},
		{Name: count, Inputs: []query.Input{{From: cars}, {From: vans}}, Distribution: query.Free, Config: config},
		{Name: sink, Node: c, Inputs: []query.Input{{From: count}}},
	}}
	placement := query.Placement{
		Name: name, Cost: 240, DelayMs: 61,
		Operators: []query.PlacedOperator{
			{Name: cars, Shares: map[string]float64{a: 1}},
			{Name: vans, Shares: map[string]float64{b: 1}},
			{Name: count, Shares: split, Demand: query.Usage{query.OtherPeriods: {query.CPU: 4}}},
			{Name: sink, Shares: map[string]float64{c: 1}},
		},
		Streams: []query.Stream{
			{From: cars, To: count, Rate: 5e6, Flows: []query.Flow{{From: a, To: a, Share: 0.75}, {From: a, To: b, Share: 0.25}}},
			{From: vans, To: count, Rate: 1e6, Flows: []query.Flow{{From: b, To: a, Share: 0.75}, {From: b, To: b, Share: 0.25}}},
			{From: count, To: sink, Rate: 2e4, Flows: []query.Flow{{From: a, To: c, Share: 0.75}, {From: b, To: c, Share: 0.25}}},
		},
	}
	m.queries = append(m.queries, api.Query{
		Name: name, State: api.Placed, Epoch: 1, Phase: api.Run, Owner: a, Spec: &spec,
		Plan: &query.Plan{Status: query.Optimal, Scope: query.ScopeRegion, Solver: text("highs"), Queries: []query.Placement{placement}},
	})
	m.explanations[name] = query.Explanation{Query: name, Operators: []query.OperatorExplanation{{
		Name: count, Shares: split, Ideal: node(4).Coordinate.VecMs, Region: []string{a, node(4).Name, node(8).Name},
		Alternatives: []query.Alternative{{Node: c, Reason: text("too far")}},
	}}}
}
