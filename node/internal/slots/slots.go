// Package slots does set arithmetic on ranges of key slots.
package slots

import (
	"cmp"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Intersect returns the slots that are in both a and b.
func Intersect(a, b []query.SlotRange) []query.SlotRange {
	var both []query.SlotRange
	for _, x := range a {
		for _, y := range b {
			if first, last := max(x[0], y[0]), min(x[1], y[1]); first <= last {
				both = append(both, query.SlotRange{first, last})
			}
		}
	}
	return both
}

// Stamp returns the epoch at which each slot last changed hands, once its holders
// go from before to after at epoch. Stamps gives the same for before.
func Stamp(before, after map[string][]query.SlotRange, stamps []api.SlotEpoch, epoch uint64) []api.SlotEpoch {
	var kept []api.SlotEpoch
	for node, held := range after {
		kept = append(kept, Within(stamps, Intersect(held, before[node]))...)
	}
	slices.SortFunc(kept, func(a, b api.SlotEpoch) int { return cmp.Compare(a.Slots[0], b.Slots[0]) })

	var all []api.SlotEpoch
	next := 0
	extend := func(last int, epoch uint64) {
		switch n := len(all); {
		case last < next:
			return
		case n > 0 && all[n-1].Epoch == epoch:
			all[n-1].Slots[1] = last
		default:
			all = append(all, api.SlotEpoch{Slots: query.SlotRange{next, last}, Epoch: epoch})
		}
		next = last + 1
	}
	for _, stamp := range kept {
		extend(stamp.Slots[0]-1, epoch)
		extend(stamp.Slots[1], stamp.Epoch)
	}
	extend(query.Slots-1, epoch)
	return all
}

// Within returns the parts of stamps that lie in ranges.
func Within(stamps []api.SlotEpoch, ranges []query.SlotRange) []api.SlotEpoch {
	var parts []api.SlotEpoch
	for _, stamp := range stamps {
		for _, part := range Intersect([]query.SlotRange{stamp.Slots}, ranges) {
			parts = append(parts, api.SlotEpoch{Slots: part, Epoch: stamp.Epoch})
		}
	}
	return parts
}
