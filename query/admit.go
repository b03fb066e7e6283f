package query

import (
	"maps"
	"slices"

	"github.com/settle/settle/internal/fault"
)

// Admit checks that the cluster has every node and space that the queries name.
// The error is an [*InputError].
func (c Cluster) Admit(queries []Query) error {
	var faults fault.List
	at := func(field string) failFunc {
		return func(format string, args ...any) { faults.Addf(0, field, format, args...) }
	}
	names := c.names()
	for _, q := range queries {
		names.checkSpace(q.Space, &faults, at("["+q.Name+"].space"))
		for _, op := range q.Operators {
			names.checkPin(op.Node, &faults, at("["+q.Name+"].operators["+op.Name+"].node"))
		}
	}
	return inputError(&faults)
}

// failFunc records a fault at a place that the caller knows.
type failFunc func(format string, args ...any)

// clusterNames holds what a query may refer to, sorted.
type clusterNames struct {
	nodes, spaces []string
	// inventory is set where labels and resources are checked too.
	inventory *inventory
}

func (c Cluster) names() *clusterNames {
	nodes := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		nodes[i] = node.Name
	}
	slices.Sort(nodes)
	return &clusterNames{nodes: nodes, spaces: slices.Sorted(maps.Keys(c.Spaces))}
}

func (n *clusterNames) checkPin(node string, faults *fault.List, fail failFunc) {
	if _, known := slices.BinarySearch(n.nodes, node); !known && node != "" {
		fail("unknown node %s; %s", fault.Quote(node), faults.Hint(node, slices.Values(n.nodes)))
	}
}

func (n *clusterNames) checkSpace(space string, faults *fault.List, fail failFunc) {
	if space != "" && space != DefaultSpace && !slices.Contains(n.spaces, space) {
		fail("unknown space %s; %s", fault.Quote(space), faults.Hint(space, slices.Values(n.spaces)))
	}
}
