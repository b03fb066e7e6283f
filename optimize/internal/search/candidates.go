package search

import (
	"slices"
	"time"

	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/model"
)

const (
	// Up to fewShapes shapes, each goes to the solver; that covers an aggregate of
	// four inputs and a chain of four filters. Up to manyShapes do where trying them
	// all takes at most shapesShare of the effort.
	fewShapes, manyShapes = 32, 512
	shapesShare           = 0.15
)

// likelyShapes returns those that are tried where there are too many to try all.
func (s *search) likelyShapes() []dp.Shapes {
	if s.gainsFromTrees() {
		return []dp.Shapes{dp.Cheapest, dp.Trees, dp.AsGiven, dp.Lightest}
	}
	return []dp.Shapes{dp.Cheapest, dp.AsGiven, dp.Lightest}
}

// gainsFromTrees reports whether [dp.Trees] differs from [dp.Cheapest].
func (s *search) gainsFromTrees() bool {
	return slices.ContainsFunc(s.Queries, func(q *logical.Query) bool { return len(q.Rewrites.Large) > len(q.Rewrites.Wide) })
}

// candidate is a set of plans that competes in the solver.
type candidate struct {
	set   logical.Set
	model *model.Model
	best  *model.Outcome
	// bound holds over the model, moves included; it is infinite if nothing fits.
	bound float64
}

func (c *candidate) keep(o *model.Outcome) {
	if o.Total() < c.best.Total() {
		c.best = o
	}
}

// placed returns a copy of the set, with the best shares known for it.
func (c *candidate) placed() logical.Set {
	if c.best == nil {
		return slices.Clone(c.set)
	}
	return c.best.Placed()
}

// candidates returns the sets that are worth a solver's time, each once.
func (s *search) candidates(running *model.Outcome) []*candidate {
	var candidates []*candidate
	byKey := map[string]*candidate{}
	enter := func(set logical.Set) *candidate {
		key := set.Key()
		if byKey[key] == nil {
			byKey[key] = &candidate{set: set}
			candidates = append(candidates, byKey[key])
		}
		known, _ := s.Complete(set)
		byKey[key].keep(known)
		s.keep(known)
		return byKey[key]
	}
	if logical.AnyRuns(s.Queries) {
		enter(s.place(s.Reuse.Running(s.Queries))).keep(running)
	}
	// Once time is short, a further set is worth making only while none fits.
	wanted := func() bool { return len(candidates) == 0 || !s.dp.Late() || (s.Best == nil && s.ctx.Err() == nil) }
	try := func(st strategy, when reusing) {
		if wanted() {
			enter(s.construct(st, when))
		}
	}
	sharing := s.sharingStrategies()
	for _, st := range sharing {
		try(st, whereCheaper)
	}
	sets, few := s.everyShape()
	s.Exhaustive, s.shapesLeft = few, !few
	for _, set := range sets {
		if s.Exhaustive = s.Exhaustive && wanted(); s.Exhaustive {
			enter(s.place(set))
		}
	}
	if !few {
		for _, shapes := range s.likelyShapes() {
			if try(strategy{s.Queries, shapes}, noReuse); s.Best != nil && s.mostlyMergeTrees() {
				break
			}
		}
	}
	for _, st := range sharing {
		try(st, wherePossible)
		for _, set := range s.everySharing(st) {
			enter(set)
		}
	}
	return candidates
}

// everyShape returns each combination of shapes, without reuse, if there are few.
func (s *search) everyShape() ([]logical.Set, bool) {
	sets, limit := []logical.Set{nil}, s.affordableShapes()
	for _, q := range s.Queries {
		shapes, few := q.Rewrites.Shapes(q.Kept, limit/len(sets))
		if !few || q.MustReuse() {
			return nil, false
		}
		var longer []logical.Set
		for _, set := range sets {
			for k, shape := range shapes {
				base := set // the last may append in place
				if k < len(shapes)-1 {
					base = slices.Clip(set)
				}
				longer = append(longer, append(base, q.Plan(shape)))
			}
		}
		sets = longer
	}
	return sets, true
}

// affordableShapes returns how many sets there is the time and the work to try.
func (s *search) affordableShapes() int {
	effort := s.opts.Work
	if deadline, limited := s.ctx.Deadline(); limited {
		if left := time.Until(deadline).Microseconds(); effort == 0 || left < effort {
			effort = left
		}
	}
	each := int64(probeWork)
	for _, q := range s.Queries {
		each += probeWorkEach*int64(len(q.Written.Vertices)) + s.dp.Work(q, q.Written)
	}
	return min(max(int(shapesShare*float64(effort/each)), fewShapes), manyShapes)
}
