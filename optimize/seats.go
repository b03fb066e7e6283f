package optimize

import (
	"slices"

	"github.com/settle/settle/query"
)

// hurriedSeats is how many nodes besides its job's anchors a vertex is tried on
// when time is running out.
const hurriedSeats = 8

// seating lists where a vertex may go and what it pays there, streams aside.
type seating struct {
	table
	// fit says how many times its demand as written fits on each seat.
	fit []float64
}

// seats returns the seating of a vertex. One that is being rewritten may shrink,
// so it needs only some room.
func (s *sketch) seats(x *query.Vertex, shrinks bool) seating {
	fixed := s.fixed(s.job, x)
	ids := nodesOf(fixed)
	if fixed == nil {
		ids = s.candidates(s.job, x)
	}
	limit := min(largestGrid, largestGrid*largestGrid/len(s.grid.ids))
	if s.hurry {
		limit = hurriedSeats
	}
	demand := s.demand(x)
	// With a rate of 0 about, a rewrite may need nothing at all.
	vanishes := shrinks && (x.Rate == 0 || slices.ContainsFunc(x.Inputs, func(f query.Feed) bool { return f.Rate == 0 }))
	var st seating
	for _, id := range ids {
		times := s.fitOn(demand, id)
		if fixed == nil && !vanishes && !holds(x, times) && (!shrinks || times == 0) {
			continue
		}
		if len(st.seats) >= limit && fixed == nil && !slices.Contains(s.job.anchors, id) {
			s.partial = true
			continue
		}
		st.seats, st.fit = append(st.seats, s.grid.seat(id)), append(st.fit, times)
		st.cost = append(st.cost, s.rent(x, id, times, fixed != nil))
	}
	return st
}

func (s *sketch) fitOn(demand []float64, id int) float64 {
	switch {
	case s.ignoreRoom || len(demand) == 0:
		return never
	case s.ledger != nil:
		return s.ledger.fit(demand, id)
	}
	return fit(demand, s.host(id).free, nil)
}

// rent returns what a vertex pays on a node for moving, for its outside readers
// and, if it overflows the node, for more of the same price.
func (s *sketch) rent(x *query.Vertex, id int, fit float64, fixed bool) float64 {
	var cost float64
	for _, r := range s.job.readers[x.Name] {
		if len(r.parts) > 0 {
			cost += s.reach(id, r.parts, r.weight)
		}
	}
	ran := s.job.ran[x.Name]
	if !fixed && (s.ledger != nil || !x.Splits() || fractionOn(ran, id) == 0) {
		cost += s.moves.onto(x, ran, id)
	}
	if !fixed && s.ledger != nil && x.Splits() && fit > 0 && fit < wholeFit {
		cost += s.host(id).price * (1/fit - 1)
	}
	return cost
}

// penalties returns the ms that load adds to a stream into each seat.
func (s *sketch) penalties(seats []int) []float64 {
	ms := make([]float64, len(seats))
	for k, seat := range seats {
		if id := s.grid.ids[seat]; len(s.node(id).Load) > 0 {
			ms[k] = s.host(id).penalty(s.job)
		}
	}
	return ms
}

// ledger records what the jobs sketched so far have taken of each node.
type ledger struct {
	view *view
	used map[int][]float64
}

func (v *view) newLedger() *ledger { return &ledger{view: v, used: map[int][]float64{}} }

// price returns what it would add to use a node.
func (l *ledger) price(id int) float64 {
	r := l.view.region
	if _, used := l.used[id]; used || r.pinned[id] || r.paid[id] {
		return 0
	}
	return l.view.node(id).Price
}

func (l *ledger) fit(demand []float64, id int) float64 {
	if len(l.view.region.members(id)) > 1 {
		return fit(demand, l.view.host(id).free, nil) // another member has room
	}
	return fit(demand, l.view.host(id).free, l.used[id])
}

func (l *ledger) add(d *design) {
	for i, parts := range d.parts {
		x := &d.circuit.Vertices[i]
		if _, borrowed := d.borrowed[x.Name]; borrowed {
			continue
		}
		for _, p := range parts {
			if _, used := l.used[p.node]; !used {
				l.used[p.node] = make([]float64, len(l.view.dimensions))
			}
			addScaled(l.used[p.node], l.view.demand(x), p.fraction)
		}
	}
}
