// Package anytime holds what the methods of a solve share, so that it can stop at any
// time: the budget, the best solution so far and the best bound.
package anytime

import (
	"math"
	"math/rand/v2"

	"github.com/settle/settle/allocate/internal/pool"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/query"
)

const (
	// GapTolerance is the relative gap that counts as a proof. It is well within
	// what a plan needs to be called optimal.
	GapTolerance = 1e-7
	// MinGain is the relative gain that counts as progress. Less would keep a search
	// alive on rounding error.
	MinGain = 1e-5
)

// State is what the methods of one solve share: the problem, the budget, the best
// solution so far and the best bound. It is for one goroutine at a time.
type State struct {
	*problem.Index
	Budget   *Budget
	Random   *rand.Rand
	progress func(cost, bound float64)

	// Best is nil until a valid solution is known.
	Best *problem.Solution
	// Bound is proven; above ceiling it proves that there is no solution.
	Bound, Ceiling float64
	// Prices bounds the prices that movable operators add, and others the rest of the cost.
	Prices, others float64
}

// NewState begins a solve. progress, if set, hears of each better cost or bound.
func NewState(m *problem.Index, b *Budget, progress func(cost, bound float64)) *State {
	s := &State{Index: m, Budget: b, progress: progress, Random: rand.New(rand.NewPCG(uint64(b.Spent), 1)), Ceiling: m.CostCeiling()}
	b.Spend(len(m.Nodes)*(250+8*len(m.Operators)+min(len(m.Nodes), len(m.RTT))) + 400*len(m.Operators))
	return s
}

// Evaluate completes shares and keeps them if they are the best so far. It
// returns nil if they are not valid.
func (s *State) Evaluate(shares [][]problem.Share) *problem.Solution {
	if len(shares) != len(s.Operators) {
		return nil
	}
	count := problem.Pieces(shares)
	s.Budget.Spend(2*Microsecond + 60*len(s.Nodes) + count*(300+250*len(s.Streams)/max(len(shares), 1)))
	s.Budget.Spend(s.aligningSteps(shares))
	if s.LimitsFlows() { // Flows may have to be derived several times.
		s.Budget.Spend(3 * Microsecond * count)
	}
	solution, err := s.Complete(shares)
	if err != nil {
		return nil
	}
	c := &solution
	const tie = 1e-12
	if s.Best == nil || c.Cost < s.Best.Cost*(1-tie) || (c.Cost <= s.Best.Cost*(1+tie) && count < problem.Pieces(s.Best.Shares)) {
		s.Best = c
		s.report()
	}
	return c
}

// aligningSteps estimates the effort of lining up key slots, in which each share of
// an aligned operator may add a key part to all the others.
func (s *State) aligningSteps(shares [][]problem.Share) int {
	members, parts := 0, 0
	for _, stream := range s.Streams {
		if stream.Routing == problem.Aligned && len(shares[stream.From]) > 1 && len(shares[stream.To]) > 1 {
			members, parts = members+1, parts+len(shares[stream.To])+len(s.Operators[stream.To].Running)
		}
	}
	return 40*members*min(parts, query.Slots) + 2*Microsecond*parts
}

// Prove raises the bound.
func (s *State) Prove(bound float64) {
	if bound > s.Bound {
		s.Bound = bound
		s.report()
	}
}

// ProveOthers raises the bound on all of the cost but the movable operators' prices.
func (s *State) ProveOthers(others float64) {
	s.others = max(s.others, others)
	s.Prove(s.Prices + s.others)
}

// ProvePrices raises the bound on prices.
func (s *State) ProvePrices(prices float64) {
	s.Prices = max(s.Prices, prices)
	s.Prove(s.Prices + s.others)
}

func (s *State) report() {
	if s.progress != nil && s.Best != nil {
		s.progress(s.Best.Cost, min(s.Bound, s.Best.Cost))
	}
}

// Cost returns the cost to beat.
func (s *State) Cost() float64 {
	if s.Best == nil {
		return s.Ceiling
	}
	return s.Best.Cost
}

// Tolerance returns the difference in cost that is too small to matter.
func (s *State) Tolerance() float64 { return GapTolerance * s.Cost() }

// Cutoff returns the cost below which a solution is worth finding.
func (s *State) Cutoff() float64 { return s.Cost() - s.Tolerance() }

// Proven reports whether the bound has met the cost to beat.
func (s *State) Proven() bool { return s.Bound >= s.Cost()-3*s.Tolerance() }

// Stopped reports whether there is a proof, or no budget left.
func (s *State) Stopped() bool { return s.Proven() || s.Budget.Over() }

// Infeasible reports whether there is a proof that no solution exists.
func (s *State) Infeasible() bool { return s.Best == nil && s.Bound >= 0.75*s.Ceiling }

// KnownCost returns the best cost, or +Inf.
func (s *State) KnownCost() float64 {
	if s.Best == nil {
		return math.Inf(1)
	}
	return s.Best.Cost
}

// Restrict returns the subproblem of some operators on some nodes, while all others
// keep their shares, with a state of its own that draws on the same budget.
func (s *State) Restrict(plan problem.Solution, operators, nodes []int) (*problem.Subproblem, *State) {
	e := s.Subproblem(plan, operators, nodes)
	s.Budget.Spend(40*len(s.Nodes) + 20*(problem.Pieces(plan.Shares)+len(s.Streams)) + 40*len(e.Operators)*len(e.Nodes))
	return e, NewState(problem.NewIndex(e.WithoutAmpleLimits()), s.Budget, nil)
}

// Deal is [pool.Deal], at the budget's expense.
func (s *State) Deal(shares [][]problem.Share, amounts []float64, nodes []int, rooms [][]float64) {
	pool.Deal(s.Problem, shares, amounts, nodes, rooms)
	s.Budget.Spend(len(nodes) * (2*Microsecond + 60*len(amounts)))
}
