package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
	s.All[9998] = Query{Name: "late", Owner: "n0", State: api.Pending, Troubled: true, Leaving: []string{"n999"}, Stuck: true}
	text := scrape(s)
	for series, want := range map[string]int{
		"settle_query_cost{": maxOwned, `settle_query_cost{query="q1"}`: 0, `settle_query_state{query="late",state="pending"} 1`: 1,
		"settle_node_capacity{": 1, "settle_drain_queries{": maxListed, `settle_drain_stuck_queries{node="n999"} 1`: 1,
	} {
		if got := strings.Count(text, series); got != want {
			t.Errorf("%s occurs %d times, want %d", series, got, want)
		}
	}
}
