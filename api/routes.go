package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/settle/settle/query"
)

// ReadOption changes how a list is read.
type ReadOption func(url.Values)

// After makes a read block while the agent's index is still index, for at most
// wait. A wait of 0 takes the agent's default.
func After(index uint64, wait time.Duration) ReadOption {
	return func(params url.Values) {
		params.Set("index", strconv.FormatUint(index, 10))
		setDuration(params, "wait", wait)
	}
}

// Confirming tells the agent, in a read of assignments, that moves must wait for
// this engine to [Client.Confirm] each phase. The agent remembers that for about
// 30 s; [Client.Watch] keeps reminding it.
func Confirming() ReadOption {
	return func(params url.Values) { params.Set("confirm", "true") }
}

func read(path string, opts ...ReadOption) request {
	req := request{method: http.MethodGet, path: path, params: url.Values{}}
	for _, opt := range opts {
		opt(req.params)
	}
	return req
}

func setString(params url.Values, name, value string) {
	if value != "" {
		params.Set(name, value)
	}
}

func setDuration(params url.Values, name string, d time.Duration) {
	if d != 0 {
		params.Set(name, d.String())
	}
}

func queryPath(name string) string { return "/v1/queries/" + url.PathEscape(name) }
func nodePath(name string) string  { return "/v1/nodes/" + url.PathEscape(name) }

// Health returns nil if the agent is up.
func (c *Client) Health(ctx context.Context) error {
	_, err := c.send(ctx, read("/healthz"))
	return err
}

// Ready returns nil once the agent has joined its cluster and caught up with it.
func (c *Client) Ready(ctx context.Context) error {
	_, err := c.send(ctx, read("/readyz"))
	return err
}

// Begin says, as a first submit does, that a cluster whose stores are all empty is new,
// so that it stops waiting for seeds that are down. Any other cluster stays as it is.
func (c *Client) Begin(ctx context.Context) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: "/v1/begin"})
	return err
}

// Metrics returns the agent's metrics in Prometheus's text format.
func (c *Client) Metrics(ctx context.Context) ([]byte, error) {
	return c.send(ctx, read("/metrics"))
}

// Status describes the agent itself.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, read("/v1/status"))
}

// Nodes lists the cluster's members.
func (c *Client) Nodes(ctx context.Context, opts ...ReadOption) (Nodes, error) {
	return call[Nodes](ctx, c, read("/v1/nodes", opts...))
}

// Snapshot returns the live cluster as a cluster file.
func (c *Client) Snapshot(ctx context.Context) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, read("/v1/snapshot"))
}

// Drain starts to empty a node of all but its pins.
func (c *Client) Drain(ctx context.Context, node string) (Drain, error) {
	return call[Drain](ctx, c, request{method: http.MethodPost, path: nodePath(node) + "/drain"})
}

// Undrain puts a drained node back in use.
func (c *Client) Undrain(ctx context.Context, node string) (Drain, error) {
	return call[Drain](ctx, c, request{method: http.MethodDelete, path: nodePath(node) + "/drain"})
}

// Forget drops a dead node for good.
func (c *Client) Forget(ctx context.Context, node string) (Written, error) {
	return call[Written](ctx, c, request{method: http.MethodDelete, path: nodePath(node)})
}

// ForgetEngine says that a node's silent engine is gone for good, so that moves no
// longer wait for it.
func (c *Client) ForgetEngine(ctx context.Context, node string) error {
	_, err := c.send(ctx, request{method: http.MethodDelete, path: nodePath(node) + "/engine"})
	return err
}

// Validate checks a query file against the cluster, and returns its queries in base units.
func (c *Client) Validate(ctx context.Context, queries []query.Query) ([]query.Query, error) {
	return c.ValidateWith(ctx, queries, ValidateOptions{})
}

// Queries lists the cluster's queries.
func (c *Client) Queries(ctx context.Context, opts ...ReadOption) (Queries, error) {
	return call[Queries](ctx, c, read("/v1/queries", opts...))
}

