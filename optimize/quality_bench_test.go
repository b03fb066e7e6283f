package optimize_test

import (
	"encoding/json"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
	"github.com/settle/settle/relax"
)

// network is a matrix of RTTs, with queries whose optimum is known.
type network struct {
	cluster query.Cluster
	queries []query.Query
	optimum map[string]float64
	ids     map[string]int
	// coordinates are fitted to a sample of the pairs, as agents' are.
	coordinates []costspace.Coordinate
}

func loadNetwork(b *testing.B, family, name string) *network {
	b.Helper()
	if name == "generated" {
		return generate(b, family)
	}
	path := func(file string) string { return benchdir.Path(b, "cases", family, name, file) }
	cluster, err := query.ReadCluster(path("cluster.json"))
	if err != nil {
		b.Fatal(err)
	}
	n := &network{cluster: cluster}
	if n.queries, err = query.ReadQueries(path("queries.json")); err != nil {
		b.Fatal(err)
	}
	data, err := os.ReadFile(path("best.json"))
	if err != nil {
		b.Fatal(err)
	}
	var best struct{ Queries map[string]float64 }
	if err := json.Unmarshal(data, &best); err != nil {
		b.Fatal(err)
	}
	n.optimum = best.Queries
	n.fit()
	return n
}

// fit numbers the nodes and gives them their coordinates.
func (n *network) fit() {
	cluster := n.cluster
	n.ids = map[string]int{}
	for id, node := range cluster.Nodes {
		n.ids[node.Name] = id
	}
	const probedPeers = 32
	r := rand.New(rand.NewPCG(1, 1))
	probed := map[[2]int]bool{}
	for i := range cluster.Nodes {
		for _, k := range r.Perm(len(cluster.Nodes))[:probedPeers] {
			probed[[2]int{min(i, k), max(i, k)}] = true
		}
	}
	n.coordinates = costspace.Fit(len(cluster.Nodes), func(i, k int) (float64, bool) { return n.rtt(i, k), probed[[2]int{i, k}] })
}

func (n *network) rtt(a, b int) float64 {
	if a == b {
		return 0
	}
	ms, _ := n.cluster.Latency.Between(n.cluster.Nodes[a].Site, n.cluster.Nodes[b].Site)
	return ms
}

func (n *network) measure(a, b string) (float64, bool) { return n.rtt(n.ids[a], n.ids[b]), true }

// byCoordinates returns the network as an agent knows it before it measures.
func (n *network) byCoordinates() *optimize.World {
	nodes := make([]optimize.Node, len(n.cluster.Nodes))
	for id, node := range n.cluster.Nodes {
		nodes[id] = optimize.Node{Node: node, Coordinate: n.coordinates[id]}
	}
	return optimize.NewWorld(nodes, n.cluster.Spaces)
}

// price returns the cost of a circuit with each unpinned vertex where place says.
func (n *network) price(c query.Circuit, place func(vertex int) int) float64 {
	at := make([]int, len(c.Vertices))
	var cost float64
	for i, x := range c.Vertices {
		if at[i] = n.ids[x.Pin]; x.Pin == "" {
			at[i] = place(i)
		}
		for _, feed := range x.Inputs {
			cost += feed.Rate / 1e6 * n.rtt(at[c.Index(feed.From)], at[i])
		}
	}
	return cost
}

func (n *network) springs(c query.Circuit, index *mapping.Index) float64 {
	bodies := make([]relax.Body, len(c.Vertices))
	var springs []relax.Spring
	for i, x := range c.Vertices {
		bodies[i] = relax.Body{Pinned: x.Pin != "", At: n.coordinates[n.ids[x.Pin]]}
		for _, feed := range x.Inputs {
			springs = append(springs, relax.Spring{A: c.Index(feed.From), B: i, Rate: feed.Rate})
		}
	}
	ideals := relax.Springs(bodies, springs)
	return n.price(c, func(i int) int { return index.Nearest(ideals[i], 1, nil)[0].ID })
}

