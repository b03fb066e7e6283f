package query

// Network tells of nodes and the latency between them.
type Network interface {
	Node(name string) (Node, bool)
	// RTT returns ms: 0 from a node to itself, and +Inf where no stream may flow.
	RTT(a, b string) float64
}

// StreamWeight returns the cost of carrying a rate, in bytes per second, over 1 ms.
func (o Objective) StreamWeight(rate float64) float64 {
	const megabyte = 1e6
	return o.Traffic * rate / megabyte
}

// Price returns what the placement's streams cost at their stated rates. It leaves
// out node prices, which queries share, and streams into reused operators, which
// their provider pays for.
func (p Placement) Price(q Query, o Objective, net Network) Breakdown {
	pinned := map[string]bool{}
	for i := range q.Operators {
		pinned[q.Operators[i].Name] = q.Operators[i].Node != ""
	}
	placed := p.byName()
	penalties := map[string]float64{} // by node, since a split plan has many flows into each
	var cost Breakdown
	for _, s := range p.Streams {
		reader, weight := placed[s.To], o.StreamWeight(s.Rate)
		if reader == nil || reader.Reuses != "" || weight == 0 {
			continue
		}
		penalised := !pinned[reader.Name] && !pinned[reader.CopyOf]
		for _, flow := range s.Flows {
			cost.Traffic += weight * flow.Share * net.RTT(flow.From, flow.To)
			if !penalised {
				continue
			}
			if _, known := penalties[flow.To]; !known {
				node, _ := net.Node(flow.To)
				penalties[flow.To] = o.Penalty(node.Load)
			}
			cost.Load += weight * flow.Share * penalties[flow.To]
		}
	}
	return cost
}

func (p Placement) byName() map[string]*PlacedOperator {
	placed := make(map[string]*PlacedOperator, len(p.Operators))
	for i := range p.Operators {
		placed[p.Operators[i].Name] = &p.Operators[i]
	}
	return placed
}
