package catalog

import (
	"maps"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Transfers lists the shares that change hands between two placements of one query.
func Transfers(name string, before, after query.Placement) (moves []api.Move) {
	for _, change := range Changes(name, before, after) {
		leaving, arriving := excess(change.Before, change.After), excess(change.After, change.Before)
		if change.Before == nil {
			leaving[""] = 1
		} else if change.After == nil {
			arriving[""] = 1
		}
		for _, from := range slices.Sorted(maps.Keys(leaving)) {
			for _, to := range slices.Sorted(maps.Keys(arriving)) {
				if share := min(leaving[from], arriving[to]); share > ShareNoise {
					moves = append(moves, api.Move{Query: name, Operator: change.Operator, From: from, To: to, Share: share})
					leaving[from] -= share
					arriving[to] -= share
				}
			}
		}
	}
	return moves
}

func excess(a, b map[string]float64) map[string]float64 {
	more := map[string]float64{}
	for node, share := range a {
		more[node] = share - b[node]
	}
	return more
}

// SameShares reports whether two placements have the same operators on the same nodes,
// whichever key slots each has.
func SameShares(a, b query.Placement) bool { return Transfers("", a, b) == nil }
