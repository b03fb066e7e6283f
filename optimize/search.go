package optimize

import (
	"context"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
)

const (
	// Up to fewShapes shapes, each goes to the solver; that covers an aggregate of
	// four inputs and a chain of four filters. Up to manyShapes do where trying them
	// all takes at most shapesShare of the effort.
	fewShapes, manyShapes = 32, 512
	shapesShare           = 0.15
	// sketchTime is the part of the time limit that sketches may take, so that the
	// rest leaves the solver enough.
	sketchTime = 0.7
)

// search is one attempt to place a request in its region as it stands.
type search struct {
	*view
	ctx    context.Context
	solver allocate.Solver
	opts   allocate.Options
	// hurryAt is when sketches start to cut corners; zero without a deadline.
	hurryAt time.Time
	hurried bool

	best *outcome
	// floor is a bound on the cost over the region and every shape that a sketch
	// considers; 0 where there is none.
	floor float64
	// bound is the least of the entrants' bounds, moves included.
	bound float64
	// exhaustive says that the entrants are all shapes. The other fields sum up
	// their models: see [model].
	exhaustive, narrowed, tooLarge bool
	offered                        []int
	// shapesLeft says that the search may go on to shapes that are not entrants.
	shapesLeft bool
}

func newSearch(ctx context.Context, v *view, solver allocate.Solver, opts allocate.Options) *search {
	s := &search{view: v, ctx: ctx, solver: solver, opts: opts}
	if deadline, limited := ctx.Deadline(); limited {
		s.hurryAt = time.Now().Add(time.Duration(sketchTime * float64(time.Until(deadline))))
	}
	return s
}

// run leaves the best outcome in s.best. Where a sketch or the running placement
// meets the floor, it needs no solver.
func (s *search) run() error {
	if s.lacksCandidates() {
		return nil
	}
	var running *outcome
	if len(s.region.request.Running) > 0 {
		running, _ = s.asRunning(s.runningDraft()) // one that breaks a rule is no candidate
		if s.keep(running); running != nil && running.draft.immobile() {
			return nil
		}
	}
	if !s.region.mayReuse() && s.settledBySketch() {
		return nil
	}
	entrants := s.entrants(running)
	for width := shortlistSeats * s.region.growth; ; width *= growthFactor {
		if err := s.contest(entrants, width); err != nil {
			return err
		}
		if s.best != nil || !s.narrowed || s.tooLarge || s.ctx.Err() != nil {
			return nil
		}
	}
}

func (s *search) lacksCandidates() bool {
	for _, j := range s.region.jobs {
		for i := range j.written.Vertices {
			x := &j.written.Vertices[i]
			if x.Pin != "" && s.obstacle(j, x) != "" {
				return true
			}
			if s.fixed(j, x) == nil && !j.runsReused(x.Name) && len(s.candidates(j, x)) == 0 {
				return true
			}
		}
	}
	return false
}

// settledBySketch finds the floor, and reports whether a known outcome meets it.
func (s *search) settledBySketch() bool {
	seeds := s.region.asWritten()
	ideal, floor := s.relaxed(seeds, anyShape, MoveCost{})
	s.floor = floor
	if s.moving() && !meets(s.best.total(), floor) {
		ideal, floor = s.relaxed(seeds, anyShape, s.region.request.Moves)
	}
	if !meets(s.best.total(), floor) {
		o, _ := s.complete(ideal) // it may overfill a node
		s.keep(o)
	}
	return meets(s.best.total(), floor) || (s.hurried && s.best != nil)
}

// relaxed sketches each design on its own, and returns a bound on their cost.
func (s *search) relaxed(seeds draft, rewrite rewriting, moves MoveCost) (draft, float64) {
	var d draft
	floor, holds := s.pinPrices(), true
	for _, seed := range seeds {
		o := s.sketch(seed, style{rewrite: rewrite, moves: moves, hurry: s.hurry()})
		d, floor, holds = append(d, o.design), floor+o.cost, holds && !o.partial
	}
	if !holds {
		return d, 0
	}
	return d, floor
}

func (s *search) hurry() bool {
	s.hurried = s.hurried || s.ctx.Err() != nil || (!s.hurryAt.IsZero() && time.Now().After(s.hurryAt))
	return s.hurried
}

