// Package sequence orders the moves of several queries so that each fits. A move starts
// the new before it stops the old, so it needs both at once. The package does no I/O.
package sequence

import (
	"maps"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/query"
)

// Place is a node, or else a limit on bandwidth.
type Place struct {
	Node  string
	Limit query.Limit
}

// Room gives an amount at each place.
type Room func(Place) query.Usage

// Position is a deployment of a query, and what that takes at each place.
type Position struct {
	Deployment *catalog.Deployment
	Use        map[Place]grants.Claims
}

// Move takes one query from a position to another.
type Move struct {
	Query    string
	From, To Position
	// Aside marks a move that only clears the way. The query moves again later.
	Aside bool
	// Part is the same for moves that depend on each other, as [Partition] finds them.
	Part int
}

// Places returns those that the query uses before or after the move, in no fixed order.
func (m Move) Places() []Place {
	both := map[Place]grants.Claims{}
	maps.Copy(both, m.From.Use)
	maps.Copy(both, m.To.Use)
	return slices.Collect(maps.Keys(both))
}

// during returns what the query needs at a place while it moves.
func (m Move) during(p Place) query.Usage {
	both := grants.Claims{}
	both.Cover(m.From.Use[p])
	both.Cover(m.To.Use[p])
	return both.Sum()
}

// takes returns what a move adds at a place as it starts, and frees what it gives up as it ends.
func (m Move) takes(p Place) query.Usage { return m.during(p).Plus(-1, m.From.Use[p].Sum()) }
func (m Move) frees(p Place) query.Usage { return m.during(p).Plus(-1, m.To.Use[p].Sum()) }

// Takes returns the places at which the move adds something, in no fixed order.
func (m Move) Takes() []Place {
	return slices.DeleteFunc(m.Places(), func(p Place) bool { return !isSome(m.takes(p)) })
}

// tally follows what some moves' queries hold at each place.
type tally struct {
	spare         Room
	initial, held map[Place]query.Usage
}

func newTally(moves []Move, spare Room) *tally {
	t := &tally{spare: spare, initial: map[Place]query.Usage{}}
	for _, m := range moves {
		for p, claims := range m.From.Use {
			t.initial[p] = t.initial[p].Plus(1, claims.Sum())
		}
	}
	t.held = maps.Clone(t.initial)
	return t
}

// room returns what the queries may hold at a place in all.
func (t *tally) room(p Place) query.Usage { return t.spare(p).Plus(1, t.initial[p]) }

func (t *tally) fits(p Place, more query.Usage) bool {
	return grants.Fits(t.held[p], t.held[p].Plus(1, more), t.room(p)) == nil
}

// short returns the places at which a move cannot start.
func (t *tally) short(m Move) []Place {
	return slices.DeleteFunc(m.Places(), func(p Place) bool { return t.fits(p, m.takes(p)) })
}

func (t *tally) start(m Move) {
	for _, p := range m.Places() {
		t.held[p] = t.held[p].Plus(1, m.takes(p))
	}
}

func (t *tally) end(m Move) {
	for _, p := range m.Places() {
		t.held[p] = t.held[p].Plus(-1, m.frees(p))
	}
}

// Order returns the moves in waves. Those of a wave fit together once the waves before it
// are over. Spare is what is free before the first, and may be negative.
//
// Where moves wait for each other in a circle, one query steps aside: find returns a
// position for it within some room. If that does not help, Order names the queries of the circle.
func Order(moves []Move, spare Room, find func(Move, Room) (Position, bool)) (waves [][]Move, stuck []string) {
	o := ordering{tally: newTally(moves, spare), waiting: slices.Clone(moves), find: find, asides: map[string]int{}}
	for len(o.waiting) > 0 {
		var wave []Move
		o.waiting = slices.DeleteFunc(o.waiting, func(m Move) bool {
			fits := len(o.short(m)) == 0
			if fits {
				o.start(m)
				wave = append(wave, m)
			}
			return fits
		})
		if len(wave) == 0 {
			if wave, stuck = o.breakDeadlocks(); len(wave) == 0 {
				return nil, stuck
			}
		}
		for _, m := range wave {
			o.end(m)
		}
		waves = append(waves, wave)
	}
	return waves, nil
}

// Fit reports whether each of some waves fits.
func Fit(waves [][]Move, spare Room) bool {
	t := newTally(firsts(waves), spare)
	for p, peak := range Peak(waves) {
		if !t.fits(p, peak.Plus(-1, t.held[p])) {
			return false
		}
	}
	return true
}

// firsts returns each query's first move.
func firsts(waves [][]Move) []Move {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(waves...), func(m Move) bool {
		again := seen[m.Query]
		seen[m.Query] = true
		return again
	})
}

// Peak returns the most that the queries of some waves hold at each place, at any time.
func Peak(waves [][]Move) map[Place]query.Usage {
	t, peak := newTally(firsts(waves), nil), map[Place]query.Usage{}
	for _, wave := range waves {
		for _, m := range wave {
			t.start(m)
		}
		for p, held := range t.held {
			peak[p] = peak[p].Combine(held, func(a, b float64) float64 { return max(a, b) })
		}
		for _, m := range wave {
			t.end(m)
		}
	}
	return peak
}
