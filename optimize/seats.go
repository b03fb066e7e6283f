package optimize

import (
	"cmp"
	"slices"

	"github.com/settle/settle/query"
)

// hurriedSeats is how many nodes besides its job's anchors a vertex is tried on
// when time is running out.
const hurriedSeats = 12

// seating lists where a vertex may go and what it pays there, streams aside.
type seating struct {
	table
	// fit says how many times its demand as written fits on each seat.
	fit []float64
}

// elasticity says how much of its room a vertex needs on a seat.
type elasticity int

const (
	rigid    elasticity = iota
	shrinks             // a rewrite may lower its demand, so it needs only some
	vanishes            // a rewrite may leave it no input, so it needs none
)

// elasticityOf returns that of vertices which are rewritten together.
func elasticityOf(vertices ...*query.Vertex) elasticity {
	for _, x := range vertices {
		if x.Rate == 0 || slices.ContainsFunc(x.Inputs, func(f query.Feed) bool { return f.Rate == 0 }) {
			return vanishes
		}
	}
	return shrinks
}

// seats returns the seating of a vertex.
func (s *sketch) seats(x *query.Vertex, give elasticity) seating {
	fixed := s.fixed(s.job, x)
	ids := nodesOf(fixed)
	if fixed == nil {
		ids = s.candidates(s.job, x)
	}
	limit := min(largestGrid, largestGrid*largestGrid/max(1, len(s.grid.ids)))
	if s.hurry {
		limit, ids = hurriedSeats, s.centralFirst(ids)
	}
	demand := s.demand(x)
	var chosen []int
	for _, id := range ids {
		if len(chosen) >= limit && fixed == nil && !slices.Contains(s.job.anchors, id) {
			s.partial = true
		} else if times := s.fitOn(demand, id); fixed != nil || give == vanishes || holds(x, times) || (give == shrinks && times > 0) {
			chosen = append(chosen, id)
		}
	}
	slices.Sort(chosen)
	var st seating
	for _, id := range chosen {
		times := s.fitOn(demand, id)
		st.seats, st.fit = append(st.seats, s.grid.seat(id)), append(st.fit, times)
		st.cost = append(st.cost, s.rent(x, id, times, fixed != nil))
	}
	return st
}

// centralFirst orders nodes by their summed RTT to the job's pins.
func (s *sketch) centralFirst(ids []int) []int {
	if len(ids) <= hurriedSeats {
		return ids
	}
	if s.central == nil {
		sums := make([]float64, len(s.grid.ids))
		for _, pin := range s.job.pins {
			addScaled(sums, s.grid.row(s.grid.seat(pin)), 1)
		}
		s.central = make([]int, len(sums))
		for seat := range s.central {
			s.central[seat] = seat
		}
		slices.SortFunc(s.central, func(a, b int) int { return cmp.Or(cmp.Compare(sums[a], sums[b]), a-b) })
		for k, seat := range s.central {
			s.central[k] = s.grid.ids[seat]
		}
	}
	if len(ids) == len(s.central) {
		return s.central
	}
	return filter(s.central, func(id int) bool { _, listed := slices.BinarySearch(ids, id); return listed })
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
