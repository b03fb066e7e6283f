package lp

import "math"

const (
	// minPivot keeps the inverse from being divided by rounding error.
	minPivot = 1e-9
	// giveWay is how far a value may fall below 0 so that a larger pivot can be
	// chosen (Harris's ratio test).
	giveWay = 1e-12
	// minGain is the relative reduced cost below which a column is not worth a pivot.
	minGain = 1e-10
	// priceFall is the fall of the highest price after which prices are derived
	// afresh. They would keep the rounding error of a large penalty that has gone.
	priceFall = 1e-3
	// pivotsPerRow ends a solve that cycles among degenerate bases.
	pivotsPerRow = 50
)

// Entry is a column's coefficient in one row.
type Entry struct {
	Row   int
	Value float64
}

type column struct {
	cost       float64
	start, end int // in Program.entries
	position   int // in the basis, or -1
}

// Program minimises the cost of its columns' values, which are not negative,
// while each row's sum stays at most its limit. The zero value is empty.
type Program struct {
	columns []column
	entries []Entry
	limits  []float64
	prices  []float64   // by row; the negated duals
	inverse [][]float64 // by row, then position
	basis   []int       // by position
	values  []float64   // by position
	step    []float64   // by position
	// peak is the highest price since prices were last derived afresh.
	peak float64
}

// Reset empties the program and keeps its memory.
func (p *Program) Reset() {
	*p = Program{
		p.columns[:0], p.entries[:0], p.limits[:0], p.prices[:0],
		p.inverse[:0], p.basis[:0], p.values[:0], p.step[:0], 0,
	}
}

// AddRow adds a row in which the present columns have no entry, and returns its
// index. Each unit over the limit costs the penalty, which may be +Inf only if
// the limit is not negative; so every program is feasible.
func (p *Program) AddRow(limit, penalty float64) int {
	row := len(p.limits)
	basic, sign, price := p.AddColumn(0, Entry{row, 1}), 1.0, 0.0
	if !math.IsInf(penalty, 1) {
		if excess := p.AddColumn(penalty, Entry{row, -1}); limit < 0 {
			basic, sign, price = excess, -1, penalty
		}
	}
	p.columns[basic].position = row
	p.peak = max(p.peak, price)
	p.limits, p.prices = append(p.limits, limit), append(p.prices, price)
	p.basis, p.values, p.step = append(p.basis, basic), append(p.values, sign*limit), append(p.step, 0)
	for r := range p.inverse {
		p.inverse[r] = append(p.inverse[r], 0)
	}
	var unit []float64
	if row < cap(p.inverse) {
		unit = p.inverse[:row+1][row][:0]
	}
	p.inverse = append(p.inverse, append(append(unit, make([]float64, row)...), sign))
	return row
}

// AddColumn adds a column at the value 0, and returns its index.
func (p *Program) AddColumn(cost float64, entries ...Entry) int {
	start := len(p.entries)
	p.entries = append(p.entries, entries...)
	p.columns = append(p.columns, column{cost, start, len(p.entries), -1})
	return len(p.columns) - 1
}

// Rows returns the number of rows.
func (p *Program) Rows() int { return len(p.limits) }

// Price returns what one more unit of a row's limit would save.
func (p *Program) Price(row int) float64 { return max(p.prices[row], 0) }

// Value returns a column's value.
func (p *Program) Value(column int) float64 {
	if position := p.columns[column].position; position >= 0 {
		return max(p.values[position], 0)
	}
	return 0
}

// Cost returns the cost of the present values, penalties included.
func (p *Program) Cost() float64 {
	cost := 0.0
	for position, c := range p.basis {
		cost += p.columns[c].cost * p.values[position]
	}
	return cost
}

