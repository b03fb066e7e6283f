package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func scrape(s State) string {
	answer := httptest.NewRecorder()
	New().Handler(s).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func TestALargeClusterHasBoundedSeries(t *testing.T) {
	s := State{Status: api.Status{Node: "n0"}}
	for i := range 1000 {
		s.Nodes = append(s.Nodes, api.Node{Name: fmt.Sprint("n", i), State: api.Alive, Draining: true, Capacity: query.Resources{query.CPU: 4}})
	}
	for i := range 10_000 {
		s.All = append(s.All, Query{Name: fmt.Sprint("q", i), Owner: fmt.Sprint("n", i%2), State: api.Placed})
	}
	for i, n := range s.Nodes {
		s.All[i].Wait = &api.Wait{Nodes: []string{n.Name}, Since: time.Now().Add(-time.Duration(i) * time.Hour)}
	}
	s.All[9998] = Query{Name: "late", Owner: "n0", State: api.Pending, Troubled: true, Leaving: []string{"n999"}, Stuck: true}
	text := scrape(s)
	for series, want := range map[string]int{
		"settle_query_cost{": maxOwned, `settle_query_cost{query="q1"}`: 0, `settle_query_state{query="late",state="pending"} 1`: 1,
		"settle_node_capacity{": 1, "settle_drain_queries{": maxListed, `settle_drain_stuck_queries{node="n999"} 1`: 1,
		"settle_move_wait_seconds{": maxListed, `host="n999"`: 1,
	} {
		if got := strings.Count(text, series); got != want {
			t.Errorf("%s occurs %d times, want %d", series, got, want)
		}
	}
}

func TestAlertsAndManualNameRealMetrics(t *testing.T) {
	text := scrape(State{
		Status: api.Status{
			Node: "a", Members: map[api.NodeState]int{api.Alive: 1}, Queries: map[api.QueryState]int{api.Placed: 1}, Links: []query.LinkUse{{}},
		},
		Nodes:     []api.Node{{Name: "a", Draining: true, Capacity: query.Resources{query.CPU: 4}, Coordinators: []string{"flink"}}},
		All:       []Query{{Name: "q", MaxDelayMs: new(1.0), Wait: &api.Wait{Coordinator: "flink"}}},
		Unreached: []string{"kafka"},
	})
	const metric, alert = `(settle_\w+)`, `(Settle[A-Z]\w+)`
	rules, tests, manual := read(t, "configs/alerts.yaml"), read(t, "configs/alerts_test.yaml"), read(t, "docs/monitoring.md")
	served := names("# TYPE "+metric, text)
	if diff := cmp.Diff(served, names(metric, manual)); diff != "" {
		t.Errorf("the manual's metrics: %s", diff)
	}
	for _, name := range names(metric, rules) {
		if !slices.Contains(served, name) {
			t.Errorf("a rule uses %s, which no agent serves", name)
		}
	}
	if diff := cmp.Diff(names(alert, rules), names(alert, tests)) + cmp.Diff(names(alert, rules), names(alert, manual)); diff != "" {
		t.Errorf("an alert lacks its test or its advice: %s", diff)
	}
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile("../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func names(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}
