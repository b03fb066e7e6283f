package allocate

import (
	"math"
	"slices"
)

// mostOpen is the number of open branches past which a tree is searched depth
// first, which bounds its memory.
const mostOpen = 1000

// candidate is a valid solution with the mix that gave it, if one did.
type candidate struct {
	*Solution
	mix *mix
}

// tree is a branch-and-bound below a layout. It dives until a branch ends, and
// then goes on from the most promising open one.
type tree struct {
	*relaxer
	// cutoff is the cost to beat, and found is the last plan that beat it.
	cutoff float64
	found  *candidate
	open   []branch
	diving bool
	// closed is the least bound of the branches that have ended.
	closed float64
	// unsure is set once a branch has ended that may hold something cheaper.
	unsure bool
	// guess is what the first relaxation was thought to cost.
	guess float64
	// proofs is the number of relaxations still to get a tight bound around cycles.
	proofs int
	// steps is the number of relaxations that a dive may still solve.
	steps int
}

// branch is a layout yet to be solved, with what its parent says of it.
type branch struct {
	layout       layout
	like         *mix
	bound, value float64
}

func (s *relaxer) newTree(l layout, cutoff float64, like *mix) *tree {
	return &tree{relaxer: s, cutoff: cutoff, open: []branch{{layout: l, like: like}}, closed: math.Inf(1), guess: math.NaN()}
}

// dive looks below a layout for a plan cheaper than cutoff. It solves at most so
// many relaxations, and only a few more once it has a plan.
func (s *relaxer) dive(l layout, cutoff float64, steps int, like *mix) *tree {
	t := s.newTree(l, cutoff, like)
	t.steps = steps
	t.descend()
	return t
}

// tightenCutoff lowers the cut-off to the state's, which other methods may have lowered.
func (t *tree) tightenCutoff() { t.cutoff = min(t.cutoff, t.state.cutoff()) }

// descend goes on with a dive, and reports whether it ended before the budget.
func (t *tree) descend() bool {
	for ; t.steps > 0 && t.step(); t.steps-- {
		if t.found != nil {
			t.steps = min(t.steps, shortDive)
		}
	}
	return t.steps == 0 || len(t.open) == 0
}

// bound returns a cost that no plan of the tree is below.
func (t *tree) bound() float64 {
	bound := t.closed
	for _, b := range t.open {
		bound = min(bound, b.bound)
	}
	return bound
}

// step solves one branch, and reports whether there was one and a budget for it.
// A branch that the budget cuts short stays open, with the lanes that it found.
func (t *tree) step() bool {
	if len(t.open) == 0 || t.budget.over() {
		return false
	}
	k := len(t.open) - 1
	for j := 0; !t.diving && len(t.open) < mostOpen && j < len(t.open); j++ {
		if t.open[j].value < t.open[k].value {
			k = j
		}
	}
	b := t.open[k]
	t.budget.spend(5 * min(len(t.open), mostOpen))
	children, solved := t.solve(b)
	if solved.cutShort && t.budget.over() {
		if t.open[k].bound = max(b.bound, solved.bound); solved.lanes != nil {
			t.open[k].like = solved
		}
		return false
	}
	if math.IsNaN(t.guess) {
		t.guess = solved.value
	}
	t.open, t.diving = slices.Delete(t.open, k, k+1), children != nil
	b.bound, t.proofs = max(b.bound, solved.bound), t.proofs-1
	if children == nil {
		t.closed = min(t.closed, b.bound)
		t.unsure = t.unsure || solved.value+t.tolerance() < t.cutoff
	}
	for _, child := range slices.Backward(children) {
		t.open = append(t.open, branch{child, solved, b.bound, solved.value})
	}
	return true
}

// solve returns a branch's mix, and its children if it may hold something cheaper.
func (t *tree) solve(b branch) ([]layout, *mix) {
	if b.bound >= t.cutoff || (b.value >= t.cutoff && t.proofs <= 0) {
		return nil, &mix{bound: b.bound, value: max(b.bound, b.value)}
	}
	r := t.newRelaxation(b.layout, t.mergeable)
	if r == nil {
		return nil, &mix{bound: math.Inf(1), value: math.Inf(1)}
	}
	solved := r.solve(t.cutoff, b.like, t.proofs > 0)
	if solved.shares == nil {
		return nil, &solved
	}
	if children := r.splitOnRule(solved.shares); children != nil {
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
		if children = r.splitOnTangle(solved.shares); children != nil {
			t.closed, t.unsure = min(t.closed, max(b.bound, solved.bound)), true
		}
	}
	return children, &solved
}

// consider prices a mix that breaks no rule.
func (t *tree) consider(r *relaxation, solved *mix) {
	solution := t.evaluate(r.unmerged(solved.shares))
	if solution == nil {
		return
	}
	c := &candidate{solution, solved}
	if solution == t.best {
		t.bestPlan = c
	}
	// Untangling seldom wins back more than half of what the mix overlooked.
	if t.tangled(c.Shares) && r.layout.about == nil && (c.Cost+solved.value)/2 < t.cutoff {
		c = t.untangle(r.layout, c)
	}
	if c.Cost < t.cutoff {
		t.found, t.cutoff = c, c.Cost-gapTolerance*c.Cost
	}
}
