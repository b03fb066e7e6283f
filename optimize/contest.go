package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
)

const (
	// A probe ranks drafts with the built-in solver, in this much work plus this
	// much for each operator.
	probeWork, probeWorkEach = 2000, 200
	// trialShare is the part of the remaining effort that a shortlist on which no
	// probe succeeded may use, before a wider one is tried.
	trialShare = 0.25
)

// entrant is a draft that competes in the solver.
type entrant struct {
	draft draft
	model *model
	best  *outcome
	// bound holds over the model, moves included; it is endless if nothing fits.
	bound float64
}

func (e *entrant) keep(o *outcome) {
	if o.total() < e.best.total() {
		e.best = o
	}
}

// contest solves the entrants on shortlists of some width, the most promising first.
func (s *search) contest(entrants []*entrant, width int) error {
	s.prepare(entrants, width)
	canWiden := s.canWiden()
	if len(entrants) > 1 || (canWiden && s.best == nil) || s.mayClimb() {
		for _, e := range s.contenders(entrants) {
			if err := s.probe(s.ctx, e); err != nil {
				return err
			}
		}
	}
	if s.mayClimb() {
		better, err := s.climb(entrants, width)
		if err != nil {
			return err
		}
		entrants = slices.Concat(entrants, better)
	}
	if canWiden && s.best == nil {
		if err := s.round(entrants, trialShare); err != nil {
			return err
		}
	}
	if !canWiden || s.best != nil {
		if err := s.round(entrants, 1); err != nil {
			return err
		}
	}
	s.bound = never
	for _, e := range entrants {
		s.bound = min(s.bound, e.bound)
	}
	return nil
}

func (s *search) canWiden() bool { return s.narrowed || !s.region.whole }

// prepare gives a model to each entrant whose floor does not rule it out.
func (s *search) prepare(entrants []*entrant, width int) {
	s.narrowed, s.offered = false, nil
	moves := s.region.request.Moves
	for _, e := range entrants {
		e.model, e.bound = nil, e.draft.changeCost(moves)
		if s.best != nil && s.ctx.Err() != nil {
			continue
		}
		switch {
		case e.draft.sharesWithin():
		case (len(entrants) == 1 && !s.moving()) || s.hurry():
			e.bound += s.floor
		default:
			_, floor := s.relaxed(e.draft, asGiven, moves)
			e.bound += floor
		}
		s.state(e, width)
	}
}

// state gives an entrant its model, unless it cannot win.
func (s *search) state(e *entrant, width int) {
	if meets(s.best.total(), e.bound) {
		return
	}
	m := s.open(e.draft, width)
	switch {
	case slices.ContainsFunc(m.Operators, func(op allocate.Operator) bool { return op.Candidates != nil && len(op.Candidates) == 0 }):
		e.bound = never
	case !m.connect():
		s.tooLarge = true
	default:
		e.model = m
		s.narrowed, s.offered = s.narrowed || m.narrowed, append(s.offered, m.ids...)
	}
}

// probe gives an entrant that has a model a short run of the built-in solver.
func (s *search) probe(ctx context.Context, e *entrant) error {
	work := e.model.probeWork()
	if s.opts.Work > 0 {
		work = min(work, s.opts.Work)
	}
	return s.solve(ctx, e, allocate.Builtin{}, allocate.Options{Work: work})
}

func (m *model) probeWork() int64 { return int64(probeWork + probeWorkEach*len(m.Operators)) }

// contenders returns the entrants that may still beat the best, cheapest first.
func (s *search) contenders(entrants []*entrant) []*entrant {
	open := slices.Clone(filter(entrants, s.mayWin))
	slices.SortStableFunc(open, func(a, b *entrant) int {
		return cmp.Or(cmp.Compare(a.best.total(), b.best.total()), cmp.Compare(a.bound, b.bound))
	})
	return open
}

func (s *search) mayWin(e *entrant) bool {
	return e.model != nil && e.bound < never && !meets(s.best.total(), e.bound)
}

// round spends a part of the remaining effort: each contender but the last gets
// half of what those before it leave.
func (s *search) round(entrants []*entrant, part float64) error {
	ctx, cancel := portion(s.ctx, part)
	defer cancel()
	work := part * float64(s.opts.Work)
	for open := s.contenders(entrants); len(open) > 0; open = filter(open[1:], s.mayWin) {
		share := 1.0
		if len(open) > 1 {
			share = 0.5
		}
		opts := allocate.Options{Progress: s.progress(open[0], entrants)}
		if s.opts.Work > 0 {
			opts.Work, work = max(1, int64(share*work)), (1-share)*work
		}
		own, cancel := portion(ctx, share)
		err := s.solve(own, open[0], s.solver, opts)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// portion returns a context that ends after a part of the time that ctx has left.
func portion(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	if deadline, limited := ctx.Deadline(); limited && part < 1 {
		return context.WithTimeout(ctx, time.Duration(part*float64(time.Until(deadline))))
	}
	return context.WithCancel(ctx)
}

// progress reports one entrant's figures as those of the whole search.
func (s *search) progress(e *entrant, entrants []*entrant) func(cost, bound float64) {
	if s.opts.Progress == nil {
		return nil
	}
	best, others := s.best.total(), never
	for _, other := range entrants {
		if other != e {
			others = min(others, other.bound)
		}
	}
	return func(cost, bound float64) {
		cost = min(best, cost+e.model.change)
		s.opts.Progress(cost, min(cost, others, max(e.bound, bound+e.model.change)))
	}
}

// solve runs a solver on an entrant. Finding nothing is no error.
func (s *search) solve(ctx context.Context, e *entrant, solver allocate.Solver, opts allocate.Options) error {
	if !s.mayWin(e) || (ctx.Err() != nil && s.best != nil) {
		return nil
	}
	opts.Start = e.model.startFrom(e.placed().start())
	solution, err := solver.Solve(ctx, &e.model.Problem, opts)
	switch {
	case errors.Is(err, allocate.ErrInfeasible):
		e.bound = e.best.total()
	case errors.Is(err, allocate.ErrNotFound):
	case err != nil:
		return fmt.Errorf("the solver failed: %w", err)
	default:
		o := &outcome{e.model, solution}
		e.bound = max(e.bound, solution.Bound+e.model.change)
		e.keep(o)
		s.keep(o)
		if s.best.solution.Solver != solution.Solver && meets(s.best.total(), e.bound) && s.best.draft.key() == e.draft.key() {
			s.best.solution.Solver = solution.Solver // it gave the proof
		}
	}
	return nil
}

// placed returns a copy of the entrant's draft, with the best shares known for it.
func (e *entrant) placed() draft {
	placed := slices.Clone(e.draft)
	if e.best == nil {
		return placed
	}
	for k, operators := range e.best.operator {
		d := *e.draft[k]
		d.parts, placed[k] = make([][]part, len(operators)), &d
		for i, op := range operators {
			for _, share := range e.best.solution.Shares[op] {
				d.parts[i] = append(d.parts[i], part{e.best.ids[share.Node], share.Fraction, share.Slots})
			}
		}
	}
	return placed
}
