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

// router gives each stream its own cheapest flows, whatever the others take.
type router struct {
	*Problem
	shares [][]Share
	// schedule, if set, forbids flows. tolls, if set, holds a price for each byte a second
	// across each of limits.
	schedule *Schedule
	limits   LimitIndex
	tolls    []float64
}

// routing holds flows by stream, their cost without tolls, and the keys that give them.
type routing struct {
	flows  [][]Flow
	cost   float64
	groups []*keyGroup
}

// price returns what the router takes all of stream k to cost from one node to another.
func (r *router) price(k, from, to int) float64 {
	if !r.schedule.Allows(k, from, to) {
		return math.Inf(1)
	}
	price := r.FlowCost(k, from, to)
	for l := range r.limits.Crossed(from, to) {
		price += r.Streams[k].RateIn(r.Limits[l].Period) * r.tolls[l]
	}
	return price
}

func (r *router) priceOf(k int, flows []Flow) float64 {
	price := 0.0
	for _, f := range flows {
		price += f.Fraction * r.price(k, f.From, f.To)
	}
	return price
}

func (r *router) routeEach() (*routing, error) {
	all := &routing{flows: make([][]Flow, len(r.Streams)), groups: r.keyGroups()}
	for _, group := range all.groups {
		if err := group.align(); err != nil {
			return nil, err
		}
		group.writeFlows(all.flows)
	}
	for k, s := range r.Streams {
		if all.flows[k] == nil {
			if all.flows[k] = r.route(k); all.flows[k] == nil {
				return nil, r.unreachable(s.From, s.To)
			}
		}
		all.cost += r.StreamCost(k, all.flows[k])
	}
	return all, nil
}

// Route returns the cheapest flows that stream k may have on its own between shares, by
// operator, or nil if it would have to cross an unreachable pair.
func (p *Problem) Route(k int, shares [][]Share) []Flow {
	return (&router{Problem: p, shares: shares}).route(k)
}

func (r *router) route(k int) []Flow {
	from, to := r.shares[r.Streams[k].From], r.shares[r.Streams[k].To]
	byDistance := r.Egress == nil && r.schedule == nil && r.tolls == nil
	var flows []Flow
	switch {
	case r.Streams[k].Forced(from, to):
		flows = ProductFlows(from, to)
	case r.schedule == nil && r.tolls == nil && r.equidistant(from, to):
		flows = localFlows(from, to)
	default:
		moves, _ := lp.Transport(fractions(from), fractions(to), func(a, b int) float64 {
			if byDistance { // Even a stream of no weight then takes the short way.
				return r.Distance(from[a].Node, to[b].Node)
			}
			return r.price(k, from[a].Node, to[b].Node)
		})
		for _, move := range moves {
			flows = append(flows, Flow{from[move.From].Node, to[move.To].Node, move.Amount})
		}
	}
	if math.IsInf(r.priceOf(k, flows), 1) {
		return nil
	}
	return flows
}

// Forced reports whether the shares at a stream's ends leave it only their [ProductFlows].
func (s Stream) Forced(from, to []Share) bool {
	return s.Routing == Shuffle || len(from) == 1 || len(to) == 1
}

// WithFlow adds a fraction from one node to another to ascending flows.
func WithFlow(flows []Flow, from, to int, fraction float64) []Flow {
	k, found := slices.BinarySearchFunc(flows, Flow{From: from, To: to}, byEnds)
	if !found {
		flows = slices.Insert(flows, k, Flow{From: from, To: to})
	}
	flows[k].Fraction += fraction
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
