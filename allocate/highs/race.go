package highs

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/highs/child"
	"github.com/settle/settle/allocate/internal/highs/search"
	"github.com/settle/settle/allocate/internal/problem"
)

// race gathers what the built-in solver and HiGHS learn of one problem, and ends
// both once that adds up to a proof.
type race struct {
	p        *allocate.Problem
	progress func(cost, bound float64)
	insist   bool
	finish   context.CancelFunc
	// costs tells HiGHS of the built-in solver's placements.
	costs chan float64

	mu sync.Mutex
	// best has the cost +Inf until there is a solution.
	best allocate.Solution
	// cost runs ahead of best's while the built-in solver has yet to return its shares.
	cost float64
	// The bounds are +Inf where no placement exists.
	builtinBound, highsBound float64
	// failure is the built-in solver's last error.
	failure error
	// heard says that HiGHS has the problem, excused that it failed, and over that
	// the result is out.
	heard, excused, over bool
}

func newRace(p *allocate.Problem, progress func(cost, bound float64), insist bool, finish context.CancelFunc) *race {
	inf := math.Inf(1)
	return &race{
		p: p, progress: progress, insist: insist, finish: finish,
		costs: make(chan float64, 1), best: allocate.Solution{Cost: inf}, cost: inf,
	}
}

// update applies a change, and passes on what follows from it.
func (r *race) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over {
		return
	}
	cost, bound := r.cost, r.bound()
	change()
	if r.cost < cost {
		child.Replace(r.costs, r.cost)
	}
	if r.progress != nil && !math.IsInf(r.cost, 1) && (r.cost < cost || r.bound() > bound) {
		r.progress(r.cost, r.bound())
	}
	settled := search.Proven(r.cost, r.bound()) || math.IsInf(r.bound(), 1)
	if settled && (!r.insist || r.heard || r.excused) {
		r.finish()
	}
}

// bound returns the best bound that the best cost does not refute.
func (r *race) bound() float64 {
	bound := r.builtinBound
	if r.highsBound <= r.cost || search.Proven(r.highsBound, r.cost) {
		bound = max(bound, r.highsBound)
	}
	return min(bound, r.cost)
}

func (r *race) keep(s allocate.Solution) {
	if s.Cost < r.best.Cost {
		r.best, r.cost = s, min(r.cost, s.Cost)
	}
}

func (r *race) runBuiltin(ctx context.Context, opts allocate.Options) {
	opts.Progress = func(cost, bound float64) {
		r.update(func() { r.cost, r.builtinBound = min(r.cost, cost), max(r.builtinBound, bound) })
	}
	solution, err := allocate.Builtin{}.Solve(ctx, r.p, opts)
	r.update(func() {
		r.failure = err
		if err == nil {
			r.keep(solution)
			r.builtinBound = max(r.builtinBound, solution.Bound)
		} else if errors.Is(err, allocate.ErrInfeasible) {
			r.builtinBound = math.Inf(1)
		}
	})
}

// hear takes a report from HiGHS, and believes no shares that it has not checked.
func (r *race) hear(p *allocate.Problem, report child.Report) {
	solution := allocate.Solution{Cost: math.Inf(1)}
	if report.Shares != nil {
		if checked, err := p.Complete(report.Shares); err == nil {
			solution = checked
			solution.Solver = name
		}
	}
	r.update(func() {
		r.heard = true
		r.keep(solution)
		if report.Bound > r.highsBound {
			r.highsBound = report.Bound
		}
	})
}

// excuse notes that HiGHS failed.
func (r *race) excuse() { r.update(func() { r.excused = true }) }

// detach returns a copy of the problem, or nil once the race is over. Talk with
// HiGHS can outlast the solve, after which the caller may change the original.
func (r *race) detach() *allocate.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over {
		return nil
	}
	return (*allocate.Problem)((*problem.Problem)(r.p).Clone())
}

func (r *race) knownCost() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cost
}

// result ends the race.
func (r *race) result() (allocate.Solution, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over, r.cost = true, r.best.Cost
	if math.IsInf(r.cost, 1) {
		if math.IsInf(r.highsBound, 1) && !errors.Is(r.failure, allocate.ErrInfeasible) {
			return allocate.Solution{}, allocate.ErrInfeasible
		}
		return allocate.Solution{}, r.failure
	}
	solution := r.best
	solution.Bound = r.bound()
	provedByHighs := search.Proven(r.cost, r.bound()) && !search.Proven(r.cost, r.builtinBound)
	if provedByHighs || r.insist && r.heard && !r.excused {
		solution.Solver = name
	}
	return solution, nil
}
