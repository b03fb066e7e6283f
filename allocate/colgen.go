package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lane"
	"github.com/settle/settle/allocate/internal/lp"
)

// shortDive and longDive bound the relaxations that mend a small change and a
// whole new layout.
const shortDive, longDive = 8, 200

// relaxer solves the relaxations of one problem, and gives the state each plan and
// bound that they yield.
type relaxer struct {
	*state
	network lane.Network
	// whole is the tree of the whole problem.
	whole *tree
	// bestPlan is the last plan that was the state's best.
	bestPlan *candidate
	// untangled holds the hashes of the layouts that were tried for their shuffles.
	untangled map[uint64]bool

	// These only save allocations.
	program  lp.Program
	vertexOf []int // by operator, in the block being built
}

// newRelaxer returns a solver that works on s.
func newRelaxer(s *state) *relaxer {
	network := lane.Network{RTT: s.RTT, Site: make([]int, len(s.Nodes))}
	for n, node := range s.Nodes {
		network.Site[n] = node.Site
	}
	return &relaxer{state: s, network: network, untangled: make(map[uint64]bool), vertexOf: make([]int, len(s.Operators))}
}

// incumbent returns the state's best solution, of which there must be one, with
// the mix that gave it if one did.
func (s *relaxer) incumbent() *candidate {
	if s.bestPlan == nil || s.bestPlan.Solution != s.best {
		s.bestPlan = &candidate{Solution: s.best}
	}
	return s.bestPlan
}

// solveIgnoringRoom solves forests exactly where no capacity, price or rule binds,
// and elsewhere gives a bound.
func (s *relaxer) solveIgnoringRoom() {
	// Without capacity one node of a pool is as good as all. Two are kept, so that
	// no operator looks decided.
	l := s.root()
	l.domain, l.paid = slices.Clone(l.domain), slices.Repeat([]bool{true}, len(s.Nodes))
	for i := 0; s.pools != nil && i < len(l.domain); i++ {
		l.domain[i] = filter(l.domain[i], func(n int) bool { return len(s.twins[n]) == 1 || n <= s.twins[n][1] })
	}
	r := s.newRelaxation(l, false)
	if r == nil {
		s.prove(math.Inf(1))
		return
	}
	// The layout paid for every node, only to keep prices out of the lanes.
	r.sunk = s.partialCost(r.held)
	paid := sum(s.nodesInUse(r.held), s.price)
	shares, bound := r.ignoringRoom()
	s.evaluate(shares)
	s.prove(bound)
	s.proveOthers(bound - paid)
}

// branchAndBound goes on with the tree of the whole problem. Around cycles it prunes
// on guesses, which is several times faster. Once that has reached the end it starts
// again in search of a proof, and reports so.
func (s *relaxer) branchAndBound() (restarted bool) {
	// leastPricings keeps the tree from turns too short for one relaxation.
	const leastPricings = 40
	pricing := sum(s.movable, func(i int) float64 { return float64(len(s.domain[i]) * min(len(s.domain[i]), len(s.RTT))) })
	if float64(s.budget.left()) < leastPricings*pricing {
		return false
	}
	if s.whole == nil {
		s.whole = s.newTree(s.root(), s.cutoff(), nil)
		s.whole.proofs = 1
	}
	t := s.whole
	t.tightenCutoff()
	for more := true; more; {
		more = t.step()
	}
	s.prove(t.bound())
	if len(t.open) > 0 || t.unsure || t.proofs > 0 {
		return false
	}
	s.whole = s.newTree(s.root(), s.cutoff(), nil)
	s.whole.proofs = math.MaxInt
	return true
}

// finished reports whether the tree of the whole problem has no branch left.
func (s *relaxer) finished() bool { return s.whole != nil && len(s.whole.open) == 0 }
