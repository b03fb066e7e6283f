package demo

import (
	"sync"
	"time"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

// delays returns the RTT between two nodes or endpoints: the table's or, where it has none, an
// estimate from coordinates fitted to it.
func delays(cluster query.Cluster) func(from, to string) time.Duration {
	places := cluster.Places()
	index := make(map[string]int, len(places))
	for i, n := range places {
		index[n.Name] = i
	}
	measured := func(i, j int) (ms float64, known bool) {
		return cluster.Latency.Between(places[i].Site, places[j].Site)
	}
	fitted := sync.OnceValue(func() []costspace.Coordinate { return costspace.Fit(len(places), measured) })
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
