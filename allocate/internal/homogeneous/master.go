package homogeneous

import (
	"cmp"
	"math"
	"slices"
)

// The master program has a row for each operator, which places all of it; two that
// count servers; and one for each dimension of the merged server, which stands for
// all that hold no whole operator.
func (g *graph) atLeastRow() int     { return g.n }
func (g *graph) atMostRow() int      { return g.n + 1 }
func (g *graph) mergedRow(d int) int { return g.n + 2 + d }

// column is the content of a server with whole operators, or, with none, a subset
// of the merged server.
type column struct {
	cost    float64
	entries []entry
	whole   mask
}

// master is the linear program of one node.
//
// Each operator's row has a column that fills it and one that empties it. They make
// every node feasible, and their costs hold the duals in a box, without which those
// would swing wildly and every block would look worth splitting. The program is
// solved once neither is in use.
type master struct {
	*graph
	*simplex
	// generated holds the columns from index fixed on.
	generated []*column
	fixed     int
	// merged is the column that counts the merged server's members.
	merged int
	// reach is the box's half-width for each operator, at a width of 1.
	reach []float64
}

func newMaster(g *graph) *master {
	m := &master{graph: g, simplex: newSimplex(g.mergedRow(g.dims))}
	for _, sign := range []float64{1, -1} {
		for i := range g.n {
			m.add(0, entry{i, sign})
		}
	}
	members := []entry{{g.atLeastRow(), 1}, {g.atMostRow(), 1}}
	for d := range g.dims {
		members = append(members, entry{g.mergedRow(d), -1})
	}
	m.merged = m.add(g.price, members...)
	for row := g.atMostRow(); row < len(m.rhs); row++ {
		m.add(0, entry{row, 1})
	}
	m.fixed = m.add(0, entry{g.atLeastRow(), -1}) + 1

	mean := 0.0
	for _, degree := range g.degree {
		mean += degree / float64(g.n)
	}
	if mean == 0 {
		mean = 0.1
	}
	for _, degree := range g.degree {
		m.reach = append(m.reach, (degree+mean)/2)
	}
	return m
}

// load starts on a node, with those of its columns that it allows.
func (m *master) load(n *node) {
	m.truncate(m.fixed)
	m.generated = m.generated[:0]
	for _, c := range n.columns {
		if n.allows(c.whole) {
			m.include(c)
		}
	}
	for i := range m.n {
		m.rhs[i] = 1
	}
	m.rhs[m.atLeastRow()], m.rhs[m.atMostRow()] = float64(n.least), float64(n.most)
	m.restart()
}

// restart goes back to the basis that uses no generated column.
func (m *master) restart() {
	for k := range m.basis {
		m.basis[k] = k
		if k >= m.n {
			m.basis[k] = m.merged + k - m.n
		}
	}
	m.refactor()
}

func (m *master) include(c *column) {
	m.generated = append(m.generated, c)
	m.add(c.cost, c.entries...)
}

// box keeps each operator's dual near its centre.
func (m *master) box(centre []float64, width float64) {
	for i, c := range centre {
		m.cost[i], m.cost[m.n+i] = c+width*m.reach[i], -(c - width*m.reach[i])
	}
}

// boxed reports whether the solution leans on the box.
func (m *master) boxed() bool {
	for k, column := range m.basis {
		if column < m.merged && m.value[k] > slack {
			return true
		}
	}
	return false
}

// prune drops all but the basic columns and the keep best others.
func (m *master) prune(keep int) {
	if len(m.generated) <= keep {
		return
	}
	sorted := slices.Clone(m.reduced[m.fixed:])
	slices.SortFunc(sorted, cmp.Compare)
	limit := math.Max(sorted[keep], 0)
	old, moved := slices.Clone(m.generated), make([]int, len(m.generated))
	for _, column := range m.basis {
		if column >= m.fixed {
			moved[column-m.fixed] = 1
		}
	}
	for j := range old {
		if m.reduced[m.fixed+j] < limit {
			moved[j] = 1
		}
	}
	m.truncate(m.fixed)
	m.generated = m.generated[:0]
	for j, c := range old {
		if moved[j] != 0 {
			moved[j] = len(m.cost)
			m.include(c)
		}
	}
	for k, column := range m.basis {
		if column >= m.fixed {
			m.basis[k] = moved[column-m.fixed]
		}
	}
}

// mergedColumn returns the column for a set of free operators on the merged server.
func (g *graph) mergedColumn(s set) *column {
	c, sizes := &column{cost: g.boundary(s)}, make([]float64, g.dims)
	for i := range s.all() {
		c.entries = append(c.entries, entry{i, 1})
	}
	g.load(sizes, s)
	for d, size := range sizes {
		c.entries = append(c.entries, entry{g.mergedRow(d), size})
	}
	return c
}
