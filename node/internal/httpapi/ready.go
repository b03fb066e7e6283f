package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// ErrAlone means that a restarted agent has only its own store to go by.
var ErrAlone = errors.New("this agent has reached no other node since it started")

// Readiness says whether the agent can answer for the cluster. A method that takes a
// context may wait a few seconds, and its error says what the agent still waits for.
type Readiness interface {
	// Filled fails while a new store may lack the cluster's queries.
	Filled(ctx context.Context) error
	// Found is Filled, but begins a new cluster if there is no sign of an old one.
	Found(ctx context.Context) error
	// Ready also fails while an old store has yet to be compared with a peer's.
	Ready(ctx context.Context) error
	IsReady() bool
}

// storeless lists the routes that do not answer from the ledger, or that help a
// node to catch up. Any other would take an empty store for an empty cluster.
var storeless = []string{
	"GET /healthz", "GET /readyz", "GET /metrics", "GET /v1/openapi.yaml", "GET /v1/status",
	"GET /v1/nodes", "DELETE /v1/nodes/{name}", "PUT /v1/load", "PUT /v1/profile",
}

// founding lists the routes by which a user says that a cluster of empty stores is new.
var founding = []string{"PUT /v1/queries/{name}", "PUT /v1/endpoints/{name}", "POST /v1/begin"}

// begin is for a client that has to read before its first write. whenReady does its work.
func begin(w http.ResponseWriter, _ *http.Request) error {
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// whenReady holds a route back until the agent has caught up.
func (s *Server) whenReady(pattern string, next handler) handler {
	if slices.Contains(storeless, pattern) {
		return next
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		await := s.Readiness.Filled
		switch {
		case slices.Contains(founding, pattern):
			await = s.Readiness.Found
		case strings.Contains(pattern, "/v1/queries/{name}") && s.Catalog.Entry(r.PathValue("name")).Removed():
			await = s.Readiness.Ready // It may have come while the agent was down.
		}
		// An agent that is alone answers from its store. But a coordinator that heard
		// of no such query would submit it again, over the one that runs.
		if err := await(r.Context()); err != nil && (!errors.Is(err, ErrAlone) || pattern == "GET /v1/queries/{name}/assignments") {
			return notReady(w, err)
		}
		return next(w, r)
	}
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	if s.Readiness.Ready(r.Context()) != nil {
		// This route needs no token, so it names no node and no address.
		return notReady(w, errors.New("the agent has not caught up with its cluster; its status says what it waits for"))
	}
	return s.health(w, r)
}

func notReady(w http.ResponseWriter, why error) error {
	w.Header().Set("Retry-After", "1")
	return fail(http.StatusServiceUnavailable, "%v", why)
}
