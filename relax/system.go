package relax

import "math"

// faintest is the least rate as a part of the greatest. It keeps an operator
// whose streams are idle next to its neighbours, and the equations solvable.
const faintest = 1e-9

// system holds the equations of a set of springs, ready to be solved for any
// stiffnesses.
type system struct {
	at    []vector
	fixed []bool
	// springs holds those with a free end, and rates theirs, scaled to at most 1.
	springs []Spring
	rates   []float64
	mesh
}

func newSystem(bodies []Body, springs []Spring) *system {
	s := &system{at: make([]vector, len(bodies)), fixed: make([]bool, len(bodies))}
	middle := centroid(bodies)
	for i, held := range heldByPins(bodies, springs) {
		s.at[i], s.fixed[i] = middle, bodies[i].Pinned || !held
		if bodies[i].Pinned {
			s.at[i] = bodies[i].At.Vec
		}
	}
	greatest := math.SmallestNonzeroFloat64
	for _, spring := range springs {
		if spring.A == spring.B || s.fixed[spring.A] && s.fixed[spring.B] {
			continue
		}
		var rate float64
		if spring.Rate > 0 {
			rate = min(spring.Rate, math.MaxFloat64)
		}
		s.springs, s.rates = append(s.springs, spring), append(s.rates, rate)
		greatest = max(greatest, rate)
	}
	for i, rate := range s.rates {
		s.rates[i] = max(faintest, rate/greatest)
	}
	s.mesh = newMesh(s.fixed, s.springs)
	return s
}

// centroid returns the mean of the pins, or the origin where there are none.
func centroid(bodies []Body) vector {
	var mean vector
	var pins float64
	for _, body := range bodies {
		if body.Pinned {
			pins++
			for d, x := range body.At.Vec {
				mean[d] += (x - mean[d]) / pins
			}
		}
	}
	return mean
}

// heldByPins reports for each body whether springs join it to a pin.
func heldByPins(bodies []Body, springs []Spring) []bool {
	leader := make([]int, len(bodies))
	for i := range leader {
		leader[i] = i
	}
	find := func(i int) int {
		for leader[i] != i {
			leader[i] = leader[leader[i]]
			i = leader[i]
		}
		return i
	}
	for _, spring := range springs {
		leader[find(spring.A)] = find(spring.B)
	}
	held := make([]bool, len(bodies))
	for i, body := range bodies {
		if body.Pinned {
			held[find(i)] = true
		}
	}
	for i := range held {
		held[i] = held[find(i)]
	}
	return held
}

// solve moves the free bodies to rest under one stiffness for each spring.
func (s *system) solve(stiffness []float64) {
	clear(s.stiffness)
	clear(s.anchors)
	for i, spring := range s.springs {
		switch {
		case s.fixed[spring.A]:
			s.anchors[spring.B].add(stiffness[i], &anchor{1, s.at[spring.A]})
		case s.fixed[spring.B]:
			s.anchors[spring.A].add(stiffness[i], &anchor{1, s.at[spring.B]})
		default:
			s.stiffness[s.edgeOf[i]] += stiffness[i]
		}
	}
	s.reduce()
	s.solveCore(s.at)
	s.restore(s.at)
}
