package node

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// scarce is a cluster, and queries that want the same few of its nodes.
type scarce struct {
	query.Cluster
	// arrivals come in this order. Those named in removals leave again, at a random later time.
	arrivals []query.Query
	removals []string
}

// drawScarce puts nodes of 4 cores at random on a globe, with the sources on a quarter of
// them. The queries that stay fill three quarters of the cores.
func drawScarce(r *rand.Rand, nodes, queries int) (c scarce) {
	c.Latency = query.Latency{Sites: map[string]int{}}
	var at [][3]float64
	for i := range nodes {
		name, z, turn := fmt.Sprintf("n%03d", i), between(r, -1, 1), between(r, 0, 2*math.Pi)
		at = append(at, [3]float64{math.Sqrt(1-z*z) * math.Cos(turn), math.Sqrt(1-z*z) * math.Sin(turn), z})
		c.Nodes = append(c.Nodes, query.Node{Name: name, Site: name, Capacity: query.Resources{query.CPU: 4, query.Memory: 16 << 30}})
		c.Latency.Sites[name] = i
	}
	for _, a := range at {
		var row []float64
		for _, b := range at {
			row = append(row, 2+80*math.Acos(min(1, a[0]*b[0]+a[1]*b[1]+a[2]*b[2])))
		}
		c.Latency.Ms = append(c.Latency.Ms, row)
	}
	unit := 2 * float64(nodes) / float64(queries)
	for i := range queries + queries/6 {
		q := parse(`{name: q%d, operators: [{name: in, node: %s, rate: %.0f},
			{name: work, inputs: [in], selectivity: 0.1, demand: {cpu: %v}}, {name: out, inputs: [work], node: %s}]}`,
			i, c.Nodes[r.IntN(nodes/4)].Name, 1e5*math.Pow(200, r.Float64()), unit*float64(1+r.IntN(2)), c.Nodes[r.IntN(nodes)].Name)
		if c.arrivals = append(c.arrivals, q); i >= queries {
			c.removals = append(c.removals, q.Name)
		}
	}
	r.Shuffle(len(c.arrivals), func(i, j int) { c.arrivals[i], c.arrivals[j] = c.arrivals[j], c.arrivals[i] })
	return c
}

func TestFigureJoint(t *testing.T) {
	figure(t)
	nodes, queries := 12, 24
	if n, err := strconv.Atoi(os.Getenv("SETTLE_NODES")); err == nil {
		nodes, queries = n, 5*n
	}
	for seed := range seeds(5) {
		measureJoint(t, seed, fmt.Sprint("seed ", seed), drawScarce(rand.New(rand.NewPCG(seed, 3)), nodes, queries))
	}
}

// The pools' operators come as queries of their own, so that only joint solves can pack them.
func TestFigurePools(t *testing.T) {
	figure(t)
	for seed, name := range []string{"single-016", "small-025", "medium-033", "large-040"} {
		c := scarce{Cluster: must(query.ReadCluster(benchdir.Path(t, "cases", "thesis", name, "cluster.json")))}
		whole := must(query.ReadQueries(benchdir.Path(t, "cases", "thesis", name, "queries.json")))[0]
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		for _, op := range whole.Operators {
			op.Inputs = nil
			c.arrivals = append(c.arrivals, query.Query{Name: op.Name, Operators: []query.Operator{op}})
			if r.IntN(4) == 0 {
				c.removals = append(c.removals, op.Name)
			}
		}
		c.Nodes = c.Nodes[:min(len(c.Nodes), 2*len(whole.Operators))]
		measureJoint(t, uint64(seed), name, c)
	}
}

