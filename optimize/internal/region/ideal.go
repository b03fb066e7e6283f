package region

import (
	"slices"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
	"github.com/settle/settle/relax"
)

// Point is a position in the latency dimensions, in ms.
type Point = [costspace.Dimensions]float64

// Distance returns the ms between two points.
func Distance(a, b Point) float64 {
	return costspace.Coordinate{Vec: a}.RTT(costspace.Coordinate{Vec: b})
}

// IdealPoints returns, for each vertex of a query's circuit, where its streams would
// cost least if a node could be anywhere.
func IdealPoints(v *snapshot.View, q *logical.Query, c query.Circuit) []Point {
	bodies := make([]relax.Body, len(c.Vertices))
	var springs []relax.Spring
	for i := range c.Vertices {
		x := &c.Vertices[i]
		if shares := q.Fixed(x); shares != nil {
			bodies[i] = relax.Body{Pinned: true, At: v.Centre(shares)}
		}
		for _, feed := range x.Inputs {
			springs = append(springs, relax.Spring{A: c.Index(feed.From), B: i, Rate: q.Space.StreamWeight(feed.Rate)})
		}
		for _, s := range q.Readers[x.Name] {
			if len(s.Peer) > 0 {
				springs = append(springs, relax.Spring{A: i, B: len(bodies), Rate: q.Space.StreamWeight(s.Rate)})
				bodies = append(bodies, relax.Body{Pinned: true, At: v.Centre(s.Peer)})
			}
		}
	}
	if !slices.ContainsFunc(bodies, func(b relax.Body) bool { return b.Pinned }) {
		// Relaxation gathers loose bodies at the pins.
		bodies = append(bodies, relax.Body{Pinned: true, At: v.Coordinate(home(v, q))})
	}
	return relax.Place(bodies, springs)[:len(c.Vertices)]
}

// home returns the node around which to place a query that nothing pins: where it
// runs, or else where the whole of it would cost least.
func home(v *snapshot.View, q *logical.Query) int {
	if len(q.Anchors) > 0 {
		return q.Anchors[0]
	}
	demand := v.TotalDemand(q.Written)
	var rate float64
	for i := range q.Written.Vertices {
		rate += q.Written.Vertices[i].InputRate()
	}
	best, least, bestFit := 0, cost.Infinite, 0.0
	for _, members := range v.Pools {
		id := members[0]
		fit := min(1, float64(snapshot.FitIn(demand, v.Free(id))))
		if v.Node(id).Admission != snapshot.Open || fit == 0 {
			continue
		}
		if there := v.Price(id)/fit + cost.Load(v, q.Space, rate, id); there < least || (there == least && fit > bestFit) {
			best, least, bestFit = id, there, fit
		}
	}
	return best
}

// likelyCircuit returns a query's circuit with each join and aggregate split as its
// inputs' positions suggest.
func likelyCircuit(v *snapshot.View, q *logical.Query) query.Circuit {
	if len(q.Rewrites.Merges) == 0 {
		return q.Written
	}
	ideals := IdealPoints(v, q, q.Written)
	var shape query.Shape
	for _, m := range q.Rewrites.Merges {
		at := func(input int) Point { return ideals[q.Written.Index(m.Feeds[input][0].From)] }
		_, steps := rewrite.Agglomerate(m, func(a, b int) float64 { return Distance(at(a), at(b)) })
		shape = rewrite.Union(shape, steps)
	}
	return q.Plan(shape).Circuit
}
