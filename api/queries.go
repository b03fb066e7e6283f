package api

import (
	"strings"
	"time"

	"github.com/settle/settle/query"
)

// Queries answers GET /v1/queries.
type Queries struct {
	Index   uint64  `json:"index"`
	Queries []Query `json:"queries"`
}

// Query answers PUT, GET and DELETE /v1/queries/{name}.
type Query struct {
	Name  string     `json:"name"`
	State QueryState `json:"state"`
	// Epoch rises with each new placement and never restarts.
	Epoch uint64 `json:"epoch"`
	// Plan holds this query alone, at its present cost; nil while nothing runs.
	Plan *query.Plan `json:"plan,omitempty"`
	// Period names the shares_by_period that its elastic operators run with. Without it they have their shares.
	Period string `json:"period,omitempty"`
	// Reasons say why it is pending or degraded, or why an overload stays.
	Reasons []string `json:"reasons,omitempty"`
	// Phase is that of the move under way, or [Run] at rest.
	Phase  Phase        `json:"phase,omitempty"`
	Owner  string       `json:"owner,omitempty"`
	Paused bool         `json:"paused,omitempty"`
	Spec   *query.Query `json:"spec,omitempty"`
	// Version changes with each submit, and never with a move. See [SubmitOptions].
	Version string `json:"version,omitempty"`
	// Team is the one that the query was submitted for, if any.
	Team string `json:"team,omitempty"`
	// Copies is the number of nodes that have a PUT or DELETE on disk.
	Copies int `json:"copies,omitempty"`
	// Wait is set while a move is held up.
	Wait *Wait `json:"wait,omitempty"`
	// Warnings, in the answer to a PUT, name the operators whose state the edit discards.
	Warnings []string `json:"warnings,omitempty"`
}

// Wait says who has yet to confirm the phase that a move is in.
type Wait struct {
	// Nodes lists the hosts, and Coordinator names the query's engine if it is among them.
	Nodes       []string `json:"nodes,omitempty"`
	Coordinator string   `json:"coordinator,omitempty"`
	// Since is when the answering agent first saw the phase, by its clock.
	Since time.Time `json:"since"`
}

// String names those who are waited for.
func (w Wait) String() string {
	var parties []string
	if len(w.Nodes) > 0 {
		parties = append(parties, "the engine on "+strings.Join(w.Nodes, ", "))
	}
	if w.Coordinator != "" {
		parties = append(parties, "the coordinator of "+w.Coordinator)
	}
	return strings.Join(parties, " and ")
}

// QueryState says how much of a query runs.
type QueryState string

// The query states.
const (
	Placed   QueryState = "placed"
	Pending  QueryState = "pending"  // the latest spec is not placed yet; an earlier one may run
	Degraded QueryState = "degraded" // runs only in part
	Removed  QueryState = "removed"
)

// DryRun answers POST /v1/plan: a plan, and how it differs from what runs.
type DryRun struct {
	query.Plan
	Changes []Change `json:"changes"`
	// Stages lists, in order, the moves of each query that needs more than one.
	Stages []Stage `json:"stages,omitempty"`
	// Warnings name the operators whose state a submit would discard.
	Warnings []string `json:"warnings,omitempty"`
}

// Stage is one of several moves that lead to a query's plan.
type Stage struct {
	Query string `json:"query"`
	// Cost is the query's once the stage is over.
	Cost    float64  `json:"cost"`
	Changes []Change `json:"changes"`
}

// Change is an operator whose shares differ between two placements.
type Change struct {
	Query    string             `json:"query"`
	Operator string             `json:"operator"`
	Before   map[string]float64 `json:"before,omitempty"`
	After    map[string]float64 `json:"after,omitempty"`
}

// History answers GET /v1/history, which takes ?query=NAME.
type History struct {
	Index uint64 `json:"index"`
	// Decisions holds the newest first.
	Decisions []Decision `json:"decisions"`
	// Costs holds this agent's samples of the whole cluster's cost, oldest first.
	Costs []CostSample `json:"costs"`
}

// Decision is one entry of the history.
type Decision struct {
	// At is by the deciding node's clock, and orders nothing but the display.
	At         time.Time `json:"at"`
	Query      string    `json:"query"`
	Epoch      uint64    `json:"epoch"`
	By         string    `json:"by"`
	Action     Action    `json:"action"`
	Reason     string    `json:"reason"`
	CostBefore float64   `json:"cost_before"`
	CostAfter  float64   `json:"cost_after"`
	// Moved lists the operators whose shares changed.
	Moved []string `json:"moved,omitempty"`
	// Node is set in place of Query where the entry is about a node. One about an
	// endpoint or the whole cluster has neither.
	Node string `json:"node,omitempty"`
	// User names the token that made a request, which the agent By served.
	User string `json:"user,omitempty"`
}

// Action is what a decision did.
type Action string

// The actions.
const (
	ActionPlace     Action = "place"
	ActionMove      Action = "move"
	ActionCorrect   Action = "correct"  // took over the engine's profile
	ActionRollBack  Action = "rollback" // undid a move that was not prepared in time
	ActionWait      Action = "wait"     // found no placement, or no cure for an overload
	ActionRemove    Action = "remove"
	ActionSupersede Action = "supersede" // a write lost to one that had not seen it
	ActionLose      Action = "lose"      // a node died
	ActionDegrade   Action = "degrade"   // a query began to run only in part
	ActionRecover   Action = "recover"   // either of those has ended
)

// The actions that record a request, which have a [Decision.User].
const (
	ActionSubmit    Action = "submit"
	ActionRevert    Action = "revert" // went back to the spec before
	ActionDelete    Action = "delete"
	ActionPause     Action = "pause"
	ActionResume    Action = "resume"
	ActionDrain     Action = "drain"
	ActionUndrain   Action = "undrain"
	ActionForget    Action = "forget"
	ActionRebalance Action = "rebalance"
	ActionConfigure Action = "configure" // added, changed or removed an endpoint
)

// CostSample is the cluster's cost at one moment.
type CostSample struct {
	At   time.Time `json:"at"`
	Cost float64   `json:"cost"`
}
