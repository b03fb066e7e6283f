package problem

import (
	"math"
	"slices"
)

// Distance returns what a unit of weight costs between two nodes: their RTT in ms.
func (p *Problem) Distance(a, b int) float64 {
	if a == b {
		return 0
	}
	return p.RTT[p.Nodes[a].Site][p.Nodes[b].Site]
}

// TrafficCost prices a weight over a round trip. An unreachable pair costs +Inf even
// for a stream of no weight.
func TrafficCost(weight, rtt float64) float64 {
	if rtt > math.MaxFloat64 {
		return rtt
	}
	return weight * rtt
}

// FlowCost returns what all of stream k costs from one node to another. It is +Inf for
// an unreachable pair.
func (p *Problem) FlowCost(k, from, to int) float64 {
	if from == to {
		return 0
	}
	return p.SiteCost(k, p.Nodes[from].Site, p.Nodes[to].Site)
}

// SiteCost is FlowCost for two different nodes, by their sites.
func (p *Problem) SiteCost(k, from, to int) float64 {
	cost := TrafficCost(p.Streams[k].Weight, p.RTT[from][to])
	if p.Egress != nil {
		cost += p.Streams[k].Rate * p.Egress[from][to]
	}
	return cost
}

// StreamCost prices the flows of stream k.
func (p *Problem) StreamCost(k int, flows []Flow) float64 {
	cost := 0.0
	for _, f := range flows {
		cost += f.Fraction * p.FlowCost(k, f.From, f.To)
	}
	return cost
}

// HostingCost returns what a fraction of the operator costs on a node, moves included.
func (o *Operator) HostingCost(node int, fraction float64) float64 {
	cost := 0.0
	if o.Cost != nil {
		cost = fraction * o.Cost[node]
	}
	if len(o.Running) == 0 {
		return cost
	}
	running := FractionOn(o.Running, node)
	if running == 0 {
		cost += o.StartCost
	}
	return cost + o.MoveCost*max(0, fraction-running)
}

// hostingCost returns all of the cost but traffic.
func (p *Problem) hostingCost(shares [][]Share) float64 {
	cost := 0.0
	for i, held := range shares {
		for _, s := range held {
			cost += p.Operators[i].HostingCost(s.Node, s.Fraction)
		}
	}
	for c, incurred := range p.Incurred(shares) {
		if incurred {
			cost += p.Charge(c)
		}
	}
	return cost
}

// TrafficAt returns the traffic between a whole operator on a node and the shares of
// its neighbours.
func (m *Index) TrafficAt(i, node int, shares [][]Share) float64 {
	cost := 0.0
	for _, l := range m.Links[i] {
		for _, s := range shares[l.Other] {
			from, to := l.Ends(node, s.Node)
			cost += s.Fraction * m.FlowCost(l.Stream, from, to)
		}
	}
	return cost
}

// PartialCost returns the least cost of the operators that have shares, and of
// the streams between them.
func (m *Index) PartialCost(shares [][]Share) float64 {
	cost := m.hostingCost(shares)
	for k, s := range m.Streams {
		switch from, to := shares[s.From], shares[s.To]; {
		case from == nil || to == nil:
		case len(from) == 1 && len(to) == 1:
			cost += m.FlowCost(k, from[0].Node, to[0].Node)
		default:
			flows := m.Route(k, shares)
			if flows == nil {
				return math.Inf(1)
			}
			cost += m.StreamCost(k, flows)
		}
	}
	return cost
}

// CostCeiling returns a cost above that of any valid solution.
func (m *Index) CostCeiling() float64 {
	cost, longest := math.SmallestNonzeroFloat64, 0.0
	sites := make([]int, len(m.Nodes))
	for n, node := range m.Nodes {
		sites[n] = node.Site
	}
	slices.Sort(sites)
	sites = slices.Compact(sites)
	for k := 0; len(m.Streams) > 0 && len(m.Nodes) > 1 && k < len(sites); k++ {
		for _, other := range sites[:k+1] {
			if rtt := m.RTT[sites[k]][other]; rtt > longest && rtt <= math.MaxFloat64 {
				longest = rtt
			}
		}
	}
	dearest := 0.0
	for _, prices := range m.Egress {
		dearest = max(dearest, slices.Max(prices))
	}
	for _, s := range m.Streams {
		cost += s.Weight*longest + s.Rate*dearest
	}
	for c := range m.Paid {
		cost += m.Charge(c)
	}
	for i, domain := range m.Domain {
		op := &m.Operators[i]
		if cost += op.MoveCost + op.StartCost*float64(min(len(domain), op.MostNodes())); len(op.Cost) > 0 {
			cost += slices.Max(op.Cost)
		}
	}
	return max(2*cost, 1e-9)
}
