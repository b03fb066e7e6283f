package control

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/query"
)

// displace returns a way to place the newcomer that stops as little as will do: queries of the
// lowest priority that suffices, as few as it can, and the smallest.
func (s *scheduler) displace(ctx context.Context, j job, group, lower []catalog.Entry) (best clearing, err error) {
	slices.SortStableFunc(lower, func(a, b catalog.Entry) int { return a.Priority() - b.Priority() })
	// try keeps a way to do without some queries, if there is one. Others shift only if they must.
	var suffice, shifting []catalog.Entry
	try := func(victims []catalog.Entry) bool {
		for _, others := range [][]catalog.Entry{nil, group}[:1+min(1, len(group))] {
			if c, err := s.arrange(ctx, j, others, victims); err == nil {
				best, suffice, shifting = c, victims, others
				return true
			}
		}
		return false
	}
	if !try(lower) {
		return best, errNoRoom
	}
	var ends []int // of each priority but the highest
	for i := 1; i < len(lower); i++ {
		if lower[i].Priority() != lower[i-1].Priority() {
			ends = append(ends, i)
		}
	}
	sort.Search(len(ends), func(k int) bool { return try(lower[:ends[k]]) })

	// All that stand in the way of that placement are candidates, and some more near it.
	candidates := s.nearest(best.newcomer.Takes(), func(e catalog.Entry) bool {
		return slices.ContainsFunc(suffice, func(other catalog.Entry) bool { return other.Name == e.Name })
	})
	candidates = candidates[:min(len(candidates), maxGroup)]
	for _, e := range suffice {
		if s.obstructs(e, best) && !slices.ContainsFunc(candidates, func(other catalog.Entry) bool { return other.Name == e.Name }) {
			candidates = append(candidates, e)
		}
	}
	// Sparing the large first leaves small victims, and sparing the small first leaves few.
	var victims []catalog.Entry
	for _, order := range []float64{-1, 1} {
		slices.SortStableFunc(candidates, func(a, b catalog.Entry) int {
			return cmp.Or(b.Priority()-a.Priority(), cmp.Compare(order*s.size(a), order*s.size(b)))
		})
		if left := s.reprieve(ctx, j, shifting, candidates, best); victims == nil || s.compareVictims(left, victims) < 0 {
			victims = left
		}
	}
	if best, err = s.arrange(ctx, j, shifting, victims); err != nil {
		return best, err
	}
	// Of several, some may only have to shift.
	for i := 0; shifting == nil && len(victims) > 1 && i < len(victims); i++ {
		fewer := slices.Delete(slices.Clone(victims), i, i+1)
		if c, err := s.arrange(ctx, j, group, fewer); err == nil {
			best, victims, i = c, fewer, i-1
		}
	}
	return best, nil
}

// reprieve spares each candidate in turn that the newcomer can do without, and returns the rest.
// C is a way to place it without any of them.
func (s *scheduler) reprieve(ctx context.Context, j job, shifting, candidates []catalog.Entry, c clearing) []catalog.Entry {
	victims := slices.Clone(candidates)
	for _, e := range candidates {
		fewer := slices.DeleteFunc(slices.Clone(victims), func(other catalog.Entry) bool { return other.Name == e.Name })
		if !s.obstructs(e, c) {
			victims = fewer
		} else if next, err := s.arrange(ctx, j, shifting, fewer); err == nil {
			victims, c = fewer, next
		}
	}
	return victims
}

// obstructs reports whether a query holds room at a place where a clearing takes some.
func (s *scheduler) obstructs(e catalog.Entry, c clearing) bool {
	d := e.Stored.Current
	held := sequence.Move{To: s.position(d)}.Takes()
	for _, op := range d.Placed().Operators {
		if op.Reuses != "" { // a shared operator lasts as long as any reader
			for node := range op.Shares {
				held = append(held, sequence.Place{Node: node})
			}
		}
	}
	return slices.ContainsFunc(append(slices.Concat(c.waves...), c.newcomer), func(m sequence.Move) bool {
		return slices.ContainsFunc(m.Takes(), func(place sequence.Place) bool { return slices.Contains(held, place) })
	})
}

// size returns how many nodes' worth a query holds, of the resource that it uses most on each.
func (s *scheduler) size(e catalog.Entry) (nodes float64) {
	for _, node := range e.Stored.Current.Hosts() {
		m, _ := s.members.Get(node)
		var most float64
		for resource, amount := range claims(e.Stored.Current, node).Sum().Peak() {
			most = max(most, amount/max(m.Metadata.Capacity[resource], query.Tolerance))
		}
		nodes += most
	}
	return nodes
}

// compareVictims orders two sets, each with its highest priority first, by the harm of stopping them.
func (s *scheduler) compareVictims(a, b []catalog.Entry) int {
	size := func(victims []catalog.Entry) (sum float64) {
		for _, e := range victims {
			sum += s.size(e)
		}
		return sum
	}
	return cmp.Or(slices.CompareFunc(a, b, func(x, y catalog.Entry) int { return x.Priority() - y.Priority() }), cmp.Compare(size(a), size(b)))
}

const (
	// repairYield bounds how long a repair waits for those of a higher priority, whose owners may be slow or gone.
	repairYield = 10 * time.Second
	// roomYield is how long a waiting query leaves room that has come free to those of a
	// higher priority. Their owners hear of it, and try again, within that.
	roomYield = 4 * time.Second
)

// yieldsRepair reports whether a job has to let a query of a higher priority choose first: the
// one that displaced it or, after a failure, any that has lost a host too.
func (c *Controller) yieldsRepair(j job) bool {
	displaced := j.entry.Displaced()
	return (j.need.cause == catalog.Failure || displaced != nil) && c.yields(j, &j.task.repairYieldSince, repairYield, func(other catalog.Entry) bool {
		if displaced != nil {
			return other.Name == displaced.By && c.homeless(other)
		}
		return other.Realised() && c.homeless(other) && !other.Blocked(catalog.Failure)
	})
}

// yieldsRoom reports whether a job that has waited for room, and found some, has to wait a little more.
func (c *Controller) yieldsRoom(j job) bool {
	waited := j.entry.Blocked(j.need.cause) || j.entry.Displaced() != nil
	return waited && mayClear(j.need.cause) && c.yields(j, &j.task.roomYieldSince, roomYield, c.homeless)
}

// homeless reports whether a query has work that is placed nowhere, or on a dead node.
func (c *Controller) homeless(e catalog.Entry) bool {
	return !e.Realised() || (!e.Moving() && e.Live().Current.Now().MovableOn(c.roster().Dead) != nil)
}

// yields reports whether a query of a higher priority goes first, and that has not gone on for too long.
func (c *Controller) yields(j job, since *time.Time, limit time.Duration, first func(catalog.Entry) bool) bool {
	if !slices.ContainsFunc(c.Catalog.Above(j.entry.Priority()), first) {
		*since = time.Time{}
		return false
	}
	*since = cmp.Or(*since, time.Now())
	return time.Since(*since) < limit
}
