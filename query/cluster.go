package query

import (
	"maps"
	"slices"
)

// DefaultSpace is the cost space of a query that names none.
const DefaultSpace = "default"

// Cluster describes nodes for planning without running agents.
type Cluster struct {
	// Nodes has pools spelled out and defaults filled in.
	Nodes   []Node
	Latency Latency
	// Spaces always holds [DefaultSpace].
	Spaces    map[string]Objective
	Topology  Topology
	Endpoints []Endpoint
	// EmptyPools holds, under its name, what a member would be like of each pool with a count of 0.
	EmptyPools []Node
	// Running lists the queries that already take room, as in a snapshot.
	Running []RunningQuery
}

// Endpoint is a place that runs no work, such as a broker or a database. An
// operator without a demand may be pinned to it.
type Endpoint struct {
	Name string `json:"name"`
	Site string `json:"site,omitempty"`
}

// Places returns all that a plan may name: the nodes, and then each endpoint as a
// node without capacity or price.
func (c Cluster) Places() []Node {
	places := slices.Clip(c.Nodes)
	for _, e := range c.Endpoints {
		places = append(places, Node{Name: e.Name, Site: e.Site, Endpoint: true})
	}
	return places
}

// Node is one host.
type Node struct {
	Name string `json:"name"`
	// Site is the node's row in the latency table.
	Site     string    `json:"site,omitempty"`
	Capacity Resources `json:"capacity,omitempty"`
	// Load is the part of capacity that other work uses, from 0 to 1. It may name
	// dimensions that have no capacity, such as an engine's queue depth.
	Load Resources `json:"load,omitempty"`
	// Headroom is the part of capacity kept spare.
	Headroom float64 `json:"headroom,omitempty"`
	// Price is the cost of having the node in use.
	Price  float64           `json:"price"`
	Labels map[string]string `json:"labels,omitempty"`
	// Endpoint marks what [Cluster.Places] made of an endpoint. It takes only pins.
	Endpoint bool `json:"-"`
}

// Free returns what plans may put on the node.
func (n Node) Free() Resources {
	free := make(Resources, len(n.Capacity))
	for resource := range n.Capacity {
		free[resource] = n.free(resource)
	}
	return free
}

func (n Node) free(resource string) float64 {
	return n.Capacity[resource] * max(0, 1-n.Load[resource]-n.Headroom)
}

// Clone returns a copy that shares no memory with the node.
func (n Node) Clone() Node {
	n.Capacity, n.Load, n.Labels = maps.Clone(n.Capacity), maps.Clone(n.Load), maps.Clone(n.Labels)
	return n
}

// Alike reports whether two nodes differ in nothing but their names and sites.
func (n Node) Alike(m Node) bool {
	return n.Price == m.Price && n.Headroom == m.Headroom && n.Endpoint == m.Endpoint &&
		maps.Equal(n.Capacity, m.Capacity) && maps.Equal(n.Load, m.Load) && maps.Equal(n.Labels, m.Labels)
}
