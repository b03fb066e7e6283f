package control

import (
	"cmp"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

// proofGap is the part of a cost by which a bound may miss it, and still prove it optimal.
const proofGap = 1e-6

// standalone returns plan at the cost that follows from the plan alone. The solver was
// not charged for nodes that other queries keep in use, and was charged for the
// streams by which they read shared operators.
func (s *study) standalone(plan query.Plan) query.Plan {
	own := query.Breakdown{Load: plan.Breakdown.Load}
	for _, p := range plan.Queries {
		own.Traffic += p.Cost
	}
	own.Traffic = max(0, own.Traffic-own.Load)
	for _, node := range usedBy(plan) {
		m, _ := s.members.Get(node)
		own.Price += m.Card.Price
	}

	gap := proofGap * max(1, plan.Cost)
	if own.Price > plan.Breakdown.Price+gap { // the bound still holds, since no price went down
		plan.Status = query.Feasible
		plan.Notes = append(plan.Notes, "the cost counts nodes that other queries keep in use anyway")
	}
	if len(s.request.Readers) > 0 {
		plan.Status, plan.Scope, plan.Bound = query.Feasible, query.ScopeRegion, nil
		plan.Notes = append(plan.Notes, "shared operators are placed for the other queries that read them too")
	}
	if plan.Breakdown, plan.Cost = own, own.Total(); plan.Bound != nil {
		plan.Bound = new(min(*plan.Bound, plan.Cost))
	}
	return plan
}

// Node and RTT make the study a [query.Network], as measured where it has been.
func (s *study) Node(name string) (query.Node, bool) {
	m, known := s.members.Get(name)
	n := roster.Node(name, m.Card)
	n.Load = s.state(m).Load
	return n, known
}

func (s *study) RTT(a, b string) float64 {
	if ms, measured := s.rtts[pair(a, b)]; measured {
		return ms
	}
	return s.members.RTT(min(a, b), max(a, b))
}

// estimate returns what a query's streams cost on a network.
func estimate(e catalog.Entry, net query.Network, spaces map[string]query.Objective) float64 {
	d := e.Live().Current
	if d == nil {
		return 0
	}
	return d.Placed().Price(d.Spec, spaces[cmp.Or(d.Spec.Space, query.DefaultSpace)], net).Total()
}
