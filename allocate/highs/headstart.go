package highs

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// The built-in solver's head starts, in which it may make HiGHS unnecessary.
const (
	// briefly delays a hard problem by less than starting a process takes.
	briefly = 2 * time.Millisecond
	// patiently is for a daemon, to which a core matters more than a moment.
	patiently = 20 * time.Millisecond
	// onTrees covers most proofs of trees of operators under the network's rules, where
	// HiGHS has a column for each pair of nodes and is several times slower.
	onTrees = 500 * time.Millisecond
	// onPools covers the proofs of up to some 100 operators on identical nodes, which
	// are far quicker than HiGHS's and would only lose a core to it.
	onPools = 1500 * time.Millisecond
)

func wait(ctx context.Context, done <-chan struct{}, limit time.Duration) {
	select {
	case <-ctx.Done():
	case <-done:
	case <-time.After(limit):
	}
}

func (s *Solver) headStart(p *allocate.Problem) time.Duration {
	switch {
	case isPlainPool(p):
		return onPools
	case (*problem.Problem)(p).HasNetwork() && isForest(p):
		return onTrees
	case s.background:
		return patiently
	default:
		return briefly
	}
}

// isForest reports whether the streams between movable operators form no cycle.
func isForest(p *allocate.Problem) bool {
	trees := lists.NewPartition(len(p.Operators))
	for _, s := range p.Streams {
		if p.Operators[s.From].IsFixed() || p.Operators[s.To].IsFixed() {
			continue
		}
		if trees.Of(s.From) == trees.Of(s.To) {
			return false
		}
		trees.Join(s.From, s.To)
	}
	return true
}

// isPlainPool reports whether p has nodes of one kind at one site, and no rules.
// It only chooses who goes first, so it need not be exact.
func isPlainPool(p *allocate.Problem) bool {
	return len(p.Apart)+len(p.Limits)+len(p.DelayLimits) == 0 && !(*problem.Problem)(p).HasPeriods() && !slices.ContainsFunc(p.Nodes, func(n allocate.Node) bool {
		return n.Site != p.Nodes[0].Site || !problem.SameKind(n, p.Nodes[0])
	}) && !slices.ContainsFunc(p.Operators, func(op allocate.Operator) bool {
		return op.MaxNodes > 1 || op.Running != nil || op.Candidates != nil && len(op.Candidates) < len(p.Nodes)
	})
}
