package lp

import (
	"math"
	"slices"
)

// crumb is the amount below which a remainder is rounding error, not cargo.
const crumb = 1e-13

// shortfall is how much may stay unmoved before the problem counts as infeasible.
// Without it, totals that differ by rounding would be refused.
const shortfall = 1e-9

// Move is an amount that goes from a supply to a demand, by their indices.
type Move struct {
	From, To int
	Amount   float64
}

// Transport solves the transportation problem: it returns the cheapest moves from
// supplies to demands, ordered by From and then To. Supplies and
// demands each add up to about 1, and costs are not negative. It reports false
// if every way needs a pair whose cost is +Inf.
func Transport(supply, demand []float64, cost func(from, to int) float64) ([]Move, bool) {
	t := newTable(supply, demand, cost)
	for from := range supply {
		for t.supply[from] > crumb {
			to := t.nearestDemand(from)
			if to < 0 {
				break
			}
			t.augment(from, to)
		}
		if t.supply[from] > shortfall {
			return nil, false
		}
	}
	moves := make([]Move, 0, len(supply)+len(demand))
	for cell, amount := range t.flow {
		if amount > crumb {
			moves = append(moves, Move{cell / len(demand), cell % len(demand), amount})
		}
	}
	return moves, true
}

// table holds the state of the method of successive shortest paths.
type table struct {
	supply, demand []float64 // what is left
	cost, flow     []float64 // by supply, then demand
	// The potentials keep cost - rowPrice - columnPrice at 0 where there is flow,
	// and above elsewhere, so that Dijkstra's method applies.
	rowPrice, columnPrice []float64
	rowDistance, distance []float64
	// The last search reached each column from a row, and each row from a column.
	viaRow, viaColumn []int
	settled           []bool
}

func newTable(supply, demand []float64, cost func(from, to int) float64) *table {
	rows, columns := len(supply), len(demand)
	floats := make([]float64, 2*rows*columns+3*(rows+columns))
	take := func(n int) []float64 {
		part := floats[:n:n]
		floats = floats[n:]
		return part
	}
	via := make([]int, rows+columns)
	t := &table{
		supply: take(rows), rowPrice: take(rows), rowDistance: take(rows),
		demand: take(columns), columnPrice: take(columns), distance: take(columns),
		cost: take(rows * columns), flow: take(rows * columns),
		viaRow: via[:columns], viaColumn: via[columns:], settled: make([]bool, columns),
	}
	copy(t.supply, supply)
	copy(t.demand, demand)
	for from := range rows {
		costs := t.cost[from*columns:][:columns]
		for to := range costs {
			costs[to] = cost(from, to)
		}
		// Each supply goes first where it is cheapest, which leaves few paths to find.
		least := slices.Min(costs)
		for to := 0; to < columns && !math.IsInf(least, 1); to++ {
			if t.rowPrice[from] = least; costs[to] == least {
				amount := min(t.supply[from], t.demand[to])
				t.flow[from*columns+to] = amount
				t.supply[from] -= amount
				t.demand[to] -= amount
			}
		}
	}
	return t
}

// nearestDemand finds the cheapest path from a supply to an unmet demand, and
// returns that demand or -1.
func (t *table) nearestDemand(from int) int {
	for to := range t.distance {
		t.distance[to], t.settled[to] = math.Inf(1), false
	}
	for row := range t.rowDistance {
		t.rowDistance[row] = math.Inf(1)
	}
	t.reach(from, 0)
	for {
		to := t.nearestUnsettled()
		if to < 0 {
			return -1
		}
		if t.demand[to] > crumb {
			t.reprice(t.distance[to])
			return to
		}
		t.settled[to] = true
		for row, distance := range t.rowDistance {
			if t.flow[row*len(t.demand)+to] > 0 && math.IsInf(distance, 1) {
				t.viaColumn[row] = to
				t.reach(row, t.distance[to])
			}
		}
	}
}

func (t *table) nearestUnsettled() int {
	best, least := -1, math.Inf(1)
	for to, d := range t.distance {
		if !t.settled[to] && (d < least || (d == least && best >= 0 && t.demand[to] > t.demand[best])) {
			best, least = to, d
		}
	}
	return best
}

func (t *table) reach(row int, distance float64) {
	t.rowDistance[row] = distance
	for to, cost := range t.cost[row*len(t.demand):][:len(t.demand)] {
		if d := distance + cost - t.rowPrice[row] - t.columnPrice[to]; d < t.distance[to] && !t.settled[to] {
			t.distance[to], t.viaRow[to] = d, row
		}
	}
}

func (t *table) reprice(length float64) {
	for row, d := range t.rowDistance {
		t.rowPrice[row] += max(0, length-d)
	}
	for to, d := range t.distance {
		t.columnPrice[to] -= max(0, length-d)
	}
}

// augment sends as much as it can along the path that nearestDemand found.
func (t *table) augment(from, to int) {
	columns := len(t.demand)
	amount := min(t.supply[from], t.demand[to])
	for row := t.viaRow[to]; row != from; row = t.viaRow[t.viaColumn[row]] {
		amount = min(amount, t.flow[row*columns+t.viaColumn[row]])
	}
	t.supply[from] -= amount
	t.demand[to] -= amount
	for {
		row := t.viaRow[to]
		t.flow[row*columns+to] += amount
		if row == from {
			return
		}
		to = t.viaColumn[row]
		t.flow[row*columns+to] -= amount
	}
}
