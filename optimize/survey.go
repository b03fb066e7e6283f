package optimize

import (
	"slices"

	"github.com/settle/settle/mapping"
	"github.com/settle/settle/query"
)

const (
	// The default region has about regionSeats candidates for a query in all, within
	// these limits for each operator. Fewer lose the best node to coordinate error;
	// more cost time for nothing.
	regionSeats, fewestSeats, mostSeats = 400, 8, 48
	// smallCluster is the size up to which a region would save no time.
	smallCluster = 64
	// A table lets the planner sketch over all nodes, where that takes no more
	// additions than these: about 0.3 s for one query, and 4 s for a request.
	jobEffort, requestEffort = 3e8, 4e9
	// largestGrid keeps a matrix of RTTs within 32 MB.
	largestGrid = 2048
	// spareRoom is how many times a query's demand its candidates should hold, so
	// that the solver has a choice.
	spareRoom = 2
)

// survey chooses each job's candidates.
func (r *Region) survey() {
	if r.whole = r.takesAll(); r.whole {
		all := r.everyLeader()
		for _, j := range r.jobs {
			j.nodes, j.near = all, nil
		}
		return
	}
	v := r.view(Measurements{})
	var rankings []ranking
	for _, j := range r.jobs {
		rankings = append(rankings, v.rankings(j)...)
		j.nodes, j.near = slices.Clone(j.anchors), nil
		if r.request.Region > 0 {
			j.near = map[string][]int{}
			for i := range j.written.Vertices {
				j.near[j.written.Vertices[i].Name] = slices.Clone(j.anchors)
			}
		}
	}
	r.admit(rankings)
	for _, j := range r.jobs {
		j.nodes = sortedSet(j.nodes)
		for name, ids := range j.near {
			j.near[name] = sortedSet(ids)
		}
	}
}

// takesAll reports whether the region is to be the whole cluster.
func (r *Region) takesAll() bool {
	req, pools := r.request, len(r.world.pools)
	switch {
	case req.Region < 0:
		return true
	case r.growth == 1 && req.MaxNodes > 0 && len(r.world.nodes) > req.MaxNodes:
		return false
	case req.Region > 0:
		return req.Region*r.growth >= pools
	case pools <= max(smallCluster, req.MaxNodes, mostSeats*r.growth):
		return true
	case r.world.atlas == nil || pools > largestGrid:
		return false
	}
	var effort float64
	for _, j := range r.jobs {
		own := j.sketchPasses() * float64(pools) * float64(pools)
		if effort += own; own > jobEffort {
			return false
		}
	}
	return effort <= requestEffort
}

// ranking lists pools for a vertex as written, the best first.
type ranking struct {
	job    *job
	vertex string
	pools  []int
}

// admit takes pools from the rankings in turn, so that a cap on nodes cuts each
// operator's worst candidates.
func (r *Region) admit(rankings []ranking) {
	capped := r.growth == 1 && r.request.MaxNodes > 0
	taken, count := map[int]bool{}, len(r.anchored)
	for depth := 0; len(rankings) > 0; depth++ {
		rankings = slices.DeleteFunc(rankings, func(k ranking) bool { return depth >= len(k.pools) })
		for _, k := range rankings {
			pool := k.pools[depth]
			if added := len(r.sparesOf(pool)); capped && !taken[pool] {
				if added > 0 && count+added > r.request.MaxNodes {
					continue
				}
				taken[pool], count = true, count+added
			}
			leaders := r.leadersOf(pool)
			k.job.nodes = append(k.job.nodes, leaders...)
			if k.job.near != nil {
				k.job.near[k.vertex] = append(k.job.near[k.vertex], leaders...)
			}
		}
	}
}

// rankings relaxes a job and looks up the nodes around each ideal point. Steps
// have points of their own, since they run far from their operator.
func (v *view) rankings(j *job) []ranking {
	circuit := v.likelyCircuit(j)
	ideals := v.ideals(j, circuit)
	var movable []int
	for i := range circuit.Vertices {
		if v.fixed(j, &circuit.Vertices[i]) == nil {
			movable = append(movable, i)
		}
	}
	count := v.region.request.Region
	if count == 0 {
		count = min(max(regionSeats/max(1, len(movable)), fewestSeats), mostSeats)
	}
	all := v.totalDemand(j.written)
	var rankings []ranking
	for _, i := range movable {
		x := &circuit.Vertices[i]
		for _, pools := range v.around(j, x, ideals[i], count*v.region.growth, all) {
			rankings = append(rankings, ranking{j, writtenName(x), pools})
		}
	}
	return rankings
}

// around returns lists of pools near an ideal point: the nearest, until they hold
// enough of the query's demand, and then a few that distance alone would miss.
func (v *view) around(j *job, x *query.Vertex, ideal vector, count int, all []float64) [][]int {
	index, demand := v.world.index(j.space), v.demand(x)
	first := func(pool int) int { return v.world.pools[pool][0] }
	eligible := v.eligible(j, x)
	all = relevant(all, demand)
	lists := [][]mapping.Hit{nearest(index, ideal, count, eligible, func(pool int) float64 {
		return fit(all, v.host(first(pool)).free, nil) * float64(len(v.world.pools[pool])) / float64(spareRoom*v.region.growth)
	})}
	also := func(wanted func(id int) bool) {
		lists = append(lists, index.Nearest(ideal, (count+3)/4, func(pool int) bool { return wanted(first(pool)) && eligible(pool) }))
	}
	for _, price := range v.world.bargains() {
		also(func(id int) bool { return v.world.nodes[id].Price <= price })
	}
	pools := make([][]int, len(lists))
	for k, hits := range lists {
		for _, hit := range hits {
			pools[k] = append(pools[k], hit.ID)
		}
	}
	return pools
}

// nearest returns count eligible pools, and more until their room adds up to 1.
func nearest(index *mapping.Index, ideal vector, count int, eligible func(pool int) bool, room func(pool int) float64) []mapping.Hit {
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
func (v *view) eligible(j *job, x *query.Vertex) func(pool int) bool {
	demand, rewritable := v.demand(x), j.rewritable(writtenName(x))
	demanding := slices.ContainsFunc(demand, func(amount float64) bool { return amount > 0 })
	return func(pool int) bool {
		id := v.world.pools[pool][0]
		if !j.admits(x, id, v.node(id)) {
			return false
		}
		if !demanding {
			return true
		}
		times := fit(demand, v.host(id).free, nil)
		return holds(x, times) || (rewritable && times > 0)
	}
}

func (v *view) totalDemand(c query.Circuit) []float64 {
	all := make([]float64, len(v.dimensions))
	for i := range c.Vertices {
		addScaled(all, v.demand(&c.Vertices[i]), 1)
	}
	return all
}

// relevant returns the entries of all in which an operator has a demand.
func relevant(all, demand []float64) []float64 {
	kept := make([]float64, len(all))
	for d, amount := range demand {
		if amount > 0 {
			kept[d] = all[d]
		}
	}
	return kept
}
