// Package mapping finds the nodes nearest to an ideal point in a cost space.
//
// It orders the nodes along a Hilbert curve through latency and load together.
// Neighbours on the curve are often not the nearest in space, so it also keeps a
// bounding box over each run of the curve, which makes every search exact.
package mapping

import (
	"math"
	"slices"

	"github.com/settle/settle/costspace"
)

// Index holds points by id. Ids are small and not negative, since memory grows
// with the largest. A point that is not finite is left out.
//
// Searches may run concurrently with one another, but not with [Index.Set] or
// [Index.Remove].
type Index struct {
	grid    grid
	root    run
	keys    []key  // by id
	present []bool // by id
}

// New indexes points, each under its position in the slice.
func New(points []costspace.Point) *Index {
	x := &Index{keys: make([]key, len(points)), present: make([]bool, len(points))}
	entries := make([]entry, 0, len(points))
	for id, p := range points {
		if e := (entry{positionOf(p), id}); finite(e.at[:]) {
			entries = append(entries, e)
			x.present[id] = true
		}
	}
	x.grid = newGrid(entries)
	for i := range entries {
		x.keys[entries[i].id] = x.grid.key(&entries[i])
	}
	slices.SortFunc(entries, func(a, b entry) int { return slices.Compare(x.keys[a.id][:], x.keys[b.id][:]) })
	x.root = newRun(entries, x.keys)
	return x
}

// Set adds the point id or moves it, however far.
func (x *Index) Set(id int, p costspace.Point) {
	x.Remove(id)
	e := entry{positionOf(p), id}
	if !finite(e.at[:]) {
		return
	}
	for len(x.keys) <= id {
		x.keys, x.present = append(x.keys, key{}), append(x.present, false)
	}
	x.keys[id], x.present[id] = x.grid.key(&e), true
	x.root.insert(&e, x.keys)
}

// Remove drops the point id, if there is one.
func (x *Index) Remove(id int) {
	if id < len(x.present) && x.present[id] {
		x.root.remove(&x.keys[id], x.keys)
		x.present[id] = false
	}
}

func finite(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}
