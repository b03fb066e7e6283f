package optimize_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// cities returns free nodes gathered around 50 cities on a plane 300 ms across,
// with some spread in every dimension. Node i is in city i mod 50.
func cities(r *rand.Rand, n int) []optimize.Node {
	var centres [50][2]float64
	for i := range centres {
		centres[i] = [2]float64{300 * r.Float64(), 300 * r.Float64()}
	}
	nodes := make([]optimize.Node, n)
	for i := range nodes {
		centre := centres[i%len(centres)]
		nodes[i] = at(fmt.Sprint("n", i), centre[0], centre[1])
		nodes[i].Load, nodes[i].Coordinate.Height = query.Resources{query.CPU: 0.6 * r.Float64()}, 5*r.Float64()
		for d := range nodes[i].Coordinate.Vec {
			nodes[i].Coordinate.Vec[d] += 4 * r.NormFloat64()
		}
	}
	return nodes
}

// tenOperators returns a tree of five sources, four merges and a sink.
func tenOperators(r *rand.Rand, nodes int) query.Query {
	q := query.Query{Name: "tree"}
	var open []query.Input
	for i := range 10 {
		op := query.Operator{Name: fmt.Sprint("op", i), Node: fmt.Sprint("n", r.IntN(nodes))}
		switch {
		case i < 5:
			op.Rate = new(1e6 * (1 + 9*r.Float64()))
		case i < 9:
			op.Node, op.Inputs, open = "", open[:2], open[2:]
			op.Selectivity, op.Demand = new(0.1+0.8*r.Float64()), map[string]query.Amount{query.CPU: {0.25}}
		default:
			op.Inputs = open
		}
		q.Operators, open = append(q.Operators, op), append(open, query.Input{From: op.Name})
	}
	return q
}

// BenchmarkScale plans a tree of ten operators from coordinates, with the index built.
func BenchmarkScale(b *testing.B) {
	var smallest float64
	for _, size := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(size, "-nodes"), func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 1))
			w := optimize.NewWorld(cities(r, size), nil)
			plan := func() { solve(b, w, optimize.Request{Queries: []query.Query{tenOperators(r, size)}}) }
			plan()
			for b.Loop() {
				plan()
			}
			each := b.Elapsed().Seconds() / float64(b.N)
			if smallest == 0 {
				smallest = each
			}
			b.ReportMetric(each/smallest, "times-smallest")
		})
	}
}

// subscriber returns a query that merges and cleans a feed's three sources, and
// sends the result to a sink.
func subscriber(name string, feed int, sources [3]string, sink string) query.Query {
	q := query.Query{Name: name}
	merge := query.Operator{Name: "merge", Signature: fmt.Sprint("merge", feed), Selectivity: new(0.2)}
	for i, node := range sources {
		source := fmt.Sprint("source", i)
		q.Operators = append(q.Operators, query.Operator{Name: source, Node: node, Rate: new(5e6), Signature: fmt.Sprint(source, "-", feed)})
		merge.Inputs = append(merge.Inputs, query.Input{From: source})
	}
	q.Operators = append(q.Operators, merge,
		query.Operator{Name: "own", Inputs: []query.Input{{From: "merge"}}, Selectivity: new(0.8)},
		query.Operator{Name: "sink", Inputs: []query.Input{{From: "own"}}, Node: sink})
	return q
}

// BenchmarkReuse submits 1,000 queries over 50 feeds one after another, and
// reports the saving against no reuse.
func BenchmarkReuse(b *testing.B) {
	n := generate(b, "trees")
	r := rand.New(rand.NewPCG(3, 3))
	node := func() string { return oneOf(r, n.cluster.Nodes...).Name }
	var feeds [50][3]string
	for i := range feeds {
		feeds[i] = [3]string{node(), node(), node()}
	}
	queries := make([]query.Query, 1000)
	for i := range queries {
		feed := r.IntN(len(feeds))
		queries[i] = subscriber(fmt.Sprint("q", i), feed, feeds[feed], node())
	}
	var alone float64
	for _, radius := range []struct {
		name string
		ms   float64
	}{{"off", -1}, {"10ms", 10}, {"25ms", 25}, {"50ms", 50}, {"100ms", 100}, {"default", 0}} {
		b.Run(radius.name, func(b *testing.B) {
			var cost, reusing float64
			for b.Loop() {
				cost, reusing = submitAll(b, n, queries, radius.ms)
			}
			if radius.ms < 0 {
				alone = cost
			}
			b.ReportMetric(100*(1-cost/alone), "%-saved")
			b.ReportMetric(reusing, "queries-reusing")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(queries)), "ms/query")
		})
	}
}

func submitAll(b *testing.B, n *network, queries []query.Query, radius float64) (cost, reusing float64) {
	w := n.byCoordinates()
	for _, q := range queries {
		req := optimize.Request{Queries: []query.Query{q}, MaxNodes: 100, ReuseRadiusMs: radius}
		plan, err := attempt(b, w, req, optimize.Measurements{RTT: n.measure})
		if err != nil {
			b.Fatal(err)
		}
		w.Offer(q, plan.Queries[0])
		if cost += plan.Cost; operator(b, plan.Queries[0], "merge").Reuses != "" {
			reusing++
		}
	}
	return cost, reusing
}

// BenchmarkFarServices plans one query while ever more equal services run outside
// its radius.
func BenchmarkFarServices(b *testing.B) {
	r := rand.New(rand.NewPCG(4, 4))
	nodes := cities(r, 1000)
	for i := range 200 {
		nodes = append(nodes, at(fmt.Sprint("far", i), 1000+100*r.Float64(), 1000+100*r.Float64()))
	}
	sources := [3]string{"n0", "n1", "n2"}
	req := optimize.Request{Queries: []query.Query{subscriber("new", 0, sources, "n3")}, ReuseRadiusMs: 50}
	var fewest float64
	for _, count := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(count, "-services"), func(b *testing.B) {
			w := optimize.NewWorld(nodes, nil)
			for i := range count {
				far := fmt.Sprint("far", i%200)
				q := subscriber(fmt.Sprint("q", i), 0, sources, far)
				w.Offer(q, placedAt(b, q, far))
			}
			solve(b, w, req)
			for b.Loop() {
				solve(b, w, req)
			}
			each := b.Elapsed().Seconds() / float64(b.N)
			if fewest == 0 {
				fewest = each
			}
			b.ReportMetric(each/fewest, "times-fewest")
		})
	}
}

// placedAt returns the placement of a query with all its unpinned operators on a node.
func placedAt(t testing.TB, q query.Query, node string) query.Placement {
	t.Helper()
	p, at := query.Placement{Name: q.Name}, map[string]string{}
	for _, x := range written(t, q).Vertices {
		if at[x.Name] = x.Pin; x.Pin == "" {
			at[x.Name] = node
		}
		p.Operators = append(p.Operators, query.PlacedOperator{Name: x.Name, Shares: map[string]float64{at[x.Name]: 1}, Demand: x.Demand})
		for _, feed := range x.Inputs {
			p.Streams = append(p.Streams, query.Stream{
				From: feed.From, To: x.Name, Rate: feed.Rate, Flows: []query.Flow{{From: at[feed.From], To: at[x.Name], Share: 1}},
			})
		}
	}
	return p
}
