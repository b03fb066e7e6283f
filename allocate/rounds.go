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
	// firstPerPair, for each operator and node, lets a large problem finish a step in its first round.
	firstPerPair = 60
	// patiencePerChoice is the effort without a gain that ends the search, for each
	// pair of an operator and a node in use.
	patiencePerChoice = 4 * millisecond
	// patiencePerGap, times the relative gap, ends it sooner where little is left to gain.
	patiencePerGap = 1e6 * millisecond
	// mostPatience ends a search that has no limit and finds nothing.
	mostPatience = 20_000 * millisecond
	// A method's share doubles when it gains and halves when it does not, within these.
	leastShare, mostShare = -2, 1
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
	// shares holds each method's part of a round's effort, as a power of two.
	shares [4]int
	// whole is the tree of the whole problem.
	whole *tree
	// unfinished is a dive that the last turn cut short.
	unfinished *tree
	// stuck is set when the walk has run out of layouts.
	stuck bool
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
	s.effort = min(max(2*s.effort, firstRound, firstPerPair*int64(len(s.movable)*len(s.Nodes))), longestRound)
	cost, spent := s.cost(), s.budget.spent
	for k, method := range []func(){s.branch, s.consolidate, s.solveWindows, s.walk} {
		if s.stopped() {
			break
		}
		cost, gap := s.cost(), s.cost()-s.bound
		s.budget.within(s.effort<<(s.shares[k]-leastShare)>>-leastShare, method)
		if s.cost() < cost*(1-minGain) || s.cost()-s.bound < 0.8*gap || s.best == nil {
			s.shares[k] = min(s.shares[k]+1, mostShare)
		} else {
			s.shares[k] = max(s.shares[k]-1, leastShare)
		}
	}
	if s.exhausted && !s.proven() {
		s.budget.within(s.effort, s.branch)
	}
	if s.fruitless += max(s.budget.spent-spent, s.effort); s.cost() < cost*(1-minGain) {
		s.fruitless = 0
	}
	s.exhausted = s.exhausted || (s.stuck && s.whole != nil && len(s.whole.open) == 0)
	return true
}

// branch goes on with the whole tree. Around cycles it prunes on guesses, which
// is several times faster, and looks for a proof only once that has reached the end.
func (s *search) branch() {
	if len(s.movable) > 2*windowSize {
		return
	}
	if s.whole == nil {
		s.whole = s.newTree(s.root(), s.cutoff(), nil)
		s.whole.proofs = 1
	}
	t := s.whole
	for t.cutoff = min(t.cutoff, s.cutoff()); t.step(); {
	}
	s.prove(t.bound())
	if len(t.open) == 0 && !t.unsure && t.proofs <= 0 {
		s.whole, s.exhausted = s.newTree(s.root(), s.cutoff(), nil), s.best != nil
		s.whole.proofs = math.MaxInt
	}
}

func (s *search) patience() int64 {
	if s.best == nil {
		return mostPatience
	}
	return min(mostPatience/4, int64(patiencePerGap*(1-s.bound/s.cost())),
		patiencePerChoice*int64(len(s.movable)*len(s.nodesInUse(s.best.Shares))))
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
