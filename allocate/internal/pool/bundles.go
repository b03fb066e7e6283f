package pool

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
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
func bundles(parts []part, links []problem.Stream, dimensions int) []bundle {
	neighbours := make([][]int, len(parts))
	for _, l := range links {
		neighbours[l.From], neighbours[l.To] = append(neighbours[l.From], l.To), append(neighbours[l.To], l.From)
	}
	order := lists.UpTo(len(parts))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(parts[b].amount, parts[a].amount) })
	var all []bundle
	groups, top := lists.NewPartition(len(parts)), make([]float64, len(parts))
	// slice bundles a group's layer from its top down to a level.
	slice := func(g int, level float64) {
		if top[g]-level > crumb {
			b := bundle{slices.Clone(groups.Members(g)), top[g] - level, make([]float64, dimensions), 1}
			for _, i := range b.parts {
				lists.AddScaled(b.load, parts[i].demand, b.fraction)
			}
			all = append(all, b)
		}
		top[g] = min(top[g], level)
	}
	for _, i := range order {
		top[i] = parts[i].amount
		for _, j := range neighbours[i] {
			if a, b := groups.Of(i), groups.Of(j); a != b && top[b] > 0 && top[a] > 0 {
				slice(b, parts[i].amount)
				groups.Join(a, b)
			}
		}
	}
	for g := range parts {
		if groups.Members(g) != nil {
			slice(g, 0)
		}
	}
	return all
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
func strongLinks(parts []part, links []problem.Stream, size []float64) []problem.Stream {
	links = slices.Clone(links)
	slices.SortStableFunc(links, func(a, b problem.Stream) int { return cmp.Compare(b.Weight, a.Weight) })
	clusters, spans := lists.NewPartition(len(parts)), make([]float64, len(parts))
	for i, p := range parts {
		spans[i] = p.amount * span(p.demand, size)
	}
	for _, l := range links {
		if a, b := clusters.Of(l.From), clusters.Of(l.To); a != b && spans[a]+spans[b] <= clusterServers {
			spans[clusters.Join(a, b)] = spans[a] + spans[b]
		}
	}
	return slices.DeleteFunc(links, func(l problem.Stream) bool { return clusters.Of(l.From) != clusters.Of(l.To) })
}
