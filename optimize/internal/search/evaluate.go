package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/dp"
)

const (
	// A probe ranks candidates with the built-in solver, in this much work plus this
	// much for each operator.
	probeWork, probeWorkEach = 2000, 200
	// trialShare is the part of the remaining effort that a shortlist on which no
	// probe succeeded may use, before a wider one is tried.
	trialShare = 0.25
	// Up to quickNodes nodes, a first plan on all of them takes less time than shortlists do.
	quickNodes = 512
)

// evaluate solves the candidates on shortlists of some width, the most promising first.
func (s *search) evaluate(candidates []*candidate, width int) error {
	s.prepare(candidates, width)
	if len(candidates) > 1 || (s.canWiden() && s.Best == nil) || s.mayClimb() {
		for _, c := range s.contenders(candidates) {
			if err := s.probe(s.ctx, c); err != nil {
				return err
			}
		}
	}
	if s.mayClimb() {
		better, err := s.climb(candidates, width)
		if err != nil {
			return err
		}
		candidates = slices.Concat(candidates, better)
	}
	if s.canWiden() && s.Best == nil {
		if err := s.round(candidates, trialShare); err != nil {
			return err
		}
	}
	if !s.canWiden() || s.Best != nil {
		if err := s.round(candidates, 1); err != nil {
			return err
		}
	}
	s.SolverBound = leastBound(candidates, nil)
	return nil
}

func leastBound(candidates []*candidate, except *candidate) float64 {
	least := cost.Infinite
	for _, c := range candidates {
		if c != except {
			least = min(least, c.bound)
		}
	}
	return least
}

func (s *search) canWiden() bool { return s.Narrowed || !s.Region.Whole }

// prepare gives each candidate a lower bound, and a model if that does not rule it out.
func (s *search) prepare(candidates []*candidate, width int) {
	s.Narrowed, s.Offered = false, nil
	for _, c := range candidates {
		c.model, c.bound = nil, s.Moves.Change(c.set...)
		if s.Best != nil && s.ctx.Err() != nil {
			continue
		}
		switch {
		case c.set.SharesWithin():
		case (len(candidates) == 1 && !s.Moving()) || s.dp.Late():
			c.bound += s.DPBound
		default:
			_, bound := s.dp.Bound(c.set, dp.AsGiven, s.Moves)
			c.bound += bound
		}
		s.formulate(c, width)
	}
}

// formulate gives a candidate its model, unless it cannot win.
func (s *search) formulate(c *candidate, width int) {
	if s.meets(c.bound) {
		return
	}
	if s.ctx.Err() != nil && len(s.Region.Of(s.Queries[0])) <= quickNodes {
		width = math.MaxInt
	}
	switch m := s.Shortlisted(c.set, width); {
	case m.LacksCandidates():
		c.bound = cost.Infinite
	case !m.Connect():
		s.TooLarge = true
	default:
		c.model = m
		s.Narrowed, s.Offered = s.Narrowed || m.Narrowed, append(s.Offered, m.IDs...)
	}
}

// probe gives a candidate that has a model a short run of the built-in solver.
func (s *search) probe(ctx context.Context, c *candidate) error {
	work := c.probeWork()
	if s.opts.Work > 0 {
		work = min(work, s.opts.Work)
	}
	return s.solve(ctx, c, allocate.Builtin{}, allocate.Options{Work: work})
}

func (c *candidate) probeWork() int64 { return int64(probeWork + probeWorkEach*len(c.model.Operators)) }

// contenders returns the candidates that may still beat the best, cheapest first.
func (s *search) contenders(candidates []*candidate) []*candidate {
	return slices.SortedStableFunc(slices.Values(lists.Filter(candidates, s.mayWin)), func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.best.Total(), b.best.Total()), cmp.Compare(a.bound, b.bound))
	})
}

func (s *search) mayWin(c *candidate) bool {
	return c.model != nil && c.bound < cost.Infinite && !s.meets(c.bound)
}

// round spends a part of the remaining effort: each contender but the last gets
// half of what those before it leave.
func (s *search) round(candidates []*candidate, part float64) error {
	ctx, cancel := Portion(s.ctx, part)
	defer cancel()
	work := part * float64(s.opts.Work)
	for open := s.contenders(candidates); len(open) > 0; open = lists.Filter(open[1:], s.mayWin) {
		share := 1.0
		if len(open) > 1 {
			share = 0.5
		}
		opts := allocate.Options{Progress: s.progress(open[0], candidates)}
		if s.opts.Work > 0 {
			opts.Work, work = max(1, int64(share*work)), (1-share)*work
		}
		own, cancel := Portion(ctx, share)
		err := s.solve(own, open[0], s.solver, opts)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// Portion returns a context that ends after a part of the time that ctx has left.
func Portion(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	if deadline, limited := ctx.Deadline(); limited && part < 1 {
		return context.WithTimeout(ctx, time.Duration(part*float64(time.Until(deadline))))
	}
	return context.WithCancel(ctx)
}

// progress reports one candidate's figures as those of the whole search.
func (s *search) progress(c *candidate, candidates []*candidate) func(cost, bound float64) {
	if s.AnyPlan {
		return func(found, _ float64) {
			if found < cost.Infinite {
				s.found()
			}
		}
	}
	if s.opts.Progress == nil {
		return nil
	}
	best, others := s.Best.Total(), leastBound(candidates, c)
	return func(found, bound float64) {
		found = min(best, found+c.model.Change)
		s.opts.Progress(found, min(found, others, max(c.bound, bound+c.model.Change)))
	}
}

// solve runs a solver on a candidate. Finding nothing is no error.
func (s *search) solve(ctx context.Context, c *candidate, solver allocate.Solver, opts allocate.Options) error {
	if !s.mayWin(c) || (ctx.Err() != nil && s.Best != nil) {
		return nil
	}
	o, err := c.model.Solve(ctx, c.placed(), solver, opts)
	switch {
	case errors.Is(err, allocate.ErrInfeasible):
		c.bound = c.best.Total()
	case errors.Is(err, allocate.ErrNotFound):
	case err != nil:
		return fmt.Errorf("the solver failed: %w", err)
	default:
		c.bound = max(c.bound, o.Solution.Bound+c.model.Change)
		c.keep(o)
		s.keep(o)
		if s.Best.Solution.Solver != o.Solution.Solver && s.meets(c.bound) && s.Best.Set.Key() == c.set.Key() {
			s.Best.Solution.Solver = o.Solution.Solver // it gave the proof
		}
	}
	return nil
}
