package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// ActionDisplace is the [Action] that stops a query for one of a higher priority.
const ActionDisplace Action = "displace"

// Rebalance answers POST /v1/rebalance, which takes ?dry_run=true.
type Rebalance struct {
	// CostBefore is what the running queries cost now, and CostAfter once all moves are over.
	CostBefore float64 `json:"cost_before"`
	CostAfter  float64 `json:"cost_after"`
	// Moves are in the order in which they are made. An operator that has to step aside
	// for a swap moves twice.
	Moves []Move `json:"moves"`
	// Notes say which queries were left as they are, and why.
	Notes []string `json:"notes,omitempty"`
}

// Move is a part of an operator that goes from one node to another. A step that a
// rewrite adds has no From, and one that it drops no To.
type Move struct {
	Query    string  `json:"query"`
	Operator string  `json:"operator"`
	From     string  `json:"from"`
	To       string  `json:"to"`
	Share    float64 `json:"share"`
}

// RebalanceOptions says how to rebalance. A zero field takes the agent's own setting.
type RebalanceOptions struct {
	DryRun    bool
	TimeLimit time.Duration
}

// Rebalance plans the running queries together and, unless it is a dry run, starts the moves.
func (c *Client) Rebalance(ctx context.Context, opts RebalanceOptions) (Rebalance, error) {
	params := url.Values{}
	setDuration(params, "time_limit", opts.TimeLimit)
	if opts.DryRun {
		params.Set("dry_run", "true")
	}
	return call[Rebalance](ctx, c, request{method: http.MethodPost, path: "/v1/rebalance", params: params})
}
