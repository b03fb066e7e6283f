package optimize_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// eachSeed runs a test on n seeds, or on as many as SETTLE_SEEDS says.
func eachSeed(t *testing.T, n int, test func(t *testing.T, r *rand.Rand)) {
	if asked, err := strconv.Atoi(os.Getenv("SETTLE_SEEDS")); err == nil {
		n = asked
	}
	for seed := range uint64(n) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomTable returns free nodes whose RTTs ignore the triangle inequality.
func randomTable(r *rand.Rand, n int) query.Cluster {
	c := query.Cluster{Latency: query.Latency{Sites: map[string]int{}, Ms: make([][]float64, n)}}
	for i := range n {
		name := fmt.Sprint("n", i)
		c.Nodes = append(c.Nodes, query.Node{Name: name, Site: name, Load: query.Resources{query.CPU: oneOf(r, 0, 0.7*r.Float64())}})
		c.Latency.Sites[name], c.Latency.Ms[i] = i, make([]float64, n)
		for k := range i {
			c.Latency.Ms[i][k] = 1 + 99*r.Float64()
			c.Latency.Ms[k][i] = c.Latency.Ms[i][k]
		}
	}
	return c
}

// randomCluster adds capacity, prices, labels, a pool and a missing RTT.
func randomCluster(r *rand.Rand) query.Cluster {
	c := randomTable(r, oneOf(r, 3, 5, 8, 70))
	for i := range c.Nodes {
		n := &c.Nodes[i]
		n.Capacity = query.Resources{query.CPU: oneOf(r, 2.0, 4, 16), query.Memory: 8}
		n.Price, n.Labels = oneOf(r, 0.0, 1, 50), map[string]string{"zone": fmt.Sprint(i % 3)}
	}
	for i := range oneOf(r, 0, 0, 9) {
		member := c.Nodes[0]
		member.Name = fmt.Sprint("pool-", i)
		c.Nodes = append(c.Nodes, member)
	}
	c.Latency.Ms[1][2], c.Latency.Ms[2][1] = 0, 0
	if r.IntN(2) == 0 {
		addRandomNetwork(r, &c)
	}
	return c
}

// addRandomNetwork adds limits on bandwidth, egress prices and jitter.
func addRandomNetwork(r *rand.Rand, c *query.Cluster) {
	limit := func() *float64 { return oneOf(r, nil, nil, new(4e6), new(12e6), new(30e6)) }
	c.Topology = query.Topology{Jitter: c.Latency, Sites: map[string]query.Site{}, Links: query.Links{}}
	for i := range len(c.Latency.Sites) {
		n := c.Nodes[i]
		c.Topology.Sites[n.Site] = query.Site{Uplink: limit(), Downlink: limit(), Egress: oneOf(r, 0, 5.0)}
		c.Topology.Links[[2]string{n.Site, oneOf(r, c.Nodes...).Site}] = query.Link{Bandwidth: limit()}
		if port := limit(); port != nil {
			n.Capacity[oneOf(r, query.NetIn, query.NetOut)] = 2 * *port
		}
	}
	space := query.DefaultObjective()
	space.Jitter = oneOf(r, 0, 0.5)
	c.Spaces = map[string]query.Objective{query.DefaultSpace: space}
}

// randomQuery returns a graph that may use every feature.
func randomQuery(r *rand.Rand, nodes int) query.Query {
	q := query.Query{Periods: oneOf(r, nil, nil, []string{"day", "night"})}
	sources := 1 + r.IntN(5)
	for i := range sources + 1 + r.IntN(6) {
		op := query.Operator{Name: fmt.Sprint("op", i), Signature: fmt.Sprint("s", i)}
		if i < sources {
			op.Rate = new(oneOf(r, 0, 1e6, 3e6, 5e6, 8e6, 9e6))
			if q.Periods != nil && r.IntN(2) == 0 {
				op.Rates = oneOf(r, query.Amount{*op.Rate, *op.Rate / 4}, query.Amount{0, *op.Rate})
			}
			if r.IntN(8) > 0 {
				op.Node = fmt.Sprint("n", r.IntN(nodes))
			}
		} else {
			randomWork(r, &op, q)
			randomRules(r, &op, q, nodes)
		}
		q.Operators = append(q.Operators, op)
	}
	return q
}

func randomWork(r *rand.Rand, op *query.Operator, q query.Query) {
	n := len(q.Operators)
	op.Kind = oneOf(r, "", query.Filter, query.Filter, query.Join, query.Aggregate)
	op.Distribution = oneOf(r, query.Single, query.Free, query.Keyed, query.PerInput)
	op.Selectivity, op.State = new(oneOf(r, 0.1, 0.3, 0.8, 1.5)), oneOf(r, 0, 1e9)
	inputs := r.Perm(n)[:min(n, 1+r.IntN(4))]
	if op.Kind == query.Filter {
		inputs = []int{n - 1}
	} else if op.Kind != "" && (op.Distribution == query.PerInput || len(inputs) < 2) {
		op.Kind = ""
	}
	for k, i := range inputs {
		op.Inputs = append(op.Inputs, query.Input{From: q.Operators[i].Name})
		if r.IntN(12) == 0 {
			op.Inputs[k].Rate = new(1e4)
		}
		if op.Kind == query.Join && k > 0 {
			op.Selectivity = nil
			op.Predicates = append(op.Predicates, query.Predicate{Between: [2]string{op.Inputs[r.IntN(k)].From, op.Inputs[k].From}, Selectivity: 0.4})
		}
	}
	if op.Distribution == query.Keyed {
		op.Key = oneOf(r, "road", "road", "car")
	}
	cpu := query.Amount{3 * r.Float64()}
	if q.Periods != nil {
		cpu, op.Elastic = append(cpu, 3*r.Float64()), r.IntN(3) == 0
	}
	op.Demand = oneOf(r, nil, map[string]query.Amount{query.CPU: cpu}, map[string]query.Amount{query.CPU: cpu, query.Memory: {2}})
}

func randomRules(r *rand.Rand, op *query.Operator, q query.Query, nodes int) {
	switch r.IntN(14) {
	case 0, 1:
		op.Node, op.Demand = fmt.Sprint("n", r.IntN(nodes)), nil
	case 2:
		op.Requires = map[string]string{"zone": "1"}
	case 3:
		op.Apart, op.ApartBy = []string{oneOf(r, q.Operators...).Name}, oneOf(r, "", "zone")
	case 4:
		op.MaxNodes = 2
	}
}

// overlapping returns queries that begin alike under different names.
func overlapping(r *rand.Rand, nodes, count int) []query.Query {
	common := randomQuery(r, nodes)
	queries := make([]query.Query, count)
	for k := range queries {
		q := query.Query{Name: fmt.Sprint("q", k), Periods: common.Periods, MaxDelayMs: oneOf(r, nil, nil, nil, new(60.0), new(100.0))}
		own := func(name string) string { return name + strings.Repeat("x", k) }
		for _, op := range common.Operators[:len(common.Operators)-r.IntN(2)] {
			op.Name, op.Inputs, op.Predicates, op.Apart = own(op.Name), slices.Clone(op.Inputs), slices.Clone(op.Predicates), slices.Clone(op.Apart)
			for i := range op.Inputs {
				op.Inputs[i].From = own(op.Inputs[i].From)
			}
			for i, p := range op.Predicates {
				op.Predicates[i].Between = [2]string{own(p.Between[0]), own(p.Between[1])}
			}
			for i := range op.Apart {
				op.Apart[i] = own(op.Apart[i])
			}
			if r.IntN(15) == 0 {
				op.Signature = ""
			}
			q.Operators = append(q.Operators, op)
		}
		last := q.Operators[len(q.Operators)-1].Name
		q.Operators = append(q.Operators, query.Operator{Name: "sink", Node: fmt.Sprint("n", r.IntN(nodes)), Inputs: []query.Input{{From: last}}})
		queries[k] = q
	}
	return queries
}

// brief is little work, since these tests ask for valid plans and not good ones.
var brief = allocate.Options{Work: 300}

func quickly(t *testing.T, w *optimize.World, req optimize.Request) (*optimize.Region, query.Plan, error) {
	region, err := w.FindRegion(req)
	if err != nil {
		return nil, query.Plan{}, err
	}
	plan, err := region.Solve(t.Context(), allocate.Builtin{}, unmeasured, brief)
	return region, plan, err
}

// Solve checks each plan against every rule, so here any error but a refusal is a fault.
func TestRandomRequests(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, r *rand.Rand) {
		c := randomCluster(r)
		req := optimize.Request{Queries: overlapping(r, len(c.Latency.Sites), 1+r.IntN(3)), Region: oneOf(r, 0, 0, 2)}
		region, plan, err := quickly(t, optimize.FromCluster(c), req)
		req.Region = oneOf(r, 1, 4)
		_, other, otherErr := quickly(t, optimize.FromCluster(c), req)
		if err != nil {
			if refusal(t, err).Proven && otherErr == nil {
				t.Errorf("%v, but another region has a plan", err)
			}
			return
		}
		if otherErr == nil && plan.Scope == query.ScopeCluster && *plan.Bound > other.Cost+1e-6*max(1, other.Cost) {
			t.Errorf("the bound over the cluster is %v, but another region has a plan at %v", *plan.Bound, other.Cost)
		}
		if _, err := region.Explain(unmeasured, plan.Queries[0], oneOf(r, "", "n0")); err != nil {
			t.Error(err)
		}
		req.Running = plan.Queries
		wantSteady(t, optimize.FromCluster(c), req, plan)
	})
}

