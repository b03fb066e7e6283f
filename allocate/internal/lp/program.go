package lp

import "math"

// Program minimises the cost of its columns' values, which are not negative, while
// each row's sum stays at most its limit. Rows and columns may arrive between solves,
// as in column generation. The zero value is empty.
type Program struct {
	simplex Simplex
	// entries backs all columns, and values is by column.
	entries []Entry
	values  []float64
}

// Reset empties the program and keeps its memory.
func (p *Program) Reset() {
	p.simplex.reset()
	p.entries, p.values = p.entries[:0], p.values[:0]
}

// AddRow adds a row in which the present columns have no entry, and returns its
// index. Each unit over the limit costs the penalty, which may be +Inf only if
// the limit is not negative; so every program is feasible.
func (p *Program) AddRow(limit, penalty float64) int {
	s := &p.simplex
	row := s.AddRow(limit)
	basic, sign := p.AddColumn(0, Entry{row, 1}), 1.0
	if !math.IsInf(penalty, 1) {
		if excess := p.AddColumn(penalty, Entry{row, -1}); limit < 0 {
			basic, sign = excess, -1
		}
	}
	s.Basis[row], s.Value[row], s.Dual[row], s.inverse[row][row] = basic, sign*limit, sign*s.Cost[basic], sign
	s.peak = max(s.peak, s.Cost[basic])
	return row
}

// AddColumn adds a column at the value 0, and returns its index.
func (p *Program) AddColumn(cost float64, entries ...Entry) int {
	start := len(p.entries)
	p.entries, p.values = append(p.entries, entries...), append(p.values, 0)
	return p.simplex.AddColumn(cost, p.entries[start:]...)
}

// Rows returns the number of rows.
func (p *Program) Rows() int { return len(p.simplex.RHS) }

// Price returns what one more unit of a row's limit would save.
func (p *Program) Price(row int) float64 { return max(-p.simplex.Dual[row], 0) }

// Value returns a column's value.
func (p *Program) Value(column int) float64 { return p.values[column] }

// Cost returns the cost of the present values, penalties included.
func (p *Program) Cost() float64 { return p.simplex.Objective() }

// Solve pivots until no column pays, and returns the number of pivots. It tells
// spend of the nanoseconds that it takes, and stops early if that returns false.
func (p *Program) Solve(spend func(steps int) bool) int {
	s := &p.simplex
	// Costs come in any unit, so only a relative tolerance suits them.
	s.Tolerances, s.Pivots = Tolerances{Relative: 1e-10, Feasibility: 1e-12}, 0
	charge := func() bool {
		steps := 2*(s.Steps+len(s.Cost)) + 20*len(s.RHS)
		s.Steps = 0
		return spend(steps)
	}
	s.priceColumns() // No cost changes, so the duals still hold.
	if s.iterate(charge); s.Pivots > 0 {
		s.refine()
		clear(p.values)
		for k, column := range s.Basis {
			p.values[column] = max(s.Value[k], 0)
		}
	}
	charge()
	return s.Pivots
}
