// Package node is the agent: it gossips its point in the cost space, keeps the
// ledger of queries, re-optimises those that it owns and serves the HTTP API.
package node

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Config says who an agent is and what it is handed. Name, DataDir and Solver
// are required.
type Config struct {
	Name string
	// Site is where the node stands, for limits and prices; the default is its name.
	Site string
	// Cluster names the cluster; agents of another one are refused.
	Cluster string
	// Version is shown in the status.
	Version string
	DataDir string

	// Bind and Advertise are gossip addresses, as HOST:PORT.
	Bind, Advertise string
	// Transport, if set, replaces the sockets at Bind.
	Transport memberlist.Transport
	Join      []string
	// MergeClusters holds the ids of clusters that this one may merge with, though
	// both have held queries. The warning about such a cluster gives its id.
	MergeClusters []string
	// Keys encrypt and authenticate gossip. The first is used to send.
	Keys [][]byte
	// Insecure allows a Bind beyond loopback without Keys.
	Insecure bool
	// Token is the secret of an administrator named "admin", and Tokens are further ones.
	// If there is any, every API request needs one. Otherwise the API answers only to
	// loopback host names.
	Token  string
	Tokens []api.Token

	EngineAddr string
	// EngineRequired makes the node take work only while a confirming engine is attached.
	EngineRequired bool
	// Capacity adds to, and overrides, what Host finds.
	Capacity query.Resources
	// FindCapacity, if set, takes the place of Host.Capacity, as where load is
	// reported. Either is asked again every second.
	FindCapacity func() (query.Resources, error)
	Headroom     float64
	Price        float64
	Labels       map[string]string
	// Spaces are offered to the cluster, where the highest version of each wins.
	Spaces map[string]query.Objective
	// Topology's sites and links are offered likewise, all at TopologyVersion. Its jitter
	// is not used, since agents measure that.
	Topology        query.Topology
	TopologyVersion uint64
	// Connect, if set, replaces the TCP connect by which an endpoint is timed.
	Connect func(ctx context.Context, address string) (time.Duration, error)

	// Host measures load. With nil, load is what PUT /v1/load reports.
	Host   Host
	Solver allocate.Solver
	// SolverName is shown in the status.
	SolverName string
	Tuning     Tuning
	Logger     *slog.Logger
	// Mount, if set, adds routes behind the API's guards.
	Mount func(*http.ServeMux)
}

// Host measures the machine that an agent runs on.
type Host interface {
	// Capacity returns the cores and bytes that the agent's cgroup may use.
	Capacity() (query.Resources, error)
	// Sample returns the part of capacity in use since the last call, and the part
	// of that time in which work waited for a CPU.
	Sample() (used query.Resources, cpuPressure float64, err error)
}

// Tuning trades steadiness against cost. A zero field takes its default.
type Tuning struct {
	// Grace is how long the cluster waits for an agent that shut down cleanly.
	Grace time.Duration
	// MinGain is the part of a query's cost that an optional move must save, and
	// GainWindow how long it must have been on offer.
	MinGain    float64
	GainWindow time.Duration
	// CoolDown is the least time between a query's move and its next optional one.
	CoolDown time.Duration
	// MaxMoves limits the moves under way into a node, and those out of it that can wait.
	MaxMoves int
	// PrepareTimeout is how long a move waits for its targets before it is undone.
	PrepareTimeout time.Duration
	// MoveCost is the fixed cost of starting a share on a new node, and
	// MoveCostPerGB that of the state carried, in the units of a plan's cost.
	MoveCost, MoveCostPerGB float64
	// SolveTime limits one solve.
	SolveTime time.Duration
}

// DefaultTuning returns the defaults.
func DefaultTuning() Tuning {
	return Tuning{
		Grace:          20 * time.Second,
		MinGain:        0.1,
		GainWindow:     30 * time.Second,
		CoolDown:       2 * time.Minute,
		MaxMoves:       4,
		PrepareTimeout: 30 * time.Second,
		MoveCost:       0.1,
		MoveCostPerGB:  1,
		SolveTime:      time.Second,
	}
}
