package costspace

import (
	"maps"
	"slices"

	"github.com/settle/settle/query"
)

// Point is a node's place in a cost space.
type Point struct {
	Coordinate
	// Load holds the weighted load dimensions in ms, by sorted resource name.
	Load []float64
}

// NewPoint places a node at c, under load, in the space that o defines.
func NewPoint(c Coordinate, load query.Resources, o query.Objective) Point {
	p := Point{Coordinate: c, Load: make([]float64, len(o.Load))}
	for i, resource := range slices.Sorted(maps.Keys(o.Load)) {
		p.Load[i] = o.Load[resource] * o.Weighting[resource].Weigh(load[resource])
	}
	return p
}

// Elevation returns the ms that a stream into the node pays wherever it comes
// from: the height and every load dimension.
func (p Point) Elevation() float64 {
	ms := p.Height
	for _, load := range p.Load {
		ms += load
	}
	return ms
}

// Distance returns how far p is from an ideal point, which has no height and no
// load, in ms. Elevation is added and not combined by Pythagoras, because that
// is how a plan's cost charges for it.
func (p Point) Distance(ideal [Dimensions]float64) float64 {
	return separation(&p.Vec, &ideal) + p.Elevation()
}
