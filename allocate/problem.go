// Package allocate decides what fraction of each operator runs on each node. It
// states the packing and communication problem in plain numbers, defines
// [Solver], and holds a solver in pure Go.
//
// [Problem.Complete] turns any solver's shares into a checked [Solution], and
// [Problem.Diagnose] says why there is none.
package allocate

import "github.com/settle/settle/allocate/internal/problem"

// Problem asks for shares that minimise node prices, plus the operators' own
// costs, plus traffic, plus the cost of moving. It holds only data, so that it
// can be sent to another process. Its fields are described at [problem.Problem].
type Problem problem.Problem

// The parts of a problem and of its solution.
type (
	// Dimension is one resource in one period.
	Dimension = problem.Dimension
	// Node is a place for shares, with its free room and its price.
	Node = problem.Node
	// Operator is a thing to place, with its demand, its rules and where it runs now.
	Operator = problem.Operator
	// Share is the fraction of an operator on one node.
	Share = problem.Share
	// Stream joins two operators.
	Stream = problem.Stream
	// Routing says how a stream's flows follow from the shares at its ends.
	Routing = problem.Routing
	// Apart keeps two operators out of each other's domains.
	Apart = problem.Apart
	// Limit bounds the bandwidth of all flows from some nodes to others.
	Limit = problem.Limit
	// DelayLimit bounds the slowest path over some streams.
	DelayLimit = problem.DelayLimit
	// Nesting makes an operator scale out from a light period to a heavy one.
	Nesting = problem.Nesting
	// Solution is a valid answer: shares, flows, their cost and a proven bound.
	Solution = problem.Solution
	// Flow is the fraction of a stream that goes from one node to another.
	Flow = problem.Flow
)

// The routings.
const (
	Chosen  = problem.Chosen  // any flows that add up to the shares
	Aligned = problem.Aligned // both ends have one key: flows are what their slots give
	Shuffle = problem.Shuffle // flow(n,m) = share(n) x share(m)
)

// core returns p as the solvers see it. The types differ only because [Problem.Diagnose]
// runs a solver.
func (p *Problem) core() *problem.Problem { return (*problem.Problem)(p) }

// Complete turns shares, by operator, into a solution: it checks every rule,
// derives the cheapest flows and key slots that line up, moving as few as it can
// from Running, and prices the result. It forgives and removes a solver's noise:
// dust, and sums or loads that are off by up to 1e-5. The shares of a Fixed
// operator may be left out. Bound and Solver stay unset, and shares is not changed.
func (p *Problem) Complete(shares [][]Share) (Solution, error) { return p.core().Complete(shares) }

// Interchangeable partitions the nodes into ascending groups, within each of
// which any two could swap their shares without changing a solution's cost or
// validity. A node with a Fixed or Running share is in a group of its own.
func (p *Problem) Interchangeable() [][]int { return p.core().Interchangeable() }
