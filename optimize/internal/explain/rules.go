package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

// forbids returns the rules that keep the whole of a vertex off a node, or "".
func (e *Explainer) forbids(i, id int) string {
	x, n := &e.plan.Circuit.Vertices[i], e.view.Node(id)
	if e.plan.IsReused(x.Name) || (x.Pin != "" && x.Pin != n.Name) {
		return e.tie(i)
	}
	var rules []string
	if !x.Operator.Accepts(n.Node) || (x.Pin == "" && !e.query.Admits(e.view, x, id)) {
		rules = append(rules, logical.Exclusion(x, n))
	}
	rules = slices.Concat(rules, e.shortfalls(i, id), e.separations(i, id), e.unreachable(i, id), e.exceeded(i, id))
	return strings.Join(slices.Compact(rules), "; ")
}

// separations words each apart rule that a vertex would break on a node.
func (e *Explainer) separations(i, id int) []string {
	var rules []string
	for _, pair := range e.plan.Circuit.Apart() {
		if k := slices.Index(pair[:], i); k >= 0 {
			rule, other := e.plan.Circuit.Vertices[pair[0]].Operator, pair[1-k]
			domain := rule.Domain(e.view.Node(id).Node)
			if slices.ContainsFunc(e.plan.Shares[other], func(s allocate.Share) bool { return rule.Domain(e.view.Node(s.Node).Node) == domain }) {
				rules = append(rules, fmt.Sprintf("it must be apart from %s, which is in %s", e.plan.Circuit.Vertices[other].Name, domain))
			}
		}
	}
	return rules
}

// unreachable words each of a vertex's neighbours that a node cannot reach.
func (e *Explainer) unreachable(i, id int) []string {
	var rules []string
	for _, s := range e.streams[i] {
		for _, peer := range s.Peer {
			if e.view.Hop(id, peer.Node).RTTMs == cost.Infinite {
				rules = append(rules, "it cannot reach "+e.view.Node(peer.Node).Name)
			}
		}
	}
	return rules
}

// shortfalls words each resource of which a node has too little left for a vertex,
// in the period in which most is missing.
func (e *Explainer) shortfalls(i, id int) []string {
	type shortfall struct {
		period     string
		left, need float64
	}
	worst := map[string]shortfall{} // by resource
	varies := map[string]bool{}
	there, left := e.plan.Shares[i].On(id), e.residual.Left(id)
	for d, need := range e.view.Demand(e.plan.Circuit.Vertices[i].Demand) {
		resource, s := e.view.Dimensions[d].Resource, shortfall{e.view.Dimensions[d].Period, max(0, left[d]+there*need), need}
		other, seen := worst[resource]
		varies[resource] = varies[resource] || (seen && (s.left != other.left || s.need != other.need))
		if !seen || s.need-s.left > other.need-other.left {
			worst[resource] = s
		}
	}
	var rules []string
	for _, resource := range slices.Sorted(maps.Keys(worst)) {
		if s := worst[resource]; query.Exceeds(s.need, s.left) {
			if s.left < s.need*query.Tolerance {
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