// Query returns one query.
func (c *Client) Query(ctx context.Context, name string) (Query, error) {
	return call[Query](ctx, c, read(queryPath(name)))
}

// Submit stores q, in place of any query of its name. One that does not fit is
// no error: it is [Pending], with reasons, and is placed when it can be.
func (c *Client) Submit(ctx context.Context, q query.Query) (Query, error) {
	return c.SubmitWith(ctx, q, SubmitOptions{})
}

// Remove deletes a query and stops its operators.
func (c *Client) Remove(ctx context.Context, name string) (Query, error) {
	return c.RemoveIf(ctx, name, "")
}

// Explain says why a query is placed as it is. An operator narrows the answer,
// and a node asks why not there; either may be empty.
func (c *Client) Explain(ctx context.Context, name, operator, node string) (query.Explanation, error) {
	req := read(queryPath(name) + "/explain")
	setString(req.params, "operator", operator)
	setString(req.params, "node", node)
	return call[query.Explanation](ctx, c, req)
}

// PlanOptions tunes a dry run. A zero field takes the agent's default.
type PlanOptions struct {
	TimeLimit time.Duration
	// Region is the number of candidates for each operator, or "all".
	Region string
	// Solver is "auto", "highs" or "builtin".
	Solver string
}

// Plan places queries on the live cluster and changes nothing. Where they do
// not fit, the error's status is 409.
func (c *Client) Plan(ctx context.Context, queries []query.Query, opts PlanOptions) (DryRun, error) {
	params := url.Values{}
	setDuration(params, "time_limit", opts.TimeLimit)
	setString(params, "region", opts.Region)
	setString(params, "solver", opts.Solver)
	return call[DryRun](ctx, c, request{method: http.MethodPost, path: "/v1/plan", params: params, body: queries})
}

// History returns the decisions about one query or, with an empty name, all.
func (c *Client) History(ctx context.Context, name string, opts ...ReadOption) (History, error) {
	req := read("/v1/history", opts...)
	setString(req.params, "query", name)
	return call[History](ctx, c, req)
}

// Pause stops the optional moves of one query or, with an empty name, of all.
func (c *Client) Pause(ctx context.Context, name string) (Written, error) {
	return call[Written](ctx, c, request{method: http.MethodPost, path: pausePath(name)})
}

// Resume undoes [Client.Pause] with the same name.
func (c *Client) Resume(ctx context.Context, name string) (Written, error) {
	return call[Written](ctx, c, request{method: http.MethodDelete, path: pausePath(name)})
}

func pausePath(name string) string {
	if name == "" {
		return "/v1/pause"
	}
	return queryPath(name) + "/pause"
}

// Assignments reads once what the local engine should run; engines use [Client.Watch].
func (c *Client) Assignments(ctx context.Context, opts ...ReadOption) (Assignments, error) {
	return call[Assignments](ctx, c, read("/v1/assignments", opts...))
}

// Confirm says that the engine has finished a phase of the assignment id. It is
// safe to repeat. Where the assignment has moved on, the error's status is 409,
// and where it has gone, 404.
func (c *Client) Confirm(ctx context.Context, id string, done Confirmation) error {
	_, err := c.send(ctx, request{method: http.MethodPost, path: "/v1/assignments/" + url.PathEscape(id) + "/confirm", body: done})
	return err
}

// ReportProfile sends what the engine measured of its assignments.
func (c *Client) ReportProfile(ctx context.Context, profile Profile) error {
	_, err := c.send(ctx, request{method: http.MethodPut, path: "/v1/profile", body: profile})
	return err
}

// ReportLoad sets the part of this node's capacity that other work uses. It
// holds for ttl or, if that is 0, for five minutes.
func (c *Client) ReportLoad(ctx context.Context, load query.Resources, ttl time.Duration) (Load, error) {
	params := url.Values{}
	setDuration(params, "ttl", ttl)
	return call[Load](ctx, c, request{method: http.MethodPut, path: "/v1/load", params: params, body: load})
}
