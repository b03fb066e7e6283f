package homogeneous

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// optimality is the reduced cost above which a column is not worth a pivot.
	optimality = 1e-11
	// feasibility lets the ratio test prefer a large pivot to a marginally tighter small one.
	feasibility = 1e-10
	// smallestPivot keeps rounding errors from being divided by.
	smallestPivot = 1e-8
	// refactorInterval is the number of pivots after which errors in the inverse are cleared.
	refactorInterval = 400
)

// entry is a coefficient of a column.
type entry struct {
	row   int
	value float64
}

// simplex minimises over non-negative columns subject to equations, by the revised
// primal method. It keeps the basis's inverse dense, which suits a hundred rows,
// and goes on from the last basis when columns or costs change.
type simplex struct {
	rhs     []float64
	cost    []float64
	columns [][]entry
	// basis holds the basic column of each position, and value its value.
	basis       []int
	value, dual []float64
	// inverse is stored by column.
	inverse, direction []float64
	// weight holds each column's devex reference weight.
	reduced, weight, pivotRow []float64
	sinceRefactor             int
	// steps counts arithmetic, for the budget.
	steps int
}

func newSimplex(rows int) *simplex {
	vector := func() []float64 { return make([]float64, rows) }
	return &simplex{
		rhs: vector(), value: vector(), dual: vector(), direction: vector(), pivotRow: vector(),
		basis: make([]int, rows), inverse: make([]float64, rows*rows),
	}
}

// truncate drops all but the first columns. The caller then sets a basis.
func (s *simplex) truncate(columns int) {
	s.cost, s.columns = s.cost[:columns], s.columns[:columns]
	s.reduced, s.weight = s.reduced[:columns], s.weight[:columns]
}

func (s *simplex) add(cost float64, entries ...entry) int {
	s.cost, s.columns = append(s.cost, cost), append(s.columns, entries)
	s.reduced, s.weight = append(s.reduced, 0), append(s.weight, 1)
	return len(s.cost) - 1
}

func (s *simplex) inverseColumn(row int) []float64 {
	m := len(s.rhs)
	return s.inverse[row*m : (row+1)*m]
}

// refactor inverts the basis afresh, which may reorder it. It reports whether the
// basis is regular.
func (s *simplex) refactor() bool {
	clear(s.inverse)
	for row := range s.rhs {
		s.inverseColumn(row)[row] = 1
	}
	var store [8]int // A small basis then needs no allocation.
	wanted := append(store[:0], s.basis...)
	for k := range s.basis {
		s.basis[k] = -1
	}
	for _, column := range wanted {
		s.transform(column)
		at, largest := -1, smallestPivot*1e-3
		for k, v := range s.direction {
			if s.basis[k] < 0 && math.Abs(v) > largest {
				at, largest = k, math.Abs(v)
			}
		}
		if at < 0 {
			return false
		}
		s.exchange(at, column)
	}
	clear(s.value)
	for row, b := range s.rhs {
		addScaled(s.value, s.inverseColumn(row), b)
	}
	s.sinceRefactor = 0
	return true
}

// transform sets direction to a column in terms of the basis.
func (s *simplex) transform(column int) {
	clear(s.direction)
	for _, e := range s.columns[column] {
		addScaled(s.direction, s.inverseColumn(e.row), e.value)
	}
}

// exchange makes the transformed column basic at a position, and leaves that row
// of the new inverse in pivotRow.
func (s *simplex) exchange(at, column int) {
	scale := 1 / s.direction[at]
	for row := range s.rhs {
		target := s.inverseColumn(row)
		factor := target[at] * scale
		if math.Abs(factor) < 1e-14 {
			factor = 0
		} else {
			addScaled(target, s.direction, -factor)
			s.steps += len(target) / 4
		}
		target[at], s.pivotRow[row] = factor, factor
	}
	s.basis[at] = column
}

// price computes the duals and all reduced costs afresh.
func (s *simplex) price() {
	for k, column := range s.basis {
		s.direction[k] = s.cost[column]
	}
	for row := range s.dual {
		s.dual[row] = floats.Dot(s.direction, s.inverseColumn(row))
	}
	for j, entries := range s.columns {
		s.reduced[j], s.weight[j] = s.cost[j]-dot(entries, s.dual), 1
		s.steps += len(entries)
	}
	for _, column := range s.basis {
		s.reduced[column] = 0
	}
}

// solve pivots to an optimum, and reports whether it got there.
func (s *simplex) solve() bool {
	s.price()
	for range 100 * len(s.rhs) { // The limit ends cycling.
		entering, steepest := -1, 0.0
		for j, d := range s.reduced {
			if d < -optimality && d*d > steepest*s.weight[j] {
				entering, steepest = j, d*d/s.weight[j]
			}
		}
		if entering < 0 {
			return true
		}
		s.transform(entering)
		at := s.leaving()
		if at < 0 {
			return false
		}
		s.pivot(at, entering)
		if s.sinceRefactor++; s.sinceRefactor >= refactorInterval {
			if !s.refactor() {
				return false
			}
			s.price()
		}
	}
	return false
}

// leaving is Harris's ratio test; it returns -1 if the direction is unbounded.
func (s *simplex) leaving() int {
	limit := math.Inf(1)
	for k, d := range s.direction {
		if d > smallestPivot {
			if room := max(s.value[k]+feasibility, 0); room < limit*d {
				limit = room / d
			}
		}
	}
	at, largest := -1, smallestPivot
	for k, d := range s.direction {
		if d > largest && s.value[k] <= limit*d {
			at, largest = k, d
		}
	}
	return at
}

func (s *simplex) pivot(at, entering int) {
	step := max(s.value[at], 0) / s.direction[at]
	addScaled(s.value, s.direction, -step)
	s.value[at] = step
	gain, weight := s.reduced[entering], s.weight[entering]
	s.exchange(at, entering)
	addScaled(s.dual, s.pivotRow, gain)
	for j, entries := range s.columns {
		alpha := dot(entries, s.pivotRow)
		s.reduced[j] -= gain * alpha
		if w := alpha * alpha * weight; w > s.weight[j] {
			s.weight[j] = w
		}
		s.steps += len(entries)
	}
	for _, column := range s.basis {
		s.reduced[column], s.weight[column] = 0, 1
	}
}

func (s *simplex) objective() float64 {
	sum := 0.0
	for k, column := range s.basis {
		sum += s.cost[column] * s.value[k]
	}
	return sum
}

func dot(entries []entry, dense []float64) float64 {
	sum := 0.0
	for _, e := range entries {
		sum += e.value * dense[e.row]
	}
	return sum
}

// addScaled adds factor times from to into.
func addScaled(into, from []float64, factor float64) {
	if len(into) > 8 { // Below that, the call costs more than its vector instructions save.
		floats.AddScaled(into, factor, from)
		return
	}
	for k := range into {
		into[k] += factor * from[k]
	}
}
