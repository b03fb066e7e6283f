package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Outcome is a solved model.
type Outcome struct {
	*Model
	// Solution is one of the stated problem, in which the model's positions hold too.
	Solution allocate.Solution
	stated   *unrolled
}

func (u *unrolled) outcome(solution allocate.Solution) *Outcome {
	if u.model.Approximate {
		solution.Cost, solution.Bound = solution.Cost+u.jitterError(solution), 0
	}
	return &Outcome{u.model, solution, u}
}

// Total returns what the planner minimises: the plan's cost and that of moving to it. It is
// infinite for nil.
func (o *Outcome) Total() float64 {
	if o == nil {
		return cost.Infinite
	}
	return o.Solution.Cost + o.Change
}

// Placed returns a copy of the model's set with the solution's shares.
func (o *Outcome) Placed() logical.Set {
	set := make(logical.Set, len(o.Set))
	for k, p := range o.Set {
		placed := *p
		placed.Shares, set[k] = make([]snapshot.Shares, len(o.operator[k])), &placed
		for i, op := range o.operator[k] {
			placed.Shares[i] = o.byID(op)
		}
		placed.Elastic = o.elasticShares(k)
	}
	return set
}

// byID returns an operator's shares by the node's id.
func (o *Outcome) byID(operator int) snapshot.Shares {
	shares := slices.Clone(o.Solution.Shares[operator])
	for k := range shares {
		shares[k].Node = o.IDs[shares[k].Node]
	}
	return shares
}

// Plan spells the outcome out for the queries in their order, checks it against every rule
// and prices it anew. Running is as [query.Checker.Provider].
func (o *Outcome) Plan(queries []*logical.Query, running func(string) (query.Query, query.Placement, bool)) (query.Plan, error) {
	v, net := o.builder.View, o.builder.View.Network()
	plan := query.Plan{Solver: o.Solution.Solver}
	o.keepSlots()
	placements := map[string]*query.Placement{}
	for k, p := range o.Set {
		placement := o.placement(k, placements)
		o.addPeriods(k, &placement)
		own := v.Topology.Price(placement, *p.Query.Query, p.Query.Space.Objective, net)
		placement.Cost, placement.DelayMs = own.Total(), placement.SlowestPath(net).DelayMs
		plan.Breakdown, placements[placement.Name] = plan.Breakdown.Plus(1, own), &placement
	}
	specs := make([]query.Query, len(queries))
	for k, q := range queries {
		specs[k], plan.Queries = *q.Query, append(plan.Queries, *placements[q.Name])
	}
	if err := v.Checker(running).Check(specs, plan.Queries); err != nil {
		return query.Plan{}, fmt.Errorf("the placement breaks a rule: %w", err)
	}
	for _, s := range o.readers {
		for _, f := range o.Solution.Flows[s.position] {
			plan.Breakdown = plan.Breakdown.Plus(f.Fraction, cost.Flow(v, s.Space, s.Rate, o.IDs[f.From], o.IDs[f.To]))
		}
	}
	plan.Nodes, plan.Links = v.Topology.Calendar.NodeUses(plan.Queries, net), v.Topology.LinkUses(plan.Queries, net)
	for _, use := range plan.Nodes {
		id, _ := v.ID(use.Name)
		plan.Breakdown.Price += v.Price(id) * (1 - use.Idle)
	}
	plan.Cost = plan.Breakdown.Total()
	return plan, nil
}

// placement spells out plan k, given the placements of those before it.
func (o *Outcome) placement(k int, earlier map[string]*query.Placement) query.Placement {
	p := o.Set[k]
	placement := query.Placement{Name: p.Query.Name, Operators: make([]query.PlacedOperator, 0, len(p.Circuit.Vertices)), Streams: make([]query.Stream, 0, len(p.Circuit.Vertices))}
	for i := range p.Circuit.Vertices {
		x, position := &p.Circuit.Vertices[i], o.operator[k][i]
		binding, reused := p.Reused[x.Name]
		op := query.PlacedOperator{
			Name: x.Name, StepOf: x.StepOf, CopyOf: x.CopyOf, Covers: x.Covers, Demand: x.Demand, Reuses: binding.Origin,
		}
		op.Shares, op.Slots = o.shares(position)
		for f, feed := range x.Inputs {
			stream := feed.Stream(x.Name)
			if reused {
				stream.Flows = flowsIn(cmp.Or(binding.External, earlier[binding.Provider]), binding.Names[feed.From], binding.Names[x.Name])
			} else {
				stream.Flows = o.flows(o.inputs[position][f])
			}
			placement.Streams = append(placement.Streams, stream)
		}
		placement.Operators = append(placement.Operators, op)
	}
	return placement
}

// shares returns an operator's fractions and key slots, by the node's name.
func (o *Outcome) shares(operator int) (fractions map[string]float64, slots map[string][]query.SlotRange) {
	fractions = map[string]float64{}
	for _, s := range o.Solution.Shares[operator] {
		name := o.Nodes[s.Node].Name
		if fractions[name] = s.Fraction; len(s.Slots) > 0 {
			if slots == nil {
				slots = map[string][]query.SlotRange{}
			}
			slots[name] = s.Slots
		}
	}
	return fractions, slots
}

func (o *Outcome) flows(stream int) []query.Flow {
	flows := make([]query.Flow, len(o.Solution.Flows[stream]))
	for i, f := range o.Solution.Flows[stream] {
		flows[i] = query.Flow{From: o.Nodes[f.From].Name, To: o.Nodes[f.To].Name, Share: f.Fraction}
	}
	return flows
}

func flowsIn(p *query.Placement, from, to string) []query.Flow {
	for _, s := range p.Streams {
		if s.From == from && s.To == to {
			return slices.Clone(s.Flows)
		}
	}
	return nil
}
