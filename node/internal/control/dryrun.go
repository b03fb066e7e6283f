package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

// Trial says how to make a dry run. A zero field takes the agent's own setting.
type Trial struct {
	TimeLimit time.Duration
	Region    int
	Solver    allocate.Solver
}

// DryRun plans specs as submitting them in that order would, and changes nothing.
func (c *Controller) DryRun(ctx context.Context, specs []query.Query, trial Trial) (api.DryRun, error) {
	run := api.DryRun{Changes: []api.Change{}}
	earlier := newPending()
	deadline := time.Now().Add(trial.TimeLimit)
	if trial.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	var s *scheduler
	var deployments []*catalog.Deployment
	for i, spec := range specs {
		e := c.Catalog.Entry(spec.Name)
		imagined, disturbed := earlier.entries[spec.Name]
		if e.Stored, e.Digest = e.Live(), catalog.Digest(&spec); disturbed {
			e.Stored.Current = imagined.Stored.Current
		}
		old := e.Stored.Current
		if !disturbed && old != nil && old.Digest == e.Digest {
			same := *old
			same.Plan = *c.Prices().Plan(e)
			deployments = append(deployments, &same)
			continue
		}
		s = c.newScheduler(spec).following(s, earlier)
		if disturbed {
			s.startFrom(old)
		}
		if s.request.Region, s.solver = trial.Region, cmp.Or(trial.Solver, s.solver); trial.Region != 0 {
			s.request.MaxNodes = 0
		}
		if trial.TimeLimit > 0 {
			s.solveTime = time.Until(deadline) / time.Duration(len(specs)-i)
			s.solveTime = max(time.Millisecond, s.solveTime-s.solveTime/repairSpeedup) // leaving some for its stages
		}
		j := job{entry: e, need: need{cause: catalog.Submit, spec: spec}}
		p, err := s.propose(ctx, j)
		if isNoPlacement(err) && !disturbed {
			if cleared, failure := s.findRoom(ctx, j, func(involved []catalog.Entry) bool { return len(involved) > 0 }); failure == nil {
				p, earlier, err = cleared.proposal, cleared.after, nil
				cleared.describe(&run)
			}
		}
		if err != nil {
			return api.DryRun{}, err
		}
		deployments = append(deployments, p.next)
		run.Changes = append(run.Changes, catalog.Changes(spec.Name, old.Placed(), p.next.Placed())...)
		run.Stages = append(run.Stages, p.describeStages(old)...)
		run.Warnings = append(run.Warnings, old.Discards(spec, p.next)...)
		earlier.add(s.view, e, p.next)
	}
	v := c.network()
	deployments = c.outcome(v, deployments, earlier)
	run.Plan = c.combine(deployments, earlier)
	earlier.links.Add(1, v.Booked())
	run.Links = earlier.links.Fullness(v.Held(deployments...))
	return run, nil
}

// following returns s as it would be after the earlier queries. It keeps what the last
// scheduler has heard from nodes that neither query runs on, which would answer the same.
func (s *scheduler) following(last *scheduler, earlier pending) *scheduler {
	s.pending = earlier
	if slices.ContainsFunc(s.request.Queries[0].Operators, func(op query.Operator) bool { return op.Signature != "" }) {
		maps.Copy(s.providers, earlier.entries)
		maps.DeleteFunc(s.providers, func(_ string, e catalog.Entry) bool { return e.Stored.Current == nil })
	}
	if last != nil && len(last.asked) <= maxSurveyed/2 && slices.Equal(last.endpoints, s.endpoints) {
		own := slices.Concat(s.hosts(), last.hosts())
		s.asked = slices.DeleteFunc(last.asked, func(node string) bool { return slices.Contains(own, node) })
		s.replies, s.rtts, s.jitters = last.replies, last.rtts, last.jitters
		maps.DeleteFunc(s.replies, func(node string, _ peer.SurveyReply) bool { return slices.Contains(own, node) })
	}
	return s
}