// measureJoint compares the live cost with the joint optimum: unaided, and after a rebalance.
func measureJoint(t *testing.T, seed uint64, name string, c scarce) {
	staying := slices.DeleteFunc(slices.Clone(c.arrivals), func(q query.Query) bool { return slices.Contains(c.removals, q.Name) })
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	region := must(optimize.FromCluster(c.Cluster).FindRegion(optimize.Request{Queries: staying}))
	best := must(region.Solve(ctx, allocate.Builtin{}, optimize.Measurements{}, allocate.Options{}))

	w := world{latency: c.Latency, nodes: map[string]query.Node{}}
	for _, n := range c.Nodes {
		w.nodes[n.Name], w.names = n, append(w.names, n.Name)
	}
	simulate(t, seed, func(s *sim) {
		s.inhabit(w, func(n *simNode) { n.Capacity, n.Price = w.nodes[n.Name].Capacity, w.nodes[n.Name].Price })
		time.Sleep(time.Minute)
		ratio := func() float64 { return s.trueCost(w, len(staying)) / best.Cost }
		s.churn(c, rand.New(rand.NewPCG(seed, 4)))
		first, moves, sent, cpu := ratio(), s.moves(), s.sentBytes(), cpuTime()
		time.Sleep(10 * time.Minute)
		perAgent := float64(len(w.names)) * (10 * time.Minute).Seconds()
		unaided := fmt.Sprintf("%.3f after ten minutes and %d moves (%.1f kB/s and %.2f%% of a core for an agent)",
			ratio(), s.moves()-moves, float64(s.sentBytes()-sent)/perAgent/1e3, 100*(cpuTime()-cpu).Seconds()/perAgent)

		moves, sent, cpu = s.moves(), s.sentBytes(), cpuTime()
		s.within(5*time.Minute, "a rebalance starts", func() bool { _, err := s.rebalance(false); return err == nil })
		time.Sleep(2 * time.Minute)
		report("joint, %s: over a plan of %.6g (%s, bound %.6g), %.3f at first, %s, %.3f after a rebalance of %d moves (%.0f MB and %.0f s of CPU in two minutes)",
			name, best.Cost, best.Status, *best.Bound, first, unaided, ratio(), s.moves()-moves, float64(s.sentBytes()-sent)/1e6, (cpuTime() - cpu).Seconds())
	})
}

// churn submits and removes the queries in about a minute, at random agents.
func (s *sim) churn(c scarce, r *rand.Rand) {
	done, gap := make(chan error), time.Minute/time.Duration(len(c.arrivals))
	for i, q := range c.arrivals {
		client, at := s.client(s.names[r.IntN(len(s.names))]), time.Duration(i)*gap
		stay := time.Duration(r.Float64() * float64(time.Minute-at))
		time.AfterFunc(at, func() {
			_, err := client.Submit(s.ctx, q)
			if err == nil && slices.Contains(c.removals, q.Name) {
				time.Sleep(stay)
				_, err = client.Remove(s.ctx, q.Name)
			}
			done <- err
		})
	}
	for range c.arrivals {
		s.check(<-done)
	}
	s.within(2*time.Minute, "all queries run", func() bool {
		return !slices.ContainsFunc(must(s.client(s.names[0]).Queries(s.ctx)).Queries, func(q api.Query) bool {
			return q.State != api.Placed || slices.Contains(c.removals, q.Name)
		})
	})
}

// trueCost prices what runs at the true RTTs.
func (s *sim) trueCost(w world, queries int) (cost float64) {
	entries, used := s.agent(s.names[0]).catalog.Entries(), map[string]bool{}
	for _, e := range entries {
		d := e.Live().Current
		if d == nil {
			continue
		}
		queries--
		cost += query.Topology{}.Price(d.Placed(), d.Spec, query.DefaultObjective(), w).Total()
		for _, node := range d.Hosts() {
			if !used[node] {
				cost, used[node] = cost+w.nodes[node].Price, true
			}
		}
	}
	if queries != 0 {
		s.Fatalf("%d queries do not run", queries)
	}
	return cost
}

func (s *sim) sentBytes() (total int64) {
	for _, name := range s.names {
		total += s.net.Sent(name)
	}
	return total
}

// cpuTime returns what the process has used, of real time.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
