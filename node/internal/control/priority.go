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
func (s *scheduler) displace(ctx context.Context, j job, members, lower []catalog.Entry) (best clearing, err error) {
	slices.SortStableFunc(lower, func(a, b catalog.Entry) int { return a.Priority() - b.Priority() })
	var shifting []catalog.Entry
	if best, err = s.arrange(ctx, j, nil, lower); err != nil && len(members) > 0 {
		shifting = members
		best, err = s.arrange(ctx, j, shifting, lower)
	}
	if err != nil {
		return best, err
	}
	var ends []int // of each priority but the highest
	for i := 1; i < len(lower); i++ {
		if lower[i].Priority() != lower[i-1].Priority() {
			ends = append(ends, i)
		}
	}
	suffice := lower
	sort.Search(len(ends), func(k int) bool {
		c, err := s.arrange(ctx, j, shifting, lower[:ends[k]])
		if err == nil {
			best, suffice = c, lower[:ends[k]]
		}
		return err == nil
	})

	// All that stand in the way of that placement are candidates, and some more near it.
	candidates := s.nearest(best.newcomer.Takes(), func(e catalog.Entry) bool {
		return slices.ContainsFunc(suffice, func(other catalog.Entry) bool { return other.Name == e.Name })
	})
	candidates = candidates[:min(len(candidates), maxMembers)]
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
		if c, err := s.arrange(ctx, j, members, fewer); err == nil {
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
	held := sequence.Move{To: s.position(e.Stored.Current)}.Takes()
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

// yieldTime bounds how long a query waits for those of a higher priority, whose owners may be slow or gone.
const yieldTime = 10 * time.Second

// yields reports whether a job has to let a query of a higher priority choose first: the one
// that displaced it or, after a failure, any that has lost a host too.
func (c *Controller) yields(j job) bool {
	e, r := j.entry, c.roster()
	homeless := func(other catalog.Entry) bool {
		lost := other.Live().Current.Now().MovableOn(r.Dead) != nil && !other.Moving()
		return (lost && !other.Blocked(catalog.Failure)) || (other.Name == e.Stored.DisplacedBy && (lost || !other.Realised()))
	}
	if (j.need.cause != catalog.Failure && e.Stored.DisplacedBy == "") || !slices.ContainsFunc(c.Catalog.Above(e.Priority()), homeless) {
		j.task.yieldingSince = time.Time{}
		return false
	}
	j.task.yieldingSince = cmp.Or(j.task.yieldingSince, time.Now())
	return time.Since(j.task.yieldingSince) < yieldTime
}
