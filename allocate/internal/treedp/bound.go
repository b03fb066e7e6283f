package treedp

import (
	"math"
	"slices"
)

const (
	// mostSweeps and leastProgress end a bound that creeps: a sweep must close that
	// part of the gap to the goal.
	mostSweeps, leastProgress = 100, 0.03
	// farAway stands in for +Inf, in units of the goal, since messages are subtracted.
	farAway = 1e4
)

// Bound returns a cost that no assignment and no split shares are below, raising it
// towards a goal. Around cycles it is stronger and slower than [Graph.Relax].
//
// It passes messages as in Kolmogorov's sequential tree-reweighted method, which
// moves cost between vertices and edges until their minima add up to the most.
func (g *Graph) Bound(goal float64) float64 {
	if g.inbox == nil {
		g.inbox = make([][][]float64, len(g.arcs))
		for v, arcs := range g.arcs {
			for range arcs {
				g.inbox[v] = append(g.inbox[v], make([]float64, len(g.sites[v])))
			}
		}
	}
	bound := math.Inf(-1)
	for range mostSweeps {
		g.sweep(1, goal*farAway)
		next := g.sweep(-1, goal*farAway)
		if next >= goal || next-bound < leastProgress*(goal-next) {
			return max(bound, next)
		}
		bound = next
	}
	return bound
}

// sweep sends messages from each vertex to those after it in a direction, and
// returns the bound that they then give.
func (g *Graph) sweep(direction int, most float64) float64 {
	bound := 0.0
	for k := range g.vertices {
		v := k
		if direction < 0 {
			v = len(g.vertices) - 1 - k
		}
		belief, ahead := g.gather(v, direction, most)
		bound += takeLeast(belief)
		part := 1 / float64(max(ahead, len(g.arcs[v])-ahead, 1))
		for j, a := range g.arcs[v] {
			if (a.to-v)*direction <= 0 {
				continue
			}
			for position, b := range belief {
				g.belief[v][position] = part*b - g.inbox[v][j][position]
			}
			message := g.inbox[a.to][slices.IndexFunc(g.arcs[a.to], func(back arc) bool { return back.to == v })]
			for position, m := range g.cheapestVia(v, a) {
				message[position] = min(m, most)
			}
			bound += takeLeast(message)
		}
	}
	return bound
}

// Suggest sets assignment to the one that the messages of the last [Graph.Bound] point to.
func (g *Graph) Suggest(assignment []int) {
	for v, arcs := range g.arcs {
		belief := g.belief[v]
		copy(belief, g.vertices[v].Cost)
		for j, a := range arcs {
			if a.to < v {
				g.addStream(v, a, assignment)
				continue
			}
			for position, m := range g.inbox[v][j] {
				belief[position] += m
			}
		}
		assignment[v] = slices.Index(belief, slices.Min(belief))
	}
}

// gather returns a vertex's costs plus its messages, and its neighbours ahead.
func (g *Graph) gather(v, direction int, most float64) (belief []float64, ahead int) {
	g.gathered = g.gathered[:0]
	for _, cost := range g.vertices[v].Cost {
		g.gathered = append(g.gathered, min(cost, most))
	}
	for j, a := range g.arcs[v] {
		if (a.to-v)*direction > 0 {
			ahead++
		}
		for position, m := range g.inbox[v][j] {
			g.gathered[position] += m
		}
	}
	g.Steps += 5 * len(g.gathered) * (1 + len(g.arcs[v]))
	return g.gathered, ahead
}

// takeLeast subtracts the least of the values from all, and returns it.
func takeLeast(values []float64) float64 {
	least := slices.Min(values)
	for k := range values {
		values[k] -= least
	}
	return least
}
