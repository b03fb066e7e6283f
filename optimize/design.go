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

// String describes the design, in words that are equal for equal designs.
func (d *design) String() string {
	words := []string{d.shape.String()}
	for _, name := range slices.Sorted(maps.Keys(d.borrowed)) {
		words = append(words, name+" reuses "+d.borrowed[name].origin)
	}
	return strings.Join(words, "; ")
}

// draft is a design for each job of a request, in order.
type draft []*design

func (d draft) String() string {
	words := make([]string, len(d))
	for k, design := range d {
		words[k] = design.String()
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

// changeCost returns what a draft's shapes and reuse cost in moves, apart from
// those of the vertices that keep running.
func (d draft) changeCost(moves MoveCost) float64 {
	var cost float64
	for _, design := range d {
		cost += design.changeCost(moves)
	}
	return cost
}

// changeCost charges a start for each vertex that is new or reads other streams
// than it does now, and the state of each that stops.
func (d *design) changeCost(moves MoveCost) float64 {
	j := d.job
	if j.running == nil || moves == (MoveCost{}) {
		return 0
	}
	reuses, streams := map[string]string{}, map[[2]string]bool{}
	for _, op := range j.running.Operators {
		reuses[op.Name] = op.Reuses
	}
	for _, s := range j.running.Streams {
		streams[[2]string{s.From, s.To}] = true
	}
	var cost float64
	for _, x := range d.circuit.Vertices {
		was, runs := reuses[x.Name]
		rewired := slices.ContainsFunc(x.Inputs, func(feed query.Feed) bool { return !streams[[2]string{feed.From, x.Name}] })
		if !runs || rewired || was != d.borrowed[x.Name].origin {
			cost += moves.PerStart
		}
	}
	_, running, _ := j.runningShape()
	for _, x := range running.Vertices {
		if _, borrowed := d.borrowed[x.Name]; len(j.ran[x.Name]) > 0 && (borrowed || d.circuit.Vertex(x.Name) == nil) {
			cost += moves.carry(&x)
		}
	}
	return cost
}

// carry returns the cost of handing over the whole of a vertex, with its state.
func (m MoveCost) carry(x *query.Vertex) float64 {
	const gigabyte = 1e9
	return m.PerShare + m.PerGB*x.State/gigabyte
}

// onto returns the cost of moving the whole of a running vertex onto a node.
func (m MoveCost) onto(x *query.Vertex, ran []part, id int) float64 {
	if len(ran) == 0 {
		return 0
	}
	there := fractionOn(ran, id)
	cost := m.carry(x) * (1 - there)
	if there == 0 {
		cost += m.PerStart
	}
	return cost
}
