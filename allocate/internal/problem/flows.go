package problem

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
)

// crumb is the remainder that is rounding error, not a flow.
const crumb = 1e-13

// route returns the cheapest flows that a stream may have between two sets of
// shares, or nil if it would have to cross an unreachable pair.
func (p *Problem) route(stream Stream, from, to []Share) []Flow {
	var flows []Flow
	switch {
	case stream.Routing == Shuffle || len(from) == 1 || len(to) == 1:
		flows = ProductFlows(from, to)
	case p.equidistant(from, to):
		flows = localFlows(from, to)
	default:
		moves, _ := lp.Transport(fractions(from), fractions(to), func(a, b int) float64 {
			return p.Distance(from[a].Node, to[b].Node)
		})
		for _, move := range moves {
			flows = append(flows, Flow{from[move.From].Node, to[move.To].Node, move.Amount})
		}
	}
	if math.IsInf(p.StreamCost(stream, flows), 1) {
		return nil
	}
	return flows
}

func (p *Problem) unreachable(a, b int) error {
	return fmt.Errorf("the stream between %s and %s would join nodes that cannot reach each other",
		p.Operators[a].Name, p.Operators[b].Name)
}

// ProductFlows returns the flows in which each sender serves all readers in proportion.
func ProductFlows(from, to []Share) []Flow {
	flows := make([]Flow, 0, len(from)*len(to))
	for _, s := range from {
		for _, t := range to {
			flows = append(flows, Flow{s.Node, t.Node, s.Fraction * t.Fraction})
		}
	}
	return flows
}

// equidistant reports whether all the shares are in one site.
func (p *Problem) equidistant(from, to []Share) bool {
	site := p.Nodes[from[0].Node].Site
	elsewhere := func(s Share) bool { return p.Nodes[s.Node].Site != site }
	return !slices.ContainsFunc(from, elsewhere) && !slices.ContainsFunc(to, elsewhere)
}

// localFlows keeps all that it can on each node and pairs up the rest in order,
// which is cheapest where all pairs are equally far apart.
func localFlows(from, to []Share) []Flow {
	sent, received := fractions(from), fractions(to)
	flows := make([]Flow, 0, len(from)+len(to))
	pair := func(a, b int) {
		if amount := min(sent[a], received[b]); amount > crumb {
			flows = append(flows, Flow{from[a].Node, to[b].Node, amount})
			sent[a] -= amount
			received[b] -= amount
		}
	}
	for a, b := 0, 0; a < len(from) && b < len(to); {
		if from[a].Node == to[b].Node {
			pair(a, b)
		}
		if from[a].Node < to[b].Node {
			a++
		} else {
			b++
		}
	}
	for a, b := 0, 0; a < len(from) && b < len(to); {
		if pair(a, b); sent[a] <= crumb {
			a++
		} else {
			b++
		}
	}
	slices.SortFunc(flows, byEnds)
	return flows
}

func byEnds(a, b Flow) int { return cmp.Or(a.From-b.From, a.To-b.To) }
