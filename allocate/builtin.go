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

const (
	// firstRound is the effort of the first round of search. Each doubles it, so
	// that every method has had its turn whenever the budget ends.
	firstRound, longestRound = millisecond, 500 * millisecond
	// patiencePerChoice is the effort without a gain that ends the search, for each
	// pair of an operator and a node in use.
	patiencePerChoice = 4 * millisecond
	// mostPatience ends a search that has no limit and finds nothing.
	mostPatience = 20000 * millisecond
)

// Solve implements [Solver].
func (Builtin) Solve(ctx context.Context, p *Problem, opts Options) (Solution, error) {
	m := newModel(p)
	if causes := m.causes(); causes != nil {
		return Solution{}, fmt.Errorf("%w: %s", ErrInfeasible, strings.Join(causes, "; "))
	}
	s := newSearch(m, newBudget(ctx, opts.Work))
	s.progress = opts.Progress
	s.begin(opts.Start)
	s.improve()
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
		if len(shares) == len(s.Operators) && pieces(shares) > 0 && s.evaluate(shares) == nil {
			s.evaluate(s.mend(shares))
		}
	}
	if s.best == nil && len(s.Operators) > windowSize {
		s.construct()
	}
	s.solveIgnoringRoom()
	if s.best == nil && !s.settled() {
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
	// Without capacity one node of a pool is as good as all.
	// Two are kept, so that no operator looks decided.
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
	r.sunk = s.partialCost(r.held)
	paid := sum(s.nodesInUse(r.held), s.price)
	shares, bound := r.ignoringRoom()
	s.evaluate(shares)
	s.others = max(bound-paid, 0)
	s.prove(max(bound, s.others+s.prices))
}

// improve runs rounds of growing effort until they stop paying.
func (s *search) improve() {
	for more := !s.stopped() && !s.solveParts(); more; {
		more = s.round()
	}
}

// rounds holds what a search carries from one round to the next.
type rounds struct {
	effort int64
	// fruitless is the effort since the last gain.
	fruitless int64
	// hopeless is set when the tree is too large to be searched to its end.
	hopeless bool
	// tried holds what the walk found each layout to cost at least, by its hash.
	tried map[uint64]float64
}

// round gives each method a turn, and reports whether another round may pay.
func (s *search) round() bool {
	if s.stopped() || s.fruitless > s.patience() {
		return false
	}
	s.effort = min(max(2*s.effort, firstRound), longestRound)
	cost, spent := s.cost(), s.budget.spent
	small := len(s.movable) <= 2*windowSize
	if small && (!s.hopeless || s.best == nil) {
		s.budget.within(s.effort, func() { s.hopeless = s.branch()*float64(s.patience()) < float64(s.effort-8*millisecond) })
	}
	s.consolidate(s.effort)
	if s.best != nil && s.tractable() {
		s.budget.within(2*s.effort, (&walk{search: s}).run)
	}
	if s.best != nil && !small && !s.settled() {
		s.budget.within(2*s.effort, s.solveWindows)
	}
	if s.fruitless += max(s.budget.spent-spent, s.effort); s.cost() < cost-minGain*(cost-s.prices) {
		s.fruitless = 0
	}
	return true
}

// branch searches the whole tree, and returns the part of it that it covered.
func (s *search) branch() float64 {
	var like *mix
	if s.best != nil {
		like = s.best.mix
	}
	t, bound := s.explore(s.root(), s.cutoff(), math.MaxInt, like)
	s.prove(bound)
	s.exhausted = t.covered == 1 && s.best != nil
	return t.covered
}

func (s *search) patience() int64 {
	if s.best == nil {
		return mostPatience
	}
	return min(mostPatience, patiencePerChoice*int64(len(s.movable)*len(s.nodesInUse(s.best.Shares))))
}
