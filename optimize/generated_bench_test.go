package optimize_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// generatedNetwork returns 200 nodes around cities with no query. Each pair's route is up to
// half as long again as the straight line, so that RTTs break the triangle inequality.
func generatedNetwork(r *rand.Rand) query.Cluster {
	nodes := cities(r, 200)
	c := query.Cluster{Latency: query.Latency{Sites: map[string]int{}, Ms: lists.Matrix(len(nodes), len(nodes))}}
	for i, n := range nodes {
		c.Nodes = append(c.Nodes, query.Node{Name: n.Name, Site: n.Name, Capacity: query.Resources{query.CPU: 1000}})
		c.Latency.Sites[n.Name] = i
		for k, other := range nodes[:i] {
			ms := n.Coordinate.RTT(other.Coordinate) * (1 + 0.5*r.Float64()*r.Float64())
			c.Latency.Ms[i][k], c.Latency.Ms[k][i] = ms, ms
		}
	}
	return c
}

// mergeOf returns a join or an aggregate of 4 to 8 sources, with a sink.
func mergeOf(r *rand.Rand, nodes int) query.Query {
	var q query.Query
	merge := query.Operator{Name: "merge", Kind: oneOf(r, query.Join, query.Aggregate)}
	for i := range 4 + r.IntN(5) {
		name := fmt.Sprint("source", i)
		q.Operators = append(q.Operators, query.Operator{Name: name, Node: fmt.Sprint("n", r.IntN(nodes)), Rate: new(1e6 * (1 + 9*r.Float64()))})
		if merge.Kind == query.Aggregate {
			merge.Rate = new(1e6 * (1 + 4*r.Float64()))
		} else if i > 0 {
			merge.Predicates = append(merge.Predicates, query.Predicate{Between: [2]string{merge.Inputs[r.IntN(i)].From, name}, Selectivity: 0.2 + 0.7*r.Float64()})
		}
		merge.Inputs = append(merge.Inputs, query.Input{From: name})
	}
	q.Operators = append(q.Operators, merge, query.Operator{Name: "sink", Node: fmt.Sprint("n", r.IntN(nodes)), Inputs: []query.Input{{From: "merge"}}})
	return q
}

// generate returns a family's queries on the generated network. Their optima are the
// planner's own on the whole table, which it must prove.
func generate(b *testing.B, family string) *network {
	b.Helper()
	r := rand.New(rand.NewPCG(5, 5))
	n := &network{cluster: generatedNetwork(r), optimum: map[string]float64{}}
	w := optimize.FromCluster(n.cluster)
	for k := range 50 {
		q := tenOperators(r, len(n.cluster.Nodes))
		if family == "joins" {
			q = mergeOf(r, len(n.cluster.Nodes))
		}
		q.Name = fmt.Sprint("q", k)
		plan := solve(b, w, optimize.Request{Queries: []query.Query{q}})
		wantProof(b, plan, query.ScopeCluster)
		n.queries, n.optimum[q.Name] = append(n.queries, q), plan.Cost
	}
	n.fit()
	return n
}

// BenchmarkNoTimeLeft plans ever larger requests that crowd their nodes, with the time limit
// already over. What that takes is by how much a limit can be overrun.
func BenchmarkNoTimeLeft(b *testing.B) {
	requests := map[string]func(r *rand.Rand, operators int) []query.Query{
		"queries": func(r *rand.Rand, operators int) (queries []query.Query) {
			for k := range operators / 10 {
				queries = append(queries, tenOperators(r, 200))
				queries[k].Name = fmt.Sprint("q", k)
			}
			return queries
		},
		"chain": func(_ *rand.Rand, operators int) []query.Query {
			q := query.Query{Name: "chain", Operators: []query.Operator{{Name: "op0", Node: "n0", Rate: new(1e5)}}}
			for i := 1; i < operators; i++ {
				before := q.Operators[i-1].Name
				q.Operators = append(q.Operators, query.Operator{
					Name: fmt.Sprint("op", i), Inputs: []query.Input{{From: before}}, Apart: []string{before}, Demand: map[string]query.Amount{query.CPU: {0.1}},
				})
			}
			return []query.Query{q}
		},
	}
	over, cancel := context.WithCancel(b.Context())
	cancel()
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		var smallest float64
		for _, operators := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(name, "/", operators, "-operators"), func(b *testing.B) {
				r := rand.New(rand.NewPCG(6, 6))
				c := generatedNetwork(r)
				for _, n := range c.Nodes {
					n.Capacity[query.CPU] = float64(operators) / 1000
				}
				w, req := optimize.FromCluster(c), optimize.Request{Queries: requests[name](r, operators)}
				for b.Loop() {
					if _, err := find(b, w, req).Solve(over, allocate.Builtin{}, unmeasured, allocate.Options{}); err != nil {
						b.Fatal(err)
					}
				}
				each := b.Elapsed().Seconds() / float64(b.N)
				smallest = cmp.Or(smallest, each)
				b.ReportMetric(each/smallest, "times-smallest")
			})
		}
	}
}
