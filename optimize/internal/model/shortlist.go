package model

import (
	"cmp"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

const (
	// A solver is shown a whole region of up to fewNodes nodes, or of up to fewPools
	// pools of any size. Its flows grow with the square of the nodes, and beyond
	// these it finds better plans in the same time on a shortlist.
	fewNodes, fewPools = 48, 4
	// FirstWidth is how many candidates an operator has on a first shortlist.
	FirstWidth = 12
)

// Shortlisted states a placed set with a choice of nodes: for each operator, about width
// of the best around its place, or all that a small region has.
func (b Builder) Shortlisted(set logical.Set, width int) *Model {
	chosen := choose(set, func(q *logical.Query, x *query.Vertex) []int { return b.Region.Candidates(b.View, q, x) })
	narrowed := false
	if b.Region.PerOperator == 0 && !b.isSmall(set, chosen.union()) {
		residual := b.Region.Residual(b.View, set...)
		for k, all := range chosen {
			chosen[k] = b.shortlists(set[k], all, width, residual)
			narrowed = narrowed || !slices.EqualFunc(all, chosen[k], slices.Equal)
		}
	}
	m := b.over(set, chosen)
	m.Narrowed = narrowed
	return m
}

func (b Builder) isSmall(set logical.Set, representatives []int) bool {
	if len(representatives) <= fewPools || len(representatives) > fewNodes {
		return len(representatives) <= fewPools
	}
	bound, count := b.poolBound(set), 0
	for _, id := range representatives {
		count += len(bound.members(id))
	}
	return count <= fewNodes
}

// shortlists narrows the candidates of each vertex of a plan.
func (b Builder) shortlists(p *logical.Plan, all [][]int, width int, residual *region.Residual) [][]int {
	if p.Shares == nil {
		return all
	}
	streams, total := p.Streams(), b.View.TotalDemand(p.Circuit)
	short := slices.Clone(all)
	for i, candidates := range all {
		if len(candidates) <= width {
			continue
		}
		// Its neighbours' nodes and its own save traffic and moves, whatever their rank.
		x := &p.Circuit.Vertices[i]
		ties := slices.Concat(p.Shares[i].Nodes(), p.Query.Ran[x.Name].Nodes())
		for _, s := range streams[i] {
			ties = append(ties, s.Peer.Nodes()...)
		}
		ties = lists.Filter(ties, func(id int) bool { return lists.Contains(candidates, id) })
		ranked := b.rank(p.Query, x, streams[i], candidates, residual)
		if len(ranked) > 0 { // else the solver will say why none serves
			short[i] = lists.SortedSet(append(ties, b.enough(ranked, width, snapshot.Contested(total, b.View.Demand(x.Demand)))...))
		}
	}
	return short
}

// rank orders the candidates that have room for a vertex by what it would cost on each,
// with its neighbours left where they are.
func (b Builder) rank(q *logical.Query, x *query.Vertex, streams []logical.Stream, candidates []int, residual *region.Residual) []int {
	demand, costs := b.View.Demand(x.Demand), make([]float64, len(candidates))
	var order []int
	for k, id := range candidates {
		if fit := snapshot.FitIn(demand, b.View.Free(id)); fit.Takes(x) {
			order, costs[k] = append(order, k), cost.Vertex(b.View, q, x, streams, id).Total()+residual.Price(id)/min(1, float64(fit))
		}
	}
	slices.SortFunc(order, func(j, k int) int { return cmp.Or(cmp.Compare(costs[j], costs[k]), j-k) })
	return lists.Picked(candidates, order)
}

// enough returns the first width of some nodes, and more until they have room to spare for a demand.
func (b Builder) enough(ranked []int, width int, demand []float64) []int {
	var room float64
	for k, id := range ranked {
		if k >= width && room >= region.SpareRoom {
			return ranked[:k]
		}
		room += float64(snapshot.FitIn(demand, b.View.Free(id))) * float64(len(b.Region.Members(id)))
	}
	return ranked
}
