package model

import (
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/rewrite"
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
	if b.Region.PerOperator == 0 && width < len(b.View.Nodes) && !b.isSmall(set, chosen.union()) {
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
		for _, s := range b.bySite(streams[i]) {
			ties = append(ties, s.Peer.Nodes()...)
		}
		ties = lists.Filter(ties, func(id int) bool { return lists.Contains(b.Region.Of(p.Query), id) && p.Query.Admits(b.View, x, id) })
		ranked := b.rank(p.Query, x, streams[i], candidates, residual)
		if len(ranked) == 0 {
			continue // the solver will say why none serves
		}
		need := snapshot.Contested(total, b.View.Demand(x.Demand))
		ties = append(ties, b.enough(ranked, width, need)...)
		if b.View.Limited() || p.Query.LimitsDelay() {
			// The cheapest may all break a limit, which its place was chosen to keep.
			ties = append(ties, b.enough(b.nearestFirst(ranked, p.Shares[i]), width/2, need)...)
		}
		short[i] = lists.SortedSet(ties)
	}
	return short
}

// rank orders the candidates that have room for a vertex by what it would cost on each,
// with its neighbours left where they are.
func (b Builder) rank(q *logical.Query, x *query.Vertex, streams []logical.Stream, candidates []int, residual *region.Residual) []int {
	demand, streams := b.View.Demand(x.Demand), b.bySite(streams)
	fit := func(id int) snapshot.Fit { return snapshot.FitIn(demand, b.View.Free(id)) }
	return lists.SortedBy(lists.Filter(candidates, func(id int) bool { return fit(id).Takes(x) }), func(id int) float64 {
		return cost.Vertex(b.View, q, x, streams, id).Total() + residual.Price(id)/min(1, float64(fit(id)))
	})
}

// bySite sums up a vertex's streams by the site of their other end, where they are many.
func (b Builder) bySite(streams []logical.Stream) []logical.Stream {
	if len(streams) <= rewrite.MaxInputs {
		return streams
	}
	var sums []logical.Stream
	numbers := map[int]int{}
	for _, s := range streams {
		if !s.Inbound || len(s.Peer) != 1 {
			sums = append(sums, s)
		} else if k, known := numbers[b.View.Site(s.Peer[0].Node)]; known {
			sums[k].Rate += s.Rate
		} else {
			numbers[b.View.Site(s.Peer[0].Node)], sums = len(sums), append(sums, s)
		}
	}
	return sums
}

// nearestFirst orders nodes by their RTT to the first of some shares, those of its site first.
func (b Builder) nearestFirst(ids []int, shares snapshot.Shares) []int {
	if len(shares) == 0 {
		return ids
	}
	return lists.SortedBy(ids, func(id int) float64 {
		if b.View.SiteName(id) == b.View.SiteName(shares[0].Node) {
			return 0
		}
		return b.View.Hop(id, shares[0].Node).RTTMs
	})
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