// Solve pivots until no column pays, and returns the number of pivots. It tells
// spend of its multiplications, and stops early if that returns false.
func (p *Program) Solve(spend func(steps int) bool) int {
	pivots := 0
	for pivots < pivotsPerRow*len(p.limits) {
		entering, reduced := p.cheapest()
		if entering < 0 {
			break
		}
		position := p.leaving(entering)
		if position < 0 {
			break
		}
		pivots++
		if !spend(p.pivot(entering, position, reduced) + 2*len(p.entries) + 2*len(p.columns)) {
			break
		}
	}
	if pivots > 0 {
		p.refresh()
		spend(20 * len(p.limits))
	}
	return pivots
}

// cheapest returns the column with the most negative reduced cost, or -1.
func (p *Program) cheapest() (best int, least float64) {
	best = -1
	for j, c := range p.columns {
		if c.position >= 0 {
			continue
		}
		reduced := c.cost
		for _, e := range p.entries[c.start:c.end] {
			reduced += p.prices[e.Row] * e.Value
		}
		if reduced < least && reduced < -minGain*p.magnitude(c) {
			best, least = j, reduced
		}
	}
	return best, least
}

// magnitude returns the size of the terms in a column's reduced cost, against
// which their rounding error is judged.
func (p *Program) magnitude(c column) float64 {
	size := math.Abs(c.cost)
	for _, e := range p.entries[c.start:c.end] {
		size += math.Abs(p.prices[e.Row] * e.Value)
	}
	if c.end-c.start == 1 { // a slack's price is a difference of others
		size = max(size, p.peak*priceFall)
	}
	return size
}

// leaving sets step for the entering column, and returns the position that
// reaches 0 first, or -1.
func (p *Program) leaving(entering int) int {
	clear(p.step)
	c := p.columns[entering]
	for _, e := range p.entries[c.start:c.end] {
		addScaled(p.step, p.inverse[e.Row], e.Value)
	}
	farthest := math.Inf(1)
	for position, step := range p.step {
		if step > minPivot {
			farthest = min(farthest, (max(p.values[position], 0)+giveWay)/step)
		}
	}
	best, largest := -1, minPivot
	for position, step := range p.step {
		if step > largest && p.values[position] <= farthest*step {
			best, largest = position, step
		}
	}
	return best
}

// pivot exchanges the column at a position, and returns its multiplications.
func (p *Program) pivot(entering, position int, reduced float64) int {
	const vanished = 1e-14 // entries this small would only fill in the inverse
	pivot, steps := p.step[position], (10+p.columns[entering].end-p.columns[entering].start)*len(p.step)
	distance := max(p.values[position], 0) / pivot
	addScaled(p.values, p.step, -distance)
	p.values[position] = distance
	highest := 0.0
	for row, inverse := range p.inverse {
		factor := 0.0
		if math.Abs(inverse[position]) >= vanished {
			factor = inverse[position] / pivot
			addScaled(inverse, p.step, -factor)
			p.prices[row] -= reduced * factor
			steps += len(inverse)
		}
		if inverse[position] = factor; p.prices[row] > highest {
			highest = p.prices[row]
		}
	}
	p.columns[p.basis[position]].position = -1
	p.columns[entering].position, p.basis[position] = position, entering
	if p.peak = max(p.peak, highest); highest < p.peak*priceFall {
		p.reprice()
		p.peak, steps = highest, steps+len(p.step)*len(p.step)
	}
	return steps
}

func (p *Program) reprice() {
	for position, c := range p.basis {
		p.step[position] = p.columns[c].cost
	}
	for row, inverse := range p.inverse {
		price := 0.0
		for position, x := range inverse {
			price -= x * p.step[position]
		}
		p.prices[row] = price
	}
}

// refresh removes the error that updates have left in the values.
func (p *Program) refresh() {
	residual := p.step
	copy(residual, p.limits)
	for position, j := range p.basis {
		for _, e := range p.entries[p.columns[j].start:p.columns[j].end] {
			residual[e.Row] -= e.Value * p.values[position]
		}
	}
	for row, r := range residual {
		if math.Abs(r) > 1e-14 {
			addScaled(p.values, p.inverse[row], r)
		}
	}
}

func addScaled(sum, v []float64, factor float64) {
	v = v[:len(sum)]
	for i := range sum {
		sum[i] += factor * v[i]
	}
}
