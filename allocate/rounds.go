package allocate

import (
	"context"
	"math"
	"runtime"

	"github.com/settle/settle/internal/prover"
)

const (
	// firstRound is the effort of the first round of search. Each doubles it, so
	// that every method has had its turn whenever the budget ends.
	firstRound, longestRound = millisecond, 500 * millisecond
	// patiencePerChoice is the effort without a gain that ends the search, for each
	// pair of an operator and a node in use.
	patiencePerChoice = 4 * millisecond
	// mostPatience ends a search that has no limit and finds nothing.
	mostPatience = 20_000 * millisecond
	// fairTrial is the effort below which a tree that is barely covered says little.
	fairTrial = 8 * millisecond
	// firstProof is the prover's first turn. It cannot resume, so the turn is long
	// enough for most farms, and each later one four times as long.
	firstProof = 120 * millisecond
	// quickFarm is the most operators for which the prover finds a plan before the
	// search would.
	quickFarm = 60
)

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
	s.effort = min(max(2*s.effort, firstRound), longestRound)
	cost, spent := s.cost(), s.budget.spent
	small := len(s.movable) <= 2*windowSize
	if small && (!s.hopeless || s.best == nil) {
		s.branch()
	}
	s.consolidate(s.effort)
	if s.best != nil && s.tractable() {
		s.budget.within(2*s.effort, (&walk{search: s}).run)
	}
	if s.best != nil && !small && !s.settled() {
		s.budget.within(2*s.effort, s.solveWindows)
	}
	if s.fruitless += max(s.budget.spent-spent, s.effort); s.cost() < cost*(1-minGain) {
		s.fruitless = 0
	}
	return true
}

// branch searches the whole tree. Around cycles it prunes on guesses, which is
// several times faster, and looks for a proof only once that has reached the end.
func (s *search) branch() {
	var covered float64
	s.budget.within(s.effort, func() { covered = s.searchTree(false) })
	s.hopeless = covered*float64(s.patience()) < float64(s.effort-fairTrial)
	if covered == 1 && !s.proven() {
		s.budget.within(2*s.effort, func() { s.searchTree(true) })
		s.exhausted = s.best != nil
	}
}

// searchTree returns the part of the tree that it covered.
func (s *search) searchTree(proving bool) float64 {
	var like *mix
	if s.best != nil {
		like = s.best.mix
	}
	t := tree{search: s, cutoff: s.cutoff(), steps: math.MaxInt, proving: proving}
	s.prove(t.visit(s.root(), like, 1))
	return t.covered
}

func (s *search) patience() int64 {
	if s.best == nil {
		return mostPatience
	}
	return min(mostPatience/4, patiencePerChoice*int64(len(s.movable)*len(s.nodesInUse(s.best.Shares))))
}

// improveFarm is improve with turns for the prover, whose first plan comes late.
// Only a solve without a limit on work uses all cores, since that is not repeatable.
func (s *search) improveFarm(ctx context.Context, f *farm, unlimited bool) {
	threads := 1
	if unlimited {
		threads = runtime.GOMAXPROCS(0)
	}
	searching, proving := true, true
	searchFor := func(effort int64) {
		for until := s.budget.spent + effort; searching && s.budget.spent < until; {
			searching = s.round()
		}
	}
	if len(s.Streams) == 0 || len(s.Operators) > quickFarm {
		searchFor(firstProof)
	}
	for turn := int64(firstProof); (searching || proving) && !s.budget.over() && !s.proven(); turn *= 4 {
		if proving {
			work := min(turn, s.budget.left()/2+1)
			done := f.prove(ctx, prover.Options{Work: work/microsecond + 1, Threads: threads}, s.knownCost(),
				func(shares [][]Share) { s.evaluate(shares) }, s.prove)
			s.budget.spend(int(min(work, math.MaxInt)))
			proving = !done && turn < mostPatience && work == turn
		}
		searchFor(turn / 2)
	}
}

// knownCost returns the best cost, or +Inf.
func (s *search) knownCost() float64 {
	if s.best == nil {
		return math.Inf(1)
	}
	return s.best.Cost
}
