package snapshot

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// Measurements hold what was learnt about a region after it was found.
type Measurements struct {
	// Nodes replace the region's nodes of the same name.
	Nodes []Node
	// RTT returns ms between two different nodes, +Inf where they cannot reach each
	// other, or false to fall back on what the world knows. It may be nil.
	RTT func(a, b string) (ms float64, known bool)
	// Topology, unless nil, replaces the world's.
	Topology *query.Topology
}

// View is a cluster as one request sees it: corrected by measurements, and with
// resources as vectors. It is not safe for concurrent use.
type View struct {
	*Cluster
	Measured Measurements
	// Topology is the measured one, or else the cluster's.
	Topology query.Topology
	// Dimensions names the entries of each vector of demand or room.
	Dimensions []allocate.Dimension
	// IgnoreLimits lifts those on bandwidth and delay, to find out what they cost.
	IgnoreLimits bool

	limited    bool
	onlyRTTs   bool // the topology states nothing
	fresh      map[int]*Node
	paid       map[int]bool
	queries    []query.Query
	occupied   []map[string]query.Usage
	periods    []string // those that the queries or the calendar name
	allPeriods []string // and those that nodes do
	free       map[int][]float64
	penalties  map[nodeInSpace]float64
}

type nodeInSpace struct {
	id    int
	space *Space
}

// View returns the cluster as some queries see it. The nodes in paid hold the work
// of other queries, and so cost nothing more.
func (c *Cluster) View(queries []query.Query, paid []int, m Measurements) *View {
	v := &View{
		Cluster: c, queries: queries, Measured: m, Topology: *cmp.Or(m.Topology, &c.Topology),
		fresh: map[int]*Node{}, paid: map[int]bool{}, free: map[int][]float64{}, penalties: map[nodeInSpace]float64{},
	}
	v.onlyRTTs, v.limited = v.Topology.IsZero(), c.hasPorts || limitsSites(v.Topology)
	for _, id := range paid {
		v.paid[id] = true
	}
	for i := range m.Nodes {
		if id, known := c.ids[m.Nodes[i].Name]; known {
			v.fresh[id], v.limited = &m.Nodes[i], v.limited || hasPorts(&m.Nodes[i])
		}
	}
	v.Topology.Calendar = v.Topology.Calendar.Or(queries)
	v.setDimensions()
	return v
}

// Node returns a node as last measured.
func (v *View) Node(id int) *Node {
	if n := v.fresh[id]; n != nil {
		return n
	}
	return &v.Nodes[id]
}

// Price returns what it adds to a plan's cost to use a node.
func (v *View) Price(id int) float64 {
	if v.paid[id] || v.Occupied(id) {
		return 0
	}
	return v.Node(id).Price
}

// Penalty returns the ms that a node's load adds to each stream into it.
func (v *View) Penalty(space *Space, id int) float64 {
	load := v.Node(id).Load
	if len(load) == 0 {
		return 0
	}
	ms, known := v.penalties[nodeInSpace{id, space}]
	if !known {
		ms = space.Penalty(load)
		v.penalties[nodeInSpace{id, space}] = ms
	}
	return ms
}

// RTT returns ms between two nodes, and whether that is an estimate.
func (v *View) RTT(a, b int) (ms float64, estimated bool) {
	if a == b {
		return 0, false
	}
	if v.Measured.RTT != nil {
		// One order for both directions keeps the answer symmetric.
		if ms, known := v.Measured.RTT(v.Nodes[min(a, b)].Name, v.Nodes[max(a, b)].Name); known && ms >= 0 {
			return ms, false
		}
	}
	if v.latency != nil {
		return v.latency.rtt(v.latency.siteOf[a], v.latency.siteOf[b])
	}
	return v.Nodes[a].Coordinate.RTT(v.Nodes[b].Coordinate), true
}

// RTTs fills ms with the RTT from a node to each of some others.
func (v *View) RTTs(from int, to []int, ms []float64) {
	var stated []float64 // the table's row, where it has the last word
	if m := v.latency; m != nil && v.Measured.RTT == nil && m.rows[m.siteOf[from]] >= 0 {
		stated = m.table.Ms[m.rows[m.siteOf[from]]]
	}
	for k, id := range to {
		if stated != nil && id != from {
			if column := v.latency.rows[v.latency.siteOf[id]]; column >= 0 && stated[column] > 0 {
				ms[k] = stated[column]
				continue
			}
		}
		ms[k], _ = v.RTT(from, id)
	}
}

// Hop returns the way from one node to another.
func (v *View) Hop(from, to int) query.Hop {
	ms, _ := v.RTT(from, to)
	if v.onlyRTTs {
		return query.Hop{RTTMs: ms}
	}
	return v.Topology.Hop(v.Node(from).Node, v.Node(to).Node, ms)
}

// Symmetric reports whether every hop is the same in both directions.
func (v *View) Symmetric() bool { return v.onlyRTTs }

// Site returns a number that is equal for nodes whose hops to all others are.
func (v *View) Site(id int) int {
	if v.latency == nil || v.Measured.RTT != nil || v.Measured.Topology != nil {
		return id
	}
	return v.latency.siteOf[id]
}

// NumberSites numbers the sites of some nodes from 0. It returns each node's, and the first
// and the last node of each site.
func (v *View) NumberSites(ids []int) (sites, first, last []int) {
	numbers := map[int]int{}
	for _, id := range ids {
		site, known := numbers[v.Site(id)]
		if !known {
			site, first, last = len(first), append(first, id), append(last, id)
			numbers[v.Site(id)] = site
		}
		sites, last[site] = append(sites, site), id
	}
	return sites, first, last
}

// PoolsHold reports whether the members of each pool are still alike, which
// measurements may end.
func (v *View) PoolsHold() bool {
	return len(v.Pools) == len(v.Nodes) || (v.Measured.RTT == nil && len(v.Measured.Nodes) == 0 && v.Measured.Topology == nil)
}

// HasLabel reports whether any node has a value for a label.
func (v *View) HasLabel(label string) bool {
	return slices.ContainsFunc(v.Nodes, func(n Node) bool { return n.Labels[label] != "" })
}

// Network returns the view by node name, as query prices and checks plans.
func (v *View) Network() query.Network { return network{v} }

// Checker returns one for the view's rooms and limits. Running is as [query.Checker.Provider].
func (v *View) Checker(running func(string) (query.Query, query.Placement, bool)) query.Checker {
	room := func(node string) query.Usage { return v.Room(v.ids[node]) }
	return query.Checker{Network: v.Network(), Topology: v.Topology, Provider: running, Room: room}
}

type network struct{ view *View }

func (n network) Node(name string) (query.Node, bool) {
	id, known := n.view.ids[name]
	if !known {
		return query.Node{}, false
	}
	return n.view.Node(id).Node, true
}

func (n network) RTT(a, b string) float64 {
	i, hasA := n.view.ids[a]
	j, hasB := n.view.ids[b]
	if !hasA || !hasB {
		return math.Inf(1)
	}
	ms, _ := n.view.RTT(i, j)
	return ms
}
