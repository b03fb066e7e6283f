package allocbench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/settle/settle/query"
)

// wideArea returns two unequal nodes at each of twelve sites, and two queries of six
// operators between pins.
func wideArea(r *rand.Rand) (query.Cluster, []query.Query) {
	const sites, operators = 12, 6
	c := query.Cluster{Spaces: map[string]query.Objective{query.DefaultSpace: {Traffic: 0.1}}}
	c.Latency.Sites = map[string]int{}
	var points [sites][2]float64
	for a := range points {
		site := fmt.Sprint("site-", a)
		points[a], c.Latency.Sites[site] = [2]float64{200 * r.Float64(), 80 * r.Float64()}, a
		c.Latency.Ms = append(c.Latency.Ms, make([]float64, sites))
		for b := range a + 1 {
			ms := 1 + math.Hypot(points[a][0]-points[b][0], points[a][1]-points[b][1])*(1+0.3*r.Float64())
			c.Latency.Ms[a][b], c.Latency.Ms[b][a] = ms, ms
		}
		price := math.Exp2(float64(r.IntN(5)))
		for _, letter := range "ab" {
			cores := math.Exp2(float64(1 + r.IntN(3)))
			c.Nodes = append(c.Nodes, query.Node{Name: site + string(letter), Site: site, Price: price * cores, Capacity: query.Resources{query.CPU: cores}})
		}
	}
	queries := make([]query.Query, 2)
	for k := range queries {
		ops := []query.Operator{{Name: "op0", Node: c.Nodes[r.IntN(len(c.Nodes))].Name, Rate: new(2e6 + 8e6*r.Float64())}}
		for i := 1; i <= operators+1; i++ {
			op := query.Operator{Name: fmt.Sprint("op", i), Inputs: []query.Input{{From: ops[max(0, i-1-r.IntN(2))].Name}}, Selectivity: new(0.3 + 0.7*r.Float64())}
			switch cores := 0.3 + 1.5*r.Float64(); {
			case i > operators:
				op.Node = c.Nodes[r.IntN(len(c.Nodes))].Name
			case r.IntN(2) == 0:
				op.Distribution, op.Demand = query.Free, map[string]query.Amount{query.CPU: {3 * cores}}
			default:
				op.Demand = map[string]query.Amount{query.CPU: {cores}}
			}
			ops = append(ops, op)
		}
		queries[k] = query.Query{Name: fmt.Sprint("q", k), Operators: ops}
	}
	return c, queries
}

// A rule changes a case so that its present plan breaks a limit or pays a price, and reports
// whether it could.
type rule func(c *query.Cluster, queries []query.Query, free query.Plan) bool

// tighten sets the two busiest limits of one kind to 70% of what a plan sends. It spares the
// sites of the pins, which seldom have a way round.
func tighten(kind query.LimitKind, set func(c *query.Cluster, limit query.Limit, rate float64)) rule {
	return func(c *query.Cluster, queries []query.Query, free query.Plan) bool {
		site := func(name string) string { return strings.TrimRight(name, "ab") }
		pinned, tightened := map[string]bool{}, 0
		for _, q := range queries {
			for _, op := range q.Operators {
				pinned[site(op.Node)] = true
			}
		}
		for _, use := range free.Links {
			if use.Kind == kind && !pinned[site(use.From)] && tightened < 2 {
				set(c, use.Limit, 0.7*use.Rate)
				tightened++
			}
		}
		return tightened > 0
	}
}

func setPort(c *query.Cluster, limit query.Limit, rate float64) {
	for _, node := range c.Nodes {
		if node.Name == limit.From {
			node.Capacity[query.NetOut] = rate
		}
	}
}

func setUplink(c *query.Cluster, limit query.Limit, rate float64) {
	c.Topology.Sites[limit.From] = query.Site{Uplink: &rate}
}

var rules = []struct {
	name  string
	apply rule
}{
	{"ports", tighten(query.PortOut, setPort)},
	{"uplinks", tighten(query.Uplink, setUplink)},
	{"egress", func(c *query.Cluster, _ []query.Query, _ query.Plan) bool {
		for site, k := range c.Latency.Sites {
			c.Topology.Sites[site] = query.Site{Egress: float64(k % 4)}
		}
		return true
	}},
	{"delay", func(_ *query.Cluster, queries []query.Query, free query.Plan) bool {
		for k := range queries {
			queries[k].MaxDelayMs = new(0.9 * free.Queries[k].DelayMs)
		}
		return true
	}},
}

// withAmpleLimits makes a plan list what leaves each node and site.
func withAmpleLimits(c query.Cluster) query.Cluster {
	const ample = 1e12
	c.Topology.Sites = map[string]query.Site{}
	for _, node := range c.Nodes {
		node.Capacity[query.NetOut], c.Topology.Sites[node.Site] = ample, query.Site{Uplink: new(ample)}
	}
	return c
}

// BenchmarkNetwork times proofs under each rule of the network, on the first three seeds that
// still have a plan.
func BenchmarkNetwork(b *testing.B) {
	for _, rule := range rules {
		b.Run(rule.name, func(b *testing.B) {
			var folders []string
			for seed := uint64(0); len(folders) < 3; seed++ {
				c, queries := wideArea(rand.New(rand.NewPCG(seed, 8)))
				c = withAmpleLimits(c)
				applies := rule.apply(&c, queries, plan(b, writeFiles(b, c, queries)).plan)
				if folder := writeFiles(b, c, queries); applies && problemIn(b, folder).Diagnose() == nil {
					folders = append(folders, folder)
				}
			}
			compareProofs(b, folders)
		})
	}
}

// BenchmarkPublishedNetworks does the same on published application graphs.
func BenchmarkPublishedNetworks(b *testing.B) {
	for _, folder := range cases(b, "network/*", "delay/*") {
		b.Run(filepath.Base(folder), func(b *testing.B) { compareProofs(b, []string{folder}) })
	}
}

// compareProofs reports the geometric means of the whole command's time, and of HiGHS's on
// the textbook model.
func compareProofs(b *testing.B, folders []string) {
	b.Helper()
	var ours, textbook []float64
	figures := map[string]float64{}
	for _, folder := range folders {
		r := plan(b, folder)
		if r.seconds < 1 {
			r.seconds = medianSeconds(b, folder)
		}
		slow, proven := timeTextbook(b, problemIn(b, folder))
		ours, textbook = append(ours, r.seconds), append(textbook, slow)
		figures["proven"] += count(r.plan.Status == query.Optimal && r.plan.Scope == query.ScopeCluster)
		figures["textbook-proven"] += count(proven)
	}
	figures["ms"], figures["textbook-ms"] = 1e3*geometricMean(ours), 1e3*geometricMean(textbook)
	figures["speedup"] = figures["textbook-ms"] / figures["ms"]
	report(b, figures)
}
