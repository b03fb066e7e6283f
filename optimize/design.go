package optimize

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

// design is one way to run a job: a shape, and what it reuses.
type design struct {
	job     *job
	shape   query.Shape
	circuit query.Circuit
	// borrowed holds the reused vertices, by name.
	borrowed map[string]loan
	// frozen names the vertices as written that a sketch may not rewrite.
	frozen map[string]bool
	// parts says where a sketch put each vertex; it is nil before one, or if it
	// found no place.
	parts [][]part
}

// design returns the job in a shape that is known to be allowed.
func (j *job) design(shape query.Shape) *design {
	circuit, err := j.written.Rewrite(shape)
	if err != nil {
		panic("optimize: the planner made a shape that is not allowed: " + err.Error())
	}
	return &design{job: j, shape: shape, circuit: circuit, frozen: j.frozen}
}

// merged returns the rewrites of two shapes that touch different vertices.
func merged(a, b query.Shape) query.Shape {
	return query.Shape{Orders: slices.Concat(a.Orders, b.Orders), Steps: slices.Concat(a.Steps, b.Steps)}
}

// restrict returns the rewrites of a shape that touch any of some vertices.
func restrict(shape query.Shape, vertices map[string]bool) query.Shape {
	return query.Shape{
		Steps: filter(shape.Steps, func(s query.Step) bool { return vertices[s.Of] }),
		Orders: filter(shape.Orders, func(order []string) bool {
			return slices.ContainsFunc(order, func(name string) bool { return vertices[name] })
		}),
	}
}

// without returns the rewrites of a shape that touch none of some vertices.
func without(shape query.Shape, vertices map[string]bool) query.Shape {
	return query.Shape{
		Steps: filter(shape.Steps, func(s query.Step) bool { return !vertices[s.Of] }),
		Orders: filter(shape.Orders, func(order []string) bool {
			return !slices.ContainsFunc(order, func(name string) bool { return vertices[name] })
		}),
	}
}

// String describes the design, in words that are equal for equal designs.
func (d *design) String() string {
	words := []string{d.shape.String()}
	for _, name := range slices.Sorted(maps.Keys(d.borrowed)) {
		words = append(words, name+" reuses "+d.borrowed[name].origin)
	}
	return strings.Join(words, "; ")
}

// draft is a design for each job of a request, providers before their borrowers.
type draft []*design

// key is equal for equal drafts.
func (d draft) key() string {
	words := make([]string, len(d))
	for k, design := range d {
		words[k] = design.job.query.Name + ": " + design.String()
	}
	return strings.Join(words, "\n")
}

// start returns the sketched shares, by design and vertex.
func (d draft) start() [][][]part {
	start := make([][][]part, len(d))
	for k, design := range d {
		start[k] = design.parts
	}
	return start
}

// immobile reports whether every vertex is held.
func (d draft) immobile() bool {
	for _, design := range d {
		if slices.ContainsFunc(design.circuit.Vertices, func(x query.Vertex) bool { return !design.job.held[x.Name] }) {
			return false
		}
	}
	return true
}
