package dashboard_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/dashboard"
	"github.com/settle/settle/query"
)

// mock stands in for an agent. Once it is served, only change may touch it.
type mock struct {
	status       api.Status
	nodes        []api.Node
	queries      []api.Query
	history      api.History
	endpoints    []api.Endpoint
	explanations map[string]query.Explanation
	demo         bool
	token        string
	hung         bool   // holds every call
	failure      string // answers every call with this error

	mu      sync.Mutex
	index   uint64
	changed chan struct{}
	// blocked counts the reads that wait now.
	blocked, mostBlocked int
	posts                []string // path and body
	server               *httptest.Server
}

// open serves m, and shows its dashboard.
func (m *mock) open(t *testing.T) page {
	t.Helper()
	m.index, m.changed = 1, make(chan struct{})
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", dashboard.Handler())
	mux.Handle("GET /ui/", dashboard.Handler())
	mux.HandleFunc("/", m.serveAPI)
	m.server = httptest.NewServer(mux)
	t.Cleanup(m.server.Close)
	p := newPage(t)
	p.do(chromedp.Navigate(m.server.URL))
	return p
}

// change edits m, and wakes its blocking reads.
func (m *mock) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	m.index++
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *mock) serveAPI(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if wait, err := time.ParseDuration(r.FormValue("wait")); err == nil && r.FormValue("index") == strconv.FormatUint(m.index, 10) {
		changed := m.changed
		m.blocked++
		m.mostBlocked = max(m.mostBlocked, m.blocked)
		m.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(wait):
		case <-r.Context().Done():
		}
		m.mu.Lock()
		m.blocked--
	}
	for m.hung && r.Context().Err() == nil {
		m.mu.Unlock()
		time.Sleep(50 * time.Millisecond)
		m.mu.Lock()
	}
	status, body := m.answer(r)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the tab may have closed
}

func (m *mock) answer(r *http.Request) (status int, body any) {
	path := r.URL.Path
	explanation, explained := m.explanations[strings.TrimSuffix(strings.TrimPrefix(path, "/v1/queries/"), "/explain")]
	switch {
	case m.token != "" && r.Header.Get("Authorization") != "Bearer "+m.token:
		return http.StatusUnauthorized, api.Error{Message: "a token is needed"}
	case m.failure != "":
		return http.StatusServiceUnavailable, api.Error{Message: m.failure}
	case path == "/v1/status":
		return http.StatusOK, m.status
	case path == "/v1/nodes":
		return http.StatusOK, api.Nodes{Index: m.index, Nodes: m.nodes}
	case m.status.CatchingUp:
		return http.StatusServiceUnavailable, api.Error{Message: "the store is empty"}
	case path == "/v1/queries":
		return http.StatusOK, api.Queries{Index: m.index, Queries: m.queries}
	case path == "/v1/history":
		const kept = 200 // as by an agent
		history, name := m.history, r.FormValue("query")
		history.Decisions = slices.DeleteFunc(slices.Clone(history.Decisions), func(d api.Decision) bool { return name != "" && d.Query != name })
		history.Decisions = history.Decisions[:min(kept, len(history.Decisions))]
		return http.StatusOK, history
	case path == "/v1/endpoints":
		return http.StatusOK, api.Endpoints{Endpoints: m.endpoints}
	case explained && r.FormValue("node") != "":
		answer := query.Alternative{Node: r.FormValue("node"), Reason: "no room for " + r.FormValue("operator")}
		return http.StatusOK, query.Explanation{Operators: []query.OperatorExplanation{{Name: r.FormValue("operator"), Alternatives: []query.Alternative{answer}}}}
	case explained:
		return http.StatusOK, explanation
	case m.demo && path == "/demo":
		var nodes []map[string]any
		for _, n := range m.nodes {
			nodes = append(nodes, map[string]any{"name": n.Name, "running": n.State == api.Alive})
		}
		return http.StatusOK, map[string]any{"nodes": nodes}
	case m.demo && r.Method == http.MethodPost:
		sent, _ := io.ReadAll(r.Body)
		m.posts = append(m.posts, fmt.Sprintf("%s %s", r.URL.EscapedPath(), sent))
		return http.StatusConflict, api.Error{Message: fmt.Sprintf("refusal %d", len(m.posts))}
	}
	return http.StatusNotFound, api.Error{Message: "no such route"}
}
