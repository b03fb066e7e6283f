package optimize

import (
	"github.com/settle/settle/optimize/internal/reuse"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// World is a snapshot of a cluster. It may plan several requests at once, but
// not during a call of [World.Offer].
type World struct {
	cluster *snapshot.Cluster
	offered *reuse.Catalog
	running []query.RunningQuery
}

// NewWorld returns a world whose RTTs are estimated from the nodes' coordinates.
func NewWorld(nodes []Node, spaces map[string]query.Objective) *World {
	return newWorld(snapshot.FromCoordinates(nodes, spaces))
}

// FromCluster returns a world whose RTTs are those of the cluster's table. Its running
// queries keep their room, except in a request that has a query of the same name.
func FromCluster(c query.Cluster) *World {
	w := newWorld(snapshot.FromTable(c))
	w.running = c.Running
	return w
}

func newWorld(c *snapshot.Cluster) *World { return &World{cluster: c, offered: reuse.NewCatalog(c)} }

// occupancy returns what the running queries take, but for those that are being planned.
func (w *World) occupancy(planned []query.Query) (o snapshot.Occupancy) {
	if len(w.running) == 0 {
		return o
	}
	anew := map[string]bool{}
	for _, q := range planned {
		anew[q.Name] = true
	}
	for _, q := range w.running {
		if !anew[q.Name] {
			o.AddRunning(q)
		}
	}
	return o
}

// SetTopology gives the world its jitter, egress prices and limits on bandwidth, before it
// plans anything.
func (w *World) SetTopology(t query.Topology) { w.cluster.SetTopology(t) }

// Offer makes the shareable operators of a running query available for reuse,
// except those that it reuses itself. A later offer of the same query replaces
// this one. A placement that does not match its query is ignored.
func (w *World) Offer(q query.Query, p query.Placement) { w.offered.Offer(q, p) }
