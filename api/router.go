package api

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/query"
)

// Slot returns a key's slot: XXH64 of its bytes, with seed 0, mod [query.Slots].
func Slot(key []byte) int { return int(xxhash.Sum64(key) % query.Slots) }

// SlotString is [Slot] for a key held as a string.
func SlotString(key string) int { return int(xxhash.Sum64String(key) % query.Slots) }

// goldenStep is 2^64 over the golden ratio. Its multiples cover the integers
// evenly over any stretch, so no route gets its share in bursts.
const goldenStep = 0x9E3779B97F4A7C15

// Router picks the route of each event of one [Output]: by slot for a keyed
// reader, and otherwise by share. It is safe for concurrent use, takes no lock
// and does not allocate.
type Router struct {
	keyed bool
	// Points up to ends[i], and above the end before it, take routes[i]. A point
	// is a slot or, without a key, a value of turn.
	ends   []uint64
	routes []int
	turn   atomic.Uint64
}

// NewRouter returns a router for out. It fails if some event would have no
// route, as with a stream that has ended, or more than one.
func NewRouter(out Output) (*Router, error) {
	r := &Router{keyed: slices.ContainsFunc(out.Routes, func(route Route) bool { return len(route.Slots) > 0 })}
	divide := r.divideShares
	if r.keyed {
		divide = r.divideSlots
	}
	if err := divide(out.Routes); err != nil {
		return nil, fmt.Errorf("output to %q: %w", out.To, err)
	}
	return r, nil
}

func (r *Router) divideSlots(routes []Route) error {
	type span struct{ first, last, route int }
	var spans []span
	for i, route := range routes {
		for _, slots := range route.Slots {
			spans = append(spans, span{slots[0], slots[1], i})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	next := 0
	for _, s := range spans {
		switch {
		case s.first < 0 || s.last < s.first || s.last >= query.Slots:
			return fmt.Errorf("[%d, %d] is not a range of slots from 0 to %d", s.first, s.last, query.Slots-1)
		case s.first < next:
			return fmt.Errorf("slot %d has two routes", s.first)
		case s.first > next:
			return fmt.Errorf("slot %d has no route", next)
		}
		r.ends, r.routes = append(r.ends, uint64(s.last)), append(r.routes, s.route)
		next = s.last + 1
	}
	if next < query.Slots {
		return fmt.Errorf("slot %d has no route", next)
	}
	return nil
}

func (r *Router) divideShares(routes []Route) error {
	var total float64
	for _, route := range routes {
		if !(route.Share >= 0 && route.Share < math.MaxFloat32) {
			return fmt.Errorf("the route to %q has the share %g", route.Node, route.Share)
		}
		total += route.Share
	}
	if total == 0 {
		return fmt.Errorf("none of its %d routes has a share", len(routes))
	}
	var sum float64
	for i, route := range routes {
		if route.Share > 0 {
			sum += route.Share
			// 1<<64 is out of range, so scale by half of it and double, less one.
			r.ends, r.routes = append(r.ends, 2*max(1, uint64(sum/total*(1<<63)))-1), append(r.routes, i)
		}
	}
	return nil
}

// Pick returns the index in the output's Routes of an event's destination. The
// key counts only if the reader is keyed.
func (r *Router) Pick(key []byte) int {
	if r.keyed {
		return r.at(uint64(Slot(key)))
	}
	return r.at(r.turn.Add(goldenStep))
}

// PickString is [Router.Pick] for a key held as a string.
func (r *Router) PickString(key string) int {
	if r.keyed {
		return r.at(uint64(SlotString(key)))
	}
	return r.at(r.turn.Add(goldenStep))
}

func (r *Router) at(point uint64) int {
	i, _ := slices.BinarySearch(r.ends, point)
	return r.routes[i]
}