// moving reports whether changes have a price.
func (s *search) moving() bool {
	return len(s.region.request.Running) > 0 && s.region.request.Moves != (MoveCost{})
}

// keep takes an outcome, which may be nil, if it beats the best. On a tie the
// earlier one stays: the running placement, or else the simpler shape.
func (s *search) keep(o *outcome) {
	const noise = 1e-9
	if o.total() < s.best.total()*(1-noise) {
		s.best = o
	}
}

// entrants returns the drafts that are worth a solver's time, each once.
func (s *search) entrants(running *outcome) []*entrant {
	var entrants []*entrant
	byName := map[string]*entrant{}
	enter := func(d draft, known *outcome) {
		if known == nil {
			known, _ = s.complete(d)
		}
		name := d.key()
		if byName[name] == nil {
			byName[name] = &entrant{draft: d}
			entrants = append(entrants, byName[name])
		}
		byName[name].keep(known)
		s.keep(known)
	}
	if len(s.region.request.Running) > 0 {
		d := s.resketch(s.runningDraft())
		if enter(d, nil); running != nil {
			enter(d, running)
		}
	}
	// Once time is short, a further draft is worth making only while none fits.
	wanted := func() bool { return len(entrants) == 0 || !s.hurry() || (s.best == nil && s.ctx.Err() == nil) }
	try := func(a approach, when reusing) {
		if wanted() {
			enter(s.draft(a, when), nil)
		}
	}
	sharing := s.region.sharingApproaches()
	for _, a := range sharing {
		try(a, whereCheaper)
	}
	shapes, few := s.everyDraft()
	s.exhaustive, s.shapesLeft = few, !few
	for _, seeds := range shapes {
		if s.exhaustive = s.exhaustive && wanted(); s.exhaustive {
			enter(s.resketch(seeds), nil)
		}
	}
	if !few {
		for _, rewrite := range []rewriting{anyShape, asGiven, lightest} {
			try(approach{s.region.jobs, rewrite}, noReuse)
		}
	}
	for _, a := range sharing {
		try(a, wherePossible)
		for _, d := range s.sharings(a) {
			enter(d, nil)
		}
	}
	return entrants
}

// everyDraft returns each combination of shapes, without reuse, if there are few.
func (s *search) everyDraft() ([]draft, bool) {
	drafts, limit := []draft{nil}, s.affordableShapes()
	for _, j := range s.region.jobs {
		shapes, few := j.everyShape(limit / len(drafts))
		if !few || j.holdsLoan() {
			return nil, false
		}
		var longer []draft
		for _, d := range drafts {
			for k, shape := range shapes {
				if k < len(shapes)-1 {
					d = slices.Clip(d)
				}
				longer = append(longer, append(d, j.design(shape)))
			}
		}
		drafts = longer
	}
	return drafts, true
}

// affordableShapes returns how many drafts there is the time and the work to try.
func (s *search) affordableShapes() int {
	effort := s.opts.Work
	if deadline, limited := s.ctx.Deadline(); limited {
		if left := time.Until(deadline).Microseconds(); effort == 0 || left < effort {
			effort = left
		}
	}
	each := int64(probeWork)
	for _, j := range s.region.jobs {
		each += probeWorkEach*int64(len(j.written.Vertices)) + j.sketchWork(j.written)
	}
	return min(max(int(shapesShare*float64(effort/each)), fewShapes), manyShapes)
}

// resketch places designs as they are, each in what those before it leave.
func (s *search) resketch(seeds draft) draft {
	st := style{ledger: s.newLedger(), moves: s.region.request.Moves}
	d := make(draft, len(seeds))
	for k, seed := range seeds {
		st.hurry = s.hurry()
		d[k] = s.sketch(seed, st).design
		st.ledger.add(d[k])
	}
	return d
}

// draft designs and places each job in turn, in what those before it leave.
func (s *search) draft(a approach, when reusing) draft {
	st := style{rewrite: a.rewrite, ledger: s.newLedger(), moves: s.region.request.Moves}
	var d draft
	var earlier catalog
	for _, j := range a.jobs {
		st.hurry = s.hurry()
		design := s.sketchWithReuse(j, st, when, &earlier)
		d = append(d, design)
		st.ledger.add(design)
	}
	return d
}
