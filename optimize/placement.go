package optimize

import (
	"cmp"
	"fmt"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// outcome is a solved model.
type outcome struct {
	*model
	solution allocate.Solution
}

// total returns what the planner minimises: the plan's cost and that of moving to it.
func (o *outcome) total() float64 {
	if o == nil {
		return never
	}
	return o.solution.Cost + o.change
}

// plan spells the outcome out, checks it against every rule and prices it anew.
func (o *outcome) plan() (query.Plan, error) {
	v := o.view
	plan := query.Plan{Solver: o.solution.Solver}
	topology := *cmp.Or(v.measured.Topology, &v.world.topology)
	done := map[*job]*query.Placement{}
	for k, d := range o.draft {
		p := o.placement(k, done)
		cost := topology.Price(p, *d.job.query, d.job.objective, v)
		p.Cost, p.DelayMs = cost.Total(), p.SlowestPath(v).DelayMs
		plan.Breakdown = plan.Breakdown.Plus(1, cost)
		done[d.job] = &p
	}
	for _, q := range v.region.request.Queries {
		plan.Queries = append(plan.Queries, *done[v.region.planned[q.Name]])
	}
	checker := query.Checker{
		Network: v, Topology: topology, Provider: v.world.offered.provider,
		Room: func(node string) query.Usage { return v.host(v.world.ids[node]).room },
	}
	if err := checker.Check(v.region.request.Queries, plan.Queries); err != nil {
		return query.Plan{}, fmt.Errorf("the placement breaks a rule: %w", err)
	}
	for s := o.firstReader; s < len(o.Streams); s++ {
		for _, f := range o.solution.Flows[s] {
			plan.Breakdown.Traffic += o.Streams[s].Weight * f.Fraction * v.rtt(o.ids[f.From], o.ids[f.To])
		}
	}
	plan.Nodes, plan.Links = query.NodeUses(plan.Queries, v), topology.LinkUses(plan.Queries, v)
	for _, use := range plan.Nodes {
		plan.Breakdown.Price += v.host(v.world.ids[use.Name]).price
	}
	plan.Cost = plan.Breakdown.Total()
	return plan, nil
}

// placement spells out one design, given the placements of those before it.
func (o *outcome) placement(k int, done map[*job]*query.Placement) query.Placement {
	d := o.draft[k]
	p := query.Placement{Name: d.job.query.Name, Streams: []query.Stream{}}
	for i, x := range d.circuit.Vertices {
		op := query.PlacedOperator{
			Name: x.Name, Shares: map[string]float64{}, StepOf: x.StepOf, CopyOf: x.CopyOf, Covers: x.Covers, Demand: x.Demand,
		}
		for _, s := range o.solution.Shares[o.operator[k][i]] {
			name := o.Nodes[s.Node].Name
			if op.Shares[name] = s.Fraction; len(s.Slots) > 0 {
				if op.Slots == nil {
					op.Slots = map[string][]query.SlotRange{}
				}
				op.Slots[name] = s.Slots
			}
		}
		loan, borrowed := d.borrowed[x.Name]
		for f, feed := range x.Inputs {
			stream := query.Stream{From: feed.From, To: x.Name, Rate: feed.Rate}
			if borrowed {
				stream.Flows = loan.flowsFrom(feed.From, done)
			} else {
				stream.Flows = o.flows(o.stream[k][i] + f)
			}
			p.Streams = append(p.Streams, stream)
		}
		op.Reuses = loan.origin
		p.Operators = append(p.Operators, op)
	}
	return p
}

func (o *outcome) flows(stream int) []query.Flow {
	flows := make([]query.Flow, len(o.solution.Flows[stream]))
	for i, f := range o.solution.Flows[stream] {
		flows[i] = query.Flow{From: o.Nodes[f.From].Name, To: o.Nodes[f.To].Name, Share: f.Fraction}
	}
	return flows
}

// estimatedPairs names the pairs that carry a stream although their RTT is not known.
func (v *view) estimatedPairs(placements []query.Placement) []string {
	var pairs []string
	for _, p := range placements {
		for _, s := range p.Streams {
			for _, f := range s.Flows {
				a, hasA := v.world.ids[f.From]
				b, hasB := v.world.ids[f.To]
				if _, estimated := v.lookUp(a, b); estimated && hasA && hasB {
					pairs = append(pairs, min(f.From, f.To)+" to "+max(f.From, f.To))
				}
			}
		}
	}
	return sortedSet(pairs)
}
