package optimize

import (
	"cmp"
	"context"
	"slices"

	"github.com/settle/settle/query"
)

const (
	// climbShare is the part of the remaining effort that a climb may use.
	climbShare = 0.5
	// climbGap is how far above the floor a plan must be for a climb to be worth its time.
	climbGap = 0.005
	// patience is how many probes in a row may gain nothing before the climbs end, so
	// that an easy request does not use up its time limit.
	patience = 150
)

// climber improves entrants by one small change of shape at a time. A sketch is
// blind to how vertices crowd each other, so where capacity or a rule binds, the
// best shape is often some way from the sketched one.
type climber struct {
	*search
	until context.Context
	width int
	spent int64
	seen  map[string]bool
	idle  int // probes since the last record
	// lead is the best entrant of the present climb. Later climbs start from those
	// in waiting, and records holds each one that beat all before it.
	lead             *entrant
	waiting, records []*entrant
}

// mayClimb reports whether other shapes are worth trying. While nothing fits, more
// nodes are the likelier cure.
func (s *search) mayClimb() bool {
	if !s.shapesLeft || len(s.region.jobs) > fewJobs || (s.best == nil && s.canWiden()) {
		return false
	}
	return s.best.total() > s.floor*(1+climbGap)
}

// climb starts again and again from the cheapest entrant that it has not left yet,
// which gets it out of a local optimum. It returns the new ones that set a record.
func (s *search) climb(entrants []*entrant, width int) ([]*entrant, error) {
	until, cancel := portion(s.ctx, climbShare)
	defer cancel()
	c := &climber{search: s, until: until, width: width, seen: map[string]bool{}, waiting: slices.Clone(entrants)}
	for _, e := range entrants {
		c.seen[e.draft.key()] = true
	}
	for len(c.waiting) > 0 && c.goesOn() {
		slices.SortStableFunc(c.waiting, func(a, b *entrant) int { return cmp.Compare(a.best.total(), b.best.total()) })
		c.lead, c.waiting = c.waiting[0], c.waiting[1:]
		for from := (*entrant)(nil); from != c.lead; {
			from = c.lead
			for k := range from.draft {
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

// sweep goes once through the neighbours of one design of the lead, which may
// change on the way.
func (c *climber) sweep(k int) error {
	from := c.lead
	if d := from.draft[k]; !c.goesOn() || len(d.borrowed) > 0 || (d.job.tempted && from.draft.sharesWithin()) {
		return nil // a shared stream keeps its shape
	}
	shapes := from.draft[k].neighbours()
	for i := 0; i < len(shapes) && c.goesOn(); i++ {
		if err := c.try(k, shapes[i]); err != nil {
			return err
		}
		if c.lead != from {
			from, shapes = c.lead, c.lead.draft[k].neighbours()
		}
	}
	return nil
}

// try probes the lead with one design in another shape.
func (c *climber) try(k int, shape query.Shape) error {
	best, d, moves := c.best, c.lead.placed(), c.region.request.Moves
	d[k] = d[k].job.design(shape)
	key := d.key()
	if c.seen[key] {
		return nil
	}
	c.seen[key] = true
	e := &entrant{draft: d, bound: d.changeCost(moves)}
	if !d.sharesWithin() {
		_, floor := c.relaxed(d, asGiven, moves)
		e.bound += floor
	}
	for _, design := range d {
		c.spent += design.job.sketchWork(design.circuit)
	}
	if meets(best.total(), e.bound) {
		return nil
	}
	st := style{ledger: c.newLedger(), moves: moves}
	for _, other := range slices.Concat(d[:k], d[k+1:]) {
		st.ledger.add(other)
	}
	d[k] = c.sketch(d[k], st).design
	if c.state(e, c.width); e.model == nil {
		return nil
	}
	c.spent += e.model.probeWork()
	err := c.probe(c.until, e)
	if cheaper(e.best.total(), c.lead.best.total()) {
		c.lead = e
	} else {
		c.waiting = append(c.waiting, e)
	}
	if c.idle++; c.best != best {
		c.records, c.idle = append(c.records, e), 0
	}
	return err
}
