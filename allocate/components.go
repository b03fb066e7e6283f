package allocate

// parts partitions the movable operators so that no stream, rule, price or room
// that could run out joins two parts.
func (m *model) parts() [][]int {
	movable := m.movable
	leader := upTo(len(m.Operators) + len(m.Nodes))
	find := func(x int) int {
		for leader[x] != x {
			leader[x], x = leader[leader[x]], leader[x]
		}
		return x
	}
	wanted := matrix(len(m.Nodes), len(m.Dimensions))
	for _, i := range movable {
		for _, n := range m.domain[i] {
			addScaled(wanted[n], m.Operators[i].Demand, 1)
		}
	}
	contested := make([]bool, len(m.Nodes))
	for n := range contested {
		contested[n] = m.price(n) > 0
		for d, demand := range wanted[n] {
			contested[n] = contested[n] || (demand > 0 && demand > m.room[n][d])
		}
	}
	for _, i := range movable {
		for _, other := range m.tied(i) {
			if m.fixed[other] == nil {
				leader[find(other)] = find(i)
			}
		}
		for _, n := range m.domain[i] {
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
