package cost

import (
	"slices"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Moves prices changes to what runs. Its fields are those of optimize.MoveCost.
type Moves struct{ PerStart, PerShare, PerGB float64 }

// HandOver returns the cost of handing over the whole of a vertex, with its state.
func (m Moves) HandOver(x *query.Vertex) float64 {
	const gigabyte = 1e9
	return m.PerShare + m.PerGB*x.State/gigabyte
}

// Onto returns the cost of moving the whole of a running vertex onto a node.
func (m Moves) Onto(x *query.Vertex, ran snapshot.Shares, id int) float64 {
	if len(ran) == 0 {
		return 0
	}
	there := ran.On(id)
	cost := m.HandOver(x) * (1 - there)
	if there == 0 {
		cost += m.PerStart
	}
	return cost
}

// Change returns what it costs to go over to other shapes and reuse, apart from the
// moves of the vertices that keep running.
func (m Moves) Change(plans ...*logical.Plan) float64 {
	var cost float64
	for _, p := range plans {
		if p.Query.Running != nil && m != (Moves{}) {
			cost += m.starts(p) + m.stops(p)
		}
	}
	return cost
}

// starts charges for each vertex that is new, or reads other streams than it does now.
func (m Moves) starts(p *logical.Plan) float64 {
	q, streams := p.Query, map[[2]string]bool{}
	for _, s := range q.Running.Streams {
		streams[[2]string{s.From, s.To}] = true
	}
	var cost float64
	for _, x := range p.Circuit.Vertices {
		_, runs := q.Ran[x.Name]
		rewired := slices.ContainsFunc(x.Inputs, func(feed query.Feed) bool { return !streams[[2]string{feed.From, x.Name}] })
		if (!runs && q.Reuses[x.Name] == "") || rewired || q.Reuses[x.Name] != p.Reused[x.Name].Origin {
			cost += m.PerStart
		}
	}
	return cost
}

// stops charges for the state of each vertex that stops, or is no longer reused.
func (m Moves) stops(p *logical.Plan) float64 {
	q := p.Query
	_, running := q.RunningShape()
	var cost float64
	for _, x := range running.Vertices {
		reused := p.IsReused(x.Name)
		stops := len(q.Ran[x.Name]) > 0 && (reused || p.Circuit.Vertex(x.Name) == nil)
		if stops || (q.Reuses[x.Name] != "" && !reused) {
			cost += m.HandOver(&x)
		}
	}
	return cost
}
