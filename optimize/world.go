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
}

// NewWorld returns a world whose RTTs are estimated from the nodes' coordinates.
func NewWorld(nodes []Node, spaces map[string]query.Objective) *World {
	return newWorld(snapshot.FromCoordinates(nodes, spaces))
}

// FromCluster returns a world whose RTTs are those of the cluster's table.
func FromCluster(c query.Cluster) *World { return newWorld(snapshot.FromTable(c)) }

func newWorld(c *snapshot.Cluster) *World { return &World{c, reuse.NewCatalog(c)} }

// SetTopology gives the world its jitter, egress prices and limits on bandwidth, before it
// plans anything.
func (w *World) SetTopology(t query.Topology) { w.cluster.SetTopology(t) }

// Offer makes the shareable operators of a running query available for reuse,
// except those that it reuses itself. A later offer of the same query replaces
// this one. A placement that does not match its query is ignored.
func (w *World) Offer(q query.Query, p query.Placement) { w.offered.Offer(q, p) }
