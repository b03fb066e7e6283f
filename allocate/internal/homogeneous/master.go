package homogeneous

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
)

const (
	// optimality is the reduced cost above which a column is not worth a pivot.
	optimality = 1e-11
	// refactorInterval is the number of pivots after which errors in the inverse are cleared.
	refactorInterval = 400
)

// newSimplex returns a program of so many equations, for costs in the graph's scale.
func newSimplex(rows int) *lp.Simplex {
	s := &lp.Simplex{Tolerances: lp.Tolerances{Absolute: optimality, Feasibility: 1e-10}}
	for range rows {
		s.AddRow(0)
	}
	return s
}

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
	entries []lp.Entry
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
	*lp.Simplex
	// generated holds the columns from index fixed on.
	generated []*column
	fixed     int
	// merged is the column that counts the merged server's members.
	merged int
	// reach is the box's half-width for each operator, at a width of 1.
	reach []float64
}

func newMaster(g *graph) *master {
	m := &master{graph: g, Simplex: newSimplex(g.mergedRow(g.dims))}
	for _, sign := range []float64{1, -1} {
		for i := range g.n {
			m.AddColumn(0, lp.Entry{Row: i, Value: sign})
		}
	}
	members := []lp.Entry{{Row: g.atLeastRow(), Value: 1}, {Row: g.atMostRow(), Value: 1}}
	for d := range g.dims {
		members = append(members, lp.Entry{Row: g.mergedRow(d), Value: -1})
	}
	m.merged = m.AddColumn(g.price, members...)
	for row := g.atMostRow(); row < len(m.RHS); row++ {
		m.AddColumn(0, lp.Entry{Row: row, Value: 1})
	}
	m.fixed = m.AddColumn(0, lp.Entry{Row: g.atLeastRow(), Value: -1}) + 1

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
	m.Truncate(m.fixed)
	m.generated = m.generated[:0]
	for _, c := range n.columns {
		if n.allows(c.whole) {
			m.include(c)
		}
	}
	for i := range m.n {
		m.RHS[i] = 1
	}
	m.RHS[m.atLeastRow()], m.RHS[m.atMostRow()] = float64(n.least), float64(n.most)
	m.restart()
}

// restart goes back to the basis that uses no generated column.
func (m *master) restart() {
	for k := range m.Basis {
		m.Basis[k] = k
		if k >= m.n {
			m.Basis[k] = m.merged + k - m.n
		}
	}
	m.Refactor()
}

func (m *master) include(c *column) {
	m.generated = append(m.generated, c)
	m.AddColumn(c.cost, c.entries...)
}

// box keeps each operator's dual near its centre.
func (m *master) box(centre []float64, width float64) {
	for i, c := range centre {
		m.Cost[i], m.Cost[m.n+i] = c+width*m.reach[i], -(c - width*m.reach[i])
	}
}

// boxed reports whether the solution leans on the box.
func (m *master) boxed() bool {
	for k, column := range m.Basis {
		if column < m.merged && m.Value[k] > slack {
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
	sorted := slices.Clone(m.Reduced[m.fixed:])
	slices.SortFunc(sorted, cmp.Compare)
	limit := math.Max(sorted[keep], 0)
	old, moved := slices.Clone(m.generated), make([]int, len(m.generated))
	for _, column := range m.Basis {
		if column >= m.fixed {
			moved[column-m.fixed] = 1
		}
	}
	for j := range old {
		if m.Reduced[m.fixed+j] < limit {
			moved[j] = 1
		}
	}
	m.Truncate(m.fixed)
	m.generated = m.generated[:0]
	for j, c := range old {
		if moved[j] != 0 {
			moved[j] = len(m.Cost)
			m.include(c)
		}
	}
	for k, column := range m.Basis {
		if column >= m.fixed {
			m.Basis[k] = moved[column-m.fixed]
		}
	}
}

// mergedColumn returns the column for a set of free operators on the merged server.
func (g *graph) mergedColumn(s set) *column {
	c, sizes := &column{cost: g.boundary(s)}, make([]float64, g.dims)
	for i := range s.all() {
		c.entries = append(c.entries, lp.Entry{Row: i, Value: 1})
	}
	g.load(sizes, s)
	for d, size := range sizes {
		c.entries = append(c.entries, lp.Entry{Row: g.mergedRow(d), Value: size})
	}
	return c
}
