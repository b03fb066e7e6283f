package mapping

import (
	"slices"
	"sort"
)

const (
	// leafSize trades boxes to test against points to measure.
	leafSize = 32
	// mergeSize is well under leafSize, so that a point which comes and goes does
	// not split and merge a run each time.
	mergeSize = leafSize / 2
)

// run is a stretch of the curve: all the entries whose keys share a prefix.
// Cutting where the prefix ends, and not at a fixed count, keeps the boxes of two
// halves from overlapping, and needs no rebalancing.
type run struct {
	box
	// A leaf has entries, in key order; any other run has two halves.
	halves  *[2]run
	entries []entry
	// The halves' keys agree with prefix up to bit cut, and differ there.
	cut    int
	prefix key
}

// newRun builds a run over entries in key order. Keys is by id.
func newRun(entries []entry, keys []key) run {
	if len(entries) <= leafSize {
		return run{box: boxOf(entries), entries: slices.Clip(entries)}
	}
	r := run{prefix: keys[entries[0].id]}
	r.cut = r.prefix.firstDifference(&keys[entries[len(entries)-1].id])
	middle := sort.Search(len(entries), func(i int) bool { return keys[entries[i].id].bit(r.cut) == 1 })
	r.halves = &[2]run{newRun(entries[:middle], keys), newRun(entries[middle:], keys)}
	r.coverHalves()
	return r
}

func (r *run) coverHalves() {
	r.box = r.halves[0].box
	r.cover(&r.halves[1].low, &r.halves[1].high, r.halves[1].firstID)
}

// find returns where the entry with key k is in a leaf, or belongs.
func (r *run) find(k *key, keys []key) int {
	return sort.Search(len(r.entries), func(i int) bool { return slices.Compare(keys[r.entries[i].id][:], k[:]) >= 0 })
}

func (r *run) insert(e *entry, keys []key) {
	k := &keys[e.id]
	if r.halves == nil {
		r.entries = slices.Insert(r.entries, r.find(k, keys), *e)
		if len(r.entries) > leafSize {
			*r = newRun(r.entries, keys)
		}
	} else if cut := k.firstDifference(&r.prefix); cut < r.cut {
		// The key lies outside this stretch, which becomes half of a longer one.
		var halves [2]run
		halves[k.bit(cut)], halves[1-k.bit(cut)] = newRun([]entry{*e}, keys), *r
		r.halves, r.cut = &halves, cut
	} else {
		r.halves[k.bit(r.cut)].insert(e, keys)
	}
	r.cover(&e.at, &e.at, e.id)
}

// remove takes out the entry with key k, and reports whether the box shrank.
func (r *run) remove(k *key, keys []key) (shrank bool) {
	before := r.box
	if r.halves == nil {
		i := r.find(k, keys)
		r.entries = slices.Delete(r.entries, i, i+1)
		r.box = boxOf(r.entries)
		return r.box != before
	}
	side := k.bit(r.cut)
	shrank = r.halves[side].remove(k, keys)
	left, right := &r.halves[0], &r.halves[1]
	switch {
	case r.halves[side].empty():
		*r = r.halves[1-side]
	case left.halves == nil && right.halves == nil && len(left.entries)+len(right.entries) <= mergeSize:
		*r = newRun(slices.Concat(left.entries, right.entries), keys)
	case shrank:
		r.coverHalves()
	}
	return shrank && r.box != before
}

func (r *run) empty() bool { return r.halves == nil && len(r.entries) == 0 }
