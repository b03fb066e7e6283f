package pool

import (
	"cmp"
	"math"
	"slices"
)

// bundle is the same fraction of several linked parts. Wherever some of it goes,
// the streams inside it stay on that server.
type bundle struct {
	parts    []int
	fraction float64
	load     []float64
	// left is how much of the bundle has no server yet.
	left float64
}

// bundles slices the parts into layers, from the largest amount down, and each
// layer into its linked groups.
func bundles(parts []Part, links []Link, dimensions int) []bundle {
	neighbours := make([][]int, len(parts))
	for _, l := range links {
		neighbours[l.A], neighbours[l.B] = append(neighbours[l.A], l.B), append(neighbours[l.B], l.A)
	}
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(parts[b].Amount, parts[a].Amount) })
	var all []bundle
	groups, top := newGroups(len(parts)), make([]float64, len(parts))
	// slice bundles a group's layer from its top down to a level.
	slice := func(g int, level float64) {
		if top[g]-level > crumb {
			b := bundle{slices.Clone(groups.members[g]), top[g] - level, make([]float64, dimensions), 1}
			for _, i := range b.parts {
				for d, demand := range parts[i].Demand {
					b.load[d] += b.fraction * demand
				}
			}
			all = append(all, b)
		}
		top[g] = min(top[g], level)
	}
	for _, i := range order {
		top[i] = parts[i].Amount
		for _, j := range neighbours[i] {
			if a, b := groups.of[i], groups.of[j]; a != b && top[b] > 0 && top[a] > 0 {
				slice(b, parts[i].Amount)
				groups.join(a, b)
			}
		}
	}
	for g, members := range groups.members {
		if members != nil {
			slice(g, 0)
		}
	}
	return all
}

// groups is a partition that starts with each part alone.
type groups struct {
	of      []int
	members [][]int
}

func newGroups(n int) groups {
	g := groups{make([]int, n), make([][]int, n)}
	for i := range n {
		g.of[i], g.members[i] = i, []int{i}
	}
	return g
}

// join merges two groups, and returns the one that remains.
func (g groups) join(a, b int) int {
	if len(g.members[a]) < len(g.members[b]) {
		a, b = b, a
	}
	for _, i := range g.members[b] {
		g.of[i] = a
	}
	g.members[a], g.members[b] = append(g.members[a], g.members[b]...), nil
	return a
}

// span returns how many servers of a size a load fills.
func span(load, size []float64) float64 {
	servers := 0.0
	for d, x := range load {
		if x > 0 {
			servers = max(servers, x/size[d])
		}
	}
	return servers
}

// countPieces estimates the pieces that bundles make.
func countPieces(all []bundle, parts int, size []float64) float64 {
	spans := make([]float64, parts)
	for _, b := range all {
		for _, i := range b.parts {
			spans[i] += span(b.load, size)
		}
	}
	pieces := 0.0
	for _, s := range spans {
		pieces += math.Ceil(s)
	}
	return pieces
}

// strongLinks returns the links within clusters of parts, grown along the
// heaviest links until they fill a few servers.
func strongLinks(parts []Part, links []Link, size []float64) []Link {
	links = slices.Clone(links)
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(b.Weight, a.Weight) })
	clusters, spans := newGroups(len(parts)), make([]float64, len(parts))
	for i, p := range parts {
		spans[i] = p.Amount * span(p.Demand, size)
	}
	for _, l := range links {
		if a, b := clusters.of[l.A], clusters.of[l.B]; a != b && spans[a]+spans[b] <= clusterServers {
			spans[clusters.join(a, b)] = spans[a] + spans[b]
		}
	}
	return slices.DeleteFunc(links, func(l Link) bool { return clusters.of[l.A] != clusters.of[l.B] })
}
