package lp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/settle/settle/internal/lists"
)

const (
	// minPivot keeps the inverse from being divided by rounding error.
	minPivot = 1e-9
	// vanished is the size of entries that would only fill in the inverse.
	vanished = 1e-14
	// dualFall is the fall of the largest dual after which the duals are derived
	// afresh. They would keep the rounding error of a large penalty that has gone.
	dualFall = 1e-3
	// pivotsPerRow ends a solve that cycles among degenerate bases.
	pivotsPerRow = 100
)

// Entry is a column's coefficient in one row.
type Entry struct {
	Row   int
	Value float64
}

// Dot returns the product of a column and a value for each row.
func Dot(entries []Entry, dense []float64) float64 {
	sum := 0.0
	for _, e := range entries {
		sum += e.Value * dense[e.Row]
	}
	return sum
}

// Tolerances say what counts as rounding error.
type Tolerances struct {
	// A column is worth a pivot if its reduced cost is below both -Absolute and
	// -Relative times the size of its terms.
	Absolute, Relative float64
	// Feasibility is how far a value may fall below 0 so that a larger pivot can be
	// chosen (Harris's ratio test).
	Feasibility float64
}

// Simplex minimises over non-negative columns subject to equations, by the revised
// primal method with devex pricing. It keeps the basis's inverse dense, which suits
// some hundred rows, and goes on from the last basis when columns or costs change.
type Simplex struct {
	Tolerances
	// RHS is by row, Cost by column, and Basis holds the basic column of each position.
	// After a change to RHS or Basis, call [Simplex.Refactor].
	RHS, Cost []float64
	Basis     []int

	// A solve sets Value by position, Dual by row and Reduced by column.
	Value, Dual, Reduced []float64
	// Pivots counts those since the last Refactor, and Steps the multiplications
	// since the caller reset it.
	Pivots, Steps int

	columns [][]Entry
	// inverse is by row and then position.
	inverse [][]float64
	// direction is the entering column by position, and pivotRow the leaving
	// position's part of the inverse.
	direction, pivotRow []float64
	// weight holds each column's devex reference weight.
	weight []float64
	// peak is the largest dual since they were last derived afresh.
	peak float64
}

// AddRow adds an equation in which the present columns have no entry. The caller
// then gives it a basic column.
func (s *Simplex) AddRow(rhs float64) int {
	row := len(s.RHS)
	s.RHS, s.Dual, s.pivotRow = append(s.RHS, rhs), append(s.Dual, 0), append(s.pivotRow, 0)
	s.Basis, s.Value, s.direction = append(s.Basis, -1), append(s.Value, 0), append(s.direction, 0)
	for r := range s.inverse {
		s.inverse[r] = append(s.inverse[r], 0)
	}
	var recycled []float64
	if row < cap(s.inverse) {
		recycled = s.inverse[:row+1][row][:0]
	}
	s.inverse = append(s.inverse, append(recycled, make([]float64, row+1)...))
	return row
}

// AddColumn adds a column at the value 0, and returns its index. It keeps entries.
func (s *Simplex) AddColumn(cost float64, entries ...Entry) int {
	s.Cost, s.columns = append(s.Cost, cost), append(s.columns, entries)
	s.Reduced, s.weight = append(s.Reduced, 0), append(s.weight, 1)
	return len(s.Cost) - 1
}

// Truncate drops all but the first columns. The caller then sets a basis.
func (s *Simplex) Truncate(columns int) {
	s.Cost, s.columns = s.Cost[:columns], s.columns[:columns]
	s.Reduced, s.weight = s.Reduced[:columns], s.weight[:columns]
}

// reset drops all rows and columns, and keeps their memory.
func (s *Simplex) reset() {
	s.Truncate(0)
	s.RHS, s.Dual, s.pivotRow, s.inverse = s.RHS[:0], s.Dual[:0], s.pivotRow[:0], s.inverse[:0]
	s.Basis, s.Value, s.direction, s.peak = s.Basis[:0], s.Value[:0], s.direction[:0], 0
}

// Objective returns the cost of the present values.
func (s *Simplex) Objective() float64 {
	sum := 0.0
	for k, column := range s.Basis {
		sum += s.Cost[column] * s.Value[k]
	}
	return sum
}

// Refactor inverts the basis afresh, which may reorder it. It reports whether the
// basis is regular.
func (s *Simplex) Refactor() bool {
	var store [8]int // A small basis then needs no allocation.
	wanted := append(store[:0], s.Basis...)
	for row, inverse := range s.inverse {
		clear(inverse)
		inverse[row], s.Basis[row] = 1, -1
	}
	for _, column := range wanted {
		s.transform(column)
		at, largest := -1, minPivot/100
		for k, v := range s.direction {
			if s.Basis[k] < 0 && math.Abs(v) > largest {
				at, largest = k, math.Abs(v)
			}
		}
		if at < 0 {
			return false
		}
		s.exchange(at, column)
	}
	clear(s.Value)
	for row, b := range s.RHS {
		lists.AddScaled(s.Value, s.inverse[row], b)
	}
	s.Pivots = 0
	return true
}

