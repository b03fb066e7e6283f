package optimize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/query"
)

func (e *explainer) point(id int) costspace.Point {
	return costspace.NewPoint(e.world.coordinate(id), e.node(id).Load, e.job.objective)
}

// nextBest returns the cheapest other nodes for a vertex. A node that a rule
// excludes is listed too if it would have been among them.
func (e *explainer) nextBest(i int, candidates []int) []query.Alternative {
	x := &e.design.circuit.Vertices[i]
	costs := map[int]float64{}
	var others []int
	for _, leader := range candidates {
		members := e.region.members(leader)
		if k := slices.IndexFunc(members, func(id int) bool { return fractionOn(e.design.parts[i], id) == 0 }); k >= 0 {
			id := members[k]
			others, costs[id] = append(others, id), e.costOn(e.job, x, e.links[i], id)+e.ledger.price(id)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(costs[a], costs[b]) })
	var alternatives []query.Alternative
	for _, id := range others[:min(len(others), shownAlternatives)] {
		alternatives = append(alternatives, e.alternative(i, id))
	}
	return alternatives
}

// alternative says what moving the whole of a vertex to a node would add, with all
// else left in place, or which rule forbids it.
func (e *explainer) alternative(i, id int) query.Alternative {
	x, parts := &e.design.circuit.Vertices[i], e.design.parts[i]
	out := query.Alternative{Node: e.node(id).Name}
	if fractionOn(parts, id) >= wholeFit {
		out.ExtraCost, out.Reason = new(0.0), "it runs there"
		return out
	}
	switch rules, share := e.forbids(i, id), fractionOn(parts, id); {
	case rules == "":
		out.ExtraCost, out.Reason = e.priceMove(i, id)
	case share > 0:
		out.Reason = fmt.Sprintf("%.3g%% of it runs there; for all of it, %s", 100*share, rules)
	case x.Splits() && rules == strings.Join(e.shortfalls(i, e.host(id)), "; "):
		// A part may fit, so the lack of room is only half the answer.
		_, costs := e.priceMove(i, id)
		out.Reason = fmt.Sprintf("for all of it, %s; given room, %s", rules, costs)
	default:
		out.Reason = rules
	}
	return out
}

// priceMove returns what moving the whole of a vertex to a node would add, and that
// in words. The cost is nil where the present one is endless.
func (e *explainer) priceMove(i, id int) (extra *float64, words string) {
	x, parts := &e.design.circuit.Vertices[i], e.design.parts[i]
	now := e.present(i)
	load := e.job.entering(x) * e.host(id).penalty(e.job)
	change := query.Breakdown{
		Price:   e.ledger.price(id) - e.freed(i, id),
		Traffic: e.costOn(e.job, x, e.links[i], id) - load - now.Traffic,
		Load:    load - now.Load,
	}
	if now.Traffic == never {
		return nil, "it would restore a stream that is cut where it runs now"
	}
	words = fmt.Sprintf("traffic %+.4g, load %+.4g, node prices %+.4g", change.Traffic, change.Load, change.Price)
	if move := e.region.request.Moves.onto(x, parts, id); move > 0 {
		words += fmt.Sprintf("; the move itself costs %.4g", move)
	}
	if _, inRegion := slices.BinarySearch(e.job.nodes, e.region.members(id)[0]); !inRegion {
		words += "; the node is outside the region"
	}
	return new(change.Total()), words
}

// present returns the traffic and load cost of a vertex's streams as they are.
func (e *explainer) present(i int) query.Breakdown {
	x := &e.design.circuit.Vertices[i]
	var cost query.Breakdown
	for _, s := range e.placement.Streams {
		if s.From == x.Name || s.To == x.Name {
			for _, f := range s.Flows {
				cost.Traffic += f.Share * carried(e.job.objective.StreamWeight(s.Rate), e.RTT(f.From, f.To))
			}
		}
	}
	for _, p := range e.design.parts[i] {
		cost.Load += p.fraction * e.job.entering(x) * e.host(p.node).penalty(e.job)
		for _, r := range e.readers[i] {
			cost.Traffic += p.fraction * carried(r.weight, e.meanRTT(p.node, r.parts))
		}
	}
	return cost
}

