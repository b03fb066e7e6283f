package optimize_test

import (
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

// naive prices streams straight from a cluster's table, with none of the planner's code.
type naive struct{ query.Cluster }

// hop returns the cost of a stream in MB/s between two nodes.
func (c naive) hop(rate float64, from, to int, pinned bool) float64 {
	ms := c.Latency.Ms[from][to]
	if load := c.Nodes[to].Load[query.CPU]; !pinned {
		ms += 20 * load * load
	}
	return rate * ms
}

// flow is a stream in MB/s, with the inputs that it covers.
type flow struct {
	node   int
	rate   float64
	covers []int
}

// cheapestMerge tries every sequence of steps, each on every node.
func (c naive) cheapestMerge(flows []flow, rate func(covers []int) (float64, bool), finish func([]flow) float64) float64 {
	least := finish(flows)
	for set := 1; set < 1<<len(flows)-1; set++ {
		var taken, left []flow
		var covers []int
		for i, f := range flows {
			if set>>i&1 == 1 {
				taken, covers = append(taken, f), append(covers, f.covers...)
			} else {
				left = append(left, f)
			}
		}
		out, allowed := rate(covers)
		if len(taken) < 2 || !allowed {
			continue
		}
		for node := range c.Nodes {
			cost := c.cheapestMerge(append(slices.Clip(left), flow{node, out, covers}), rate, finish)
			for _, f := range taken {
				cost += c.hop(f.rate, f.node, node, false)
			}
			least = min(least, cost)
		}
	}
	return least
}

func TestStepsMatchBruteForce(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, r *rand.Rand) {
		c := naive{randomTable(r, 4)}
		join, pin, sink := r.IntN(2) == 0, oneOf(r, -1, -1, 0), r.IntN(4)
		var flows []flow
		var parent []int // the predicates form a tree, each of selectivity 0.5
		var text strings.Builder
		var inputs, predicates []string
		for i := range 3 + r.IntN(3) {
			flows, parent = append(flows, flow{r.IntN(4), float64(1 + r.IntN(9)), []int{i}}), append(parent, r.IntN(max(i, 1)))
			fmt.Fprintf(&text, "{name: s%d, node: n%d, rate: %gMB/s}, ", i, flows[i].node, flows[i].rate)
			if inputs = append(inputs, fmt.Sprint("s", i)); i > 0 {
				predicates = append(predicates, fmt.Sprintf("{between: [s%d, s%d], selectivity: 0.5}", parent[i], i))
			}
		}
		rate := func(covers []int) (float64, bool) {
			sum, inside := 0.0, 0
			for _, i := range covers {
				if sum += flows[i].rate; i > 0 && slices.Contains(covers, parent[i]) {
					inside++
				}
			}
			if join {
				return sum * math.Pow(0.5, float64(inside)), inside == len(covers)-1
			}
			return min(sum, 3), true
		}
		output, _ := rate(r.Perm(len(flows)))
		want := c.cheapestMerge(flows, rate, func(flows []flow) float64 {
			least := math.Inf(1)
			for node := range c.Nodes {
				cost := c.hop(output, node, sink, true)
				for _, f := range flows {
					cost += c.hop(f.rate, f.node, node, pin >= 0)
				}
				if pin < 0 || node == pin {
					least = min(least, cost)
				}
			}
			return least
		})
		kind := "kind: aggregate, rate: 3MB/s"
		if join {
			kind = "kind: join, predicates: [" + strings.Join(predicates, ", ") + "]"
		}
		if pin >= 0 {
			kind += ", node: n0"
		}
		queries := parse(t, fmt.Sprintf("{name: q, operators: [%s{name: m, inputs: [%s], %s}, {name: out, inputs: [m], node: n%d}]}",
			&text, strings.Join(inputs, ", "), kind, sink))
		plan := solve(t, optimize.FromCluster(c.Cluster), optimize.Request{Queries: queries})
		wantCost(t, plan, want)
		wantProof(t, plan, query.ScopeCluster)
	})
}

// sieve is a filter that may be tied to one node by a label.
type sieve struct {
	selectivity float64
	only        int
}

