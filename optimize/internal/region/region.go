// Package region chooses the nodes among which a request is placed: those around each
// operator's ideal point, or all. Of a pool of equal nodes it lists one representative.
package region

import (
	"maps"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Options say how large a region is to be.
type Options struct {
	// PerOperator is the number of candidates for each operator. 0 leaves it to the
	// planner, and a negative number takes all nodes.
	PerOperator int
	// MaxNodes caps the nodes of the first region in all; 0 means no cap.
	MaxNodes int
	// Reuse says that services will be tried, which multiplies the work on each node.
	Reuse bool
}

// GrowthFactor makes a region reach a large cluster in a few rounds.
const GrowthFactor = 4

// Region holds the candidate nodes of each query of a request.
type Region struct {
	Options
	// Growth multiplies the number of candidates, and Whole says that they are all nodes.
	Growth int
	Whole  bool
	// Pinned marks the nodes that are in use whatever the plan.
	Pinned map[int]bool

	cluster *snapshot.Cluster
	queries []*logical.Query
	// nodes lists each query's candidates, ascending. With PerOperator set, near narrows
	// them for each vertex as written.
	nodes map[*logical.Query][]int
	near  map[vertexOf][]int
	// thinned holds, for a query with a wide aggregate, its candidates without most of its pins.
	thinned map[*logical.Query][]int
	// anchored marks the nodes that some query is tied to, which makes them unlike the
	// rest of their pool, and spares lists that rest, by pool.
	anchored map[int]bool
	spares   map[int][]int
	occupied []int
	// open holds the latest candidates of a vertex with no rules of its own, as most are.
	open    []int
	openKey listInView
}

type listInView struct {
	first *int
	view  *snapshot.View
}

type vertexOf struct {
	query *logical.Query
	name  string
}

// New returns a region that has no candidates until [Region.Select].
func New(c *snapshot.Cluster, queries []*logical.Query, opts Options) *Region {
	r := &Region{Options: opts, Growth: 1, cluster: c, queries: queries, Pinned: map[int]bool{}}
	r.anchor()
	return r
}

// SetApart makes the pools' members that other queries occupy candidates of their own.
func (r *Region) SetApart(v *snapshot.View) {
	for _, members := range r.cluster.Pools {
		if len(members) > 1 {
			r.occupied = append(r.occupied, lists.Filter(members, v.Occupied)...)
		}
	}
	r.anchor()
}

// anchor records the nodes that are unlike the rest of their pool.
func (r *Region) anchor() {
	r.anchored, r.spares = map[int]bool{}, map[int][]int{}
	for _, id := range r.occupied {
		r.anchored[id] = true
	}
	for _, q := range r.queries {
		q.Anchors = lists.SortedSet(q.Anchors)
		for _, id := range q.Anchors {
			r.anchored[id] = true
		}
		for _, id := range q.Pins {
			r.Pinned[id] = true
		}
	}
}

// Grow widens a region that is not whole yet.
func (r *Region) Grow(v *snapshot.View) {
	r.Growth *= GrowthFactor
	r.Select(v)
}

// Of returns a query's candidates, ascending.
func (r *Region) Of(q *logical.Query) []int { return r.nodes[q] }

// Candidates returns those that the rules allow for an unpinned vertex, ascending.
func (r *Region) Candidates(v *snapshot.View, q *logical.Query, x *query.Vertex) []int {
	nodes := r.around(q, x)
	admitted := func() []int { return lists.Filter(nodes, func(id int) bool { return q.Admits(v, x, id) }) }
	if len(x.Operator.Requires) > 0 || len(q.Ran[x.Name]) > 0 || len(nodes) == 0 {
		return admitted()
	}
	if key := (listInView{&nodes[0], v}); key != r.openKey {
		r.openKey, r.open = key, admitted()
	}
	return r.open
}

// HasCandidate reports whether there is one.
func (r *Region) HasCandidate(v *snapshot.View, q *logical.Query, x *query.Vertex) bool {
	return slices.ContainsFunc(r.around(q, x), func(id int) bool { return q.Admits(v, x, id) })
}

func (r *Region) around(q *logical.Query, x *query.Vertex) []int {
	if r.PerOperator > 0 && !r.Whole {
		return lists.SortedSet(slices.Concat(q.Anchors, r.near[vertexOf{q, logical.WrittenName(x)}]))
	}
	if thinned := r.thinned[q]; thinned != nil {
		return thinned
	}
	return r.nodes[q]
}

// Nodes returns the ids of all the region's nodes, with every member of its pools.
func (r *Region) Nodes() []int {
	if r.Whole {
		return lists.UpTo(len(r.cluster.Nodes))
	}
	var ids []int
	for _, representative := range lists.SortedSet(slices.Concat(slices.Collect(maps.Values(r.nodes))...)) {
		ids = append(ids, r.Members(representative)...)
	}
	return ids
}

// Members returns the interchangeable nodes that a representative stands for.
func (r *Region) Members(representative int) []int {
	pool := r.cluster.PoolOf[representative]
	switch members := r.cluster.Pools[pool]; {
	case len(members) == 1:
		return members
	case r.anchored[representative]:
		return []int{representative}
	}
	return r.sparesOf(pool)
}

// Representatives returns those of all the cluster's pools, ascending.
func (r *Region) Representatives() []int {
	var ids []int
	for pool := range r.cluster.Pools {
		ids = append(ids, r.representativesOf(pool)...)
	}
	slices.Sort(ids)
	return ids
}

// representativesOf returns each anchored member of a pool, and the first of the others.
func (r *Region) representativesOf(pool int) []int {
	members := r.cluster.Pools[pool]
	if len(members) == 1 {
		return members
	}
	spares := r.sparesOf(pool)
	return slices.Concat(lists.Filter(members, func(id int) bool { return r.anchored[id] }), spares[:min(1, len(spares))])
}

func (r *Region) sparesOf(pool int) []int {
	spares, known := r.spares[pool]
	if !known {
		spares = lists.Filter(r.cluster.Pools[pool], func(id int) bool { return !r.anchored[id] })
		r.spares[pool] = spares
	}
	return spares
}
