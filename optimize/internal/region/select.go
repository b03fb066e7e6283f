package region

import (
	"cmp"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

const (
	// The default region has about perQuery candidates for a query in all, within these
	// limits for each operator. Fewer lose the best node to coordinate error; more cost
	// time for nothing.
	perQuery, fewestPerOperator, mostPerOperator = 400, 8, 48
	// mostPins is how many of a query's pins get candidates of their own.
	mostPins = 32
	// pinsOfSite is how many of a site's pins stay candidates where a query has very many.
	pinsOfSite = 8
	// smallCluster is the size up to which a region would save no time.
	smallCluster = 64
	// With a latency table the region is all nodes, where the dynamic programme takes no
	// more additions than these: about 0.3 s for one query, and 4 s for a request.
	queryEffort, requestEffort = 3e8, 4e9
	// uncachedFactor is how much slower it is where the costs between nodes are too many to keep.
	uncachedFactor = 4
	// reuseTrials is about how often a query that may reuse is placed.
	reuseTrials = 6
	// MaxSites keeps a matrix of RTTs within 32 MB.
	MaxSites = 2048
	// SpareRoom is how many times a query's demand its candidates should hold, so that
	// the solver has a choice.
	SpareRoom = 2
)

// Select chooses each query's candidates.
func (r *Region) Select(v *snapshot.View) {
	defer r.thin(v)
	r.anchor() // services may have added anchors
	r.nodes, r.near = map[*logical.Query][]int{}, map[vertexOf][]int{}
	if r.Whole = r.takesAll(); r.Whole {
		all := r.Representatives()
		for _, q := range r.queries {
			r.nodes[q] = all
		}
		return
	}
	var rankings []ranking
	for _, q := range r.queries {
		rankings = append(rankings, r.rank(v, q)...)
	}
	r.admit(rankings)
	for _, q := range r.queries {
		r.nodes[q] = lists.SortedSet(append(r.nodes[q], q.Anchors...))
	}
}

// thin leaves a query with a wide aggregate only a few of its pins in each site as candidates:
// the roomiest. Its merge tree may use the others too.
func (r *Region) thin(v *snapshot.View) {
	r.thinned = map[*logical.Query][]int{}
	for _, q := range r.queries {
		if len(q.Rewrites.Wide) == 0 {
			continue
		}
		dropped, count, total := map[int]bool{}, map[int]int{}, v.TotalDemand(q.Written)
		for _, id := range lists.SortedBy(lists.SortedSet(q.Pins), func(id int) float64 { return -float64(snapshot.FitIn(total, v.Free(id))) }) {
			count[v.Site(id)]++
			dropped[id] = count[v.Site(id)] > pinsOfSite
		}
		for name, shares := range q.Ran {
			if x := q.Written.Vertex(name); x == nil || x.Pin == "" {
				for _, s := range shares {
					delete(dropped, s.Node)
				}
			}
		}
		r.thinned[q] = lists.Filter(r.nodes[q], func(id int) bool { return !dropped[id] })
	}
}

// takesAll reports whether the region is to be the whole cluster.
func (r *Region) takesAll() bool {
	pools := len(r.cluster.Pools)
	switch {
	case r.PerOperator < 0:
		return true
	case r.capped() && len(r.cluster.Nodes) > r.MaxNodes:
		return false
	case r.PerOperator > 0:
		return r.PerOperator*r.Growth >= pools
	case pools <= max(smallCluster, r.MaxNodes, mostPerOperator*r.Growth):
		return true
	}
	var effort float64
	for _, q := range r.queries {
		if effort += r.effort(q, pools); !r.Affordable(q, pools) {
			return false
		}
	}
	if pools > MaxSites {
		effort *= uncachedFactor
	}
	return effort <= requestEffort
}

// Affordable reports whether the dynamic programme can try all pairs of so many nodes for a query.
func (r *Region) Affordable(q *logical.Query, nodes int) bool {
	return r.cluster.HasTable() && r.effort(q, nodes) <= queryEffort
}

func (r *Region) effort(q *logical.Query, nodes int) float64 {
	additions := float64(q.Passes()) * float64(nodes) * float64(nodes)
	if r.Reuse && q.Shareable {
		return reuseTrials * additions
	}
	return additions
}

func (r *Region) capped() bool { return r.Growth == 1 && r.MaxNodes > 0 }

// ranking lists pools for a vertex as written, the best first.
type ranking struct {
	vertexOf
	pools []mapping.Hit
}

// admit takes pools from the rankings in turn, so that a cap on nodes cuts each
// operator's worst candidates.
func (r *Region) admit(rankings []ranking) {
	taken, count := map[int]bool{}, len(r.anchored)
	for depth := 0; len(rankings) > 0; depth++ {
		rankings = slices.DeleteFunc(rankings, func(k ranking) bool { return depth >= len(k.pools) })
		for _, k := range rankings {
			pool := k.pools[depth].ID
			if r.capped() && !taken[pool] {
				added := len(r.sparesOf(pool))
				if added > 0 && count+added > r.MaxNodes {
					continue
				}
				taken[pool], count = true, count+added
			}
			representatives := r.representativesOf(pool)
			r.nodes[k.query] = append(r.nodes[k.query], representatives...)
			if r.PerOperator > 0 {
				r.near[k.vertexOf] = append(r.near[k.vertexOf], representatives...)
			}
		}
	}
}

// rank looks up the pools around each ideal point of a query: the nearest, until they
// hold enough of its demand, and a few that distance alone would miss, since they are cheap
// or keep a limit. Steps have points of their own, since they run far from their operator.
func (r *Region) rank(v *snapshot.View, q *logical.Query) []ranking {
	circuit := likelyCircuit(v, q)
	ideals, total := IdealPoints(v, q, circuit), v.TotalDemand(q.Written)
	movable := lists.Filter(lists.UpTo(len(ideals)), func(i int) bool { return q.Fixed(&circuit.Vertices[i]) == nil })
	count := r.Growth * cmp.Or(r.PerOperator, min(max(perQuery/max(1, len(movable)), fewestPerOperator), mostPerOperator))
	index, pins := q.Space.Index(), limitingPins(v, q)
	var rankings []ranking
	for _, i := range movable {
		x := &circuit.Vertices[i]
		vertex, usable, need := vertexOf{q, logical.WrittenName(x)}, eligible(v, q, x), snapshot.Contested(total, v.Demand(x.Demand))
		rankings = append(rankings, ranking{vertex, nearest(index, ideals[i], count, usable, func(pool int) float64 {
			members := v.Pools[pool]
			return float64(snapshot.FitIn(need, v.Free(members[0]))) * float64(len(members)) / float64(SpareRoom*r.Growth)
		})})
		if needed := len(rankings[len(rankings)-1].pools); needed > count && 2*needed > len(v.Pools) && r.PerOperator == 0 && !r.capped() {
			// The query needs most of the cluster, so a lookup for each vertex would only take time.
			return []ranking{{vertex, index.Nearest(ideals[i], len(v.Pools), nil)}}
		}
		for _, price := range v.LowPrices() {
			cheap := func(pool int) bool { return v.Nodes[v.Pools[pool][0]].Price <= price && usable(pool) }
			rankings = append(rankings, ranking{vertex, index.Nearest(ideals[i], (count+3)/4, cheap)})
		}
		for _, pin := range pins {
			if len(pins) > mostPins && !rewrite.IsWide(x) {
				break
			}
			at := v.Coordinate(pin).Vec
			rankings = append(rankings, ranking{vertex, index.Nearest(at, (count+7)/8, usable)})
			if site := v.Node(pin).Site; site != "" {
				atSite := func(pool int) bool { return v.Nodes[v.Pools[pool][0]].Site == site && usable(pool) }
				rankings = append(rankings, ranking{vertex, index.Nearest(at, (count+7)/8, atSite)})
			}
		}
	}
	return rankings
}

// limitingPins returns the pins beside which an operator may have to run: to shrink a stream
// before a thin link, to keep a path short, or as a step of a merge tree.
func limitingPins(v *snapshot.View, q *logical.Query) []int {
	if len(q.Rewrites.Wide) > 0 {
		_, first, _ := v.NumberSites(q.Pins)
		return first[:min(len(first), MaxSites)]
	}
	if !v.Limited() && !q.LimitsDelay() {
		return nil
	}
	pins := lists.SortedSet(q.Pins)
	return pins[:min(len(pins), mostPins)]
}

// nearest returns count eligible pools, and more until their room adds up to 1.
func nearest(index *mapping.Index, ideal Point, count int, eligible func(pool int) bool, room func(pool int) float64) []mapping.Hit {
	var seen int
	var sum float64
	enough := func(hit mapping.Hit) bool {
		seen, sum = seen+1, sum+room(hit.ID)
		return seen >= count && sum >= 1
	}
	// The nearest usually all serve, and testing only those is far cheaper than
	// testing each pool that the search passes.
	hits := index.Nearest(ideal, count, nil)
	if !slices.ContainsFunc(hits, func(hit mapping.Hit) bool { return !eligible(hit.ID) }) && slices.ContainsFunc(hits, enough) {
		return hits
	}
	seen, sum = 0, 0
	return index.Region(ideal, eligible, enough)
}

// eligible returns the test of whether a pool can take a share of a vertex.
func eligible(v *snapshot.View, q *logical.Query, x *query.Vertex) func(pool int) bool {
	demand := v.Demand(x.Demand)
	mayShrink := x.Operator.Kind != "" && !q.Frozen[logical.WrittenName(x)]
	return func(pool int) bool {
		id := v.Pools[pool][0]
		if !q.Admits(v, x, id) {
			return false
		}
		fit := snapshot.FitIn(demand, v.Free(id))
		return fit.Takes(x) || (mayShrink && fit > 0)
	}
}
