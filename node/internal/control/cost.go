package control

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

// A query has one cost, wherever it is shown: its streams at the RTTs that its owner last
// measured, the load on its hosts now, and an equal share of each host's price. So the
// costs of all queries add up to the cluster's.

// Prices gives the costs of running queries at one moment.
type Prices struct {
	catalog *catalog.Catalog
	members roster.Roster
	spaces  map[string]query.Objective
}

// Prices returns those of now.
func (c *Controller) Prices() Prices {
	spaces, _ := c.Catalog.Spaces()
	return Prices{c.Catalog, c.roster(), spaces}
}

// Cost returns what a query costs, which is nothing unless it runs.
func (p Prices) Cost(e catalog.Entry) query.Breakdown {
	if e.Live().Current == nil {
		return query.Breakdown{}
	}
	return p.cost(e, 0)
}

// cost prices a query's stored deployment, as if its hosts had that many more tenants.
func (p Prices) cost(e catalog.Entry, more int) query.Breakdown {
	d := e.Stored.Current
	cost := query.Breakdown{Traffic: e.Traffic(), Load: streamCost(d, p.members, p.spaces).Load}
	for _, node := range d.Hosts() {
		m, _ := p.members.Get(node)
		cost.Price += m.Metadata.Price / float64(max(1, p.catalog.Tenants(node)+more))
	}
	return cost
}

// Total returns what all queries cost.
func (p Prices) Total() (total float64) {
	for _, e := range p.catalog.Entries() {
		total += p.Cost(e).Total()
	}
	return total
}

// proofGap is the part of a cost by which a bound may miss it, and still prove it optimal.
const proofGap = 1e-6

// Plan returns a query's plan at its present cost, or nil if it does not run.
func (p Prices) Plan(e catalog.Entry) *query.Plan {
	if e.Live().Current == nil {
		return nil
	}
	plan, cost := e.Stored.Current.Plan, p.Cost(e)
	if math.Abs(cost.Total()-plan.Cost) > proofGap*max(1, plan.Cost) {
		plan.Status, plan.Bound = query.Feasible, nil // the proof was for other figures
	}
	plan.Cost, plan.Breakdown, plan.Queries = cost.Total(), cost, slices.Clone(plan.Queries)
	if plan.Queries[0].Cost = cost.Traffic + cost.Load; plan.Bound != nil {
		plan.Bound = new(min(*plan.Bound, plan.Cost))
	}
	return &plan
}

// streamCost returns what a deployment's streams cost on a network.
func streamCost(d *catalog.Deployment, net query.Network, spaces map[string]query.Objective) query.Breakdown {
	if d == nil {
		return query.Breakdown{}
	}
	return d.Placed().Price(d.Spec, spaces[cmp.Or(d.Spec.Space, query.DefaultSpace)], net)
}

// ownPrice returns the part of a node's price that the query bears if it runs there.
func (s *scheduler) ownPrice(node string) float64 {
	others := s.Catalog.Tenants(node) + s.pending.tenants[node]
	if _, there := s.held[node]; there {
		others--
	}
	m, _ := s.members.Get(node)
	return m.Metadata.Price / float64(1+max(0, others))
}

// standalone returns plan at the query's own cost. The solver was not charged for nodes
// that other queries keep in use, and was charged for the streams by which they read
// shared operators.
func (s *scheduler) standalone(plan query.Plan) query.Plan {
	own := query.Breakdown{Load: plan.Breakdown.Load, Traffic: max(0, plan.Queries[0].Cost-plan.Breakdown.Load)}
	for _, node := range usedBy(plan) {
		own.Price += s.ownPrice(node)
	}

	gap := proofGap * max(1, plan.Cost)
	if own.Price > plan.Breakdown.Price+gap { // the bound still holds, since no price went down
		plan.Status = query.Feasible
		plan.Notes = append(plan.Notes, "the cost has a share of the price of nodes that other queries keep in use anyway")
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

// measuredCost returns what a query costs by the scheduler's measurements. Where a stream
// cannot be measured, the cost stays as it was.
func (s *scheduler) measuredCost(e catalog.Entry) query.Breakdown {
	cost, d := Prices{s.Catalog, s.members, s.spaces}.Cost(e), e.Live().Current
	if now := streamCost(d, s, s.spaces); now.Total() < math.Inf(1) && !slices.ContainsFunc(d.Hosts(), s.members.Dead) {
		cost.Traffic, cost.Load = now.Traffic, now.Load
	}
	return cost
}

// trafficDrift is the part of its cost by which a query's traffic changes before every
// agent is told. Below it, jitter would cause a write to every disk at every review.
const trafficDrift = 0.05

// noteTraffic keeps the cost that agents show in step with what a review has measured.
func (s *scheduler) noteTraffic(e catalog.Entry) error {
	if cost := s.measuredCost(e); math.Abs(cost.Traffic-e.Traffic()) > trafficDrift*cost.Total() {
		return s.writer.NoteTraffic(e, cost.Traffic)
	}
	return nil
}

// Node and RTT make the scheduler a [query.Network], as measured where it has been.
func (s *scheduler) Node(name string) (query.Node, bool) {
	m, known := s.members.Get(name)
	n := m.Node()
	n.Load = s.state(m).Load
	return n, known
}

func (s *scheduler) RTT(a, b string) float64 {
	if ms, measured := s.rtts[pair(a, b)]; measured {
		return ms
	}
	return s.members.RTT(min(a, b), max(a, b))
}
