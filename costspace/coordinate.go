// Package costspace gives each node a point: a latency coordinate plus one
// weighted dimension for each kind of load.
package costspace

import "math"

// Dimensions is the length of a latency vector.
const Dimensions = 8

// Coordinate is a Vivaldi coordinate (Dabek et al., SIGCOMM 2004), in ms of RTT.
type Coordinate struct {
	Vec [Dimensions]float64
	// Height is the access link's delay, which every path to the node pays.
	Height float64
}

// RTT estimates the round trip between two different nodes, in ms.
func (c Coordinate) RTT(d Coordinate) float64 {
	return separation(&c.Vec, &d.Vec) + (c.Height + d.Height)
}

// separation is the Euclidean distance between two latency vectors.
func separation(a, b *[Dimensions]float64) float64 {
	var squares float64
	for i := range a {
		d := a[i] - b[i]
		// The conversion forbids a fused multiply-add, which would break ties
		// differently from one processor to the next.
		squares += float64(d * d)
	}
	return math.Sqrt(squares)
}
