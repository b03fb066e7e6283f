package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/query"
)

// nextBest returns the cheapest other nodes for a vertex. A node that a rule
// excludes is listed too if it would have been among them.
func (e *Explainer) nextBest(i int, candidates []int) []query.Alternative {
	var others []int
	for _, representative := range candidates {
		members := e.req.Region.Members(representative)
		if k := slices.IndexFunc(members, func(id int) bool { return e.plan.Shares[i].On(id) == 0 }); k >= 0 {
			others = append(others, members[k])
		}
	}
	others = lists.SortedBy(others, func(id int) float64 { return e.costOn(i, id).Total() + e.residual.Price(id) })
	var alternatives []query.Alternative
	for _, id := range others[:min(len(others), shownAlternatives)] {
		alternatives = append(alternatives, e.alternative(i, id))
	}
	return alternatives
}

func (e *Explainer) costOn(i, id int) query.Breakdown {
	return cost.Vertex(e.view, e.query, &e.plan.Circuit.Vertices[i], e.streams[i], id)
}

// alternative says what moving the whole of a vertex to a node would add, with all
// else left in place, or which rule forbids it.
func (e *Explainer) alternative(i, id int) query.Alternative {
	out, share := query.Alternative{Node: e.view.Node(id).Name}, e.plan.Shares[i].On(id)
	if !query.Exceeds(1, share) {
		out.ExtraCost, out.Reason = new(0.0), "it runs there"
		return out
	}
	switch rules := e.forbids(i, id); {
	case rules == "":
		out.ExtraCost, out.Reason = e.priceMove(i, id)
	case share > 0:
		out.Reason = fmt.Sprintf("%.3g%% of it runs there; for all of it, %s", 100*share, rules)
	case e.plan.Circuit.Vertices[i].Splits() && rules == strings.Join(e.shortfalls(i, id), "; "):
		// A part may fit, so the lack of room is only half the answer.
		_, costs := e.priceMove(i, id)
		out.Reason = fmt.Sprintf("for all of it, %s; given room, %s", rules, costs)
	default:
		out.Reason = rules
	}
	return out
}

// priceMove returns what moving the whole of a vertex to a node would add, and that
// in words. The cost is nil where the present one is infinite.
func (e *Explainer) priceMove(i, id int) (extra *float64, words string) {
	now := e.present(i)
	if now.Traffic == cost.Infinite {
		return nil, "it would restore a stream that is cut where it runs now"
	}
	change := e.costOn(i, id).Plus(-1, now)
	change.Price = e.priceChange(i, id)
	words = fmt.Sprintf("traffic %+.4g, load %+.4g, node prices %+.4g", change.Traffic, change.Load, change.Price)
	if change.Egress != 0 {
		words += fmt.Sprintf(", egress %+.4g", change.Egress)
	}
	if move := e.req.Moves.Onto(&e.plan.Circuit.Vertices[i], e.plan.Shares[i], id); move > 0 {
		words += fmt.Sprintf("; the move itself costs %.4g", move)
	}
	if !lists.Contains(e.req.Region.Of(e.query), e.req.Region.Members(id)[0]) {
		words += "; the node is outside the region"
	}
	return new(change.Total()), words
}

// present returns the cost of a vertex's streams, and of load, as they are.
func (e *Explainer) present(i int) query.Breakdown {
	x := &e.plan.Circuit.Vertices[i]
	var sum query.Breakdown
	for p, weight := range e.inEachPeriod() {
		for _, s := range p.Streams {
			for k := 0; (s.From == x.Name || s.To == x.Name) && k < len(s.Flows); k++ {
				f := s.Flows[k]
				from, hasFrom := e.view.ID(f.From)
				to, hasTo := e.view.ID(f.To)
				if !hasFrom || !hasTo {
					return query.Breakdown{Traffic: cost.Infinite}
				}
				flow := cost.Flow(e.view, e.query.Space, s.Rate, from, to)
				if s.To == x.Name && x.Pin == "" {
					flow.Load = cost.Load(e.view, e.query.Space, s.Rate, to)
				}
				sum = sum.Plus(weight*f.Share, flow)
			}
		}
	}
	for _, s := range e.plan.Shares[i] {
		sum = sum.Plus(s.Fraction, cost.Streams(e.view, s.Node, e.readers[i]...))
	}
	return sum
}

// freed returns the prices of the nodes that a vertex would leave empty by moving to one.
func (e *Explainer) freed(i, to int) float64 {
	var sum float64
	for _, s := range e.plan.Shares[i] {
		_, shared := e.others.Nodes[e.view.Node(s.Node).Name]
		for other, shares := range e.plan.Shares {
			shared = shared || (other != i && shares.On(s.Node) > 0)
		}
		if !shared && s.Node != to {
			sum += e.view.Price(s.Node)
		}
	}
	return sum
}
