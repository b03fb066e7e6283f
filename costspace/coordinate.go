// Package costspace gives each node a point: a latency coordinate plus one
// weighted dimension for each kind of load.
package costspace

// Dimensions is the length of a latency vector.
const Dimensions = 8

// Coordinate is a Vivaldi coordinate (Dabek et al., SIGCOMM 2004), in ms of RTT.
type Coordinate struct {
	Vec [Dimensions]float64
	// Height is the access link's delay, which every path to the node pays.
	Height float64
}
