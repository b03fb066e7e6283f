package query

// DefaultSpace is the cost space of a query that names none.
const DefaultSpace = "default"

// Cluster describes nodes for planning without running agents.
type Cluster struct {
	// Nodes has pools spelled out and defaults filled in.
	Nodes   []Node
	Latency Latency
	// Spaces always holds [DefaultSpace].
	Spaces map[string]Objective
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
}

// Free returns what plans may put on the node.
func (n Node) Free() Resources {
	free := make(Resources, len(n.Capacity))
	for resource, capacity := range n.Capacity {
		free[resource] = capacity * max(0, 1-n.Load[resource]-n.Headroom)
	}
	return free
}
