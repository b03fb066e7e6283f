package logical

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Fixed returns the shares of a vertex that is pinned or held, else nil.
func (q *Query) Fixed(x *query.Vertex) snapshot.Shares {
	if q.Held[x.Name] && len(q.Ran[x.Name]) > 0 {
		return q.Ran[x.Name]
	}
	if id, known := q.cluster.ID(x.Pin); known && x.Pin != "" {
		return snapshot.Whole(id)
	}
	return nil
}

// Admits reports whether the rules let an unpinned vertex on a node.
func (q *Query) Admits(v *snapshot.View, x *query.Vertex, id int) bool {
	n := v.Node(id)
	open := n.Admission == snapshot.Open || (n.Admission == snapshot.RunningOnly && q.Ran[x.Name].On(id) > 0)
	return open && !n.Endpoint && x.Operator.Accepts(n.Node)
}

// Obeys reports whether running shares are complete and meet an operator's own rules,
// which a changed query may have tightened.
func (q *Query) Obeys(op *query.Operator, pinApplies bool, shares snapshot.Shares) bool {
	single := cmp.Or(op.Distribution, query.Single) == query.Single
	if len(shares) > 1 && (single || (op.MaxNodes > 0 && len(shares) > op.MaxNodes)) {
		return false
	}
	return shares.Complete() && !slices.ContainsFunc(shares, func(s allocate.Share) bool {
		node := q.cluster.Nodes[s.Node].Node
		return !op.Accepts(node) || (pinApplies && op.Node != "" && op.Node != node.Name)
	})
}

// Exclusion words the rules by which a node does not admit a vertex.
func Exclusion(x *query.Vertex, n *snapshot.Node) string {
	var causes []string
	if !x.Operator.Accepts(n.Node) {
		causes = append(causes, "it lacks the label "+MissingLabels(x.Operator, n.Node))
	}
	if causes == nil || (n.Admission != snapshot.Open && x.Pin == "") {
		causes = append(causes, "it takes no new work ("+ClosedBecause(n)+")")
	}
	return strings.Join(causes, "; ")
}

// ClosedBecause says why a node takes no new work.
func ClosedBecause(n *snapshot.Node) string {
	if n.Endpoint {
		return "an endpoint"
	}
	return cmp.Or(n.Why, "closed to new work")
}

// MissingLabels words the labels that an operator requires and a node lacks.
func MissingLabels(op *query.Operator, n query.Node) string {
	var missing []string
	for _, key := range slices.Sorted(maps.Keys(op.Requires)) {
		if value, has := n.Labels[key]; !has || value != op.Requires[key] {
			missing = append(missing, key+"="+op.Requires[key])
		}
	}
	return strings.Join(missing, " and ")
}
