package optimize

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/query"
)

// Region is a request together with the nodes that it may use. Its methods are
// not safe for concurrent use.
type Region struct {
	world   *World
	request Request
	jobs    []*job
	planned map[string]*job // by name
	// findTime is what FindRegion took, which counts towards a plan's time.
	findTime time.Duration

	// anchored holds the nodes that some job is tied to, which makes them unlike
	// the rest of their pool. Of those, pinned ones are in use whatever the plan,
	// and paid ones hold work of other queries.
	anchored, pinned, paid map[int]bool
	spares                 map[int][]int // by pool: its members that are not anchored

	// growth multiplies the number of candidates; whole says that they are all nodes.
	growth int
	whole  bool
	// last holds the placements of the latest plan.
	last []query.Placement
}

// FindRegion chooses the nodes among which to place a request's queries. It
// returns a [*NoPlacementError] if some operator has no node that it may run on.
func (w *World) FindRegion(req Request) (*Region, error) {
	began := time.Now()
	r := w.emptyRegion(req)
	if err := r.addJobs(); err != nil {
		return nil, err
	}
	v := r.view(Measurements{})
	shared := r.findShared()
	if len(v.obstacles()) > 0 {
		r.anchor()
		return nil, &NoPlacementError{Reasons: v.diagnose(), Proven: true}
	}
	for _, j := range r.jobs {
		if j.tempted {
			v.addWants(j, shared[j])
		}
	}
	r.anchor()
	r.survey()
	r.findTime = time.Since(began)
	return r, nil
}

func (w *World) emptyRegion(req Request) *Region {
	return &Region{
		world: w, request: req, growth: 1,
		anchored: map[int]bool{}, pinned: map[int]bool{}, paid: map[int]bool{}, spares: map[int][]int{},
	}
}

func (r *Region) addJobs() error {
	if len(r.request.Queries) == 0 {
		return errors.New("there is no query to plan")
	}
	r.planned = map[string]*job{}
	for i := range r.request.Queries {
		q := &r.request.Queries[i]
		if r.plans(q.Name) {
			return fmt.Errorf("two queries are named %s; rename one", q.Name)
		}
		j, err := r.world.newJob(q, r.request)
		if err != nil {
			return err
		}
		r.jobs, r.planned[q.Name] = append(r.jobs, j), j
	}
	return nil
}

// anchor records the nodes that the jobs are tied to.
func (r *Region) anchor() {
	for _, j := range r.jobs {
		j.anchors = sortedSet(j.anchors)
		for _, id := range j.anchors {
			r.anchored[id] = true
		}
		for _, id := range j.pins {
			r.pinned[id] = true
		}
		for _, readers := range j.readers {
			for _, reader := range readers {
				for _, p := range reader.parts {
					r.paid[p.node] = true
				}
			}
		}
	}
}

// Nodes returns the names of the region's nodes, sorted.
func (r *Region) Nodes() []string {
	var ids []int
	for _, leader := range r.leaders() {
		ids = append(ids, r.members(leader)...)
	}
	return sortedSet(r.world.names(ids))
}

// leaders returns the candidates of all jobs.
func (r *Region) leaders() []int {
	if r.whole {
		return r.jobs[0].nodes
	}
	var ids []int
	for _, j := range r.jobs {
		ids = append(ids, j.nodes...)
	}
	return sortedSet(ids)
}

// leadersOf returns the nodes that stand for a pool: each anchored member, and
// the first of the others.
func (r *Region) leadersOf(pool int) []int {
	members := r.world.pools[pool]
	if len(members) == 1 {
		return members
	}
	spares := r.sparesOf(pool)
	return slices.Concat(filter(members, func(id int) bool { return r.anchored[id] }), spares[:min(1, len(spares))])
}

// members returns the interchangeable nodes that a leader stands for.
func (r *Region) members(leader int) []int {
	pool := r.world.poolOf[leader]
	switch members := r.world.pools[pool]; {
	case len(members) == 1:
		return members
	case r.anchored[leader]:
		return []int{leader}
	}
	return r.sparesOf(pool)
}

func (r *Region) sparesOf(pool int) []int {
	spares, known := r.spares[pool]
	if !known {
		spares = filter(r.world.pools[pool], func(id int) bool { return !r.anchored[id] })
		r.spares[pool] = spares
	}
	return spares
}

// everyLeader returns the leaders of all pools, ascending.
func (r *Region) everyLeader() []int {
	var ids []int
	for pool := range r.world.pools {
		ids = append(ids, r.leadersOf(pool)...)
	}
	slices.Sort(ids)
	return ids
}

// growthFactor makes a region reach a large cluster in a few rounds.
const growthFactor = 4

// grow widens a region that is not whole yet.
func (r *Region) grow() {
	r.growth *= growthFactor
	r.survey()
}
