// Package cost prices the pieces of a placement for the searches, by node id. What a
// flow costs is defined by [query.Objective.FlowCost], which nothing else in the
// planner calls; what a move costs is defined here.
package cost

import (
	"math"
	"slices"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Infinite is the cost of what is impossible.
var Infinite = math.Inf(1)

// Less reports whether a is less than b by more than rounding.
func Less(a, b float64) bool { return a < b*(1-1e-12) }

// Meets reports whether a lower bound proves a cost optimal.
func Meets(cost, bound float64) bool {
	return cost < Infinite && cost-bound <= query.Tolerance*max(1, cost)
}

// Flow returns the cost of carrying a rate, in bytes per second, from one node to
// another. Not even a rate of 0 can cross between nodes that do not reach each other.
func Flow(v *snapshot.View, space *snapshot.Space, rate float64, from, to int) query.Breakdown {
	hop := v.Hop(from, to)
	if hop.RTTMs == Infinite {
		return query.Breakdown{Traffic: Infinite}
	}
	return space.FlowCost(rate, hop, 0)
}

// UnitFlows returns the cost of 1 byte per second from a node to each of some others, in
// the memory of a buffer that may be nil.
func UnitFlows(v *snapshot.View, space *snapshot.Space, from int, to []int, buffer []float64) []float64 {
	costs := slices.Grow(buffer[:0], len(to))[:len(to)]
	if !v.Symmetric() {
		for k, id := range to {
			costs[k] = Flow(v, space, 1, from, id).Total()
		}
		return costs
	}
	perMs := space.FlowCost(1, query.Hop{RTTMs: 1}, 0).Total()
	v.RTTs(from, to, costs)
	for k, ms := range costs {
		if ms < Infinite {
			costs[k] = perMs * ms
		}
	}
	return costs
}

// Load returns what a node's load adds to the cost of a rate into an unpinned vertex there.
func Load(v *snapshot.View, space *snapshot.Space, rate float64, id int) float64 {
	return space.FlowCost(rate, query.Hop{}, v.Penalty(space, id)).Load
}

// toPeer returns the cost of a whole stream between a node and one node of its peer.
func toPeer(v *snapshot.View, s logical.Stream, id, peer int) query.Breakdown {
	if s.Inbound {
		return Flow(v, s.Space, s.Rate, peer, id)
	}
	return Flow(v, s.Space, s.Rate, id, peer)
}

// Streams returns the cost of a vertex's streams when all of it is on a node.
func Streams(v *snapshot.View, id int, streams ...logical.Stream) query.Breakdown {
	var sum query.Breakdown
	for _, s := range streams {
		for _, peer := range s.Peer {
			sum = sum.Plus(peer.Fraction, toPeer(v, s, id, peer.Node))
		}
	}
	return sum
}

// StreamBound returns the least that a stream can cost for a share on a node: a split
// vertex could match each of its shares with the nearest of the peer's.
func StreamBound(v *snapshot.View, id int, s logical.Stream) float64 {
	least := Infinite
	for _, peer := range s.Peer {
		least = min(least, toPeer(v, s, id, peer.Node).Total())
	}
	return least
}

// Vertex returns the cost of a vertex's streams and of load when all of it is on a node.
func Vertex(v *snapshot.View, q *logical.Query, x *query.Vertex, streams []logical.Stream, id int) query.Breakdown {
	sum := Streams(v, id, streams...)
	if x.Pin == "" {
		sum.Load += Load(v, q.Space, x.InputRate(), id)
	}
	return sum
}
