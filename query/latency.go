package query

import (
	"cmp"
	"maps"
	"slices"
)

// Latency holds RTTs between sites: a table, or one value for all pairs.
type Latency struct {
	// UniformMs applies where there is no table.
	UniformMs float64
	// Sites gives each site's row and column in Ms; nil means no table.
	Sites map[string]int
	// Ms is symmetric, with 0 where neither direction was measured.
	Ms [][]float64
}

// withinSiteMs separates two nodes of a site whose table has no diagonal.
const withinSiteMs = 1

// Between returns the RTT between two different nodes at sites a and b, and
// whether it is known.
func (l Latency) Between(a, b string) (ms float64, known bool) {
	ms = l.stated(a, b)
	if ms == 0 && l.Sites != nil && a == b {
		return withinSiteMs, true
	}
	return ms, ms > 0 || l.Sites == nil
}

// stated returns the value for two sites, or 0 if there is none.
func (l Latency) stated(a, b string) float64 {
	if l.Sites == nil {
		return l.UniformMs
	}
	i, hasA := l.Sites[a]
	j, hasB := l.Sites[b]
	if !hasA || !hasB {
		return 0
	}
	return l.Ms[i][j]
}

// siteNames returns the sites in the order of the table.
func (l Latency) siteNames() []string {
	return slices.SortedFunc(maps.Keys(l.Sites), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.Sites[a], l.Sites[b]), cmp.Compare(a, b))
	})
}

// matrix returns the values among some sites, given the table's name for each.
func (l Latency) matrix(sites []string, name func(site string) string) [][]float64 {
	rows := make([]int, len(sites))
	for i, site := range sites {
		rows[i] = l.Sites[name(site)]
	}
	ms := make([][]float64, len(sites))
	for i, from := range rows {
		ms[i] = make([]float64, len(sites))
		for j, to := range rows {
			ms[i][j] = l.Ms[from][to]
		}
	}
	return ms
}
