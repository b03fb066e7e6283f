package node

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// tally adds up how one way of placing fares.
type tally struct {
	cost, overloaded float64 // sums over the looks
	looks, moves     int
}

func (t *tally) look(w world, queries []query.Query, placed []query.Placement) {
	used := map[string]float64{}
	for i, p := range placed {
		t.cost += p.Price(queries[i], query.DefaultObjective(), w).Total()
		for _, op := range p.Operators {
			for node, share := range op.Shares {
				used[node] += share * op.Demand.Peak()[query.CPU]
			}
		}
	}
	for name, cores := range used {
		n := w.nodes[name]
		if t.cost += n.Price; cores > n.Capacity[query.CPU]*(1-n.Load[query.CPU])+1e-6 {
			t.overloaded += 1 / float64(len(w.nodes))
		}
	}
	t.looks++
}

func (t *tally) meanCost() float64 { return t.cost / float64(t.looks) }

func (t *tally) String() string {
	return fmt.Sprintf("mean cost %.0f, %d moves, nodes overloaded %.3f%% of the time", t.meanCost(), t.moves, 100*t.overloaded/float64(t.looks))
}

// solveAfresh plans all the queries together, knowing the truth.
func solveAfresh(s *sim, w world, queries []query.Query) []query.Placement {
	cluster := query.Cluster{Latency: w.latency, Spaces: map[string]query.Objective{query.DefaultSpace: query.DefaultObjective()}}
	for _, name := range w.names {
		cluster.Nodes = append(cluster.Nodes, w.nodes[name])
	}
	region := must(optimize.FromCluster(cluster).FindRegion(optimize.Request{Queries: queries, Region: optimize.AllNodes}))
	return must(region.Solve(s.ctx, allocate.Builtin{}, optimize.Measurements{}, allocate.Options{Work: 300_000})).Queries
}

func readSlices(t *testing.T) (slices []query.Latency) {
	t.Helper()
	for _, table := range must(filepath.Glob(filepath.Join(benchdir.Path(t, "data", "latency", "planetlab-490"), "*.tsv"))) {
		path := filepath.Join(t.TempDir(), "cluster.yaml")
		if err := os.WriteFile(path, fmt.Appendf(nil, "{latency: %q, nodes: [{name: '0'}]}", table), 0o600); err != nil {
			t.Fatal(err)
		}
		slices = append(slices, must(query.ReadCluster(path)).Latency)
	}
	return slices
}

// TestFigureDay runs real agents through a day of measured load.
func TestFigureDay(t *testing.T) {
	figure(t)
	const nodes, queryCount, sampleTime, looksPerSample = 20, 12, 5 * time.Minute, 20
	w, latencies := readWorld(t, "planetlab", nodes), readSlices(t)
	traces := must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(benchdir.Path(t, "data", "load", "planetlab-cpu.csv")))))).ReadAll())[1:]
	r := rand.New(rand.NewPCG(1, 6))
	r.Shuffle(len(traces), func(i, j int) { traces[i], traces[j] = traces[j], traces[i] })
	queries := make([]query.Query, queryCount)
	for i := range queries {
		queries[i] = workload(fmt.Sprintf("q%02d", i), w.names, r)
	}

	simulate(t, 1, func(s *sim) {
		s.inhabit(w, agentDefaults)
		var agents, afresh, still tally
		var first, previous []query.Placement
		samples := len(traces[0]) - 1
		for sample := range samples {
			now := world{latency: latencies[sample*len(latencies)/samples], nodes: map[string]query.Node{}, names: w.names}
			for i, name := range w.names {
				n := s.nodes[name].node()
				n.Site, n.Load = w.nodes[name].Site, query.Resources{query.CPU: must(strconv.ParseFloat(traces[i][1+sample], 64)) / 100}
				now.nodes[name] = n
				s.load(name, n.Load[query.CPU])
			}
			s.net.SetRTT(func(from, to string) time.Duration { return ms(now.RTT(from, to)) })

			fresh := solveAfresh(s, now, queries)
			if sample == 0 {
				first, previous = fresh, fresh
				for _, q := range queries {
					s.place(q)
				}
			}
			for i := range fresh {
				afresh.moves += min(1, len(catalog.Changes("", previous[i], fresh[i])))
			}
			previous = fresh
			afresh.look(now, queries, fresh)
			still.look(now, queries, first)
			for range looksPerSample {
				time.Sleep(time.Duration(r.Int64N(int64(sampleTime / looksPerSample))))
				placed := make([]query.Placement, len(queries))
				for i, q := range queries {
					placed[i] = s.agent(w.names[0]).catalog.Entry(q.Name).Stored.Current.Placed()
				}
				agents.look(now, queries, placed)
				time.Sleep(time.Until(time.Now().Truncate(sampleTime / looksPerSample).Add(sampleTime / looksPerSample)))
			}
		}
		agents.moves = s.moves()
		report("day, agents: %v", &agents)
		report("day, solving afresh: %v", &afresh)
		report("day, never moving: %v", &still)
		report("day, agents over afresh: cost %.3f, moves %.3f", agents.meanCost()/afresh.meanCost(), float64(agents.moves)/float64(afresh.moves))
	})
}
