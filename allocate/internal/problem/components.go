package problem

import "github.com/settle/settle/allocate/internal/lists"

// Components partitions the movable operators so that no stream, rule, price or room
// that could run out joins two parts.
func (m *Index) Components() [][]int {
	movable := m.Movable
	leader := lists.UpTo(len(m.Operators) + len(m.Nodes))
	find := func(x int) int {
		for leader[x] != x {
			leader[x], x = leader[leader[x]], leader[x]
		}
		return x
	}
	wanted := lists.Matrix(len(m.Nodes), len(m.Dimensions))
	for _, i := range movable {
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
	for _, i := range movable {
		for _, other := range m.Tied(i) {
			if m.Fixed[other] == nil {
				leader[find(other)] = find(i)
			}
		}
		for _, n := range m.Domain[i] {
			if contested[n] {
				leader[find(len(m.Operators)+n)] = find(i)
			}
		}
	}
	var parts [][]int
	partOf := make(map[int]int)
	for _, i := range movable {
		if _, ok := partOf[find(i)]; !ok {
			partOf[find(i)], parts = len(parts), append(parts, nil)
		}
		parts[partOf[find(i)]] = append(parts[partOf[find(i)]], i)
	}
	return parts
}
