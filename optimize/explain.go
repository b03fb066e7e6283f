package optimize

import (
	"fmt"
	"slices"

	"github.com/settle/settle/optimize/internal/explain"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

// Explain says why one of the request's queries is placed as in p, which is from
// the latest plan or is running. If node is not empty, it says for each operator
// why it is not there; otherwise it lists the next best nodes.
func (r *Region) Explain(m Measurements, p query.Placement, node string) (query.Explanation, error) {
	k := slices.IndexFunc(r.queries, func(q *logical.Query) bool { return q.Name == p.Name })
	if k < 0 {
		return query.Explanation{}, fmt.Errorf("the query %s is not in the request", p.Name)
	}
	if _, known := r.world.cluster.ID(node); !known && node != "" {
		return query.Explanation{}, fmt.Errorf("the node %s is not in the cluster", node)
	}
	return explain.New(r.measured(m), r.queries[k], p, r.last).Explain(node), nil
}

// WhyNot says, for a query that has no placement, what keeps each of its operators off a
// node even if it came alone. An operator, if given, narrows that. An unknown node gets
// no answer.
func (w *World) WhyNot(q query.Query, operator, node string) []string {
	id, known := w.cluster.ID(node)
	r, err := w.emptyRegion(Request{Queries: []query.Query{q}})
	if !known || err != nil {
		return nil
	}
	return explain.New(r.measured(Measurements{}), r.queries[0], query.Placement{Name: q.Name}, nil).WhyNot(operator, id)
}
