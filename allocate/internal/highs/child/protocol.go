// Package child runs solves in child processes of this binary, so that native
// code which hangs, crashes or eats memory cannot harm the caller.
//
// Parent and child exchange gob messages: orders on the child's standard input,
// and reports on its descriptor 3, where nothing that a library prints can land.
package child

import (
	"time"

	"github.com/settle/settle/allocate"
)

// variable marks a process as a child, and holds the pool's Argument.
const variable = "SETTLE_SOLVER_CHILD"

// reportDescriptor is the first of exec.Cmd's ExtraFiles.
const reportDescriptor = 3

// Job is one solve.
type Job struct {
	Problem *allocate.Problem
	// Cost is that of the best placement so far, or +Inf.
	Cost float64
	// Limit is the time that the solve may take; 0 means no limit.
	Limit time.Duration
	// Threads is the number of cores to use.
	Threads int
}

// Report is news from a solve.
type Report struct {
	// Shares is a better placement, or nil.
	Shares [][]allocate.Share
	// Bound is proven; +Inf says that no placement exists.
	Bound float64
}

// order is a message to the child.
type order struct {
	// Job starts a solve, and Stop ends it. An order with neither says that the
	// parent now holds a placement of this Cost.
	Job  *Job
	Stop bool
	Cost float64
}

// reply is a message to the parent. The last one of each job is Done.
type reply struct {
	Report
	Done  bool
	Fault string
}
