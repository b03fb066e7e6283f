package render

import (
	"maps"
	"slices"
)

// periodShares words where an elastic operator runs in some periods.
type periodShares struct{ periods, shares string }

// lighterShares lists an elastic operator's shares where they differ from its heaviest.
func lighterShares(heaviest map[string]float64, byPeriod map[string]map[string]float64) []periodShares {
	var rows []periodShares
	for _, period := range slices.SortedFunc(maps.Keys(byPeriod), compareNames) {
		shares := Shares(byPeriod[period])
		if k := slices.IndexFunc(rows, func(row periodShares) bool { return row.shares == shares }); k >= 0 {
			rows[k].periods += ", " + period
		} else if shares != Shares(heaviest) {
			rows = append(rows, periodShares{period, shares})
		}
	}
	return rows
}
