package api

import (
	"context"
	"net/http"
	"net/url"
)

// An engine with one coordinator follows each of its queries through any one agent.
// Such a query names the engine, and appears in no node's own assignments.

// Engine is the body of PUT /v1/engines/{name}.
type Engine struct {
	// Nodes lists all that the coordinator can run work on. Work leaves any other.
	Nodes []string `json:"nodes"`
}

// QueryAssignments answers GET /v1/queries/{name}/assignments: one query on all its nodes.
type QueryAssignments struct {
	Index uint64 `json:"index"`
	// State is [Removed] for a query that was deleted, which must then stop.
	State   QueryState `json:"state"`
	Reasons []string   `json:"reasons,omitempty"`
	Epoch   uint64     `json:"epoch"`
	// Phase is that of the move under way, or [Run].
	Phase Phase `json:"phase"`
	// Nodes holds each node's assignments; it is empty until the query is placed.
	Nodes map[string][]Assignment `json:"nodes"`
}

// QueryConfirmation is the body of POST /v1/queries/{name}/confirm.
type QueryConfirmation struct {
	Confirmation
	// Error says why the phase cannot be done. In Prepare and Switch that rolls the
	// move back. In Run it shows the query as degraded, until a confirmation without it.
	Error string `json:"error,omitempty"`
}

// QueryProfile is the body of PUT /v1/queries/{name}/profile.
type QueryProfile struct {
	// Nodes holds what was measured of each node's shares.
	Nodes map[string][]Measurement `json:"nodes"`
}

// OfferNodes says where the coordinator of an engine can run work.
func (c *Client) OfferNodes(ctx context.Context, engine string, nodes []string) (Written, error) {
	body := Engine{Nodes: append([]string{}, nodes...)}
	return call[Written](ctx, c, request{method: http.MethodPut, path: "/v1/engines/" + url.PathEscape(engine), body: body})
}

// QueryAssignments reads what every node should run of one query.
func (c *Client) QueryAssignments(ctx context.Context, name string, opts ...ReadOption) (QueryAssignments, error) {
	return call[QueryAssignments](ctx, c, read(queryPath(name)+"/assignments", opts...))
}

// ConfirmQuery says that a coordinator has finished a phase on every node, or cannot.
// It is safe to repeat. Where the query has moved on, the error's status is 409.
func (c *Client) ConfirmQuery(ctx context.Context, name string, done QueryConfirmation) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: queryPath(name) + "/confirm", body: done})
	return err
}

// ReportQueryProfile sends what a coordinator measured of a query.
func (c *Client) ReportQueryProfile(ctx context.Context, name string, profile QueryProfile) error {
	_, err := c.send(ctx, request{method: http.MethodPut, path: queryPath(name) + "/profile", body: profile})
	return err
}