func (c naive) cheapestChain(in flow, left []sieve, sink int) float64 {
	if len(left) == 0 {
		return c.hop(in.rate, in.node, sink, true)
	}
	least := math.Inf(1)
	for i, f := range left {
		for node := range c.Nodes {
			if f.only < 0 || f.only == node {
				rest := c.cheapestChain(flow{node: node, rate: in.rate * f.selectivity}, slices.Delete(slices.Clone(left), i, i+1), sink)
				least = min(least, c.hop(in.rate, in.node, node, false)+rest)
			}
		}
	}
	return least
}

func TestFilterOrdersMatchBruteForce(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, r *rand.Rand) {
		c := naive{randomTable(r, 4)}
		for i := range c.Nodes {
			c.Nodes[i].Labels = map[string]string{"host": c.Nodes[i].Name}
		}
		var filters []sieve
		text := "{name: f0, node: n0, rate: 10MB/s}"
		for i := range 2 + r.IntN(4) {
			f, requires := sieve{oneOf(r, 0.1, 0.5, 0.9, 2), r.IntN(5) - 1}, ""
			if f.only >= 0 {
				requires = fmt.Sprintf(", requires: {host: n%d}", f.only)
			}
			filters = append(filters, f)
			text += fmt.Sprintf(", {name: f%d, inputs: [f%d], kind: filter, selectivity: %g%s}", i+1, i, f.selectivity, requires)
		}
		queries := parse(t, fmt.Sprintf("{name: q, operators: [%s, {name: out, inputs: [f%d], node: n3}]}", text, len(filters)))
		plan := solve(t, optimize.FromCluster(c.Cluster), optimize.Request{Queries: queries})
		wantCost(t, plan, c.cheapestChain(flow{rate: 10}, filters, 3))
		wantProof(t, plan, query.ScopeCluster)
	})
}

// crowdedSum returns an aggregate of five sources on nodes that each hold only part of it.
func crowdedSum(r *rand.Rand) (*optimize.World, optimize.Request) {
	c := randomTable(r, 5)
	sum := query.Operator{Name: "sum", Kind: query.Aggregate, Rate: new(3e6), Demand: map[string]query.Amount{query.CPU: {6}}}
	q := query.Query{Name: "q"}
	for i := range c.Nodes {
		c.Nodes[i].Capacity = query.Resources{query.CPU: 4 + 3*r.Float64()}
		q.Operators = append(q.Operators, query.Operator{Name: fmt.Sprint("s", i), Node: c.Nodes[r.IntN(3)].Name, Rate: new(1e6 * float64(2+r.IntN(6)))})
		sum.Inputs = append(sum.Inputs, query.Input{From: q.Operators[i].Name})
	}
	q.Operators = append(q.Operators, sum)
	return optimize.FromCluster(c), optimize.Request{Queries: []query.Query{q}}
}

// With the work for all 236 shapes the plan is proven; with less, a climb from the
// dynamic programme's shapes comes close.
func TestCrowdedStepsAreProvenOrClimbedTo(t *testing.T) {
	for seed := range uint64(12) {
		w, req := crowdedSum(rand.New(rand.NewPCG(seed, 1)))
		withWork := func(work int64) query.Plan {
			plan, err := find(t, w, req).Solve(t.Context(), allocate.Builtin{}, unmeasured, allocate.Options{Work: work})
			if err != nil {
				t.Fatal(err)
			}
			return plan
		}
		proven, climbed := withWork(1e7), withWork(1e6)
		if wantProof(t, proven, query.ScopeCluster); climbed.Cost > 1.05*proven.Cost {
			t.Errorf("seed %d: the climb ends at %v, and the best is %v", seed, climbed.Cost, proven.Cost)
		}
	}
}

// Behind a filter that passes nothing, the other needs nothing, not even the far node's GPU.
func TestABoundAllowsForAFilterThatLosesAllItsInput(t *testing.T) {
	plan := planOn(t, `
name: q
operators:
  - {name: in, node: near, rate: 1MB/s}
  - {name: mild, kind: filter, inputs: [in], selectivity: 0.5, demand: {gpu: 1}}
  - {name: shut, kind: filter, inputs: [mild], selectivity: 0}`,
		with(at("near", 0, 0), func(n *optimize.Node) { n.Price = 1 }),
		with(at("far", 10, 0), func(n *optimize.Node) { n.Capacity["gpu"], n.Price = 1, 1 }))
	wantCost(t, plan, 1)
}
