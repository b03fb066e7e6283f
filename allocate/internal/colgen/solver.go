// Package colgen solves the linear relaxation of a problem by column generation, and
// branches on the choices that it leaves open.
//
// A column is one node for each operator of a connected query. The master program
// mixes columns so that they fit the nodes, and its prices for room lead to the
// next column by dynamic programming.
package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/allocate/internal/treedp"
	"github.com/settle/settle/internal/lists"
)

// ShortDive and LongDive bound the relaxations that repair a small change and a
// whole new branching.
const (
	ShortDive = 8
	LongDive  = 200
)

// Solver solves the relaxations of one problem, and gives the state each plan and
// bound that they yield.
type Solver struct {
	*anytime.State
	sites treedp.Network
	// whole is the tree of the whole problem.
	whole *Tree
	// bestPlan is the last plan that was the state's best.
	bestPlan *Plan
	// bilinearTried holds the hashes of the branchings that were tried for their shuffles.
	bilinearTried map[uint64]bool

	// These only save allocations.
	program     lp.Program
	tollBetween [][][]float64 // by period, node and node
	vertexOf    []int         // by operator, in the block being built
}

// NewSolver returns a solver that works on s.
func NewSolver(s *anytime.State) *Solver {
	sites := treedp.Network{RTT: s.RTT, Site: make([]int, len(s.Nodes))}
	for n, node := range s.Nodes {
		sites.Site[n] = node.Site
	}
	return &Solver{State: s, sites: sites, bilinearTried: make(map[uint64]bool), vertexOf: make([]int, len(s.Operators))}
}

// Incumbent returns the state's best solution, of which there must be one, with
// the mix that gave it if one did.
func (s *Solver) Incumbent() *Plan {
	if s.bestPlan == nil || s.bestPlan.Solution != s.Best {
		s.bestPlan = &Plan{Solution: s.Best}
	}
	return s.bestPlan
}

// SolveIgnoringRoom solves forests exactly where no capacity, price or rule binds,
// and elsewhere gives a bound.
func (s *Solver) SolveIgnoringRoom() {
	// Without capacity one node of a pool is as good as all. Two are kept, so that
	// no operator looks decided.
	l := s.Root()
	l.Domain, l.Paid = slices.Clone(l.Domain), slices.Repeat([]bool{true}, len(s.Paid))
	for i := 0; s.Pools != nil && i < len(l.Domain); i++ {
		l.Domain[i] = lists.Filter(l.Domain[i], func(n int) bool { return len(s.Class[n]) == 1 || n <= s.Class[n][1] })
	}
	r := s.newRelaxation(l, false)
	if r == nil {
		s.Prove(math.Inf(1))
		return
	}
	// The branching paid for every node, only to keep prices out of the columns.
	r.sunk = s.PartialCost(r.held)
	if r.network != nil {
		r.sunk -= r.rerouted
	}
	paid := lists.Sum(s.NodesInUse(r.held), s.Price)
	shares, bound := r.ignoringRoom()
	s.Evaluate(shares)
	s.Prove(bound)
	s.ProveOthers(bound - paid)
}

// BranchAndBound goes on with the tree of the whole problem. Around cycles it prunes
// on guesses, which is several times faster. Once that has reached the end it starts
// again in search of a proof, and reports so.
func (s *Solver) BranchAndBound() (restarted bool) {
	// leastPricings keeps the tree from turns too short for one relaxation.
	const leastPricings = 40
	pricing := lists.Sum(s.Movable, func(i int) float64 { return float64(len(s.Domain[i]) * min(len(s.Domain[i]), len(s.RTT))) })
	if float64(s.Budget.Left()) < leastPricings*pricing {
		return false
	}
	if s.whole == nil {
		s.whole = s.newTree(s.Root(), s.Cutoff(), nil)
		s.whole.proofs = 1
	}
	t := s.whole
	t.TightenCutoff()
	for more := true; more; {
		more = t.step()
	}
	s.Prove(t.bound())
	if len(t.open) > 0 || t.unsure || t.proofs > 0 {
		return false
	}
	s.whole = s.newTree(s.Root(), s.Cutoff(), nil)
	s.whole.proofs = math.MaxInt
	return true
}

// Finished reports whether the tree of the whole problem has no branch left.
func (s *Solver) Finished() bool { return s.whole != nil && len(s.whole.open) == 0 }
