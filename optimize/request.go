// Package optimize turns queries into a plan in two calls: find the region, then
// solve it. Between them the caller may measure the region's nodes.
//
// Inside, each query is a job. A design is one shape of a job together with what
// it reuses, and a draft is a design for each job. A sketch chooses and places a
// design by dynamic programming, which also gives a lower bound. Where no sketch
// meets that bound, each promising draft becomes a model for the solver, and the
// cheapest outcome is checked and returned.
package optimize

import (
	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

// Node is a node as the planner sees it.
type Node struct {
	// Node.Price is what these queries would add by using the node.
	query.Node
	Coordinate costspace.Coordinate
	// Room is what the queries being planned may use in all, including what they
	// hold now. Nil means Node.Free() in every period.
	Room      query.Usage
	Admission Admission
	// Why gives the reason for an Admission other than [Open], such as "draining".
	Why string
}

// Admission says which operators a node takes.
type Admission int

// The admissions.
const (
	Open        Admission = iota
	RunningOnly           // pins, and operators that already run there
	PinsOnly
)

// AllNodes is the [Request.Region] that makes every eligible node a candidate,
// whatever MaxNodes says.
const AllNodes = -1

// Request says what to plan.
type Request struct {
	Queries []query.Query
	// Region is the number of candidates for each operator; 0 leaves it to the
	// planner. A region grows beyond it until the queries fit.
	Region int
	// MaxNodes caps the nodes of the first region in all, which bounds what a
	// caller has to measure; 0 means no cap.
	MaxNodes int
	// Running holds the present placements of these queries. They may name nodes
	// that are gone, and operators that the query no longer has.
	Running []query.Placement
	// Moves prices every change from Running.
	Moves MoveCost
	// Hold names, as "query/operator", running operators that keep their shares.
	Hold []string
	// Readers are streams from these queries' operators to those of other queries.
	Readers []Reader
	// ReuseRadiusMs is how far from an operator's ideal point to look for a service
	// to reuse; 0 leaves it to the planner and a negative value turns reuse off.
	ReuseRadiusMs float64
}

// MoveCost prices a move in the units of a plan's cost.
type MoveCost struct {
	// PerStart is paid for each node on which a running operator newly starts.
	PerStart float64
	// PerShare is paid for each whole operator's worth of share that changes hands.
	PerShare float64
	// PerGB is paid for each 10^9 bytes of state that change hands.
	PerGB float64
}

// Reader is an operator of another query that reads a shared operator, which
// must therefore stay in the plan and be priced against it.
type Reader struct {
	// Of names the shared operator, as "query/operator".
	Of string
	// Rate is in bytes per second.
	Rate    float64
	Shares  map[string]float64
	Shuffle bool
}

// Measurements hold what was learnt about a region after it was found.
type Measurements struct {
	// Nodes replace the region's nodes of the same name.
	Nodes []Node
	// RTT returns ms between two different nodes, +Inf where they cannot reach each
	// other, or false to fall back on what the world knows. It may be nil.
	RTT func(a, b string) (ms float64, known bool)
	// Topology, unless nil, replaces the world's.
	Topology *query.Topology
}
