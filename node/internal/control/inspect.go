package control

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// Explain says why a deployment is where it is, and not on node if one is named.
func (c *Controller) Explain(ctx context.Context, d *catalog.Deployment, node string) (query.Explanation, error) {
	s := c.newScheduler(d.Spec)
	if len(s.request.Running) == 0 {
		return query.Explanation{}, errLater
	}
	s.barred = c.damper.Barred(time.Now())
	s.survey(ctx, []string{node}, maxSurveyed)
	region, err := s.region(ctx, s.request, tolerant)
	if err != nil {
		return query.Explanation{}, err
	}
	explanation, err := region.Explain(s.measurements(tolerant), s.request.Running[0], node)
	// Another shape would cost as much more as the planner says, on top of the query's one cost.
	cost := c.Prices().Cost(c.Catalog.Entry(d.Spec.Name))
	for i := range explanation.RunnersUp {
		explanation.RunnersUp[i].Cost += cost.Total() - explanation.Cost
	}
	explanation.Cost, explanation.Price, explanation.RestartCost = cost.Total(), cost.Price, c.restartCost(d)
	return explanation, err
}

// Snapshot returns the living nodes as a cluster file has them, and what the queries
// take of them. RTTs that no node has measured come from coordinates.
func (c *Controller) Snapshot(ctx context.Context) query.Cluster {
	s := c.newScheduler()
	living := s.members.Living()
	cluster := query.Cluster{Spaces: s.spaces}
	for _, e := range s.view.Endpoints() {
		s.endpoints = append(s.endpoints, e.Name)
	}
	s.locateEndpoints(ctx) // before the rest are asked, since only these few need to connect
	s.endpoints = nil
	s.survey(ctx, living, len(living))
	for _, name := range living {
		n, _ := s.Node(name)
		cluster.Nodes = append(cluster.Nodes, n)
	}
	cluster.Endpoints = slices.DeleteFunc(s.view.Endpoints(), func(e query.Endpoint) bool { _, located := s.located[e.Name]; return !located })
	rtts, places := map[[2]string]float64{}, cluster.Places()
	for i, a := range places {
		for _, b := range places[:i] {
			rtts[pair(a.Name, b.Name)] = min(s.RTT(a.Name, b.Name), maxRTTMs) // a file has no way to say unreachable
		}
	}
	cluster.Latency, cluster.Topology = s.bySite(rtts), among(s.measuredTopology(), places)
	for _, e := range c.Catalog.Entries() {
		if d := e.Live().Current; d != nil {
			cluster.Running = append(cluster.Running, cluster.Topology.Running(d.Placed(), s))
		}
	}
	return cluster
}

// among leaves out the sites where no place stands, and their links, which a cluster
// file would refuse as misspelt.
func among(t query.Topology, places []query.Node) query.Topology {
	inUse := map[string]bool{}
	for _, place := range places {
		inUse[place.Site] = true
	}
	t.Sites, t.Links = maps.Clone(t.Sites), maps.Clone(t.Links)
	maps.DeleteFunc(t.Sites, func(site string, _ query.Site) bool { return !inUse[site] })
	maps.DeleteFunc(t.Links, func(ends [2]string, _ query.Link) bool { return !inUse[ends[0]] || !inUse[ends[1]] })
	return t
}
