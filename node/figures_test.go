package node

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/query"
)

// The TestFigure tests measure what docs/benchmarks/agent.md reports.
func figure(t *testing.T) {
	t.Helper()
	if os.Getenv("SETTLE_FIGURES") == "" {
		t.Skip("a long measurement; run it with make bench-agent")
	}
}

func report(format string, args ...any) { fmt.Printf("figure: "+format+"\n", args...) }

// world is a cluster with its true RTTs and loads, which agents have to find out.
type world struct {
	latency query.Latency
	nodes   map[string]query.Node
	names   []string
}

func (w world) Node(name string) (query.Node, bool) { n, ok := w.nodes[name]; return n, ok }

// typicalMs stands in for the few pairs that a table lacks.
const typicalMs = 150

func (w world) RTT(a, b string) float64 {
	if a == b {
		return 0
	}
	if ms, known := w.latency.Between(w.nodes[a].Site, w.nodes[b].Site); known {
		return ms
	}
	return typicalMs
}

// readWorld returns the cluster of a case, or a seeded sample of n of its nodes.
func readWorld(t *testing.T, name string, n int) world {
	t.Helper()
	cluster := must(query.ReadCluster(benchdir.Path(t, "cases", "trees", name, "cluster.json")))
	if n > 0 {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(cluster.Nodes), func(i, j int) { cluster.Nodes[i], cluster.Nodes[j] = cluster.Nodes[j], cluster.Nodes[i] })
		cluster.Nodes = cluster.Nodes[:n]
	}
	w := world{latency: cluster.Latency, nodes: map[string]query.Node{}}
	for _, node := range cluster.Nodes {
		w.nodes[node.Name], w.names = node, append(w.names, node.Name)
	}
	return w
}

func (s *sim) inhabit(w world, options ...option) {
	s.net.SetRTT(func(from, to string) time.Duration { return ms(w.RTT(from, to)) })
	s.net.SetJitter(0.1)
	s.boot(w.names, options...)
}

// boot starts a first node, and then all the others at once.
func (s *sim) boot(names []string, options ...option) {
	for _, name := range names {
		s.define(name, options...)
	}
	s.start(names[0])
	started := make(chan error)
	for i, name := range names[1:] {
		time.AfterFunc(time.Duration(i)*20*time.Millisecond, func() { started <- s.startOn(name, s.net.Attach(name)) })
	}
	for range names[1:] {
		s.check(<-started)
	}
	s.meet()
}

// workload returns a query with two sources, a split filter, a keyed window and a merge.
func workload(name string, nodes []string, r *rand.Rand) query.Query {
	pick := func() string { return nodes[r.IntN(len(nodes))] }
	return parse(`
name: %s
operators:
  - {name: left, node: %s, rate: %.0f}
  - {name: right, node: %s, rate: %.0f}
  - {name: filter, inputs: [left], selectivity: %.2f, distribution: free, demand: {cpu: %.2f}}
  - {name: window, inputs: [filter], selectivity: %.2f, distribution: keyed, key: k, state: 200MB, demand: {cpu: %.2f}}
  - {name: merge, inputs: [window, right], selectivity: 0.3, demand: {cpu: %.2f}}
  - {name: sink, node: %s, inputs: [merge]}`,
		name, pick(), between(r, 2e6, 10e6), pick(), between(r, 1e6, 5e6),
		between(r, 0.3, 0.9), between(r, 0.5, 2), between(r, 0.2, 0.8), between(r, 0.5, 1.5), between(r, 0.2, 0.8), pick())
}

func agentDefaults(n *simNode) { n.Headroom, n.Price, n.Capacity[query.CPU] = 0.15, 1, 8 }

// moves counts the moves that all agents have started.
func (s *sim) moves() (total int) {
	for _, node := range s.running() {
		for line := range strings.Lines(string(must(s.client(node).Metrics(s.ctx)))) {
			if strings.HasPrefix(line, "settle_moves_total") {
				total += must(strconv.Atoi(strings.Fields(line)[1]))
			}
		}
	}
	return total
}

func TestFigureTreesByRealAgents(t *testing.T) {
	figure(t)
	for _, name := range []string{"wonder", "planetlab"} {
		t.Run(name, func(t *testing.T) {
			w := readWorld(t, name, 0)
			queries := must(query.ReadQueries(benchdir.Path(t, "cases", "trees", name, "queries.json")))
			var best struct{ Queries map[string]float64 }
			if err := json.Unmarshal(must(os.ReadFile(benchdir.Path(t, "cases", "trees", name, "best.json"))), &best); err != nil {
				t.Fatal(err)
			}
			simulate(t, 1, func(s *sim) {
				s.inhabit(w)
				must(s.client(w.names[0]).Pause(s.ctx, "")) // first placements only
				time.Sleep(2 * time.Minute)
				var ratios []float64
				widest := 0
				for i, q := range queries {
					answer := must(s.client(w.names[i]).Submit(s.ctx, q))
					s.within(time.Minute, q.Name+" is placed", func() bool { // some paths take seconds
						answer = s.queryAt(w.names[i], q.Name)
						return answer.State == api.Placed
					})
					ratios = append(ratios, answer.Plan.Queries[0].Price(q, query.DefaultObjective(), w).Total()/best.Queries[q.Name])
					widest = max(widest, len(answer.Plan.Region))
					must(s.client(w.names[i]).Remove(s.ctx, q.Name))
				}
				report("trees on %s, %d agents: mean ratio %.4f, worst %.3f, at most %d nodes in a region",
					name, len(w.names), stat.Mean(ratios, nil), slices.Max(ratios), widest)
			})
		})
	}
}