// wantSteady checks that a running plan is priced as planned, and stays when moves are dear.
func wantSteady(t *testing.T, w *optimize.World, req optimize.Request, plan query.Plan) {
	t.Helper()
	req.Moves = optimize.MoveCost{PerStart: 1e6, PerShare: 1e9}
	region, again, err := quickly(t, w, req)
	if err != nil {
		t.Fatal(err)
	}
	if price, err := region.Price(unmeasured); err != nil || !near(price.Total(), plan.Cost) {
		t.Errorf("running, it costs %v (%v), but was planned at %v", price.Total(), err, plan.Cost)
	}
	for k, p := range again.Queries {
		if !reflect.DeepEqual(p.Operators, plan.Queries[k].Operators) {
			t.Errorf("it moved from\n%+v to\n%+v", plan.Queries[k].Operators, p.Operators)
		}
	}
}

func TestRandomQueriesArrivingOneByOne(t *testing.T) {
	eachSeed(t, 12, func(t *testing.T, r *rand.Rand) {
		c := randomCluster(r)
		w := optimize.FromCluster(c)
		for _, q := range overlapping(r, len(c.Latency.Sites), 3) {
			req := optimize.Request{Queries: []query.Query{q}}
			_, plan, err := quickly(t, w, req)
			if err != nil {
				_ = refusal(t, err)
				return
			}
			req.Running = plan.Queries
			wantSteady(t, w, req, plan)
			w.Offer(q, plan.Queries[0])
		}
	})
}
