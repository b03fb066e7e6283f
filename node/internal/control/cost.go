package control

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/query"
)

// A query has one cost, wherever it is shown: its streams at the RTTs that its owner last
// measured, the load on its hosts now, and an equal share of each host's price. So the
// costs of all queries add up to the cluster's.

// Prices gives the costs of running queries at one moment.
type Prices struct {
	catalog *catalog.Catalog
	view    network.View
	spaces  map[string]query.Objective
	booked  func() network.Use
}

// Prices returns those of now.
func (c *Controller) Prices() Prices {
	spaces, _ := c.Catalog.Spaces()
	v := c.network()
	return Prices{c.Catalog, v, spaces, sync.OnceValue(v.Booked)}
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
	cost := streamCost(d, p.view.Topology, p.view, p.spaces)
	cost.Traffic = e.Traffic()
	for _, node := range d.Hosts() {
		m, _ := p.view.Get(node)
		cost.Price += m.Metadata.Price * p.catalog.PriceShare(d, node, more)
	}
	return cost
}

// Total returns what all queries cost.
func (p Prices) Total() (total query.Breakdown) {
	for _, e := range p.catalog.Entries() {
		total = total.Plus(1, p.Cost(e))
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
	plan.Queries[0].DelayMs, plan.Links = e.DelayMs(), p.booked().Fullness(p.view.Held(e.Stored.Current))
	if plan.Queries[0].Cost = cost.Total() - cost.Price; plan.Bound != nil {
		plan.Bound = new(min(*plan.Bound, plan.Cost))
	}
	return &plan
}

// streamCost returns what a deployment's streams cost on a network.
func streamCost(d *catalog.Deployment, t query.Topology, net query.Network, spaces map[string]query.Objective) query.Breakdown {
	if d == nil {
		return query.Breakdown{}
	}
	return t.Price(d.Placed(), d.Spec, spaces[cmp.Or(d.Spec.Space, query.DefaultSpace)], net)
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

// standalone returns a deployment's plan at the query's own cost. The solver was not charged for nodes
// that other queries keep in use, and was charged for the streams by which they read
// shared operators.
func (s *scheduler) standalone(d *catalog.Deployment) query.Plan {
	plan := d.Plan
	own := query.Breakdown{Load: plan.Breakdown.Load, Egress: streamCost(d, s.view.Topology, s, s.spaces).Egress}
	own.Traffic = max(0, plan.Queries[0].Cost-own.Total())
	for _, node := range d.Hosts() {
		own.Price += s.ownPrice(node) * d.TimeOn(node, s.view.Topology.Calendar)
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
	cost, d := Prices{catalog: s.Catalog, view: s.view, spaces: s.spaces}.Cost(e), e.Live().Current
	if now := streamCost(d, s.measuredTopology(), s, s.spaces); now.Total() < math.Inf(1) && !s.blind() && !slices.ContainsFunc(d.Hosts(), s.members.Dead) {
		cost.Traffic, cost.Load = now.Traffic, now.Load
	}
	return cost
}

// drift is the part by which a query's cost or delay changes before every agent is told.
// Below it, noise would cause a write to every disk at every review.
const drift = 0.05

// noteMeasurement keeps the cost and the delay that agents show in step with a review.
func (s *scheduler) noteMeasurement(e catalog.Entry) error {
	d := e.Stored.Current
	cost, delay := s.measuredCost(e), s.delayMs(d)
	news := math.Abs(cost.Traffic-e.Traffic()) > drift*cost.Total()
	if limit := d.Spec.MaxDelayMs; limit != nil {
		news = news || math.Abs(delay-e.DelayMs()) > drift*delay || query.Exceeds(delay, *limit) != query.Exceeds(e.DelayMs(), *limit)
	}
	if !news {
		return nil
	}
	return s.writer.NoteMeasurement(e, cost.Traffic, delay)
}
