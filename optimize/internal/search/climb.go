package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

const (
	// climbShare is the part of the remaining effort that hill climbing may use.
	climbShare = 0.5
	// climbGap is how far above the lower bound a plan must be for that to be worth its time.
	climbGap = 0.005
	// patience is how many probes in a row may gain nothing before the climbs end, so
	// that an easy request does not use up its time limit.
	patience = 150
)

// climber improves candidates by one small change of shape at a time. The dynamic programme
// is blind to how vertices crowd each other, so where capacity or a rule binds, the best
// shape is often some way from its choice.
type climber struct {
	*search
	until context.Context
	width int
	spent int64
	seen  map[string]bool
	idle  int // probes since the last record
	// lead is the best candidate of the present climb. Later climbs start from those
	// in waiting, and records holds each one that beat all before it.
	lead             *candidate
	waiting, records []*candidate
}

// mayClimb reports whether other shapes are worth trying. While nothing fits, more
// nodes are the likelier cure.
func (s *search) mayClimb() bool {
	if !s.shapesLeft || len(s.Queries) > fewQueries || (s.Best == nil && s.canWiden()) {
		return false
	}
	return s.Best.Total() > s.DPBound*(1+climbGap)
}

// climb starts again and again from the cheapest candidate that it has not left yet,
// which gets it out of a local optimum. It returns the new ones that set a record.
func (s *search) climb(candidates []*candidate, width int) ([]*candidate, error) {
	until, cancel := Portion(s.ctx, climbShare)
	defer cancel()
	c := &climber{search: s, until: until, width: width, seen: map[string]bool{}, waiting: slices.Clone(candidates)}
	for _, known := range candidates {
		c.seen[known.set.Key()] = true
	}
	for len(c.waiting) > 0 && c.goesOn() {
		slices.SortStableFunc(c.waiting, func(a, b *candidate) int { return cmp.Compare(a.best.Total(), b.best.Total()) })
		c.lead, c.waiting = c.waiting[0], c.waiting[1:]
		for from := (*candidate)(nil); from != c.lead; {
			from = c.lead
			for k := range from.set {
				if err := c.sweep(k); err != nil {
					return nil, err
				}
			}
		}
	}
	return c.records, nil
}

func (c *climber) goesOn() bool {
	hasWork := c.opts.Work == 0 || float64(c.spent) < climbShare*float64(c.opts.Work)
	return hasWork && c.idle < patience && c.until.Err() == nil && c.mayClimb()
}

// sweep goes once through the neighbours of one plan of the lead, which may change on the way.
func (c *climber) sweep(k int) error {
	from := c.lead
	if p := from.set[k]; !c.goesOn() || len(p.Reused) > 0 || (p.Query.Shareable && from.set.SharesWithin()) {
		return nil // a shared stream keeps its shape
	}
	neighbours := func(p *logical.Plan) []query.Shape { return p.Rewrites().Neighbours(p.Shape, p.Circuit) }
	shapes := neighbours(from.set[k])
	for i := 0; i < len(shapes) && c.goesOn(); i++ {
		if err := c.try(k, shapes[i]); err != nil {
			return err
		}
		if c.lead != from {
			from, shapes = c.lead, neighbours(c.lead.set[k])
		}
	}
	return nil
}

// try probes the lead with one plan in another shape.
func (c *climber) try(k int, shape query.Shape) error {
	best, set := c.Best, c.lead.placed()
	set[k] = set[k].Query.Plan(shape)
	key := set.Key()
	if c.seen[key] {
		return nil
	}
	c.seen[key] = true
	next := &candidate{set: set, bound: c.Moves.Change(set...)}
	if !set.SharesWithin() {
		_, bound := c.dp.Bound(set, dp.AsGiven, c.Moves)
		next.bound += bound
	}
	for _, p := range set {
		c.spent += c.dp.Work(p.Query, p.Circuit)
	}
	if c.meets(next.bound) {
		return nil
	}
	set[k] = c.dp.Place(set[k], c.options(dp.AsGiven, slices.Concat(set[:k], set[k+1:])...))
	if c.formulate(next, c.width); next.model == nil {
		return nil
	}
	c.spent += next.probeWork()
	err := c.probe(c.until, next)
	if cost.Less(next.best.Total(), c.lead.best.Total()) {
		c.lead = next
	} else {
		c.waiting = append(c.waiting, next)
	}
	if c.idle++; c.Best != best {
		c.records, c.idle = append(c.records, next), 0
	}
	return err
}
