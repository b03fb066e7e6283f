package allocate

const (
	// firstRound is the effort of the first round of search. Each doubles it, so
	// that every method has had its turn whenever the budget ends.
	firstRound, longestRound = millisecond, 500 * millisecond
	// firstPerPair, for each operator and node, lets a large problem finish a step in its first round.
	firstPerPair = 60
	// patiencePerChoice is the effort without a gain that ends the search, for each
	// pair of an operator and a node in use.
	patiencePerChoice = 4 * millisecond
	// patiencePerGap, times the relative gap, ends it sooner where little is left to gain.
	patiencePerGap = 1e6 * millisecond
	// mostPatience ends a search that has no limit and finds nothing.
	mostPatience = 20_000 * millisecond
	// narrowed is the part of the gap that a turn may leave and still count as a gain.
	narrowed = 0.8
	// mostBranched is the most operators on which branch-and-bound gets anywhere.
	mostBranched = 40
	// A method's share doubles when it gains and halves when it does not, within these.
	leastShare, mostShare = 0.25, 2
)

// portfolio runs the built-in solver's methods in turns, on one state.
type portfolio struct {
	*state
	relax      *relaxer
	local      *heuristics
	priceBound *priceBound

	// effort is that of the present round, and fruitless that since the last gain.
	effort, fruitless int64
	// shares holds each method's part of a round's effort, in the order of their turns.
	shares [4]float64
	// exhausted is set when branch-and-bound found nothing cheaper. Around cycles that
	// is no proof, but it cuts the patience to lastHope.
	exhausted bool
	lastHope  int64
}

func newPortfolio(s *state) *portfolio {
	relax, bound := newRelaxer(s), newPriceBound(s)
	return &portfolio{state: s, relax: relax, local: newHeuristics(s, relax, bound), priceBound: bound, shares: [...]float64{1, 1, 1, 1}}
}

// begin finds the solutions and bounds that take no search.
func (s *portfolio) begin(start [][]Share) {
	s.local.resume(start)
	if s.best == nil && len(s.Operators) > windowSize {
		s.local.construct()
	}
	s.boundQuickly()
	if s.best == nil && !s.proven() {
		s.local.construct()
	}
}

// boundQuickly bounds the prices and the traffic apart, which often is a proof.
func (s *portfolio) boundQuickly() {
	if s.priceBound.byVolume(); !s.stopped() {
		s.relax.solveIgnoringRoom()
	}
}

// improve runs rounds of growing effort until they stop paying.
func (s *portfolio) improve() {
	for more := !s.stopped() && !s.solveParts(); more; {
		more = s.round()
	}
}

// round gives each method a turn, and reports whether another round may pay.
func (s *portfolio) round() bool {
	if s.stopped() || s.fruitless > s.patience() {
		return false
	}
	s.effort = min(max(2*s.effort, firstRound, firstPerPair*int64(len(s.movable)*len(s.Nodes))), longestRound)
	cost, spent := s.cost(), s.budget.spent
	for k, method := range []func(){s.branch, s.local.consolidate, s.solveWindows, s.local.walk} {
		if s.stopped() {
			break
		}
		cost, gap := s.cost(), s.cost()-s.bound
		s.budget.within(int64(float64(s.effort)*s.shares[k]), method)
		if s.cost() < cost*(1-minGain) || s.cost()-s.bound < narrowed*gap || s.best == nil {
			s.shares[k] = min(s.shares[k]*2, mostShare)
		} else {
			s.shares[k] = max(s.shares[k]/2, leastShare)
		}
	}
	if s.fruitless += max(s.budget.spent-spent, s.effort); s.cost() < cost*(1-minGain) {
		s.fruitless = 0
	}
	return !s.local.stuck || !s.relax.finished()
}

func (s *portfolio) branch() {
	if len(s.movable) <= mostBranched && s.relax.branchAndBound() {
		s.exhausted, s.shares[0], s.lastHope = s.best != nil, mostShare, s.fruitless+3*s.effort
	}
}

// solveWindows gives each window a portfolio of its own.
func (s *portfolio) solveWindows() {
	s.local.solveWindows(func(window *state) {
		p := newPortfolio(window)
		p.boundQuickly()
		p.improve()
	})
}

func (s *portfolio) patience() int64 {
	if s.best == nil {
		return mostPatience
	}
	if s.exhausted {
		return s.lastHope
	}
	return min(mostPatience/4, int64(patiencePerGap*(1-s.bound/s.cost())),
		patiencePerChoice*int64(len(s.movable)*len(s.nodesInUse(s.best.Shares))))
}
