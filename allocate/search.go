package allocate

import (
	"math"
	"math/rand/v2"

	"github.com/settle/settle/query"
)

const (
	// gapTolerance is the relative gap that counts as a proof. It is well within
	// what a plan needs to be called optimal.
	gapTolerance = 1e-7
	// minGain is the relative gain that counts as progress. Less would keep a search
	// alive on rounding error.
	minGain = 1e-5
)

// state is what the methods of one solve share: the problem, the budget, the best
// solution so far and the best bound. It is for one goroutine at a time.
type state struct {
	*model
	budget   *budget
	random   *rand.Rand
	progress func(cost, bound float64)

	// best is nil until a valid solution is known.
	best *Solution
	// bound is proven; above ceiling it proves that there is no solution.
	bound, ceiling float64
	// prices bounds the prices that movable operators add, and others the rest of the cost.
	prices, others float64
}

// newState begins a solve. progress, if set, hears of each better cost or bound.
func newState(m *model, b *budget, progress func(cost, bound float64)) *state {
	s := &state{model: m, budget: b, progress: progress, random: rand.New(rand.NewPCG(uint64(b.spent), 1)), ceiling: m.dearest()}
	b.spend(len(m.Nodes)*(250+8*len(m.Operators)+min(len(m.Nodes), len(m.RTT))) + 400*len(m.Operators))
	return s
}

// evaluate completes shares and keeps them if they are the best so far. It
// returns nil if they are not valid.
func (s *state) evaluate(shares [][]Share) *Solution {
	if len(shares) != len(s.Operators) {
		return nil
	}
	count := pieces(shares)
	s.budget.spend(2*microsecond + 60*len(s.Nodes) + count*(300+250*len(s.Streams)/max(len(shares), 1)))
	s.budget.spend(s.weavingSteps(shares))
	solution, err := s.Complete(shares)
	if err != nil {
		return nil
	}
	c := &solution
	const tie = 1e-12
	if s.best == nil || c.Cost < s.best.Cost*(1-tie) || (c.Cost <= s.best.Cost*(1+tie) && count < pieces(s.best.Shares)) {
		s.best = c
		s.report()
	}
	return c
}

// weavingSteps estimates the effort of lining up key slots, in which each share of
// an aligned operator may add a strand to all the others.
func (s *state) weavingSteps(shares [][]Share) int {
	members, strands := 0, 0
	for _, stream := range s.Streams {
		if stream.Routing == Aligned && len(shares[stream.From]) > 1 && len(shares[stream.To]) > 1 {
			members, strands = members+1, strands+len(shares[stream.To])+len(s.Operators[stream.To].Running)
		}
	}
	return 40*members*min(strands, query.Slots) + 2*microsecond*strands
}

// prove raises the bound.
func (s *state) prove(bound float64) {
	if bound > s.bound {
		s.bound = bound
		s.report()
	}
}

// proveOthers raises the bound on all of the cost but the movable operators' prices.
func (s *state) proveOthers(others float64) {
	s.others = max(s.others, others)
	s.prove(s.prices + s.others)
}

// provePrices raises the bound on prices.
func (s *state) provePrices(prices float64) {
	s.prices = max(s.prices, prices)
	s.prove(s.prices + s.others)
}

func (s *state) report() {
	if s.progress != nil && s.best != nil {
		s.progress(s.best.Cost, min(s.bound, s.best.Cost))
	}
}

// cost returns the cost to beat.
func (s *state) cost() float64 {
	if s.best == nil {
		return s.ceiling
	}
	return s.best.Cost
}

func (s *state) tolerance() float64 { return gapTolerance * s.cost() }

// cutoff returns the cost below which a solution is worth finding.
func (s *state) cutoff() float64 { return s.cost() - s.tolerance() }

func (s *state) proven() bool { return s.bound >= s.cost()-3*s.tolerance() }

func (s *state) stopped() bool { return s.proven() || s.budget.over() }

// infeasible reports whether there is a proof that no solution exists.
func (s *state) infeasible() bool { return s.best == nil && s.bound >= 0.75*s.ceiling }

// knownCost returns the best cost, or +Inf.
func (s *state) knownCost() float64 {
	if s.best == nil {
		return math.Inf(1)
	}
	return s.best.Cost
}

// restrict returns the subproblem of some operators on some nodes, while all others
// keep their shares, with a state of its own that draws on the same budget.
func (s *state) restrict(shares [][]Share, operators, nodes []int) (*excerpt, *state) {
	e := s.newExcerpt(shares, operators, nodes)
	s.budget.spend(40*len(s.Nodes) + 20*(pieces(shares)+len(s.Streams)) + 40*len(e.Operators)*len(e.Nodes))
	return e, newState(newModel(e.Problem), s.budget, nil)
}
