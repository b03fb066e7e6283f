package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/model"
)

const (
	// lookahead is the number of branches in a row that may disappoint before the
	// best so far is taken, since trying one costs as much as two nodes.
	lookahead = 4
	// guessWeight discounts the model's guesses, which ignore that the rest adapts.
	guessWeight = 0.3
)

// candidate is a branch with what is expected and what is proven of each side.
type candidate struct {
	model.Branch
	gains, bounds [2]float64
	tried         bool
}

// score is high only where both sides gain.
func (c candidate) score() float64 { return max(c.gains[0], 1e-9) * max(c.gains[1], 1e-9) }

// branch returns the children of n under the best of the branches, the one that
// should cost less first.
func (w *worker) branch(ctx context.Context, n *node, branches []model.Branch) []*node {
	basis := w.basis
	best := w.choose(ctx, n, branches)
	var children []*node
	for side, limits := range best.Sides {
		child := &node{bound: best.bounds[side], limits: slices.Concat(n.limits, limits), basis: basis}
		if !best.tried {
			child.from = &origin{best.Subject, side, best.Distance[side]}
		}
		if child.bound < w.cutoff() {
			children = append(children, child)
		}
	}
	if best.gains[1] < best.gains[0] {
		slices.Reverse(children)
	}
	return children
}

// choose ranks the branches by their history, or else by the model's guess, which
// puts the heaviest communicators first. It tries out those with no history, but
// not until a dive has found a first placement.
func (w *worker) choose(ctx context.Context, n *node, branches []model.Branch) candidate {
	candidates := make([]candidate, len(branches))
	for k, b := range branches {
		candidates[k] = candidate{Branch: b, gains: w.costs.predict(b), bounds: [2]float64{n.bound, n.bound}}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score(), a.score()) })
	if len(candidates) == 1 || math.IsInf(w.cutoff(), 1) {
		return candidates[0]
	}
	best, basis := 0, w.basis
	for k := 0; k < len(candidates) && k <= best+lookahead && ctx.Err() == nil; k++ {
		c := &candidates[k]
		if !w.costs.knows(c.Subject) {
			w.try(n, c, basis)
		}
		if max(c.bounds[0], c.bounds[1]) >= w.cutoff() {
			return *c
		}
		if c.score() > candidates[best].score() {
			best = k
		}
	}
	return candidates[best]
}

// try solves both sides of c.
func (w *worker) try(n *node, c *candidate, basis *capi.Basis) {
	for side, limits := range c.Sides {
		w.restrict(slices.Concat(n.limits, limits))
		w.restore(basis)
		if status, cost := w.solve(); status != capi.Unfinished {
			c.bounds[side], c.gains[side] = max(cost, n.bound), cost-n.bound
			w.costs.learn(origin{c.Subject, side, c.Distance[side]}, c.gains[side])
		}
	}
	c.tried = true
}

// origin is one side of a branch.
type origin struct {
	subject, side int
	distance      float64
}

// pseudocosts average what a unit of distance has cost, by subject and side.
type pseudocosts struct {
	mu   sync.Mutex
	seen [][2]struct{ sum, count float64 }
}

func newPseudocosts(subjects int) *pseudocosts {
	return &pseudocosts{seen: make([][2]struct{ sum, count float64 }, subjects)}
}

func (p *pseudocosts) learn(o origin, gain float64) {
	// shortest keeps one tiny step from dominating the average.
	const shortest = 0.01
	if math.IsInf(gain, 1) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := &p.seen[o.subject][o.side]
	seen.sum += max(gain, 0) / max(o.distance, shortest)
	seen.count++
}

func (p *pseudocosts) knows(subject int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen[subject][0].count > 0 && p.seen[subject][1].count > 0
}

func (p *pseudocosts) predict(b model.Branch) (gains [2]float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for side, seen := range p.seen[b.Subject] {
		rate := b.Rate * guessWeight
		if seen.count > 0 {
			rate = seen.sum / seen.count
		}
		gains[side] = rate * b.Distance[side]
	}
	return gains
}
