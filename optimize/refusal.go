package optimize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

// NoPlacementError says why the queries were not placed. It is about the
// cluster, never about a region.
type NoPlacementError struct {
	Reasons []string
	// Proven is true if no placement exists, and false if none was found in time.
	Proven bool
}

func (e *NoPlacementError) Error() string {
	verdict := "no placement was found in time"
	if e.Proven {
		verdict = "no placement exists"
	}
	if len(e.Reasons) == 0 {
		return verdict
	}
	return verdict + ": " + strings.Join(e.Reasons, "; ")
}

// obstacles returns, by "query/operator", why the rules leave an operator no node.
func (v *view) obstacles() map[string]string {
	found := map[string]string{}
	for _, j := range v.region.jobs {
		for i := range j.written.Vertices {
			x := &j.written.Vertices[i]
			if why := v.obstacle(j, x); why != "" {
				found[j.path(x.Operator.Name)] = why
			}
		}
	}
	return found
}

func (v *view) obstacle(j *job, x *query.Vertex) string {
	if x.Pin != "" {
		node, known := v.Node(x.Pin)
		switch {
		case !known:
			return "is pinned to " + x.Pin + ", which is not in the cluster or not alive"
		case !x.Operator.Accepts(node):
			return fmt.Sprintf("is pinned to %s, which lacks the label %s that it requires", x.Pin, missingLabels(x.Operator, node))
		}
		return ""
	}
	if j.held[x.Name] || j.runsReused(x.Name) {
		return ""
	}
	var closed []string
	for id := range v.world.nodes {
		switch n := v.node(id); {
		case j.admits(x, id, n):
			return ""
		case x.Operator.Accepts(n.Node):
			closed = append(closed, fmt.Sprintf("%s (%s)", n.Name, n.closedBecause()))
		}
	}
	labels := missingLabels(x.Operator, query.Node{})
	switch {
	case len(v.world.nodes) == 0:
		return "has no node to run on: the cluster is empty"
	case closed == nil:
		return "requires " + labels + ", which no node has"
	case labels != "":
		return "requires " + labels + ", but no such node takes new work: " + brief(closed)
	}
	return "has no node that takes new work: " + brief(closed)
}

func (n *Node) closedBecause() string { return cmp.Or(n.Why, "closed to new work") }

// missingLabels words the labels that an operator requires and a node lacks.
func missingLabels(op *query.Operator, n query.Node) string {
	var missing []string
	for _, key := range slices.Sorted(maps.Keys(op.Requires)) {
		if value, has := n.Labels[key]; !has || value != op.Requires[key] {
			missing = append(missing, key+"="+op.Requires[key])
		}
	}
	return strings.Join(missing, " and ")
}

// brief lists the first few items, and counts the rest.
func brief(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// refusal explains a search that found nothing, although [view.diagnose] has no cause.
func (s *search) refusal() error {
	proven := s.coversCluster() && s.exhaustive && !s.narrowed && s.bound == never
	var reasons []string
	if s.region.hasChoices() {
		reasons = s.causesAsWritten(nil)
	}
	switch {
	case proven && reasons != nil:
		reasons = append(reasons, "no rewrite fits either")
	case proven:
		reasons = []string{"the nodes have enough of each resource, but no way to divide the operators among them meets every capacity and rule"}
	case s.tooLarge:
		reasons = append(reasons, fmt.Sprintf("the search would span over %d sites; plan fewer queries at once", largestGrid))
	case s.ctx.Err() == nil && s.bound == never && s.region.hasChoices():
		reasons = append(reasons, "no rewrite or reuse that the planner tries fits, and more time would not help; add capacity, or relax a rule")
	default:
		reasons = append(reasons, "nothing rules a placement out; allow more time, or add capacity")
	}
	return &NoPlacementError{Reasons: reasons, Proven: proven}
}

// asWritten returns the draft with no reuse, and no rewrite but those that must stay.
func (r *Region) asWritten() draft {
	d := make(draft, len(r.jobs))
	for k, j := range r.jobs {
		d[k] = j.design(j.kept)
	}
	return d
}
