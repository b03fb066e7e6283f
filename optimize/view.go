package optimize

import (
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

var never = math.Inf(1)

// view is the world as one call sees it: corrected by measurements, and with
// resources as vectors. It implements [query.Network].
type view struct {
	world    *World
	region   *Region
	measured Measurements
	fresh    map[int]*Node

	dimensions []allocate.Dimension
	periods    []string // those that the queries name
	hosts      map[int]*host
	grids      map[*job]*grid
}

// host is a node in a view.
type host struct {
	*Node
	id   int
	room query.Usage
	free []float64 // by dimension
	// price is 0 where another query is known to pay it.
	price     float64
	penalties map[string]float64 // ms, by cost space
}

func (r *Region) view(m Measurements) *view {
	v := &view{world: r.world, region: r, measured: m, fresh: map[int]*Node{}, hosts: map[int]*host{}, grids: map[*job]*grid{}}
	resources := map[string]bool{}
	for _, j := range r.jobs {
		v.periods = append(v.periods, j.query.Periods...)
		for i := range j.query.Operators {
			for resource := range j.query.Operators[i].Demand {
				resources[resource] = true
			}
		}
	}
	v.periods = sortedSet(v.periods)
	periods := slices.Concat(v.periods, r.world.periods)
	for i := range m.Nodes {
		if id, known := r.world.ids[m.Nodes[i].Name]; known {
			v.fresh[id], periods = &m.Nodes[i], withPeriods(periods, m.Nodes[i].Room)
		}
	}
	if len(periods) == 0 {
		periods = []string{query.OtherPeriods}
	}
	for _, period := range sortedSet(periods) {
		for _, resource := range slices.Sorted(maps.Keys(resources)) {
			v.dimensions = append(v.dimensions, allocate.Dimension{Resource: resource, Period: period})
		}
	}
	return v
}

func (v *view) node(id int) *Node {
	if n := v.fresh[id]; n != nil {
		return n
	}
	return &v.world.nodes[id]
}

func (v *view) host(id int) *host {
	if h := v.hosts[id]; h != nil {
		return h
	}
	h := &host{Node: v.node(id), id: id}
	if h.room = h.Room; h.room == nil {
		h.room = query.Usage{query.OtherPeriods: h.Free()}
	}
	if !v.region.paid[id] {
		h.price = h.Price
	}
	h.free = v.freeVector(h.room)
	v.hosts[id] = h
	return h
}

// freeVector lays a room out by dimension. A period that only other nodes name
// must not bind this one, so it gets the sum of the periods that do.
func (v *view) freeVector(room query.Usage) []float64 {
	binding := withPeriods(slices.Clip(v.periods), room)
	free := make([]float64, len(v.dimensions))
	for d, dimension := range v.dimensions {
		if len(binding) == 0 || slices.Contains(binding, dimension.Period) {
			free[d] = max(0, room.In(dimension.Period)[dimension.Resource])
			continue
		}
		for _, period := range binding {
			free[d] += max(0, room.In(period)[dimension.Resource])
		}
	}
	return free
}

func (v *view) demand(x *query.Vertex) []float64 {
	demand := make([]float64, len(v.dimensions))
	for d, dimension := range v.dimensions {
		demand[d] = x.Demand.In(dimension.Period)[dimension.Resource]
	}
	return demand
}

// penalty returns the ms added to each of a job's streams into the host.
func (h *host) penalty(j *job) float64 {
	if len(h.Load) == 0 {
		return 0
	}
	ms, known := h.penalties[j.space]
	if !known {
		if h.penalties == nil {
			h.penalties = map[string]float64{}
		}
		ms = j.objective.Penalty(h.Load)
		h.penalties[j.space] = ms
	}
	return ms
}

// wholeFit is the fit from which a demand counts as fitting whole, despite rounding.
const wholeFit = 1 - 1e-6

// fit returns how many times a demand fits in what is free, less what is used.
// Used may be nil.
func fit(demand, free, used []float64) float64 {
	times := never
	for d, amount := range demand {
		if amount > 0 {
			left := free[d]
			if used != nil {
				left = max(0, left-used[d])
			}
			times = min(times, left/amount)
		}
	}
	return times
}

// holds reports whether a node on which a vertex has this fit can take a share of it.
func holds(x *query.Vertex, fit float64) bool {
	return fit >= wholeFit || (fit > 0 && x.Splits())
}

// lookUp returns ms between two nodes, and whether that is an estimate.
func (v *view) lookUp(a, b int) (ms float64, estimated bool) {
	if a == b {
		return 0, false
	}
	if v.measured.RTT != nil {
		// One order for both directions keeps the answer symmetric.
		if ms, known := v.measured.RTT(v.world.nodes[min(a, b)].Name, v.world.nodes[max(a, b)].Name); known && ms >= 0 {
			return ms, false
		}
	}
	return v.world.rtt(a, b)
}

func (v *view) rtt(a, b int) float64 {
	ms, _ := v.lookUp(a, b)
	return ms
}

// meanRTT returns the ms from a node to some shares, weighted by share.
func (v *view) meanRTT(id int, parts []part) float64 {
	var ms float64
	for _, p := range parts {
		ms += p.fraction * v.rtt(id, p.node)
	}
	return ms
}

// leastRTT returns the ms from a node to the nearest of some shares.
func (v *view) leastRTT(id int, parts []part) float64 {
	ms := never
	for _, p := range parts {
		ms = min(ms, v.rtt(id, p.node))
	}
	return ms
}

// carried returns the cost of a stream over a distance. Even a stream of no
// weight cannot cross between nodes that do not reach each other.
func carried(weight, ms float64) float64 {
	if ms == never {
		return never
	}
	return weight * ms
}

// Node implements [query.Network].
func (v *view) Node(name string) (query.Node, bool) {
	id, known := v.world.ids[name]
	if !known {
		return query.Node{}, false
	}
	return v.node(id).Node, true
}

// RTT implements [query.Network].
func (v *view) RTT(a, b string) float64 {
	i, hasA := v.world.ids[a]
	j, hasB := v.world.ids[b]
	if !hasA || !hasB {
		return never
	}
	return v.rtt(i, j)
}