// startFrom has the scheduler's query run as an earlier one of a dry run would leave it, if at all.
func (s *scheduler) startFrom(d *catalog.Deployment) {
	s.request.Running, s.request.Readers, s.held = nil, nil, map[string]query.Usage{}
	if s.started[s.names()[0]] = d; d != nil {
		s.request.Running = []query.Placement{d.Placed()}
	}
	for _, node := range d.Hosts() {
		s.held[node] = claims(d, node).Sum()
	}
	s.imagine(s.pending)
}

// outcome returns a dry run's deployments as its later queries leave them.
func (c *Controller) outcome(v network.View, deployments []*catalog.Deployment, all pending) (left []*catalog.Deployment) {
	spaces, _ := c.Catalog.Spaces()
	for _, d := range deployments {
		e, changed := all.entries[d.Spec.Name]
		if changed && e.Stored.Current != d {
			if d = e.Stored.Current; d == nil {
				continue
			}
			d.Plan.Breakdown = streamCost(d, v.Topology, v, spaces)
		}
		left = append(left, d)
	}
	return left
}

// describe adds what making room does to other queries.
func (c clearing) describe(run *api.DryRun) {
	for _, m := range slices.Concat(c.waves...) {
		if run.Changes = append(run.Changes, catalog.Changes(m.Query, m.From.Deployment.Placed(), m.To.Deployment.Placed())...); displaces(m) {
			run.Warnings = append(run.Warnings, "query "+m.Query+" would be displaced by query "+c.newcomer.Query+", and lose its state")
		}
	}
}

// describeStages lists the steps of a move from old, if it takes more than one.
func (p proposal) describeStages(old *catalog.Deployment) (stages []api.Stage) {
	if len(p.stages) == 0 {
		return nil
	}
	name := p.next.Spec.Name
	for _, next := range slices.Concat(p.stages, []*catalog.Deployment{p.next}) {
		stages = append(stages, api.Stage{Query: name, Cost: next.Plan.Cost, Changes: catalog.Changes(name, old.Placed(), next.Placed())})
		old = next
	}
	return stages
}

// combine returns the plans of single queries as one, at the cost that they have once all run.
func (c *Controller) combine(deployments []*catalog.Deployment, all pending) query.Plan {
	if len(deployments) == 1 {
		return deployments[0].Plan
	}
	sum := query.Plan{
		Status: query.Feasible, Scope: query.ScopeRegion, Solver: deployments[0].Plan.Solver,
		Notes: []string{"the queries are planned one after another, as a submit places them"},
	}
	r, demands := c.roster(), map[string]query.Usage{}
	for _, d := range deployments {
		plan := d.Plan
		sum.Queries, sum.Region, sum.Notes = append(sum.Queries, plan.Queries...), append(sum.Region, plan.Region...), append(sum.Notes, plan.Notes...)
		plan.Breakdown.Price = 0 // the queries share it, as below
		sum.Breakdown = sum.Breakdown.Plus(1, plan.Breakdown)
		sum.Seconds += plan.Seconds
		for _, node := range d.Hosts() {
			m, _ := r.Get(node)
			sum.Breakdown.Price += m.Metadata.Price * c.Catalog.PriceShare(d, node, all.tenants[node])
			demands[node] = demands[node].Plus(1, claims(d, node).Sum())
		}
	}
	for _, node := range slices.Sorted(maps.Keys(demands)) {
		m, _ := r.Get(node)
		use := query.NodeUse{Name: node, Demand: demands[node].Peak(), Utilisation: query.Resources{}}
		for resource, amount := range use.Demand {
			if capacity := m.Metadata.Capacity[resource]; capacity > 0 {
				use.Utilisation[resource] = amount / capacity
			}
		}
		sum.Nodes = append(sum.Nodes, use)
	}
	slices.Sort(sum.Region)
	slices.Sort(sum.Notes)
	sum.Cost, sum.Region, sum.Notes = sum.Breakdown.Total(), slices.Compact(sum.Region), slices.Compact(sum.Notes)
	return sum
}
