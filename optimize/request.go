// Package optimize turns queries into a plan in two calls: find the region, then
// solve it. Between them the caller may measure the region's nodes.
//
// The stages are the packages under internal, which docs/planning.md lists in order.
// [World.FindRegion] and [Region.Solve] call them.
package optimize

import (
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Node is a node as the planner sees it: a [query.Node] with its coordinate, the room that
// the queries may use and its [Admission]. Its fields are described at [snapshot.Node].
type Node = snapshot.Node

// Admission says which operators a node takes.
type Admission = snapshot.Admission

// The admissions.
const (
	Open        = snapshot.Open
	RunningOnly = snapshot.RunningOnly // pins, and operators that already run there
	PinsOnly    = snapshot.PinsOnly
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

// Reader is an operator of another query that reads a shared operator, which must therefore
// stay in the plan and be priced against it. Its fields are described at [logical.Reader].
type Reader = logical.Reader

// Measurements hold what was learnt about a region after it was found: nodes, RTTs and the
// topology. Its fields are described at [snapshot.Measurements].
type Measurements = snapshot.Measurements
