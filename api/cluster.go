// Package api holds the types of an agent's HTTP interface, and the client that
// engines and the command line use. Clients must tolerate fields and states that
// they do not know.
package api

import (
	"time"

	"github.com/settle/settle/query"
)

// Status describes the agent that answers: GET /v1/status.
type Status struct {
	Node    string `json:"node"`
	Cluster string `json:"cluster"`
	Version string `json:"version"`
	// Members counts the known nodes in each state.
	Members    map[NodeState]int `json:"members"`
	Coordinate Coordinate        `json:"coordinate"`
	Load       query.Resources   `json:"load"`
	Solver     string            `json:"solver"`
	// CatchingUp reports that the agent is not ready, so its counts may fall short.
	CatchingUp bool `json:"catching_up,omitempty"`
	// Paused reports whether optional moves are paused for the whole cluster.
	Paused bool                       `json:"paused,omitempty"`
	Spaces map[string]query.Objective `json:"spaces"`
	// Queries counts the cluster's queries in each state.
	Queries map[QueryState]int `json:"queries"`
	// Period is the one that the cluster's calendar has now, and PeriodUntil when the next begins.
	Period      string    `json:"period,omitempty"`
	PeriodUntil time.Time `json:"period_until,omitzero"`
	// Cost is the sum of the costs of all queries.
	Cost float64 `json:"cost,omitempty"`
	// Egress is the part of Cost that is paid for traffic between sites, in an hour.
	Egress float64 `json:"egress,omitempty"`
	// Links lists the limits on bandwidth that carry a flow of any query, fullest first.
	Links []query.LinkUse `json:"links,omitempty"`
	Hosts []Hosted        `json:"hosts"`
	// Decisions holds the latest few, newest first.
	Decisions []Decision `json:"decisions"`
	// Warnings name what needs a person, such as a failing disk.
	Warnings []string `json:"warnings,omitempty"`
}

// Hosted is a share that runs on the answering node.
type Hosted struct {
	Query    string  `json:"query"`
	Operator string  `json:"operator"`
	Share    float64 `json:"share"`
	Phase    Phase   `json:"phase"`
}

// Coordinate is a node's latency coordinate.
type Coordinate struct {
	VecMs    []float64 `json:"vec_ms"`
	HeightMs float64   `json:"height_ms"`
	// Error is the node's own estimate of its relative error.
	Error float64 `json:"error"`
}

// Nodes answers GET /v1/nodes.
type Nodes struct {
	Index uint64 `json:"index"`
	Nodes []Node `json:"nodes"`
}

// Node is one member of the cluster, as last heard.
type Node struct {
	Name       string          `json:"name"`
	Site       string          `json:"site,omitempty"`
	State      NodeState       `json:"state"`
	Addr       string          `json:"addr"`
	EngineAddr string          `json:"engine_addr,omitempty"`
	Capacity   query.Resources `json:"capacity"`
	// Load is the part of capacity that other work uses.
	Load query.Resources `json:"load"`
	// Committed is the granted demand, at its peak period.
	Committed  query.Resources   `json:"committed"`
	Headroom   float64           `json:"headroom"`
	Price      float64           `json:"price"`
	Labels     map[string]string `json:"labels,omitempty"`
	Coordinate Coordinate        `json:"coordinate"`
	// RTTMs is what the answering agent has measured to the node, if anything.
	RTTMs      *float64 `json:"rtt_ms,omitempty"`
	Draining   bool     `json:"draining,omitempty"`
	Overloaded bool     `json:"overloaded,omitempty"`
	// LoadStale means that the reported load has expired, so it takes no new work.
	LoadStale bool `json:"load_stale,omitempty"`
	// Engine is the standing of the engine that reads the node's assignments. An
	// older agent does not say.
	Engine EngineState `json:"engine,omitempty"`
	// Coordinators names the engines whose coordinator can run work on the node.
	Coordinators []string `json:"coordinators,omitempty"`
}

// EngineState says whether a confirming engine is beside an agent.
type EngineState string

// The engine states. The last two take no new work.
const (
	EngineNone     EngineState = "none" // the agent confirms moves itself
	EngineAttached EngineState = "attached"
	EngineSilent   EngineState = "silent"  // one was attached, and has stopped reading
	EngineMissing  EngineState = "missing" // one is required, and none has attached
)

// NodeState is a node's standing in the cluster.
type NodeState string

// The node states.
const (
	Alive      NodeState = "alive"
	Restarting NodeState = "restarting" // announced that it will be back; nothing moves yet
	Dead       NodeState = "dead"
)

// Drain answers POST and DELETE /v1/nodes/{name}/drain.
type Drain struct {
	Node     string `json:"node"`
	Draining bool   `json:"draining"`
	// Pins lists what stays, and Moving what has yet to leave, as "query/operator".
	Pins   []string `json:"pins"`
	Moving []string `json:"moving"`
	Copies int      `json:"copies"`
}

// Written answers a write that has nothing else to report: DELETE
// /v1/nodes/{name}, and POST and DELETE /v1/pause and /v1/queries/{name}/pause.
type Written struct {
	// Copies is the number of nodes that have the write on disk.
	Copies int `json:"copies"`
}

// Load answers PUT /v1/load.
type Load struct {
	Load    query.Resources `json:"load"`
	Expires time.Time       `json:"expires"`
}
