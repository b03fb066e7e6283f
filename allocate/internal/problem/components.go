package problem

import "github.com/settle/settle/internal/lists"

// Components partitions the movable operators so that no stream, rule, price or room
// that could run out joins two parts.
func (m *Index) Components() [][]int {
	parts := lists.NewPartition(len(m.Operators) + len(m.Nodes))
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
		for _, other := range m.Tied(i) {
			if m.Fixed[other] == nil {
				parts.Join(i, other)
			}
		}
		for _, n := range m.Domain[i] {
			if contested[n] {
				parts.Join(i, len(m.Operators)+n)
			}
		}
	}
	return lists.GroupBy(m.Movable, parts.Of)
}
