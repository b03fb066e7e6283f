// Package relax finds the ideal latency coordinate of each unpinned operator, by
// treating streams as springs (Pietzuch et al., Harvard TR-26-04).
package relax

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/settle/settle/costspace"
)

type vector = [costspace.Dimensions]float64

// Body is an operator.
type Body struct {
	Pinned bool
	// At is where a pinned body is. Its height is paid wherever the others go, so
	// it has no effect.
	At costspace.Coordinate
}

// Spring is a stream between the bodies at two indexes. Only the ratios of rates
// matter. A rate of 0 pulls only where nothing else does.
type Spring struct {
	A, B int
	Rate float64
}

const (
	// A spring counts as no shorter than its slack, which starts at firstSlack of
	// the longest and shrinks to lastSlack. Without it, bodies that happen to meet
	// are held by an infinite stiffness and never part.
	firstSlack, lastSlack, slackDecay = 0.1, 1e-5, 0.7
	// settled is the relative gain of a round below which more are not worth it.
	settled = 1e-6
	// maxRounds ends the slow creep along a nearly flat valley.
	maxRounds = 200
	// maxWork, in multiplications, keeps a large and densely connected graph from
	// taking seconds.
	maxWork = 5e8
)

// Springs returns every body's position at rest, which minimises the sum of rate
// x length squared. Bodies that no path joins to a pin go to the pins' centroid.
func Springs(bodies []Body, springs []Spring) [][costspace.Dimensions]float64 {
	s := newSystem(bodies, springs)
	s.solve(s.rates)
	return s.at
}

// Place is like [Springs] but minimises the sum of rate x length, which is what
// traffic costs. It divides each spring's stiffness by its length and solves
// again until that gains nothing (Weiszfeld's method).
func Place(bodies []Body, springs []Spring) [][costspace.Dimensions]float64 {
	s := newSystem(bodies, springs)
	s.solve(s.rates)
	lengths := make([]float64, len(s.springs))
	cost := s.measure(lengths)
	if cost == 0 {
		return s.at
	}
	longest := floats.Max(lengths)
	slack := firstSlack
	stiffness := make([]float64, len(s.springs))
	for range min(maxRounds, 1+int(maxWork/s.work())) {
		for i, length := range lengths {
			stiffness[i] = s.rates[i] / max(length/longest, slack)
		}
		s.solve(stiffness)
		before := cost
		cost = s.measure(lengths)
		if slack == lastSlack && before-cost <= settled*cost {
			break
		}
		slack = max(lastSlack, slack*slackDecay)
	}
	return s.at
}

// measure fills in each spring's length, and returns the sum of rate x length.
func (s *system) measure(lengths []float64) float64 {
	for i, spring := range s.springs {
		a, b := &s.at[spring.A], &s.at[spring.B]
		var squares float64
		for d := range a {
			squares += (a[d] - b[d]) * (a[d] - b[d])
		}
		lengths[i] = math.Sqrt(squares)
	}
	return floats.Dot(s.rates, lengths)
}
