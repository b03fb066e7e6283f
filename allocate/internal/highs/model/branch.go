package model

import (
	"cmp"
	"math"
	"slices"
)

// integral is the distance from a whole number that counts as rounding.
const integral = 1e-8

// Limit bounds a column.
type Limit struct {
	Column       int
	Lower, Upper float64
}

// Branch divides all placements into two sides, neither of which holds the relaxed
// solution that it was made for.
type Branch struct {
	// Subject is the same for all branches on one operator or column, and less than
	// the model's Subjects.
	Subject int
	Sides   [2][]Limit
	// Distance is how far each side is from the relaxed solution, and Rate guesses
	// what a unit of that will cost.
	Distance [2]float64
	Rate     float64
}

// Subjects returns the number of things to branch on.
func (m *Model) Subjects() int { return len(m.p.Operators) + len(m.Cost) }

// Branches returns the ways to exclude x: none if it is a solution. placed says
// that x splits no whole operator, so that its shares may be worth a check.
func (m *Model) Branches(x []float64) (branches []Branch, placed bool) {
	for i := range m.p.Operators {
		if Whole(&m.p.Operators[i]) {
			if b, split := m.branchOnOperator(i, x); split {
				branches = append(branches, b)
			}
		}
	}
	placed = branches == nil
	for j := m.shareColumns; j < len(x); j++ {
		if part := x[j] - math.Floor(x[j]); m.Integer[j] && min(part, 1-part) > integral {
			branches = append(branches, Branch{
				Subject:  len(m.p.Operators) + j,
				Sides:    [2][]Limit{{{j, 0, math.Floor(x[j])}}, {{j, math.Ceil(x[j]), m.Upper[j]}}},
				Distance: [2]float64{part, 1 - part},
				Rate:     m.Cost[j],
			})
		}
	}
	return branches, placed
}

// branchOnOperator divides the bins of whole operator i, if x splits it. Forbidding
// one node would only push the operator next door, so the line runs between its
// largest share and the one that is most at odds with it.
func (m *Model) branchOnOperator(i int, x []float64) (Branch, bool) {
	columns := m.share[i]
	var bins []int
	for b, column := range columns {
		if column != none {
			bins = append(bins, b)
		}
	}
	largest := slices.MaxFunc(bins, func(a, b int) int { return cmp.Compare(x[columns[a]], x[columns[b]]) })
	if x[columns[largest]] >= 1-integral {
		return Branch{}, false
	}
	rival, odds := largest, 0.0
	for _, b := range bins {
		if o := x[columns[b]] * (m.distance(largest, b) + dust); b != largest && o > odds {
			rival, odds = b, o
		}
	}
	branch := Branch{Subject: i, Rate: m.traffic(i) * m.distance(largest, rival)}
	for _, b := range bins {
		side := 0 // The side that keeps the operator off b.
		if b == largest || b != rival && m.distance(largest, b) < m.distance(rival, b) {
			side = 1
		}
		branch.Sides[side] = append(branch.Sides[side], Limit{Column: columns[b]})
		branch.Distance[side] += x[columns[b]]
	}
	return branch, rival != largest
}

// distance returns the RTT between two bins, with a finite stand-in where there is none.
func (m *Model) distance(a, b int) float64 {
	const unreachable = 1e4
	if a == b {
		return 0
	}
	return min(m.p.RTT[m.p.Nodes[m.node(a)].Site][m.p.Nodes[m.node(b)].Site], unreachable)
}

// traffic returns the weight of operator i's streams.
func (m *Model) traffic(i int) float64 {
	sum := 0.0
	for _, s := range m.p.Streams {
		if s.From == i || s.To == i {
			sum += s.Weight
		}
	}
	return sum
}
