package query

// checkBandwidth checks every port, uplink, downlink and link, over all queries.
func (a *checkRun) checkBandwidth(circuits []*placedCircuit) {
	placements := make([]Placement, len(circuits))
	for i, c := range circuits {
		placements[i] = c.derived()
	}
	for _, use := range a.Topology.LinkUses(placements, a.Network) {
		if Exceeds(use.Rate, use.Capacity) {
			a.failf("%s would carry %.6g MB/s, which is %.6g MB/s more than it has room for",
				use.Limit, use.Rate/megabyte, (use.Rate-use.Capacity)/megabyte)
		}
	}
}

func (a *checkRun) checkDelay(c *placedCircuit) {
	if c.maxDelayMs == nil {
		return
	}
	if path := c.derived().SlowestPath(a.Network); Exceeds(path.DelayMs, *c.maxDelayMs) {
		a.failf("%s takes %.6g ms along %s, which is %.6g ms more than its max_delay",
			c.query, path.DelayMs, path, path.DelayMs-*c.maxDelayMs)
	}
}

// derived returns the placement with the rates and the order of its circuit, in
// place of those that it states.
func (c *placedCircuit) derived() Placement {
	p := Placement{Name: c.query, Operators: make([]PlacedOperator, 0, len(c.Vertices)), Streams: make([]Stream, 0, len(c.streams))}
	for _, v := range c.Vertices {
		p.Operators = append(p.Operators, *c.placed[v.Name])
		for _, feed := range v.Inputs {
			s, stated := feed.Stream(v.Name), c.streams[[2]string{feed.From, v.Name}]
			s.Flows, s.FlowsByPeriod = stated.Flows, stated.FlowsByPeriod
			p.Streams = append(p.Streams, s)
		}
	}
	return p
}