// Solve pivots to an optimum, and reports whether it got there. It stops early if
// goOn, which may be nil, returns false after a pivot.
func (s *Simplex) Solve(goOn func() bool) bool {
	s.price()
	return s.iterate(goOn)
}

// iterate is Solve where the duals and reduced costs are up to date.
func (s *Simplex) iterate(goOn func() bool) bool {
	for range pivotsPerRow * len(s.RHS) {
		entering := s.entering()
		if entering < 0 {
			return true
		}
		s.transform(entering)
		at := s.leaving()
		if at < 0 {
			return false
		}
		if s.pivot(at, entering); goOn != nil && !goOn() {
			return false
		}
	}
	return false
}

// price computes the duals and all reduced costs afresh.
func (s *Simplex) price() {
	for k, column := range s.Basis {
		s.direction[k] = s.Cost[column]
	}
	for row, inverse := range s.inverse {
		s.Dual[row] = floats.Dot(s.direction, inverse)
	}
	s.peak = s.largestDual()
	s.Steps += len(s.Dual) * len(s.Dual) / 16
	s.priceColumns()
}

// priceColumns computes the reduced costs from the duals.
func (s *Simplex) priceColumns() {
	for j, entries := range s.columns {
		s.Reduced[j], s.weight[j] = s.Cost[j]-Dot(entries, s.Dual), 1
		s.Steps += len(entries)
	}
	for _, column := range s.Basis {
		s.Reduced[column] = 0
	}
}

func (s *Simplex) largestDual() float64 {
	largest := 0.0
	for _, dual := range s.Dual {
		if math.Abs(dual) > largest {
			largest = math.Abs(dual)
		}
	}
	return largest
}

// entering returns the column whose edge descends most steeply, or -1.
func (s *Simplex) entering() int {
	best, steepest := -1, 0.0
	for j, d := range s.Reduced {
		if d < -s.Absolute && d*d > steepest*s.weight[j] && (s.Relative == 0 || d < -s.Relative*s.magnitude(j)) {
			best, steepest = j, d*d/s.weight[j]
		}
	}
	return best
}

// magnitude returns the size of the terms in a column's reduced cost.
func (s *Simplex) magnitude(column int) float64 {
	size := math.Abs(s.Cost[column])
	for _, e := range s.columns[column] {
		size += math.Abs(s.Dual[e.Row] * e.Value)
	}
	if len(s.columns[column]) == 1 { // a slack's dual is a difference of others
		size = max(size, s.peak*dualFall)
	}
	return size
}

// transform sets direction to a column in terms of the basis.
func (s *Simplex) transform(column int) {
	clear(s.direction)
	for _, e := range s.columns[column] {
		lists.AddScaled(s.direction, s.inverse[e.Row], e.Value)
	}
}

// leaving returns the position that direction takes to 0 first, or -1 if it is unbounded.
func (s *Simplex) leaving() int {
	limit := math.Inf(1)
	for k, d := range s.direction {
		if d > minPivot {
			if room := max(s.Value[k], 0) + s.Feasibility; room < limit*d {
				limit = room / d
			}
		}
	}
	at, largest := -1, minPivot
	for k, d := range s.direction {
		if d > largest && s.Value[k] <= limit*d {
			at, largest = k, d
		}
	}
	return at
}

// exchange makes the transformed column basic at a position, and sets pivotRow.
func (s *Simplex) exchange(at, column int) {
	scale := 1 / s.direction[at]
	for row, inverse := range s.inverse {
		factor := inverse[at] * scale
		if math.Abs(factor) < vanished {
			factor = 0
		} else {
			lists.AddScaled(inverse, s.direction, -factor)
			s.Steps += len(inverse) / 4
		}
		inverse[at], s.pivotRow[row] = factor, factor
	}
	s.Basis[at] = column
}

func (s *Simplex) pivot(at, entering int) {
	step := max(s.Value[at], 0) / s.direction[at]
	lists.AddScaled(s.Value, s.direction, -step)
	s.Value[at] = step
	gain, weight := s.Reduced[entering], s.weight[entering]
	s.exchange(at, entering)
	s.Pivots++
	lists.AddScaled(s.Dual, s.pivotRow, gain)
	largest := s.largestDual()
	if s.peak = max(s.peak, largest); largest < s.peak*dualFall {
		s.price()
		return
	}
	for j, entries := range s.columns {
		alpha := Dot(entries, s.pivotRow)
		s.Reduced[j] -= gain * alpha
		if w := alpha * alpha * weight; w > s.weight[j] {
			s.weight[j] = w
		}
		s.Steps += len(entries)
	}
	for _, column := range s.Basis {
		s.Reduced[column], s.weight[column] = 0, 1
	}
}

// refine removes the error that pivots have left in the values.
func (s *Simplex) refine() {
	residual := s.pivotRow
	copy(residual, s.RHS)
	for k, column := range s.Basis {
		for _, e := range s.columns[column] {
			residual[e.Row] -= e.Value * s.Value[k]
		}
	}
	for row, r := range residual {
		if math.Abs(r) > vanished {
			lists.AddScaled(s.Value, s.inverse[row], r)
		}
	}
}
