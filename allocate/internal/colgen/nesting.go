package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/allocate/internal/treedp"
)

// nestingRow holds a nesting on one node: Part x the light share - the heavy share <= 0.
// The shares of held operators are in its limit.
type nestingRow struct {
	node, row int
	limit     float64
}

// addNestingRows adds the rows that held light operators leave unmet. The others come when
// a column touches them.
func (m *master) addNestingRows() {
	m.nestingRows = make([][]nestingRow, len(m.Nestings))
	for k, n := range m.Nestings {
		for j := 0; m.held[n.Heavy] == nil && j < len(m.held[n.Light]); j++ {
			m.nestingRow(k, m.held[n.Light][j].Node)
		}
	}
	// Placing a block more than once would help a heavy operator to cover its light one.
	for k, b := range m.blocks {
		if slices.ContainsFunc(b.operators, func(i int) bool { return m.Nested[i] != nil }) {
			m.pools[k].onceRow = m.program.AddRow(1, math.Inf(1))
		}
	}
}

// nestingRow returns the row of nesting k on a node, which it adds if need be.
func (m *master) nestingRow(k, node int) int {
	if j := slices.IndexFunc(m.nestingRows[k], func(r nestingRow) bool { return r.node == node }); j >= 0 {
		return m.nestingRows[k][j].row
	}
	limit, penalty := -m.Nestings[k].Shortfall(m.held, node), math.Inf(1)
	if limit < 0 {
		penalty = unplacedPenalty * m.Ceiling
	}
	row := m.program.AddRow(limit, penalty)
	m.nestingRows[k] = append(m.nestingRows[k], nestingRow{node, row, limit})
	m.Budget.Spend(100 + 3*m.program.Rows())
	return row
}

// coefficient returns that of operator i's share in a nesting's rows.
func coefficient(n problem.Nesting, i int) float64 {
	if i == n.Light {
		return n.Part
	}
	return -1
}

// addNestings adds operator i on a node to the entries of the column being built.
func (m *master) addNestings(i, node int) {
	for _, k := range m.Nested[i] {
		row := m.nestingRow(k, node)
		m.addEntry(&row, coefficient(m.Nestings[k], i))
	}
}

// priceNestings adds the prices of operator i's nestings to its vertex.
func (m *master) priceNestings(i int, vertex treedp.Vertex) {
	for _, k := range m.Nested[i] {
		for _, r := range m.nestingRows[k] {
			if position, ok := slices.BinarySearch(vertex.Nodes, r.node); ok {
				vertex.Cost[position] += m.program.Price(r.row) * coefficient(m.Nestings[k], i)
			}
		}
		m.Budget.Spend(15 * len(m.nestingRows[k]))
	}
}
