package problem

import "github.com/settle/settle/internal/lists"

// Queries partitions the movable operators so that no stream or rule joins two parts.
// They may still compete for nodes and for bandwidth.
func (m *Index) Queries() [][]int { return lists.GroupBy(m.Movable, m.ties().Of) }

// ties partitions the operators as Queries does, and after them lists the nodes.
func (m *Index) ties() lists.Partition {
	parts := lists.NewPartition(len(m.Operators) + len(m.Nodes))
	for _, i := range m.Movable {
		for _, other := range m.Tied(i) {
			if m.Fixed[other] == nil {
				parts.Join(i, other)
			}
		}
	}
	for _, limit := range m.DelayLimits {
		for _, k := range limit.Streams {
			parts.Join(m.Streams[limit.Streams[0]].From, m.Streams[k].From)
			parts.Join(m.Streams[k].From, m.Streams[k].To)
		}
	}
	return parts
}

// Components joins the queries that share a price, or room or a limit that could run out.
func (m *Index) Components() [][]int {
	if len(m.Limits) > 0 {
		return [][]int{m.Movable}
	}
	parts := m.ties()
	wanted := lists.Matrix(len(m.Nodes), len(m.Dimensions))
	for _, i := range m.Movable {
		for _, n := range m.Domain[i] {
			lists.AddScaled(wanted[n], m.Operators[i].Demand, 1)
		}
	}
	contested := make([]bool, len(m.Nodes))
	for n := range contested {
		contested[n] = m.Price(n) > 0
		for d, demand := range wanted[n] {
			contested[n] = contested[n] || (demand > 0 && demand > m.Room[n][d])
		}
	}
	for _, i := range m.Movable {
		for _, n := range m.Domain[i] {
			if contested[n] {
				parts.Join(i, len(m.Operators)+n)
			}
		}
	}
	return lists.GroupBy(m.Movable, parts.Of)
}
