package query

import (
	"fmt"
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
