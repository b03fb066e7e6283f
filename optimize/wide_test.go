package optimize_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// fleet is an aggregate of sensors in sites on a plane, each with a gateway, and a sink in the first.
type fleet struct {
	cluster query.Cluster
	query   query.Query
}

const sensorRate, fleetOutput = 10e3, 50e3

func newFleet(r *rand.Rand, sensors, sites int) *fleet {
	f := &fleet{query: query.Query{Name: "fleet"}}
	f.cluster.Latency = query.Latency{Sites: map[string]int{}, Ms: lists.Matrix(sites, sites)}
	var x, y []float64
	for s := range sites {
		name := fmt.Sprint("site", s)
		x, y, f.cluster.Latency.Sites[name] = append(x, 200*r.Float64()), append(y, 200*r.Float64()), s
		for other := range s {
			ms := 2 + math.Hypot(x[s]-x[other], y[s]-y[other])
			f.cluster.Latency.Ms[s][other], f.cluster.Latency.Ms[other][s] = ms, ms
		}
		for k := range 4 {
			f.cluster.Nodes = append(f.cluster.Nodes, query.Node{Name: fmt.Sprint("gate", s, "-", k), Site: name, Capacity: query.Resources{query.CPU: 64}})
		}
	}
	sum := query.Operator{Name: "sum", Kind: query.Aggregate, Rate: new(fleetOutput), Demand: map[string]query.Amount{query.CPU: {20}}}
	for i := range sensors {
		name := fmt.Sprint("s", i)
		f.cluster.Nodes = append(f.cluster.Nodes, query.Node{Name: name, Site: fmt.Sprint("site", i%sites)})
		f.query.Operators = append(f.query.Operators, query.Operator{Name: name, Node: name, Rate: new(sensorRate)})
		sum.Inputs = append(sum.Inputs, query.Input{From: name})
	}
	f.query.Operators = append(f.query.Operators, sum, query.Operator{Name: "sink", Node: "gate0-0", Inputs: []query.Input{{From: "sum"}}})
	return f
}

func (f *fleet) plan(t testing.TB) query.Plan {
	t.Helper()
	return solve(t, optimize.FromCluster(f.cluster), optimize.Request{Queries: []query.Query{f.query}})
}

// costs returns those of one step in each site, when all send to the sink and along a minimum spanning tree.
func (f *fleet) costs() (direct, spanning float64) {
	ms, local := f.cluster.Latency.Ms, float64(len(f.query.Operators)-2)*sensorRate/megabyte
	nearest := slices.Clone(ms[0])
	for waiting := lists.UpTo(len(ms))[1:]; len(waiting) > 0; {
		next := slices.MinFunc(waiting, lists.Ascending(func(s int) float64 { return nearest[s] }))
		direct, spanning = direct+ms[0][next], spanning+nearest[next]
		waiting = slices.DeleteFunc(waiting, func(s int) bool { return s == next })
		for _, s := range waiting {
			nearest[s] = min(nearest[s], ms[next][s])
		}
	}
	return local + direct*fleetOutput/megabyte, local + spanning*fleetOutput/megabyte
}

func TestAWideAggregateMergesAlongASpanningTreeOrBetter(t *testing.T) {
	eachSeed(t, 3, func(t *testing.T, r *rand.Rand) {
		f := newFleet(r, oneOf(r, 60, 1000), 10)
		if direct, spanning := f.costs(); f.plan(t).Cost > spanning*(1+1e-9) {
			t.Errorf("it costs %v, one step in each site %v, and a spanning tree of those %v", f.plan(t).Cost, direct, spanning)
		}
	})
}

// Solve checks each plan against every rule, so these need only find one that is not dear.
func TestMergeTreesKeepEveryLimit(t *testing.T) {
	eachNode := func(f *fleet, resource string, amount float64) {
		for _, n := range f.cluster.Nodes {
			if n.Capacity != nil {
				n.Capacity[resource] = amount
			}
		}
	}
	for name, limit := range map[string]func(*fleet){
		"no gateway can merge its whole site": func(f *fleet) { eachNode(f, query.CPU, 0.45) },
		"ports":                               func(f *fleet) { eachNode(f, query.NetIn, 22*sensorRate) },
		"one stream may enter a site": func(f *fleet) {
			f.cluster.Topology.Sites = map[string]query.Site{}
			for site := range f.cluster.Latency.Sites {
				f.cluster.Topology.Sites[site] = query.Site{Uplink: new(fleetOutput), Downlink: new(fleetOutput)}
			}
		},
		"most links are closed": func(f *fleet) {
			f.cluster.Topology.Links = query.Links{}
			for a, i := range f.cluster.Latency.Sites {
				for b, j := range f.cluster.Latency.Sites {
					if a != b && (i+j)%2 == 0 {
						f.cluster.Topology.Links[[2]string{a, b}] = query.Link{Bandwidth: new(0.0)}
					}
				}
			}
		},
		"delay": func(f *fleet) { f.query.MaxDelayMs = new(1.1*slices.Max(f.cluster.Latency.Ms[0])/2 + 2) },
		"few sites have gateways": func(f *fleet) {
			for k := 4; k < 80; k += 8 {
				for _, n := range f.cluster.Nodes[k : k+4] {
					n.Capacity[query.CPU] = 0
				}
			}
		},
		"the last step is pinned": func(f *fleet) { f.query.Operators[len(f.query.Operators)-2].Node = "gate7-1" },
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, 2, func(t *testing.T, r *rand.Rand) {
				f := newFleet(r, 1000, 20)
				limit(f)
				direct, _ := f.costs()
				cost := f.plan(t).Cost
				if cost > direct && name != "few sites have gateways" {
					t.Errorf("it costs %v, and one step in each site with no limit %v", cost, direct)
				}
			})
		})
	}
}