// plane returns RTTs between seeded points, up to maxMs.
func plane(names []string, maxMs float64, r *rand.Rand) world {
	w := world{latency: query.Latency{Sites: map[string]int{}}, nodes: map[string]query.Node{}, names: names}
	var x, y []float64
	for i, name := range names {
		w.nodes[name], w.latency.Sites[name] = query.Node{Name: name, Site: name}, i
		x, y = append(x, r.Float64()), append(y, r.Float64())
	}
	x[0], y[0], x[1], y[1] = 0, 0, 1, 1
	for i := range names {
		row := make([]float64, len(names))
		for j := range names {
			row[j] = 1 + (maxMs-1)*max(x[i]-x[j], x[j]-x[i], y[i]-y[j], y[j]-y[i])
		}
		w.latency.Ms = append(w.latency.Ms, row)
	}
	return w
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("n%03d", i))
	}
	return names
}

func TestFigureReaction(t *testing.T) {
	figure(t)
	var overloads, crashes []time.Duration
	for seed := range uint64(20) {
		simulate(t, seed, func(s *sim) {
			r := rand.New(rand.NewPCG(seed, 3))
			s.inhabit(plane(numbered(20), 150, r), agentDefaults)
			time.Sleep(time.Minute)
			s.place(pipeline("q", "n000", "n001", "distribution: keyed, key: k, demand: {cpu: 10}"))
			vacate := func(harm func(node string)) time.Duration {
				node := "n000"
				for host := range s.operator("q", "work").Shares {
					node = max(node, host)
				}
				harm(node)
				return s.within(time.Minute, "work leaves "+node, func() bool { return s.atRest("q") && s.operator("q", "work").Shares[node] == 0 })
			}
			overloads = append(overloads, vacate(func(node string) { s.load(node, 1) }))
			time.Sleep(time.Duration(r.Int64N(int64(time.Minute))))
			crashes = append(crashes, vacate(func(node string) { s.kill(node) }))
		})
	}
	slices.Sort(overloads)
	slices.Sort(crashes)
	report("overload to finished move, 20 runs: median %v, worst %v", overloads[10], overloads[19])
	report("crash to finished move, 20 runs: median %v, worst %v", crashes[10], crashes[19])
}

func TestFigureTraffic(t *testing.T) {
	figure(t)
	for _, size := range []int{50, 500} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			simulate(t, 1, func(s *sim) { measureTraffic(s, size) })
		})
	}
}

// measureTraffic submits a query every 2 s. With its placement, that is a ledger
// change a second.
func measureTraffic(s *sim, size int) {
	const submits, interval = 45, 2 * time.Second
	r := rand.New(rand.NewPCG(1, 4))
	s.inhabit(plane(numbered(size), 200, r), agentDefaults, func(n *simNode) { n.Keys = [][]byte{make([]byte, 32)} })
	time.Sleep(time.Minute)
	loads := rand.New(rand.NewPCG(1, 5))
	s.every(5*time.Second, func() {
		for _, node := range s.names {
			s.load(node, 0.2+0.05*loads.Float64())
		}
	})
	sent := map[string]int64{}
	for _, node := range s.names {
		sent[node] = s.net.Sent(node)
	}
	type spread struct{ most, all time.Duration }
	spreads := make(chan spread, submits)
	for i := range submits {
		q, client := workload(fmt.Sprint("q", i), s.names, r), s.client(s.names[r.IntN(size)])
		s.background.Go(func() { must(client.Submit(s.ctx, q)) })
		s.background.Go(func() {
			var took spread
			for unaware := slices.Clone(s.names); len(unaware) > 0 && took.all < 2*time.Minute; took.all += 100 * time.Millisecond {
				if len(unaware) > size/100 {
					took.most += 100 * time.Millisecond
				}
				time.Sleep(100 * time.Millisecond)
				unaware = slices.DeleteFunc(unaware, func(node string) bool { return !s.agent(node).catalog.Entry(q.Name).Removed() })
			}
			spreads <- took
		})
		time.Sleep(interval)
	}
	var rates []float64
	for _, node := range s.names {
		rates = append(rates, float64(s.net.Sent(node)-sent[node])/1e3/(submits*interval).Seconds())
	}
	var worst spread
	for range submits {
		took := <-spreads
		worst = spread{max(worst.most, took.most), max(worst.all, took.all)}
	}
	time.Sleep(20 * time.Second)
	report("%d agents: %.1f kB/s sent on average and %.1f at most; the slowest submit reached 99%% in %v and all in %v",
		size, stat.Mean(rates, nil), slices.Max(rates), worst.most, worst.all)
}
