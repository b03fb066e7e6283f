// Package httpapi serves the agent's HTTP interface.
package httpapi

import (
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/control"
	"github.com/settle/settle/node/internal/dashboard"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/metrics"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/node/internal/signal"
)

// Config is what the API is handed.
type Config struct {
	Name, Cluster, Version, SolverName string
	Users                              Users
	// SubmitWait is how long a submit waits for its placement before it answers pending.
	SubmitWait time.Duration

	Catalog *catalog.Catalog
	Writer  catalog.Writer
	Gossip  *gossip.Gossip
	Host    *host.Host
	Control *control.Controller
	Metrics *metrics.Metrics
	// Changed is raised when anything that a list shows may have changed.
	Changed   *signal.Signal
	Readiness Readiness
	Warnings  func() []string
	Mount     func(*http.ServeMux)
	Started   time.Time
	WallClock func() time.Time
	Logger    *slog.Logger
	// Stopping is closed when the agent stops.
	Stopping <-chan struct{}
}

// The limits on what clients may ask at once. Past them the answer is 429.
const (
	maxWaiting  = 1024 // blocking reads and submits
	maxPlanning = 8    // dry runs, explanations and snapshots
)

// Server is an http.Handler.
type Server struct {
	Config
	mux               *http.ServeMux
	waiting, planning chan struct{}
	costs             costLog
	users             atomic.Pointer[Users]

	nodesFeed       *feed[api.Nodes]
	queriesFeed     *feed[api.Queries]
	assignmentsFeed *feed[api.Assignments]
	historyFeed     *feed[api.History]
}

// handler returns its error for the server to send.
type handler func(w http.ResponseWriter, r *http.Request) error

func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"GET /v1/status":                     s.getStatus,
		"GET /v1/nodes":                      s.listNodes,
		"DELETE /v1/nodes/{name}":            s.forget,
		"POST /v1/nodes/{name}/drain":        s.drain,
		"DELETE /v1/nodes/{name}/drain":      s.drain,
		"GET /v1/queries":                    s.listQueries,
		"GET /v1/queries/{name}":             s.getQuery,
		"PUT /v1/queries/{name}":             limit(s.waiting, s.putQuery),
		"DELETE /v1/queries/{name}":          limit(s.waiting, s.deleteQuery),
		"POST /v1/queries/{name}/rollback":   limit(s.waiting, s.rollBack),
		"GET /v1/queries/{name}/explain":     limit(s.planning, s.explain),
		"POST /v1/queries/{name}/pause":      s.pause,
		"DELETE /v1/queries/{name}/pause":    s.pause,
		"GET /v1/queries/{name}/assignments": s.listQueryAssignments,
		"POST /v1/queries/{name}/confirm":    limit(s.waiting, s.confirmQuery),
		"PUT /v1/queries/{name}/profile":     limit(s.waiting, s.putQueryProfile),
		"PUT /v1/engines/{name}":             s.putEngine,
		"DELETE /v1/nodes/{name}/engine":     s.forgetEngine,
		"GET /v1/endpoints":                  s.listEndpoints,
		"GET /v1/endpoints/{name}":           s.getEndpoint,
		"PUT /v1/endpoints/{name}":           limit(s.waiting, s.putEndpoint),
		"DELETE /v1/endpoints/{name}":        limit(s.waiting, s.deleteEndpoint),
		"POST /v1/begin":                     begin,
		"POST /v1/validate":                  limit(s.planning, s.validate),
		"POST /v1/pause":                     s.pause,
		"DELETE /v1/pause":                   s.pause,
		"POST /v1/plan":                      limit(s.planning, s.dryRun),
		"POST /v1/rebalance":                 limit(s.planning, s.rebalance),
		"GET /v1/snapshot":                   limit(s.planning, s.snapshot),
		"GET /v1/history":                    s.listHistory,
		"GET /v1/assignments":                s.listAssignments,
		"POST /v1/assignments/{id}/confirm":  s.confirm,
		"PUT /v1/load":                       s.putLoad,
		"PUT /v1/profile":                    s.putProfile,
		"GET /v1/openapi.yaml":               serveOpenAPI,
		"GET /healthz":                       s.health,
		"GET /readyz":                        s.ready,
		"GET /metrics":                       s.scrape,
	}
}

// Patterns lists the routes, without the dashboard's.
func Patterns() []string { return slices.Sorted(maps.Keys(new(Server).routes())) }

// New returns the API of an agent.
func New(cfg Config) *Server {
	s := &Server{Config: cfg, mux: http.NewServeMux(), waiting: make(chan struct{}, maxWaiting), planning: make(chan struct{}, maxPlanning)}
	s.SetUsers(cfg.Users)
	s.nodesFeed = newFeed(s, s.nodes, steadyNodes)
	s.queriesFeed = newFeed(s, s.queries, nil)
	s.assignmentsFeed = newFeed(s, s.assignments, nil)
	s.historyFeed = newFeed(s, func() api.History { return s.history("") }, nil)
	for pattern, handle := range s.routes() {
		handle = s.whenReady(pattern, handle)
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				sendError(w, err)
			}
		})
	}
	s.mux.Handle("GET /{$}", dashboard.Handler())
	s.mux.Handle("GET /ui/", dashboard.Handler())
	if cfg.Mount != nil {
		cfg.Mount(s.mux)
	}
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	u, err := s.admit(w, r)
	_, pattern := s.mux.Handler(r)
	switch {
	case err != nil:
	case pattern == "":
		err = s.noRoute(w, r)
	default:
		err = u.require(neededRole(pattern, r), "this request")
	}
	if err != nil {
		sendError(w, err)
		return
	}
	s.mux.ServeHTTP(w, withUser(r, u))
}

// noRoute answers in JSON where the mux would answer in text.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return fail(http.StatusNotFound, "there is no route %q; /v1/openapi.yaml lists them", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return fail(http.StatusMethodNotAllowed, "%q takes %s", r.URL.Path, strings.Join(allowed, " or "))
}

func (s *Server) roster() roster.Roster { return s.Gossip.Members() }

func (s *Server) network() network.View { return network.Of(s.roster(), s.Catalog) }

func limit(slots chan struct{}, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return next(w, r)
		default:
			w.Header().Set("Retry-After", "1")
			return fail(http.StatusTooManyRequests, "%d such requests are in progress already; try again shortly", cap(slots))
		}
	}
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(api.OpenAPI)
	return nil
}
