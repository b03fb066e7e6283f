// Package diagnose says why queries do not fit. Its causes are about the whole cluster,
// never about a region.
package diagnose

import (
	"fmt"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/model"
	"github.com/settle/settle/optimize/internal/reuse"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Causes returns every cause that it can prove for which the queries do not fit, whatever
// they rewrite or reuse.
func Causes(req search.Request) []string {
	obstacles := Obstacles(req.View, req.Queries)
	if len(req.View.Nodes) == 0 {
		return obstacles
	}
	m := wholeModel(req)
	if !logical.HasChoices(req.Queries) {
		return append(obstacles, causesIn(req, m)...)
	}
	relaxForRewrites(m)
	relaxForReuse(m, req.Reuse.Offered)
	proven := append(causesIn(req, m), StepsLackCores(req)...)
	if len(obstacles) == 0 {
		return proven
	}
	// No search will follow that could find out whether a rewrite makes up for these.
	return slices.Concat(obstacles, proven, AsWritten(req, proven))
}

// StepsLackCores names each large aggregate for whose steps all nodes together have too few
// cores. In any shape they read every input, and so need at least what it does as written.
func StepsLackCores(req search.Request) []string {
	var causes []string
	v := req.View
	for _, q := range req.Queries {
		for _, name := range q.Rewrites.Large {
			x := q.Written.Vertex(name)
			demand := v.Demand(x.Demand)
			for d, dimension := range v.Dimensions {
				if dimension.Resource != query.CPU || q.Shareable {
					continue
				}
				var free float64
				for id := 0; id < len(v.Nodes) && free < demand[d]; id++ {
					if x.Operator.Accepts(v.Node(id).Node) {
						free += v.Free(id)[d]
					}
				}
				if query.Exceeds(demand[d], free) {
					causes = append(causes, fmt.Sprintf("%s needs at least %.4g cores of cpu in any steps, but the nodes that it may use have %.4g free: short by %.4g",
						q.Path(name), demand[d], free, demand[d]-free))
					break
				}
			}
		}
	}
	return causes
}

// AsWritten returns the causes, other than known ones, that a rewrite or reuse might remove.
func AsWritten(req search.Request, known []string) []string {
	var causes []string
	for _, cause := range causesIn(req, wholeModel(req)) {
		if !slices.Contains(known, cause) {
			causes = append(causes, "with no rewrite or reuse, "+cause)
		}
	}
	return causes
}

// wholeModel states the queries as written, with no reuse, over the whole cluster. An
// operator that its rules leave no node gets those that it would have without the rule,
// so that one cause does not hide the next.
func wholeModel(req search.Request) *model.Model {
	v, everywhere := req.View, req.Region.Representatives()
	m := req.Over(logical.AsWritten(req.Queries), func(q *logical.Query, x *query.Vertex) []int {
		if admitted := lists.Filter(everywhere, func(id int) bool { return q.Admits(v, x, id) }); len(admitted) > 0 {
			return admitted
		}
		if closed := lists.Filter(everywhere, func(id int) bool { return x.Operator.Accepts(v.Node(id).Node) }); len(closed) > 0 {
			return closed
		}
		return everywhere
	})
	m.Connect()
	eachVertex(m, func(_ *logical.Query, x *query.Vertex, op *allocate.Operator) {
		if x.Pin != "" && op.Fixed == nil { // Nothing is known of its node's room or links.
			op.Candidates, m.Limits, m.DelayLimits = nil, nil, nil
			clear(op.Demand)
		}
	})
	return m
}

func causesIn(req search.Request, m *model.Model) []string {
	if len(m.Nodes) == 0 {
		return nil
	}
	causes := m.Diagnose()
	if len(causes) == 0 {
		return nil
	}
	if blamesLimit(m, causes) && req.Region.Of(req.Queries[0]) != nil {
		// On many nodes the solver finds no good plan to measure the shortfall by.
		if short := req.Model(dp.AsGiven); len(short.Nodes) < len(m.Nodes) || short.Narrowed {
			if closer := short.Diagnose(); blamesLimit(short, closer) {
				causes = closer
			}
		}
	}
	if closed := closedNodes(req.View, func(n *snapshot.Node) bool { return n.Admission != snapshot.Open }); closed != nil {
		causes = append(causes, "these nodes take no new work: "+Brief(closed))
	}
	var labels []string
	eachVertex(m, func(_ *logical.Query, x *query.Vertex, _ *allocate.Operator) {
		labels = append(labels, x.Operator.ApartBy)
	})
	for _, label := range lists.SortedSet(labels) {
		if label != "" && !req.View.HasLabel(label) {
			causes = append(causes, "no node has the label "+label+" that apart_by names, so all count as having one value")
		}
	}
	return causes
}

func eachVertex(m *model.Model, visit func(*logical.Query, *query.Vertex, *allocate.Operator)) {
	for k, p := range m.Set {
		for i := range p.Circuit.Vertices {
			visit(p.Query, &p.Circuit.Vertices[i], m.Operator(k, i))
		}
	}
}

// relaxForRewrites takes from a model as written all that a rewrite might spare it, so
// that where it does not fit, no shape does.
func relaxForRewrites(m *model.Model) {
	// A step may shrink a stream, or relay it between nodes that do not reach each other.
	m.Streams, m.Limits, m.DelayLimits = nil, nil, nil
	for k, p := range m.Set {
		for _, name := range slices.Concat(p.Query.Written.Chains()...) {
			if !p.Frozen[name] {
				clear(m.Operator(k, p.Circuit.Index(name)).Demand)
			}
		}
	}
	eachVertex(m, func(q *logical.Query, x *query.Vertex, op *allocate.Operator) {
		if !q.Frozen[logical.WrittenName(x)] && (x.Merge() != nil || rewrite.IsWide(x)) {
			for d, dimension := range m.Dimensions {
				if dimension.Resource == query.CPU {
					op.Demand[d] = 0 // the last step scales nothing else
				}
			}
		}
	})
}

// relaxForReuse does the same for reuse: equal operators count once, and not at all if one runs.
func relaxForReuse(m *model.Model, offered *reuse.Catalog) {
	first := map[string]*allocate.Operator{} // by fingerprint
	eachVertex(m, func(q *logical.Query, x *query.Vertex, op *allocate.Operator) {
		switch equal := first[x.Fingerprint]; {
		case offered.Has(q.Written.Vertex(logical.WrittenName(x)).Fingerprint):
			op.Candidates = nil
			clear(op.Demand)
		case equal != nil:
			for d := range op.Demand {
				equal.Demand[d], op.Demand[d] = min(equal.Demand[d], op.Demand[d]), 0
			}
		case x.Fingerprint != "":
			first[x.Fingerprint] = op
		}
	})
}
