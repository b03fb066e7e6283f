package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/settle/settle/query"
)

// Absent is the version of a query that does not exist.
const Absent = "none"

// SubmitOptions qualify a submit. An agent of the first release, whose queries show
// no [Query.Version], ignores them.
type SubmitOptions struct {
	// IfVersion is the [Query.Version] that was read, or [Absent]. If the query has another
	// by now, nothing changes and the error's status is 412. Empty sets no condition.
	IfVersion string
	// Team, unless nil, replaces the query's team.
	Team *string
}

// SubmitWith is [Client.Submit] with options.
func (c *Client) SubmitWith(ctx context.Context, q query.Query, opts SubmitOptions) (Query, error) {
	req := request{method: http.MethodPut, path: queryPath(q.Name), body: q, ifVersion: opts.IfVersion}
	if opts.Team != nil {
		req.params = url.Values{"team": {*opts.Team}}
	}
	return call[Query](ctx, c, req)
}

// ValidateOptions name what is to be written with the queries, and is checked too.
type ValidateOptions struct {
	Team string
	// Endpoints count as present. With some, there need be no query.
	Endpoints []string
}

// ValidateWith is [Client.Validate] with options.
func (c *Client) ValidateWith(ctx context.Context, queries []query.Query, opts ValidateOptions) ([]query.Query, error) {
	req := request{method: http.MethodPost, path: "/v1/validate", params: url.Values{}}
	if len(queries) > 0 {
		req.body = queries
	}
	if opts.Team != "" {
		req.params.Set("team", opts.Team)
	}
	for _, name := range opts.Endpoints {
		req.params.Add("endpoint", name)
	}
	return call[[]query.Query](ctx, c, req)
}

// RemoveIf is [Client.Remove] on the condition of [SubmitOptions.IfVersion].
func (c *Client) RemoveIf(ctx context.Context, name, ifVersion string) (Query, error) {
	return call[Query](ctx, c, request{method: http.MethodDelete, path: queryPath(name), ifVersion: ifVersion})
}

// Rollback submits the spec that a query had before its present one, on the condition
// of [SubmitOptions.IfVersion]. Where none is kept, the error's status is 409.
func (c *Client) Rollback(ctx context.Context, name, ifVersion string) (Query, error) {
	return call[Query](ctx, c, request{method: http.MethodPost, path: queryPath(name) + "/rollback", ifVersion: ifVersion})
}
