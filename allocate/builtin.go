package allocate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Builtin is the solver in pure Go. It has a valid solution almost at once, and
// improves it by branch-and-bound and local search over a linear relaxation. It
// returns early with a proof, or when more search has stopped paying.
type Builtin struct{}

// Solve implements [Solver].
func (Builtin) Solve(ctx context.Context, p *Problem, opts Options) (Solution, error) {
	m := newModel(p)
	if causes := m.causes(); causes != nil {
		return Solution{}, fmt.Errorf("%w: %s", ErrInfeasible, strings.Join(causes, "; "))
	}
	s := newSearch(m, newBudget(ctx, opts.Work))
	s.progress = opts.Progress
	s.begin(opts.Start)
	if f := p.asFarm(); f != nil {
		s.improveFarm(ctx, f, opts.Work == 0)
	} else {
		s.improve()
	}
	switch {
	case s.infeasible():
		return Solution{}, fmt.Errorf("%w: the operators fit one by one, but not together", ErrInfeasible)
	case s.best == nil:
		return Solution{}, ErrNotFound
	}
	solution := s.best.Solution
	solution.Bound, solution.Solver = min(s.bound, solution.Cost), "builtin"
	return solution, nil
}

// begin finds the solutions and bounds that take no search.
func (s *search) begin(start [][]Share) {
	running := make([][]Share, len(s.Operators))
	for i := range running {
		running[i] = s.Operators[i].Running
	}
	for _, shares := range [][][]Share{running, start} {
		if len(shares) != len(s.Operators) || pieces(shares) == 0 {
			continue
		}
		if s.start = shares; s.evaluate(shares) == nil {
			s.evaluate(s.mend(shares))
		}
	}
	if s.best == nil && len(s.Operators) > windowSize {
		s.construct()
	}
	s.solveIgnoringRoom()
	if s.best == nil && !s.proven() {
		s.construct()
	}
}

// solveIgnoringRoom solves forests exactly where no capacity, price or rule binds,
// and elsewhere gives a bound.
func (s *search) solveIgnoringRoom() {
	s.provePrices(s.leastPrices())
	if s.stopped() {
		return
	}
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
	s.others = max(bound-paid, 0)
	s.prove(max(bound, s.others+s.prices))
}
