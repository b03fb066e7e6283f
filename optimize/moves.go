package optimize

import (
	"slices"

	"github.com/settle/settle/query"
)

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
// than it does now, and the state of each that stops or is no longer reused.
func (d *design) changeCost(moves MoveCost) float64 {
	j := d.job
	if j.running == nil || moves == (MoveCost{}) {
		return 0
	}
	streams := map[[2]string]bool{}
	for _, s := range j.running.Streams {
		streams[[2]string{s.From, s.To}] = true
	}
	var cost float64
	for _, x := range d.circuit.Vertices {
		_, runs := j.ran[x.Name]
		rewired := slices.ContainsFunc(x.Inputs, func(feed query.Feed) bool { return !streams[[2]string{feed.From, x.Name}] })
		if (!runs && !j.runsReused(x.Name)) || rewired || j.reuses[x.Name] != d.borrowed[x.Name].origin {
			cost += moves.PerStart
		}
	}
	_, running := j.runningShape()
	for _, x := range running.Vertices {
		_, borrowed := d.borrowed[x.Name]
		stops := len(j.ran[x.Name]) > 0 && (borrowed || d.circuit.Vertex(x.Name) == nil)
		if stops || j.runsReused(x.Name) && !borrowed {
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
