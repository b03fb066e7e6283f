package query

import (
	"math/bits"
	"slices"
)

// Merge is a join or an aggregate that may be split into steps. A set of its
// inputs is a mask, with bit i for Inputs[i].
type Merge struct {
	// Inputs names what a step may cover, and Feeds holds the streams of each. A
	// join takes the copies of a per_input operator as one input.
	Inputs []string
	Feeds  [][]Feed

	vertex     *Vertex
	rates      []float64
	neighbours []uint64 // by input: those that it may be merged with
	pairs      []uint64 // by predicate
}

// maskBits is the most inputs that a mask can hold.
const maskBits = 64

// Merge returns nil unless the vertex is a join or an aggregate of 3 to 64 inputs.
// It is meant for a vertex that has no steps yet.
func (v *Vertex) Merge() *Merge {
	if v.Operator.Kind == Aggregate && len(v.Inputs) > maskBits {
		return nil
	}
	return v.inputsToMerge()
}

// inputsToMerge is [Vertex.Merge] for an aggregate of any width, whose sets then fit no mask.
func (v *Vertex) inputsToMerge() *Merge {
	if kind := v.Operator.Kind; (kind != Join && kind != Aggregate) || v.StepOf != "" {
		return nil
	}
	m := &Merge{vertex: v}
	for _, feed := range v.Inputs {
		if last := len(m.Inputs) - 1; last < 0 || m.Inputs[last] != feed.input {
			m.Inputs, m.Feeds, m.rates = append(m.Inputs, feed.input), append(m.Feeds, nil), append(m.rates, 0)
		}
		last := len(m.Inputs) - 1
		m.Feeds[last] = append(m.Feeds[last], feed)
		m.rates[last] += feed.Rate
	}
	if len(m.Inputs) < 3 || (len(m.Inputs) > maskBits && v.Operator.Kind == Join) {
		return nil
	}
	m.neighbours = make([]uint64, len(m.Inputs))
	for _, p := range v.Operator.Predicates {
		pair := m.set(p.Between[:])
		m.pairs = append(m.pairs, pair)
		for rest := pair; rest != 0; rest &= rest - 1 {
			m.neighbours[bits.TrailingZeros64(rest)] |= pair
		}
	}
	return m
}

// All returns the set of every input.
func (m *Merge) All() uint64 { return ^uint64(0) >> (maskBits - len(m.Inputs)) }

// Rate returns the bytes per second of one input, or of a step over several.
func (m *Merge) Rate(set uint64) float64 {
	var rate float64
	for rest := set; rest != 0; rest &= rest - 1 {
		rate += m.rates[bits.TrailingZeros64(rest)]
	}
	switch {
	case bits.OnesCount64(set) == 1:
		return rate
	case m.vertex.Operator.Kind == Aggregate:
		return min(rate, m.vertex.Rate)
	}
	for i, pair := range m.pairs {
		if set&pair == pair {
			rate *= m.vertex.Operator.Predicates[i].Selectivity
		}
	}
	return rate
}

// Connected reports whether a step over the set forms no cross product.
func (m *Merge) Connected(set uint64) bool {
	if m.vertex.Operator.Kind == Aggregate {
		return true
	}
	var reached uint64
	for next := set & -set; next != 0; {
		i := bits.TrailingZeros64(next)
		reached |= 1 << i
		next = (next | m.neighbours[i]&set) &^ reached
	}
	return reached == set
}

// Step returns the step that covers the set.
func (m *Merge) Step(set uint64) Step {
	step := Step{Of: m.vertex.Name}
	for ; set != 0; set &= set - 1 {
		step.Covers = append(step.Covers, m.Inputs[bits.TrailingZeros64(set)])
	}
	return step
}

// set returns the mask of some inputs.
func (m *Merge) set(inputs []string) (set uint64) {
	for _, name := range inputs {
		if i := slices.Index(m.Inputs, name); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}
