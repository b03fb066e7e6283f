package problem

import "slices"

// Clone returns a copy of p that shares no memory with it.
func (p *Problem) Clone() *Problem {
	shares := func(s []Share) []Share {
		return cloneEach(s, func(s *Share) { s.Slots = slices.Clone(s.Slots) })
	}
	q := *p
	q.Dimensions, q.Nestings = slices.Clone(p.Dimensions), slices.Clone(p.Nestings)
	q.Streams = cloneEach(p.Streams, func(s *Stream) { s.Rates = slices.Clone(s.Rates) })
	q.Nodes = cloneEach(p.Nodes, func(n *Node) { n.Free, n.PriceIn = slices.Clone(n.Free), slices.Clone(n.PriceIn) })
	row := func(row *[]float64) { *row = slices.Clone(*row) }
	q.RTT, q.Egress, q.Delay = cloneEach(p.RTT, row), cloneEach(p.Egress, row), cloneEach(p.Delay, row)
	q.Operators = cloneEach(p.Operators, func(op *Operator) {
		op.Demand, op.Candidates, op.Cost = slices.Clone(op.Demand), slices.Clone(op.Candidates), slices.Clone(op.Cost)
		op.Fixed, op.Running, op.During = shares(op.Fixed), shares(op.Running), slices.Clone(op.During)
	})
	q.Apart = cloneEach(p.Apart, func(a *Apart) { a.Domain = slices.Clone(a.Domain) })
	q.Limits = cloneEach(p.Limits, func(l *Limit) { l.From, l.To = slices.Clone(l.From), slices.Clone(l.To) })
	q.DelayLimits = cloneEach(p.DelayLimits, func(d *DelayLimit) { d.Streams = slices.Clone(d.Streams) })
	return &q
}

func cloneEach[T any](items []T, deepen func(*T)) []T {
	items = slices.Clone(items)
	for k := range items {
		deepen(&items[k])
	}
	return items
}
