package endpoint

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle/settle/costspace"
)

// Landmark is a node that has measured an endpoint.
type Landmark struct {
	At    costspace.Coordinate
	RTTMs float64
}

// Locate returns the coordinate that best fits the RTTs from one landmark or more. It takes
// Vivaldi's steps on the endpoint's behalf, starting at the nearest landmark.
func Locate(landmarks []Landmark) costspace.Coordinate {
	const rounds = 200
	nearest := slices.MinFunc(landmarks, func(a, b Landmark) int { return cmp.Compare(a.RTTMs, b.RTTMs) })
	at := costspace.Coordinate{Vec: nearest.At.Vec}
	for round := range rounds {
		for _, l := range landmarks {
			// Work goes near the endpoint, so the short distances matter most.
			weight := (1 + nearest.RTTMs) / (1 + l.RTTMs)
			step := weight * (l.RTTMs - at.RTT(l.At)) * (1 - float64(round)/rounds) / 4
			away := floats.SubTo(make([]float64, costspace.Dimensions), at.Vec[:], l.At.Vec[:])
			if length := floats.Norm(away, 2); length > 0 {
				floats.AddScaled(at.Vec[:], step/length, away)
			}
			at.Height = max(0, at.Height+step)
		}
	}
	return at
}
