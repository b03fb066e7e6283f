package optimize

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/query"
)

// World is a snapshot of a cluster. It may plan several requests at once, but
// not during a call of [World.Offer]. A node's id is its position in nodes.
type World struct {
	nodes    []Node
	ids      map[string]int
	spaces   map[string]query.Objective
	periods  []string // those that any node's room names
	topology query.Topology
	atlas    *atlas // nil where RTTs come from coordinates

	// pools groups the nodes that nothing tells apart; most are pools of one.
	pools  [][]int
	poolOf []int
	// bargains returns the prices up to which a node is worth a detour.
	bargains func() []float64

	mu      sync.Mutex
	indexes map[string]*mapping.Index // over pools, by cost space
	offered catalog
}

// NewWorld returns a world whose RTTs are estimated from the nodes' coordinates.
func NewWorld(nodes []Node, spaces map[string]query.Objective) *World {
	w := newWorld(slices.Clone(nodes), spaces)
	for id := range nodes {
		w.poolOf[id], w.pools = id, append(w.pools, []int{id})
	}
	return w
}

// FromCluster returns a world whose RTTs are those of the cluster's table.
func FromCluster(c query.Cluster) *World {
	c.Nodes = c.Places()
	nodes := make([]Node, len(c.Nodes))
	for id, n := range c.Nodes {
		nodes[id].Node = n
	}
	w := newWorld(nodes, c.Spaces)
	w.atlas, w.topology = newAtlas(c), c.Topology
	poolByKey := map[string]int{}
	for id, n := range c.Nodes {
		site := w.atlas.siteOf[id]
		if id > 0 && site == w.atlas.siteOf[id-1] && n.Alike(c.Nodes[id-1]) {
			w.poolOf[id] = w.poolOf[id-1]
		} else {
			n.Name, n.Site = "", ""
			key := fmt.Sprintf("%d %#v", site, n)
			if _, known := poolByKey[key]; !known {
				poolByKey[key], w.pools = len(w.pools), append(w.pools, nil)
			}
			w.poolOf[id] = poolByKey[key]
		}
		w.pools[w.poolOf[id]] = append(w.pools[w.poolOf[id]], id)
	}
	return w
}

// SetTopology gives the world its jitter, egress prices and limits on bandwidth.
func (w *World) SetTopology(t query.Topology) { w.topology = t }

func newWorld(nodes []Node, spaces map[string]query.Objective) *World {
	w := &World{
		nodes: nodes, ids: make(map[string]int, len(nodes)), poolOf: make([]int, len(nodes)),
		spaces:  map[string]query.Objective{query.DefaultSpace: query.DefaultObjective()},
		indexes: map[string]*mapping.Index{},
	}
	maps.Copy(w.spaces, spaces)
	for id := range nodes {
		w.ids[nodes[id].Name] = id
		w.periods = withPeriods(w.periods, nodes[id].Room)
	}
	w.bargains = sync.OnceValue(w.lowPrices)
	return w
}

// withPeriods adds the periods that a usage names to a list.
func withPeriods(periods []string, usage query.Usage) []string {
	for period := range usage {
		if period != query.OtherPeriods && !slices.Contains(periods, period) {
			periods = append(periods, period)
		}
	}
	return periods
}

// lowPrices returns the lowest price and the one that a tenth of the nodes meet,
// where any node costs more.
func (w *World) lowPrices() []float64 {
	prices := make([]float64, len(w.pools))
	for pool, members := range w.pools {
		prices[pool] = w.nodes[members[0]].Price
	}
	slices.Sort(prices)
	low := slices.Compact([]float64{prices[0], prices[len(prices)/10]})
	return slices.DeleteFunc(low, func(price float64) bool { return price == prices[len(prices)-1] })
}

// rtt returns ms between two different nodes, and whether that is an estimate.
func (w *World) rtt(a, b int) (ms float64, estimated bool) {
	if w.atlas != nil {
		return w.atlas.rtt(w.atlas.siteOf[a], w.atlas.siteOf[b])
	}
	return w.nodes[a].Coordinate.RTT(w.nodes[b].Coordinate), true
}

func (w *World) coordinate(id int) costspace.Coordinate {
	if w.atlas != nil {
		return w.atlas.coordinates()[w.atlas.siteOf[id]]
	}
	return w.nodes[id].Coordinate
}

func (w *World) point(id int, o query.Objective) costspace.Point {
	return costspace.NewPoint(w.coordinate(id), w.nodes[id].Load, o)
}

// index returns the Hilbert index of a cost space, which it builds on first use.
func (w *World) index(space string) *mapping.Index {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.indexes[space] == nil {
		points := make([]costspace.Point, len(w.pools))
		for pool, members := range w.pools {
			points[pool] = w.point(members[0], w.spaces[space])
		}
		w.indexes[space] = mapping.New(points)
	}
	return w.indexes[space]
}

func (w *World) names(ids []int) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = w.nodes[id].Name
	}
	return names
}