func written(t testing.TB, q query.Query) query.Circuit {
	t.Helper()
	c, err := q.Circuit()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// plannedBlind returns a query with each join and aggregate split, as a classic
// optimiser would, into the two-input steps whose rates add up to least.
func plannedBlind(t testing.TB, q query.Query) query.Query {
	t.Helper()
	c := written(t, q)
	var shape query.Shape
	for i := range c.Vertices {
		if m := c.Vertices[i].Merge(); m != nil {
			shape.Steps = append(shape.Steps, leastRateSteps(m)...)
		}
	}
	c, err := c.Rewrite(shape)
	if err != nil {
		t.Fatal(err)
	}
	fixed := query.Query{Name: q.Name}
	for _, x := range c.Vertices {
		op := query.Operator{Name: x.Name, Node: x.Pin, Rate: &x.Rate}
		for _, feed := range x.Inputs {
			op.Inputs = append(op.Inputs, query.Input{From: feed.From})
		}
		fixed.Operators = append(fixed.Operators, op)
	}
	return fixed
}

func leastRateSteps(m *query.Merge) []query.Step {
	cost, steps := make([]float64, m.All()+1), make([][]query.Step, m.All()+1)
	for set := uint64(1); set <= m.All(); set++ {
		if bits.OnesCount64(set) == 1 {
			continue
		}
		cost[set] = math.Inf(1)
		for left := (set - 1) & set; left > 0 && m.Connected(set); left = (left - 1) & set {
			if c := cost[left] + cost[set&^left] + m.Rate(set); c < cost[set] {
				cost[set], steps[set] = c, slices.Concat(steps[left], steps[set&^left], []query.Step{m.Step(set)})
			}
		}
	}
	all := steps[m.All()]
	return all[:len(all)-1]
}

// method places one query and returns its cost on the matrix.
type method struct {
	name  string
	place func(q query.Query) float64
}

func (n *network) methods(b *testing.B) []method {
	r := rand.New(rand.NewPCG(2, 2))
	table, estimated := optimize.FromCluster(n.cluster), n.byCoordinates()
	points := make([]costspace.Point, len(n.coordinates))
	for id, c := range n.coordinates {
		points[id].Coordinate = c
	}
	index := mapping.New(points)
	allAt := func(q query.Query, op query.Operator) float64 {
		return n.price(written(b, q), func(int) int { return n.ids[op.Node] })
	}
	return []method{
		{"consumer", func(q query.Query) float64 { return allAt(q, q.Operators[len(q.Operators)-1]) }},
		{"producer", func(q query.Query) float64 { return allAt(q, q.Operators[0]) }},
		{"random", func(q query.Query) float64 {
			return n.price(written(b, q), func(int) int { return r.IntN(len(n.ids)) })
		}},
		{"springs", func(q query.Query) float64 { return n.springs(written(b, plannedBlind(b, q)), index) }},
		{"plan-then-place", func(q query.Query) float64 {
			return solve(b, table, optimize.Request{Queries: []query.Query{plannedBlind(b, q)}}).Cost
		}},
		{"measured-100", func(q query.Query) float64 {
			plan, err := attempt(b, estimated, optimize.Request{Queries: []query.Query{q}, MaxNodes: 100}, optimize.Measurements{RTT: n.measure})
			if err != nil || len(plan.Region) > 100 {
				b.Fatalf("%s has a region of %d nodes: %v", q.Name, len(plan.Region), err)
			}
			return plan.Cost
		}},
		{"region-16", func(q query.Query) float64 {
			return solve(b, table, optimize.Request{Queries: []query.Query{q}, Region: 16}).Cost
		}},
		{"region-32", func(q query.Query) float64 {
			return solve(b, table, optimize.Request{Queries: []query.Query{q}, Region: 32}).Cost
		}},
		{"table", func(q query.Query) float64 { return solve(b, table, optimize.Request{Queries: []query.Query{q}}).Cost }},
	}
}

// BenchmarkQuality reports each method's cost over the optimum. The measured matrices are
// skipped where they are absent.
func BenchmarkQuality(b *testing.B) {
	for _, family := range []string{"trees", "joins"} {
		for _, name := range []string{"generated", "planetlab", "wonder"} {
			b.Run(family+"/"+name, func(b *testing.B) {
				n := loadNetwork(b, family, name)
				for _, m := range n.methods(b) {
					b.Run(m.name, func(b *testing.B) { n.score(b, m) })
				}
			})
		}
	}
}

func (n *network) score(b *testing.B, m method) {
	var mean, worst float64
	for b.Loop() {
		mean, worst = 0, 0
		for _, q := range n.queries {
			ratio := m.place(q) / n.optimum[q.Name]
			mean, worst = mean+ratio/float64(len(n.queries)), max(worst, ratio)
		}
	}
	b.ReportMetric(mean, "mean-ratio")
	b.ReportMetric(worst, "worst-ratio")
}
