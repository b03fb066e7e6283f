package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/problem"
)

// mostOpen is the number of open branches past which a tree is searched depth
// first, which bounds its memory.
const mostOpen = 1000

// Plan is a valid solution with the mix that gave it, if one did.
type Plan struct {
	*problem.Solution
	Mix *Mix
}

// Tree is a branch-and-bound below a branching. It dives until a branch ends, and
// then goes on from the most promising open one.
type Tree struct {
	*Solver
	// cutoff is the cost to beat, and Found is the last plan that beat it.
	cutoff float64
	Found  *Plan
	open   []branch
	diving bool
	// closed is the least bound of the branches that have ended.
	closed float64
	// unsure is set once a branch has ended that may hold something cheaper.
	unsure bool
	// Guess is what the first relaxation was thought to cost.
	Guess float64
	// proofs is the number of relaxations still to get a tight bound around cycles.
	proofs int
	// steps is the number of relaxations that a dive may still solve.
	steps int
}

// branch is a branching yet to be solved, with what its parent says of it.
type branch struct {
	branching    Branching
	like         *Mix
	bound, value float64
}

func (s *Solver) newTree(l Branching, cutoff float64, like *Mix) *Tree {
	return &Tree{Solver: s, cutoff: cutoff, open: []branch{{branching: l, like: like}}, closed: math.Inf(1), Guess: math.NaN()}
}

// Dive looks below a branching for a plan cheaper than cutoff. It solves at most so
// many relaxations, and only a few more once it has a plan.
func (s *Solver) Dive(l Branching, cutoff float64, steps int, like *Mix) *Tree {
	t := s.newTree(l, cutoff, like)
	t.steps = steps
	t.Descend()
	return t
}

// TightenCutoff lowers the cut-off to the state's, which other methods may have lowered.
func (t *Tree) TightenCutoff() { t.cutoff = min(t.cutoff, t.Cutoff()) }

// Descend goes on with a dive, and reports whether it ended before the budget.
func (t *Tree) Descend() bool {
	for ; t.steps > 0 && t.step(); t.steps-- {
		if t.Found != nil {
			t.steps = min(t.steps, ShortDive)
		}
	}
	return t.steps == 0 || len(t.open) == 0
}

// bound returns a cost that no plan of the tree is below.
func (t *Tree) bound() float64 {
	bound := t.closed
	for _, b := range t.open {
		bound = min(bound, b.bound)
	}
	return bound
}

// step solves one branch, and reports whether there was one and a budget for it.
// A branch that the budget cuts short stays open, with the columns that it found.
func (t *Tree) step() bool {
	if len(t.open) == 0 || t.Budget.Over() {
		return false
	}
	k := len(t.open) - 1
	for j := 0; !t.diving && len(t.open) < mostOpen && j < len(t.open); j++ {
		if t.open[j].value < t.open[k].value {
			k = j
		}
	}
	b := t.open[k]
	t.Budget.Spend(5 * min(len(t.open), mostOpen))
	children, solved := t.solve(b)
	if solved.cutShort && t.Budget.Over() {
		if t.open[k].bound = max(b.bound, solved.bound); solved.columns != nil {
			t.open[k].like = solved
		}
		return false
	}
	if math.IsNaN(t.Guess) {
		t.Guess = solved.value
	}
	t.open, t.diving = slices.Delete(t.open, k, k+1), children != nil
	b.bound, t.proofs = max(b.bound, solved.bound), t.proofs-1
	if children == nil {
		t.closed = min(t.closed, b.bound)
		t.unsure = t.unsure || solved.value+t.Tolerance() < t.cutoff
	}
	for _, child := range slices.Backward(children) {
		t.open = append(t.open, branch{child, solved, b.bound, solved.value})
	}
	return true
}

// solve returns a branch's mix, and its children if it may hold something cheaper.
func (t *Tree) solve(b branch) ([]Branching, *Mix) {
	if b.bound >= t.cutoff || (b.value >= t.cutoff && t.proofs <= 0) {
		return nil, &Mix{bound: b.bound, value: max(b.bound, b.value)}
	}
	r := t.newRelaxation(b.branching, t.Mergeable)
	if r == nil {
		return nil, &Mix{bound: math.Inf(1), value: math.Inf(1)}
	}
	solved := r.solve(t.cutoff, b.like, t.proofs > 0)
	if solved.shares == nil {
		return nil, &solved
	}
	if children := r.splitOnRule(solved.shares); children != nil {
		return children, &solved
	}
	if children := r.splitOnDelay(&solved); children != nil {
		return children, &solved
	}
	children, unpaid := r.splitOnCharge(solved.shares)
	if solved.value+unpaid < t.cutoff {
		t.consider(r, &solved)
	}
	if solved.value >= t.cutoff {
		return nil, &solved
	}
	if children == nil && t == t.whole {
		// These children do not cover the branch, so its bound stands.
		if children = r.splitOnBilinear(solved.shares); children != nil {
			t.closed, t.unsure = min(t.closed, max(b.bound, solved.bound)), true
		}
	}
	return children, &solved
}

// consider prices a mix that breaks no rule.
func (t *Tree) consider(r *relaxation, solved *Mix) {
	solution := t.Evaluate(r.unmerged(solved.shares))
	c := &Plan{solution, solved}
	switch solution {
	case nil:
		if c = t.holdOneEnd(r, solved, t.cutoff); c == nil {
			return
		}
	case t.Best:
		t.bestPlan = c
	}
	// Alternating seldom wins back more than half of what the mix overlooked.
	if t.HasBilinear(c.Shares) && r.branching.About == nil && (c.Cost+solved.value)/2 < t.cutoff {
		c = t.alternate(r.branching, c)
	}
	if c.Cost < t.cutoff {
		t.Found, t.cutoff = c, c.Cost-anytime.GapTolerance*c.Cost
	}
}
