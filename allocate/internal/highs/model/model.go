// Package model states an allocation problem as a mixed-integer program, and
// reads shares back from the program's solutions.
package model

import (
	"slices"

	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// none stands for a column, or an operator, that is not there.
const none = -1

// Model is a program whose optimum is that of a problem, or a bound on it.
type Model struct {
	linear.Program
	p    *problem.Problem
	bins []bin
	// share holds the column of each operator in each bin, or none.
	share [][]int
	// shareColumns is their number; they come first.
	shareColumns int
	// tight strengthens rows in ways that speed up a proof but lose no placement.
	tight bool
	// zones groups the bins that no cost or limit of a flow tells apart.
	zones [][]int
	// routes holds the columns that carry each stream.
	routes [][]route
	// flows holds each stream's column from one of zones to another, or none. It is
	// nil for a stream that is priced through its shares.
	flows [][][]int
}

// bin is where the program puts shares: one node, or some nodes of a pool.
type bin struct {
	// nodes holds the node, or all those of the pool.
	nodes []int
	// leader is the whole operator that a pool's node is in use with, or none.
	leader int
	// merged marks the bin for all of a pool's nodes that hold no whole operator.
	merged bool
	// open is the column that counts its nodes in use.
	open int
}

// Plain returns the textbook model, with a bin for every node.
func Plain(p *problem.Problem) *Model {
	m := &Model{p: p}
	for n := range p.Nodes {
		m.bins = append(m.bins, bin{nodes: []int{n}, leader: none})
	}
	m.build(nil)
	return m
}

// build adds all columns and rows. rank orders the whole operators, as leaders.
func (m *Model) build(rank []int) {
	m.addShares(rank)
	m.shareColumns = len(m.Cost)
	for b := range m.bins {
		m.addCapacity(b)
	}
	for i := range m.p.Operators {
		m.addPieces(i)
	}
	for k := range m.p.Apart {
		m.addApart(k)
	}
	m.zones, m.routes = m.binsByZone(), make([][]route, len(m.p.Streams))
	m.flows = make([][][]int, len(m.p.Streams))
	for k := range m.p.Streams {
		m.addStream(k)
	}
	m.addLimits()
	m.addDelays()
	m.addPeriods()
}

// node returns the index of a node that stands for all those of bin b.
func (m *Model) node(b int) int { return m.bins[b].nodes[0] }

// Relaxed reports whether p's models give only a bound on its cost: they choose
// the flows of a shuffle that is split at both ends, and of a cycle of streams
// with one key, which slots may be unable to follow.
func Relaxed(p *problem.Problem) bool {
	bilinear := func(s problem.Stream) bool {
		return s.Routing == problem.Shuffle && splits(&p.Operators[s.From]) && splits(&p.Operators[s.To])
	}
	return slices.ContainsFunc(p.Streams, bilinear) || alignedCycle(p)
}

// SuitsBranchAndCut reports whether the hard part is other than where whole operators go:
// to choose and fill nodes, once or in each period, or to choose the flows that keep a
// delay limit.
func (m *Model) SuitsBranchAndCut() bool {
	return len(m.p.Streams) == 0 || m.p.HasPeriods() || len(m.p.DelayLimits) > 0
}

func alignedCycle(p *problem.Problem) bool {
	spread := func(i int) bool { return splits(&p.Operators[i]) || len(p.Operators[i].Fixed) > 1 }
	parts := lists.NewPartition(len(p.Operators))
	for _, s := range p.Streams {
		if s.Routing != problem.Aligned || !spread(s.From) || !spread(s.To) {
			continue
		}
		// The slots of a fixed operator may be given, which binds as a cycle does.
		if p.Operators[s.From].IsFixed() || p.Operators[s.To].IsFixed() || parts.Of(s.From) == parts.Of(s.To) {
			return true
		}
		parts.Join(s.From, s.To)
	}
	return false
}

// splits reports whether the solver may spread op over several nodes.
func splits(op *problem.Operator) bool {
	return !op.IsFixed() && op.Split && op.MaxNodes != 1 && len(op.Candidates) != 1
}

// Whole reports whether the solver has to choose one node for op.
func Whole(op *problem.Operator) bool { return !op.IsFixed() && !splits(op) }

func term(column int, value float64) linear.Term { return linear.Term{Column: column, Value: value} }
