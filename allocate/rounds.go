package allocate

import "math"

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
	// leastPricings keeps the tree from turns too short for one relaxation.
	leastPricings = 40
	// A method's share doubles when it gains and halves when it does not, within these.
	leastShare, mostShare = 0.25, 2
)

// rounds holds what a search carries from one round to the next.
type rounds struct {
	effort int64
	// fruitless is the effort since the last gain.
	fruitless int64
	// shares holds each method's part of a round's effort, in the order of their turns.
	shares [4]float64
	// whole is the tree of the whole problem.
	whole *tree
	// unfinished is a dive that the last turn cut short.
	unfinished *tree
	// exhausted is set when the whole tree held nothing cheaper. Around cycles that
	// is no proof, but it cuts the patience to lastHope.
	exhausted bool
	lastHope  int64
	// stuck is set when the walk has run out of layouts.
	stuck bool
	// untangled holds the hashes of the layouts that were tried for their shuffles.
	untangled map[uint64]bool
	// tried holds what the walk found each layout to cost at least, by its hash.
	tried map[uint64]float64
}

func newRounds() rounds {
	return rounds{shares: [...]float64{1, 1, 1, 1}, untangled: make(map[uint64]bool), tried: make(map[uint64]float64)}
}

// improve runs rounds of growing effort until they stop paying.
func (s *search) improve() {
	for more := !s.stopped() && !s.solveParts(); more; {
		more = s.round()
	}
}

// round gives each method a turn, and reports whether another round may pay.
func (s *search) round() bool {
	if s.stopped() || s.fruitless > s.patience() {
		return false
	}
	s.effort = min(max(2*s.effort, firstRound, firstPerPair*int64(len(s.movable)*len(s.Nodes))), longestRound)
	cost, spent := s.cost(), s.budget.spent
	for k, method := range []func(){s.branch, s.consolidate, s.solveWindows, s.walk} {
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
	return !s.stuck || s.whole == nil || len(s.whole.open) > 0
}

// branch goes on with the whole tree. Around cycles it prunes on guesses, which
// is several times faster, and looks for a proof only once that has reached the end.
func (s *search) branch() {
	pricing := sum(s.movable, func(i int) float64 { return float64(len(s.domain[i]) * min(len(s.domain[i]), len(s.RTT))) })
	if len(s.movable) > 2*windowSize || float64(s.budget.left()) < leastPricings*pricing {
		return
	}
	if s.whole == nil {
		s.whole = s.newTree(s.root(), s.cutoff(), nil)
		s.whole.proofs = 1
	}
	t := s.whole
	t.cutoff = min(t.cutoff, s.cutoff())
	for more := true; more; {
		more = t.step()
	}
	s.prove(t.bound())
	if len(t.open) == 0 && !t.unsure && t.proofs <= 0 {
		s.whole, s.exhausted = s.newTree(s.root(), s.cutoff(), nil), s.best != nil
		s.whole.proofs, s.shares[0], s.lastHope = math.MaxInt, mostShare, s.fruitless+3*s.effort
	}
}

func (s *search) patience() int64 {
	if s.best == nil {
		return mostPatience
	}
	if s.exhausted {
		return s.lastHope
	}
	return min(mostPatience/4, int64(patiencePerGap*(1-s.bound/s.cost())),
		patiencePerChoice*int64(len(s.movable)*len(s.nodesInUse(s.best.Shares))))
}