// withLargeAggregate returns a random query that ends in an aggregate of all its operators and
// of many more sources.
func withLargeAggregate(r *rand.Rand, nodes int) query.Query {
	q := overlapping(r, nodes, 1)[0]
	for i := range oneOf(r, 9, 70) {
		name := fmt.Sprint("more", i)
		q.Operators = append(q.Operators, query.Operator{Name: name, Signature: name, Node: fmt.Sprint("n", r.IntN(nodes)), Rate: new(oneOf(r, 0, 1e4, 1e5))})
	}
	sum := query.Operator{
		Name: "sum", Signature: "sum", Kind: query.Aggregate, Rate: new(oneOf(r, 0, 1e4, 1e6)), Distribution: oneOf(r, query.Single, query.Free),
		Demand: oneOf(r, nil, map[string]query.Amount{query.CPU: {5 * r.Float64()}, query.Memory: {2}}),
	}
	for _, op := range q.Operators {
		if op.Name != "sink" && (op.Kind != query.Filter || r.IntN(2) == 0) {
			sum.Inputs = append(sum.Inputs, query.Input{From: op.Name})
		}
	}
	randomRules(r, &sum, q, nodes)
	q.Operators = append(q.Operators, sum, query.Operator{Name: "out", Node: "n0", Inputs: []query.Input{{From: "sum"}}})
	return q
}

func TestRandomLargeAggregatesKeepEveryRule(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		c := randomCluster(r)
		req := optimize.Request{Queries: []query.Query{withLargeAggregate(r, len(c.Latency.Sites))}, Region: oneOf(r, 0, 0, 2)}
		if r.IntN(3) == 0 {
			req.Queries = append(req.Queries, req.Queries[0])
			req.Queries[1].Name = "twin"
		}
		_, plan, err := quickly(t, optimize.FromCluster(c), req)
		if err != nil {
			_ = refusal(t, err)
			return
		}
		req.Running = plan.Queries
		wantSteady(t, optimize.FromCluster(c), req, plan)
	})
}

func TestStepsThatLackCoresAreRefusedAtOnce(t *testing.T) {
	f := newFleet(rand.New(rand.NewPCG(1, 1)), 100, 2)
	f.query.Operators[100].Demand[query.CPU] = query.Amount{600}
	_, err := attempt(t, optimize.FromCluster(f.cluster), optimize.Request{Queries: []query.Query{f.query}}, unmeasured)
	if refused := refusal(t, err); !refused.Proven || !strings.Contains(refused.Error(), "have 512 free: short by 88") {
		t.Errorf("got %v", refused)
	}
}

func TestAMergeTreeThatRunsIsPricedExplainedAndKept(t *testing.T) {
	f := newFleet(rand.New(rand.NewPCG(1, 1)), 100, 5)
	w, req := optimize.FromCluster(f.cluster), optimize.Request{Queries: []query.Query{f.query}}
	region, plan, err := quickly(t, w, req)
	if err != nil || len(steps(plan.Queries[0])) < 4 {
		t.Fatal(plan.Queries, err)
	}
	if _, err := region.Explain(unmeasured, plan.Queries[0], ""); err != nil {
		t.Error(err)
	}
	req.Running = plan.Queries
	wantSteady(t, w, req, plan)
}

// BenchmarkMergeTree plans ever more sensors in 20 sites.
func BenchmarkMergeTree(b *testing.B) {
	var smallest float64
	for _, sensors := range []int{2000, 20_000, 100_000} {
		b.Run(fmt.Sprint(sensors, "-sensors"), func(b *testing.B) {
			f := newFleet(rand.New(rand.NewPCG(1, 1)), sensors, 20)
			var plan query.Plan
			for b.Loop() {
				plan = f.plan(b)
			}
			each := b.Elapsed().Seconds() / float64(b.N*sensors)
			smallest = cmp.Or(smallest, each)
			direct, _ := f.costs()
			b.ReportMetric(each/smallest, "times-smallest/sensor")
			b.ReportMetric(plan.Cost/direct, "times-step-per-site")
		})
	}
}
