package control

import (
	"context"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// Trial says how to make a dry run. A zero field takes the agent's own setting.
type Trial struct {
	TimeLimit time.Duration
	Region    int
	Solver    allocate.Solver
}

// DryRun plans specs as a submit would, and changes nothing.
func (c *Controller) DryRun(ctx context.Context, specs []query.Query, trial Trial) (api.DryRun, error) {
	s := c.newStudy(specs...)
	s.request.Region = trial.Region
	if trial.Region != 0 {
		s.request.MaxNodes = 0
	}
	if trial.Solver != nil {
		s.solver = trial.Solver
	}
	if trial.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, trial.TimeLimit)
		defer cancel()
		s.solveTime = trial.TimeLimit
	}
	plan, err := s.plan(ctx, s.request, strict)
	if err != nil {
		return api.DryRun{}, err
	}
	run := api.DryRun{Plan: s.standalone(plan), Changes: []api.Change{}}
	for _, placed := range plan.Queries {
		running := c.Catalog.Entry(placed.Name).Live().Current.Placed()
		run.Changes = append(run.Changes, catalog.Changes(placed.Name, running, placed)...)
	}
	return run, nil
}

// Explain says why a deployment is where it is, and not on node if one is named.
func (c *Controller) Explain(ctx context.Context, d *catalog.Deployment, node string) (query.Explanation, error) {
	s := c.newStudy(d.Spec)
	if len(s.request.Running) == 0 {
		return query.Explanation{}, errLater
	}
	s.survey(ctx, []string{node}, maxSurveyed)
	region, err := s.region(ctx, s.request, tolerant)
	if err != nil {
		return query.Explanation{}, err
	}
	explanation, err := region.Explain(s.measurements(tolerant), s.request.Running[0], node)
	explanation.RestartCost = c.restartCost(d)
	return explanation, err
}

// Snapshot returns the living nodes as a cluster file has them, without what the
// queries use. RTTs that no node has measured come from coordinates.
func (c *Controller) Snapshot(ctx context.Context) query.Cluster {
	s := c.newStudy()
	living := s.members.Living()
	s.survey(ctx, living, len(living))
	cluster := query.Cluster{Spaces: s.spaces, Latency: query.Latency{Sites: map[string]int{}}}
	for i, name := range living {
		n, _ := s.Node(name)
		row := make([]float64, len(living))
		for j, other := range living {
			row[j] = min(s.RTT(name, other), maxRTTMs) // a file has no way to say unreachable
		}
		cluster.Nodes = append(cluster.Nodes, n)
		cluster.Latency.Sites[name], cluster.Latency.Ms = i, append(cluster.Latency.Ms, row)
	}
	return cluster
}