// freed returns the prices of the nodes that a vertex would leave empty by moving to one.
func (e *explainer) freed(i, to int) float64 {
	var sum float64
	for _, p := range e.design.parts[i] {
		_, shared := e.others[e.node(p.node).Name]
		for other, parts := range e.design.parts {
			shared = shared || (other != i && fractionOn(parts, p.node) > 0)
		}
		if !shared && p.node != to {
			sum += e.host(p.node).price
		}
	}
	return sum
}

// forbids returns the rules that keep the whole of a vertex off a node, or "".
func (e *explainer) forbids(i, id int) string {
	x, h := &e.design.circuit.Vertices[i], e.host(id)
	if loan, borrowed := e.design.borrowed[x.Name]; borrowed {
		return "it reuses " + loan.origin + ", and runs where that does"
	}
	if x.Pin != "" && x.Pin != h.Name {
		return "it is pinned to " + x.Pin
	}
	var rules []string
	if !x.Operator.Accepts(h.Node.Node) || x.Pin == "" && !e.job.admits(x, id, h.Node) {
		rules = append(rules, exclusion(x, h.Node))
	}
	rules = append(rules, e.shortfalls(i, h)...)
	for _, pair := range e.design.circuit.Apart() {
		if k := slices.Index(pair[:], i); k >= 0 {
			rule, rival := e.design.circuit.Vertices[pair[0]].Operator, pair[1-k]
			if slices.ContainsFunc(e.design.parts[rival], func(p part) bool { return rule.Domain(e.node(p.node).Node) == rule.Domain(h.Node.Node) }) {
				rules = append(rules, fmt.Sprintf("it must be apart from %s, which is in %s", e.design.circuit.Vertices[rival].Name, rule.Domain(h.Node.Node)))
			}
		}
	}
	for _, l := range e.links[i] {
		for _, p := range l.parts {
			if e.rtt(id, p.node) == never {
				rules = append(rules, "it cannot reach "+e.node(p.node).Name)
			}
		}
	}
	return strings.Join(slices.Compact(rules), "; ")
}

// shortfalls words each resource of which a host has too little left for a vertex,
// in the period in which most is missing.
func (e *explainer) shortfalls(i int, h *host) []string {
	type shortfall struct {
		period     string
		left, need float64
	}
	worst := map[string]shortfall{} // by resource
	varies := map[string]bool{}
	there := fractionOn(e.design.parts[i], h.id)
	for d, need := range e.demand(&e.design.circuit.Vertices[i]) {
		resource, s := e.dimensions[d].Resource, shortfall{e.dimensions[d].Period, h.free[d] + there*need, need}
		if used := e.ledger.used[h.id]; used != nil {
			s.left = max(0, s.left-used[d])
		}
		other, seen := worst[resource]
		varies[resource] = varies[resource] || (seen && (s.left != other.left || s.need != other.need))
		if !seen || s.need-s.left > other.need-other.left {
			worst[resource] = s
		}
	}
	var rules []string
	for _, resource := range slices.Sorted(maps.Keys(worst)) {
		if s := worst[resource]; s.left < s.need*wholeFit {
			if s.left < s.need*(1-wholeFit) {
				s.left = 0 // all that subtracting has left of a full node
			}
			rule := fmt.Sprintf("it has %s of %s left, and %s is needed", amount(resource, s.left), resource, amount(resource, s.need))
			if varies[resource] {
				rule += " in period " + s.period
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

func amount(resource string, value float64) string {
	const gibibyte = 1 << 30
	if resource == query.Memory {
		return fmt.Sprintf("%.3g GiB", value/gibibyte)
	}
	return fmt.Sprintf("%.4g", value)
}
