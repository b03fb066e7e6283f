package optimize

import (
	"slices"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
	"github.com/settle/settle/relax"
)

// vector is a position in the latency dimensions, in ms.
type vector = [costspace.Dimensions]float64

// ideals returns the ideal point of each vertex of a job's circuit.
func (v *view) ideals(j *job, c query.Circuit) []vector {
	bodies := make([]relax.Body, len(c.Vertices))
	var springs []relax.Spring
	for i := range c.Vertices {
		x := &c.Vertices[i]
		if parts := v.fixed(j, x); parts != nil {
			bodies[i] = relax.Body{Pinned: true, At: v.world.centre(parts)}
		}
		for _, feed := range x.Inputs {
			springs = append(springs, relax.Spring{A: c.Index(feed.From), B: i, Rate: j.weight(feed)})
		}
		for _, r := range j.readers[x.Name] {
			if len(r.parts) > 0 {
				springs = append(springs, relax.Spring{A: i, B: len(bodies), Rate: r.weight})
				bodies = append(bodies, relax.Body{Pinned: true, At: v.world.centre(r.parts)})
			}
		}
	}
	if !slices.ContainsFunc(bodies, func(b relax.Body) bool { return b.Pinned }) {
		// Relaxation gathers loose bodies at the pins.
		bodies = append(bodies, relax.Body{Pinned: true, At: v.world.coordinate(v.home(j))})
	}
	return relax.Place(bodies, springs)[:len(c.Vertices)]
}

// home returns the node around which to place a query that nothing pins: where it
// runs, or else where the whole of it would cost least.
func (v *view) home(j *job) int {
	if len(j.anchors) > 0 {
		return j.anchors[0]
	}
	demand := v.totalDemand(j.written)
	var weight float64
	for i := range j.written.Vertices {
		weight += j.entering(&j.written.Vertices[i])
	}
	best, bestCost, bestFit := 0, never, 0.0
	for _, members := range v.world.pools {
		h := v.host(members[0])
		times := min(1, fit(demand, h.free, nil))
		if h.Admission != Open || times == 0 {
			continue
		}
		if cost := h.price/times + weight*h.penalty(j); cost < bestCost || (cost == bestCost && times > bestFit) {
			best, bestCost, bestFit = h.id, cost, times
		}
	}
	return best
}

// entering returns the cost of carrying all of a vertex's input over 1 ms.
func (j *job) entering(x *query.Vertex) float64 {
	var weight float64
	for _, feed := range x.Inputs {
		weight += j.weight(feed)
	}
	return weight
}

// centre returns the mean position of some shares.
func (w *World) centre(parts []part) costspace.Coordinate {
	var centre costspace.Coordinate
	for _, p := range parts {
		at := w.coordinate(p.node)
		addScaled(centre.Vec[:], at.Vec[:], p.fraction)
	}
	return centre
}

// likelyCircuit returns a job's circuit with each join and aggregate split as
// its inputs' positions suggest.
func (v *view) likelyCircuit(j *job) query.Circuit {
	merges := j.merges(j.frozen)
	if len(merges) == 0 {
		return j.written
	}
	ideals := v.ideals(j, j.written)
	var shape query.Shape
	for _, m := range merges {
		at := func(input int) costspace.Coordinate {
			return costspace.Coordinate{Vec: ideals[j.written.Index(m.Feeds[input][0].From)]}
		}
		_, sets := cluster(m, func(a, b int) float64 { return at(a).RTT(at(b)) })
		for _, set := range sets {
			shape.Steps = append(shape.Steps, m.Step(set))
		}
	}
	return j.design(shape).circuit
}

// distance returns the ms between two ideal points.
func distance(a, b vector) float64 {
	return costspace.Coordinate{Vec: a}.RTT(costspace.Coordinate{Vec: b})
}
