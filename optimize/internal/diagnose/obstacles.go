package diagnose

import (
	"fmt"
	"strings"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Obstacles says of each operator that its rules leave no node why that is.
func Obstacles(v *snapshot.View, queries []*logical.Query) []string {
	var found []string
	for _, q := range queries {
		for i := range q.Written.Vertices {
			x := &q.Written.Vertices[i]
			if why := obstacle(v, q, x); why != "" {
				found = append(found, q.Path(x.Operator.Name)+" "+why)
			}
		}
	}
	return lists.SortedSet(found)
}

func obstacle(v *snapshot.View, q *logical.Query, x *query.Vertex) string {
	if x.Pin != "" {
		switch id, known := v.ID(x.Pin); {
		case !known:
			return "is pinned to " + x.Pin + ", which is not in the cluster or not alive"
		case !x.Operator.Accepts(v.Node(id).Node):
			return fmt.Sprintf("is pinned to %s, which lacks the label %s that it requires", x.Pin, logical.MissingLabels(x.Operator, v.Node(id).Node))
		}
		return ""
	}
	if q.Held[x.Name] || q.Reuses[x.Name] != "" {
		return ""
	}
	for id := range v.Nodes {
		if q.Admits(v, x, id) {
			return ""
		}
	}
	closed := closedNodes(v, func(n *snapshot.Node) bool { return x.Operator.Accepts(n.Node) })
	switch labels := logical.MissingLabels(x.Operator, query.Node{}); {
	case len(v.Nodes) == 0:
		return "has no node to run on: the cluster is empty"
	case closed == nil:
		return "requires " + labels + ", which no node has"
	case labels != "":
		return "requires " + labels + ", but no such node takes new work: " + Brief(closed)
	default:
		return "has no node that takes new work: " + Brief(closed)
	}
}

// closedNodes names some nodes, each with why it takes no new work.
func closedNodes(v *snapshot.View, listed func(*snapshot.Node) bool) []string {
	var closed []string
	for id := range v.Nodes {
		if n := v.Node(id); listed(n) {
			closed = append(closed, fmt.Sprintf("%s (%s)", n.Name, logical.ClosedBecause(n)))
		}
	}
	return closed
}

// Brief lists the first few items, and counts the rest.
func Brief(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
