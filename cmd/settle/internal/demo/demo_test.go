package demo

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/benchdir"
	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// bounded stops by work, since the clock stands still during a solve in virtual time.
type bounded struct{}

func (bounded) Solve(ctx context.Context, p *allocate.Problem, opts allocate.Options) (allocate.Solution, error) {
	opts.Work = 20_000
	return allocate.Builtin{}.Solve(ctx, p, opts)
}

// inVirtualTime runs test on a demo of cluster.
func inVirtualTime(t *testing.T, cluster query.Cluster, test func(*testing.T, *Demo)) {
	bubble.Test(t, func(t *testing.T) {
		d := must(Start(t.Context(), Config{Cluster: cluster, Solver: bounded{}}))
		defer func() {
			if err := d.Close(); err != nil {
				t.Error(err)
			}
			time.Sleep(time.Minute) // memberlist's timers outlive it
		}()
		test(t, d)
	})
}

func TestWorkIsPlacedAndMovesAwayAndBack(t *testing.T) {
	cluster := must(SampleCluster())
	inVirtualTime(t, cluster, func(t *testing.T, d *Demo) {
		// The review that finds the way back may miss a lull, and come only in a later one.
		ctx, cancel := context.WithTimeout(t.Context(), 130*time.Second)
		defer cancel()
		var story strings.Builder
		d.Perform(ctx, must(SampleQueries(cluster)), &story)
		if !regexp.MustCompile(`(?s)place congestion.* slow +frankfurt.*takes 95%.*move \S+ node \S+ is overloaded.*has ended\..*move \S+ (saves|one of \d+ queries that move together, to save) `).MatchString(story.String()) {
			t.Error(story.String())
		}
	})
}

func TestVisitorLoadsKillsAndRevives(t *testing.T) {
	cluster := must(SampleCluster())
	cluster.Nodes = cluster.Nodes[:2]
	inVirtualTime(t, cluster, func(t *testing.T, d *Demo) {
		for _, step := range []struct {
			request, body string
			status        int
			want          string
		}{
			{"POST /demo/nodes/dublin/load", `{"cpu": 0.9}`, http.StatusNoContent, ""},
			{"POST /demo/nodes/dublin/load", `{"cpu": 9}`, http.StatusBadRequest, "0 to 1"},
			{"POST /demo/nodes/atlantis/kill", "", http.StatusNotFound, "atlantis"},
			{"POST /demo/nodes/frankfurt/kill", "", http.StatusNoContent, ""},
			{"GET /demo", "", http.StatusOK, `{"name":"frankfurt","running":false}`},
			{"GET /v1/status", "", http.StatusOK, `"load":{"cpu":0.9,`},
			{"POST /demo/nodes/dublin/kill", "", http.StatusConflict, "last running"},
			{"POST /demo/nodes/frankfurt/revive", "", http.StatusNoContent, ""},
			{"GET /v1/status", "", http.StatusOK, `"alive":2`},
		} {
			method, path, _ := strings.Cut(step.request, " ")
			answer := httptest.NewRecorder()
			d.ServeHTTP(answer, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(step.body)))
			if answer.Code != step.status || !strings.Contains(answer.Body.String(), step.want) {
				t.Errorf("%s: got %d %s, want %d with %s", step.request, answer.Code, answer.Body, step.status, step.want)
			}
			time.Sleep(3 * time.Second)
		}
	})
}

func TestRegionsPlaceTheirQueryFromMeasuredRTTs(t *testing.T) {
	cluster := must(query.ReadCluster(benchdir.Path(t, "cases/regions/etl/cluster.json")))
	q := must(query.ReadQueries(benchdir.Path(t, "cases/regions/etl/queries.json")))[0]
	inVirtualTime(t, cluster, func(t *testing.T, d *Demo) {
		answer := must(clientOf(d).Submit(t.Context(), q))
		if answer.State != api.Placed {
			t.Fatalf("it is %s: %v", answer.State, answer.Reasons)
		}
		// The agents never see the table, so only their own measurements can give its cost.
		placement := answer.Plan.Queries[0]
		want := placement.Price(q, cluster.Spaces[query.DefaultSpace], table{cluster}).Total()
		if math.Abs(placement.Cost-want) > 0.02*want {
			t.Errorf("the agents price the placement at %v, and the table at %v", placement.Cost, want)
		}
	})
}

// table is a [query.Network] that knows the true RTTs.
type table struct{ query.Cluster }

func (c table) Node(name string) (query.Node, bool) {
	for _, n := range c.Nodes {
		if n.Name == name {
			return n, true
		}
	}
	return query.Node{}, false
}

func (c table) RTT(a, b string) float64 { return delays(c.Cluster)(a, b).Seconds() * 1000 }

func TestSamplesSuitAnyCluster(t *testing.T) {
	for name, nodes := range map[string][]query.Node{
		"one small node": {{Name: "solo", Capacity: query.Resources{query.CPU: 1, query.Memory: 1 << 30}}},
		"no memory":      {{Name: "a", Capacity: query.Resources{query.CPU: 2}}, {Name: "b", Capacity: query.Resources{query.CPU: 2}}},
	} {
		cluster := query.Cluster{Nodes: nodes, Latency: query.Latency{UniformMs: 1}, Spaces: map[string]query.Objective{query.DefaultSpace: query.DefaultObjective()}}
		region, err := optimize.FromCluster(cluster).FindRegion(optimize.Request{Queries: must(SampleQueries(cluster))})
		if err == nil {
			_, err = region.Solve(t.Context(), bounded{}, optimize.Measurements{}, allocate.Options{})
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
