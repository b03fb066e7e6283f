package query

import (
	"iter"
	"math"
)

// Network tells of nodes and the latency between them.
type Network interface {
	Node(name string) (Node, bool)
	// RTT returns ms: 0 from a node to itself, and +Inf where no stream may flow.
	RTT(a, b string) float64
}

const (
	megabyte = 1e6
	// gbAnHour is what a stream of 1 MB/s carries in the hour that the cost counts.
	gbAnHour = 3.6
)

// StreamWeight returns the cost of carrying a rate, in bytes per second, over 1 ms.
func (o Objective) StreamWeight(rate float64) float64 { return o.Traffic * rate / megabyte }

// FlowCost returns the cost of carrying a rate, in bytes per second, over a hop and
// into a reader whose node has a [Objective.Penalty]. It is linear in the rate.
func (o Objective) FlowCost(rate float64, hop Hop, penaltyMs float64) Breakdown {
	cost := Breakdown{Egress: gbAnHour * rate / megabyte * hop.Egress}
	if weight := o.StreamWeight(rate); weight > 0 { // an RTT may be +Inf
		cost.Traffic = weight * (hop.RTTMs + o.Jitter*hop.JitterMs)
		cost.Load = weight * penaltyMs
	}
	return cost
}

// HopCost returns the cost of 1 MB/s over a hop, without the reader's load. It is
// +Inf where no stream may flow, whatever traffic costs.
func (o Objective) HopCost(hop Hop) float64 {
	if math.IsInf(hop.RTTMs, 1) {
		return hop.RTTMs
	}
	return o.FlowCost(megabyte, hop, 0).Total()
}

// Price is [Topology.Price] on a network without jitter and egress prices.
func (p Placement) Price(q Query, o Objective, net Network) Breakdown {
	return Topology{}.Price(p, q, o, net)
}

// Price returns what a placement's streams cost at their stated rates, as the mean over
// the calendar. It leaves out node prices, which queries share, and streams into reused
// operators, which their provider pays for.
func (t Topology) Price(p Placement, q Query, o Objective, net Network) Breakdown {
	periods := p.Periods()
	if periods == nil {
		return t.priceOnePeriod(p, q, o, net)
	}
	var cost Breakdown
	for _, w := range t.Calendar.Weights(periods) {
		if w.Weight > 0 { // a cost may be +Inf
			cost = cost.Plus(w.Weight, t.priceOnePeriod(p.In(w.Period), q, o, net))
		}
	}
	return cost
}

func (t Topology) priceOnePeriod(p Placement, q Query, o Objective, net Network) Breakdown {
	pinned := map[string]bool{}
	for i := range q.Operators {
		pinned[q.Operators[i].Name] = q.Operators[i].Node != ""
	}
	penalties := map[string]float64{} // by node, since a split plan has many flows into each
	var cost Breakdown
	for s, reader := range p.ownStreams() {
		for _, flow := range s.Flows {
			from, to := ends(net, flow)
			penalty, known := penalties[flow.To]
			if !known {
				penalty = o.Penalty(to.Load)
				penalties[flow.To] = penalty
			}
			if pinned[reader.Name] || pinned[reader.CopyOf] {
				penalty = 0
			}
			hop := t.Hop(from, to, net.RTT(flow.From, flow.To))
			cost = cost.Plus(1, o.FlowCost(s.Rate*flow.Share, hop, penalty))
		}
	}
	return cost
}

// ends returns the nodes of a flow. One that the network has lost keeps its name.
func ends(net Network, flow Flow) (from, to Node) {
	from, _ = net.Node(flow.From)
	to, _ = net.Node(flow.To)
	from.Name, to.Name = flow.From, flow.To
	return from, to
}

// ownStreams yields each stream with its reader, unless the reader is reused.
func (p Placement) ownStreams() iter.Seq2[Stream, *PlacedOperator] {
	return func(yield func(Stream, *PlacedOperator) bool) {
		placed := p.byName()
		for _, s := range p.Streams {
			if reader := placed[s.To]; reader != nil && reader.Reuses == "" && !yield(s, reader) {
				return
			}
		}
	}
}

func (p Placement) byName() map[string]*PlacedOperator {
	placed := make(map[string]*PlacedOperator, len(p.Operators))
	for i := range p.Operators {
		placed[p.Operators[i].Name] = &p.Operators[i]
	}
	return placed
}
