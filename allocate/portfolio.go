package allocate

import (
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/colgen"
	"github.com/settle/settle/allocate/internal/heuristic"
	"github.com/settle/settle/allocate/internal/pricebound"
)

const (
	// firstRound is the effort of the first round of search. Each doubles it, so
	// that every method has had its turn whenever the budget ends.
	firstRound, longestRound = anytime.Millisecond, 500 * anytime.Millisecond
	// firstPerPair, for each operator and node, lets a large problem finish a step in its first round.
	firstPerPair = 60
	// patiencePerChoice is the effort without a gain that ends the search, for each
	// pair of an operator and a node in use.
	patiencePerChoice = 4 * anytime.Millisecond
	// patiencePerGap, times the relative gap, ends it sooner where little is left to gain.
	patiencePerGap = 1e6 * anytime.Millisecond
	// mostPatience ends a search that has no limit and finds nothing.
	mostPatience = 20_000 * anytime.Millisecond
	// narrowed is the part of the gap that a turn may leave and still count as a gain.
	narrowed = 0.8
	// mostBranched is the most operators on which branch-and-bound gets anywhere.
	mostBranched = 40
	// A method's share doubles when it gains and halves when it does not, within these.
	leastShare, mostShare = 0.25, 2
)

// portfolio runs the built-in solver's methods in turns, on one state.
type portfolio struct {
	*anytime.State
	relax      *colgen.Solver
	local      *heuristic.Search
	priceBound *pricebound.Bounder

	// effort is that of the present round, and fruitless that since the last gain.
	effort, fruitless int64
	// shares holds each method's part of a round's effort, in the order of their turns.
	shares [4]float64
	// exhausted is set when branch-and-bound found nothing cheaper. Around cycles that
	// is no proof, but it cuts the patience to lastHope.
	exhausted bool
	lastHope  int64
}

func newPortfolio(s *anytime.State) *portfolio {
	relax, bound := colgen.NewSolver(s), pricebound.New(s)
	return &portfolio{State: s, relax: relax, local: heuristic.New(s, relax, bound), priceBound: bound, shares: [...]float64{1, 1, 1, 1}}
}

// begin finds the solutions and bounds that take no search.
func (s *portfolio) begin(start [][]Share) {
	s.local.Resume(start)
	if s.HasPeriods() || s.Best == nil && len(s.Operators) > heuristic.WindowSize {
		s.local.Construct()
	}
	s.boundQuickly()
	if s.Best == nil && !s.Proven() {
		s.local.Construct()
	}
	if s.Best == nil && !s.Stopped() && s.LimitsFlows() {
		s.local.ConstructByQuery(findAny)
	}
}

// findAny solves a problem only until it has a solution.
func findAny(state *anytime.State) {
	p := newPortfolio(state)
	p.begin(nil)
	for more := true; more && p.Best == nil; {
		more = p.round()
	}
}

// boundQuickly bounds the prices and the traffic apart, which often is a proof.
func (s *portfolio) boundQuickly() {
	if s.priceBound.ByVolume(); !s.Stopped() {
		s.relax.SolveIgnoringRoom()
	}
}

// improve runs rounds of growing effort until they stop paying.
func (s *portfolio) improve() {
	for more := !s.Stopped() && !s.solveComponents(); more; {
		more = s.round()
	}
}

// round gives each method a turn, and reports whether another round may pay.
func (s *portfolio) round() bool {
	if s.Stopped() || s.fruitless > s.patience() {
		return false
	}
	s.effort = min(max(2*s.effort, firstRound, firstPerPair*int64(len(s.Movable)*len(s.Nodes))), longestRound)
	cost, spent := s.Cost(), s.Budget.Spent
	methods := []func(){s.branch, s.consolidate, s.solveWindows, s.local.Walk}
	if s.isBinPacking() {
		methods = methods[:2]
	}
	for k, method := range methods {
		if s.Stopped() {
			break
		}
		cost, gap := s.Cost(), s.Cost()-s.Bound
		s.Budget.Within(int64(float64(s.effort)*s.shares[k]), method)
		if s.Cost() < cost*(1-anytime.MinGain) || s.Cost()-s.Bound < narrowed*gap || s.Best == nil {
			s.shares[k] = min(s.shares[k]*2, mostShare)
		} else {
			s.shares[k] = max(s.shares[k]/2, leastShare)
		}
	}
	if s.fruitless += max(s.Budget.Spent-spent, s.effort); s.Cost() < cost*(1-anytime.MinGain) {
		s.fruitless = 0
	}
	return !s.local.Stuck || !s.relax.Finished()
}

// isBinPacking reports whether the cost is a count of equal nodes for whole operators. Only
// emptying one gains anything then, which rearranging a few operators hardly ever does.
func (s *portfolio) isBinPacking() bool {
	return len(s.Streams) == 0 && len(s.Pools) == 1 && len(s.Pools[0]) == len(s.Nodes) && !slices.ContainsFunc(s.Movable, s.Splits)
}

func (s *portfolio) branch() {
	needed := s.Best == nil && s.LimitsFlows() // The other methods seldom find a first plan there.
	if (needed || len(s.Movable) <= mostBranched) && s.relax.BranchAndBound() {
		s.exhausted, s.shares[0], s.lastHope = s.Best != nil, mostShare, s.fruitless+3*s.effort
	}
}

func (s *portfolio) consolidate() {
	if len(s.Nestings) > 0 {
		s.local.ConstructByLayer(solveLayer)
	} else {
		s.local.Consolidate()
	}
}

// solveLayer looks for the fewest nodes first, since it may have little time.
func solveLayer(layer *anytime.State) {
	p := newPortfolio(layer)
	if p.begin(nil); !p.Stopped() {
		p.local.Consolidate()
	}
	p.improve()
}

// solveWindows gives each window a portfolio of its own.
func (s *portfolio) solveWindows() {
	s.local.SolveWindows(func(window *anytime.State) {
		p := newPortfolio(window)
		p.boundQuickly()
		p.improve()
	})
}

func (s *portfolio) patience() int64 {
	if s.Best == nil {
		return mostPatience
	}
	if s.exhausted {
		return s.lastHope
	}
	return min(mostPatience/4, int64(patiencePerGap*(1-s.Bound/s.Cost())),
		patiencePerChoice*int64(len(s.Movable)*len(s.NodesInUse(s.Best.Shares))))
}
