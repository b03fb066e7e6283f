package query

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Shape is a choice of rewrites. The zero shape is the query as written.
type Shape struct {
	// Orders lists runs of consecutive filters, each in its new order.
	Orders [][]string
	Steps  []Step
}

// Step merges some inputs of a join or an aggregate early.
type Step struct {
	Of     string
	Covers []string
}

// Name returns the step's name in a plan.
func (s Step) Name() string { return partName(s.Of, s.Covers) }

// String describes the shape, in words that are equal for equal shapes.
func (s Shape) String() string {
	var parts []string
	for _, order := range s.Orders {
		parts = append(parts, strings.Join(order, " then "))
	}
	for _, step := range s.Steps {
		parts = append(parts, step.Of+"("+strings.Join(slices.Sorted(slices.Values(step.Covers)), ", ")+")")
	}
	if parts == nil {
		return "as written"
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

// ShapeOf reads from a placement the rewrites that it applies to a circuit as
// written. [Circuit.Rewrite] says whether they are allowed.
func (c Circuit) ShapeOf(p Placement) Shape {
	var shape Shape
	for _, op := range p.Operators {
		if op.StepOf != "" {
			shape.Steps = append(shape.Steps, Step{Of: op.StepOf, Covers: op.Covers})
		}
	}
	for _, chain := range c.Chains() {
		shape.Orders = append(shape.Orders, changedRuns(chain, orderIn(p.Streams, chain))...)
	}
	return shape
}

// Rewrite applies a shape to a circuit as written, or says why it may not.
func (c Circuit) Rewrite(shape Shape) (Circuit, error) {
	if len(shape.Orders) == 0 && len(shape.Steps) == 0 {
		return c, nil
	}
	rewritten, err := c.rewrite(shape)
	if err != nil {
		return Circuit{}, err
	}
	return c.timeline.mapped(rewritten, func(k int) (Circuit, error) { return c.timeline.circuits[k].rewrite(shape) })
}

func (c Circuit) rewrite(shape Shape) (Circuit, error) {
	reordered, err := c.reorder(shape.Orders)
	if err != nil {
		return Circuit{}, err
	}
	steps := map[string][]Step{}
	for _, step := range shape.Steps {
		if c.Vertex(step.Of) == nil {
			return Circuit{}, fmt.Errorf("%s is a step of an unknown operator", step.Name())
		}
		steps[step.Of] = append(steps[step.Of], step)
	}
	vertices := make([]Vertex, 0, len(reordered)+len(shape.Steps))
	for i := range reordered {
		parts, err := c.stepped(&reordered[i], steps[reordered[i].Name])
		if err != nil {
			return Circuit{}, err
		}
		vertices = append(vertices, parts...)
	}
	return circuitOf(vertices), nil
}

// stepped returns a vertex's steps, and then the vertex as their last.
func (c Circuit) stepped(v *Vertex, steps []Step) ([]Vertex, error) {
	if len(steps) == 0 {
		return []Vertex{*v}, nil
	}
	m := v.Merge()
	if m == nil {
		return nil, fmt.Errorf("%s may not have steps: it is no join or aggregate of 3 to %d inputs", v.Name, maskBits)
	}
	sets, err := m.stepSets(steps)
	if err != nil {
		return nil, err
	}
	open := slices.Clone(m.Feeds) // the streams not merged yet, under their lowest input
	take := func(set uint64) (feeds []Feed) {
		for ; set != 0; set &= set - 1 {
			i := bits.TrailingZeros64(set)
			feeds, open[i] = append(feeds, open[i]...), nil
		}
		return feeds
	}
	var parts []Vertex
	for _, set := range sets {
		step := c.stepVertex(m, set, take(set))
		open[bits.TrailingZeros64(set)] = []Feed{{From: step.Name, Rate: step.Rate}}
		parts = append(parts, step)
	}
	last := *v
	last.Inputs = take(m.All())
	last.Demand = scaledDemand(v.Demand, 1)
	for _, resources := range last.Demand {
		if _, needed := resources[CPU]; needed {
			resources[CPU] *= v.partOfInput(last.Inputs)
		}
	}
	return append(parts, last), nil
}

func (c Circuit) stepVertex(m *Merge, set uint64, inputs []Feed) Vertex {
	v, step := m.vertex, m.Step(set)
	var covered []string
	for rest := set; rest != 0; rest &= rest - 1 {
		// The circuit as written names the inputs whatever the order of filters.
		for _, feed := range c.Vertex(v.Name).Inputs {
			if feed.input == m.Inputs[bits.TrailingZeros64(rest)] {
				covered = append(covered, c.Vertex(feed.From).Fingerprint)
			}
		}
	}
	part := v.partOfInput(inputs)
	return Vertex{
		Name: step.Name(), Operator: v.Operator, StepOf: v.Name, Covers: step.Covers, Inputs: inputs,
		Rate: m.Rate(set), State: v.State * part, Demand: scaledDemand(v.Demand, part),
		Fingerprint: fingerprintOf(v.Fingerprint, covered),
	}
}

func (v *Vertex) partOfInput(feeds []Feed) float64 {
	return proportion(totalRate(feeds), v.entering(), len(feeds), len(v.Inputs))
}

// stepSets returns the steps' sets of inputs, smallest first, if they form a tree.
func (m *Merge) stepSets(steps []Step) ([]uint64, error) {
	var sets []uint64
	for _, step := range steps {
		set, valid := m.set(step.Covers)
		switch {
		case !valid:
			return nil, fmt.Errorf("step %s covers what is no input of %s, or an input twice", step.Name(), step.Of)
		case len(step.Covers) < 2 || set == m.All():
			return nil, fmt.Errorf("step %s must cover at least two inputs of %s, and not all", step.Name(), step.Of)
		case !m.Connected(set):
			return nil, fmt.Errorf("step %s is a cross product", step.Name())
		}
		for _, other := range sets {
			if both := set & other; set == other || (both != 0 && both != set && both != other) {
				return nil, fmt.Errorf("steps %s and %s read an input twice", m.Step(other).Name(), step.Name())
			}
		}
		sets = append(sets, set)
	}
	slices.SortFunc(sets, func(a, b uint64) int {
		return cmp.Or(bits.OnesCount64(a)-bits.OnesCount64(b), cmp.Compare(a, b))
	})
	return sets, nil
}
