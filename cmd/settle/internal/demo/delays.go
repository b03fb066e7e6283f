package demo

import (
	"sync"
	"time"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

// delays returns the RTT between two nodes: the table's or, where it has none, an
// estimate from coordinates fitted to it.
func delays(cluster query.Cluster) func(from, to string) time.Duration {
	index := make(map[string]int, len(cluster.Nodes))
	for i, n := range cluster.Nodes {
		index[n.Name] = i
	}
	measured := func(i, j int) (ms float64, known bool) {
		return cluster.Latency.Between(cluster.Nodes[i].Site, cluster.Nodes[j].Site)
	}
	fitted := sync.OnceValue(func() []costspace.Coordinate { return costspace.Fit(len(cluster.Nodes), measured) })
	return func(from, to string) time.Duration {
		i, j := index[from], index[to]
		if i == j {
			return 0
		}
		ms, known := measured(i, j)
		if !known {
			ms = fitted()[i].RTT(fitted()[j])
		}
		return time.Duration(ms * float64(time.Millisecond))
	}
}
