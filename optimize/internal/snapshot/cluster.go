// Package snapshot holds what the planner knows of a cluster. A [Cluster] is built
// once and serves many requests; a [View] is the cluster as one request sees it.
package snapshot

import (
	"fmt"
	"slices"
	"sync"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/query"
)

// Node is a node as the planner sees it.
type Node struct {
	// Node.Price is what these queries would add by using the node.
	query.Node
	Coordinate costspace.Coordinate
	// Room is what the queries being planned may use in all, including what they
	// hold now. Nil means Node.Free() in every period.
	Room      query.Usage
	Admission Admission
	// Why gives the reason for an Admission other than [Open], such as "draining".
	Why string
}

// Admission says which operators a node takes.
type Admission int

// The admissions.
const (
	Open        Admission = iota
	RunningOnly           // pins, and operators that already run there
	PinsOnly
)

// Space is a cost space.
type Space struct {
	Name string
	query.Objective
	// Index finds the pools near a point. It is built on first use.
	Index func() *mapping.Index
}

// Cluster is a set of nodes at one moment. A node's id is its position in Nodes.
type Cluster struct {
	Nodes    []Node
	Spaces   map[string]*Space
	Topology query.Topology
	// Pools groups the nodes that nothing tells apart; most are pools of one.
	Pools  [][]int
	PoolOf []int
	// LowPrices returns the lowest price and the one that a tenth of the pools meet,
	// where any node costs more.
	LowPrices func() []float64

	ids      map[string]int
	hasPorts bool
	periods  []string       // those that any node's room names
	latency  *latencyMatrix // nil where RTTs come from coordinates
}

// FromCoordinates returns a cluster whose RTTs are estimated from its nodes' coordinates.
func FromCoordinates(nodes []Node, spaces map[string]query.Objective) *Cluster {
	c := newCluster(slices.Clone(nodes), spaces)
	for id := range nodes {
		c.PoolOf[id], c.Pools = id, append(c.Pools, []int{id})
	}
	return c
}

// FromTable returns a cluster whose RTTs are those of a file's latency table.
func FromTable(file query.Cluster) *Cluster {
	places := file.Places()
	nodes := make([]Node, len(places))
	for id, n := range places {
		nodes[id].Node = n
	}
	c := newCluster(nodes, file.Spaces)
	c.latency = &latencyMatrix{table: file.Latency}
	c.SetTopology(file.Topology)
	return c
}

// SetTopology gives the cluster its topology, which may tell apart nodes that were alike.
// It must come before any request.
func (c *Cluster) SetTopology(t query.Topology) {
	if c.Topology = t; c.latency == nil {
		return
	}
	c.latency, c.Pools = newLatencyMatrix(c.Nodes, c.latency.table, t), nil
	poolByKey := map[string]int{}
	for id := range c.Nodes {
		n, site := c.Nodes[id].Node, c.latency.siteOf[id]
		if id > 0 && site == c.latency.siteOf[id-1] && n.Alike(c.Nodes[id-1].Node) {
			c.PoolOf[id] = c.PoolOf[id-1] // far quicker than a key
		} else {
			n.Name, n.Site = "", ""
			key := fmt.Sprintf("%d %#v", site, n) // every field, so that a new one cannot be missed
			if _, known := poolByKey[key]; !known {
				poolByKey[key], c.Pools = len(c.Pools), append(c.Pools, nil)
			}
			c.PoolOf[id] = poolByKey[key]
		}
		c.Pools[c.PoolOf[id]] = append(c.Pools[c.PoolOf[id]], id)
	}
}

func newCluster(nodes []Node, spaces map[string]query.Objective) *Cluster {
	c := &Cluster{Nodes: nodes, Spaces: map[string]*Space{}, PoolOf: make([]int, len(nodes)), ids: make(map[string]int, len(nodes))}
	for id := range nodes {
		c.ids[nodes[id].Name] = id
		c.periods, c.hasPorts = withPeriods(c.periods, nodes[id].Room), c.hasPorts || hasPorts(&nodes[id])
	}
	c.LowPrices = sync.OnceValue(c.lowPrices)
	c.addSpace(query.DefaultSpace, query.DefaultObjective())
	for name, objective := range spaces {
		c.addSpace(name, objective)
	}
	return c
}

func (c *Cluster) addSpace(name string, objective query.Objective) {
	c.Spaces[name] = &Space{name, objective, sync.OnceValue(func() *mapping.Index {
		points := make([]costspace.Point, len(c.Pools))
		for pool, members := range c.Pools {
			points[pool] = costspace.NewPoint(c.Coordinate(members[0]), c.Nodes[members[0]].Load, objective)
		}
		return mapping.New(points)
	})}
}

func (c *Cluster) lowPrices() []float64 {
	prices := make([]float64, len(c.Pools))
	for pool, members := range c.Pools {
		prices[pool] = c.Nodes[members[0]].Price
	}
	slices.Sort(prices)
	low := slices.Compact([]float64{prices[0], prices[len(prices)/10]})
	return slices.DeleteFunc(low, func(price float64) bool { return price == prices[len(prices)-1] })
}

// ID returns a node's id, and whether the cluster has it.
func (c *Cluster) ID(name string) (int, bool) {
	id, known := c.ids[name]
	return id, known
}

// Names returns the names of some nodes.
func (c *Cluster) Names(ids []int) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = c.Nodes[id].Name
	}
	return names
}

// HasTable reports whether RTTs come from a latency table.
func (c *Cluster) HasTable() bool { return c.latency != nil }

// Coordinate returns a node's position in the latency dimensions.
func (c *Cluster) Coordinate(id int) costspace.Coordinate {
	if c.latency != nil {
		return c.latency.coordinates()[c.latency.siteOf[id]]
	}
	return c.Nodes[id].Coordinate
}

// Centre returns the mean position of some shares.
func (c *Cluster) Centre(shares Shares) costspace.Coordinate {
	var centre costspace.Coordinate
	for _, s := range shares {
		at := c.Coordinate(s.Node)
		lists.AddScaled(centre.Vec[:], at.Vec[:], s.Fraction)
	}
	return centre
}
