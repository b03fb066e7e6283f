package query

import (
	"maps"
	"math"
	"slices"
)

// Objective defines a cost space.
type Objective struct {
	// Version orders definitions of one space across a cluster; the highest wins.
	Version uint64 `json:"version,omitempty"`
	// Traffic is the cost of 1 MB/s carried over 1 ms of RTT.
	Traffic float64 `json:"traffic"`
	// Jitter is the ms added to a pair's RTT for each ms of its jitter.
	Jitter float64 `json:"jitter,omitempty"`
	// Load is the ms added to each stream into a fully loaded node, by resource.
	Load map[string]float64 `json:"load"`
	// Weighting is the curve of each dimension of Load; the default is [Squared].
	Weighting map[string]Weighting `json:"weighting,omitempty"`
}

// DefaultObjective returns the objective of a cluster that states none.
func DefaultObjective() Objective {
	return Objective{Traffic: 1, Load: map[string]float64{CPU: 20}}
}

// Equal reports whether two objectives are the same version of the same definition.
func (o Objective) Equal(p Objective) bool {
	return o.Version == p.Version && o.Traffic == p.Traffic && o.Jitter == p.Jitter &&
		maps.Equal(o.Load, p.Load) && maps.Equal(o.Weighting, p.Weighting)
}

// Penalty returns the ms added to each stream into a node under load.
func (o Objective) Penalty(load Resources) float64 {
	var ms float64
	// A fixed order keeps the sum, and so every plan, repeatable to the last bit.
	for _, resource := range slices.Sorted(maps.Keys(o.Load)) {
		ms += o.Load[resource] * o.Weighting[resource].Weigh(load[resource])
	}
	return ms
}

// Weighting is a curve that is 0 on an idle node and 1 on a full one.
type Weighting string

// The weighting functions.
const (
	Squared     Weighting = "squared"
	Linear      Weighting = "linear"
	Exponential Weighting = "exponential"
)

// steepness keeps the exponential curve under the squared one from 10% load to
// full, so that it tolerates more load and then repels harder.
const steepness = 4

// Weigh returns the curve's value at load.
func (w Weighting) Weigh(load float64) float64 {
	switch w {
	case Linear:
		return load
	case Exponential:
		return math.Expm1(steepness*load) / math.Expm1(steepness)
	default:
		return load * load
	}
}
