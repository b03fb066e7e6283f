// Package explain says why a query is placed as it is, and why not elsewhere.
package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/search"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// An explanation lists this many alternatives for an operator, and shapes for a query;
// more would bury the answer.
const shownAlternatives, shownShapes = 3, 5

// Explainer answers questions about one placement.
type Explainer struct {
	req       search.Request
	view      *snapshot.View
	query     *logical.Query
	placement query.Placement
	plan      *logical.Plan
	// streams holds those of each vertex, and readers those of them to other queries.
	streams, readers [][]logical.Stream
	// own and others are what the query and the request's other queries take, and residual
	// is what all leave.
	own, others snapshot.Occupancy
	residual    *region.Residual
	// scaling says that some query of the request has shares or rates by period.
	scaling         bool
	otherPlacements []query.Placement
}

// New returns the explainer of a query's placement, beside the placements of its request.
func New(req search.Request, q *logical.Query, p query.Placement, all []query.Placement) *Explainer {
	e := &Explainer{req: req, view: req.View, query: q, placement: p, residual: req.Region.Residual(req.View)}
	e.otherPlacements = lists.Filter(all, func(other query.Placement) bool { return other.Name != p.Name })
	e.scaling = slices.ContainsFunc(req.Queries, func(q *logical.Query) bool { return q.Timed })
	e.own.AddPlaced(e.view, p)
	e.others.AddPlaced(e.view, e.otherPlacements...)
	for name, usage := range e.others.Nodes {
		if id, known := e.view.ID(name); known {
			e.residual.Take(id, usage, 1)
		}
	}
	shape := q.Written.ShapeOf(p)
	if _, err := q.Written.Rewrite(shape); err != nil {
		shape = q.Kept // the query has changed since
	}
	e.plan, _ = q.Plan(shape).As(e.view.Cluster, p)
	e.residual.Add(e.plan)
	e.streams, e.readers = e.plan.Streams(), make([][]logical.Stream, len(e.plan.Shares))
	if q.Timed {
		e.streams = e.streamsByPeriod()
	}
	for i, x := range e.plan.Circuit.Vertices {
		e.readers[i] = slices.Clone(q.Readers[x.Name])
	}
	for _, other := range all {
		e.addReaders(other)
	}
	return e
}

// addReaders adds the streams from the query's vertices to those that read them in another placement.
func (e *Explainer) addReaders(p query.Placement) {
	reader := slices.IndexFunc(e.req.Queries, func(q *logical.Query) bool { return q.Name == p.Name })
	placed := map[string]query.PlacedOperator{}
	for _, op := range p.Operators {
		placed[op.Name] = op
	}
	for _, s := range p.Streams {
		name, ours := strings.CutPrefix(placed[s.From].Reuses, e.query.Path(""))
		if i := e.plan.Circuit.Index(name); ours && i >= 0 && reader >= 0 && placed[s.To].Reuses == "" {
			stream := logical.Stream{Space: e.req.Queries[reader].Space, Rate: s.Rate, Peer: e.view.Shares(placed[s.To].Shares, nil)}
			e.streams[i], e.readers[i] = append(e.streams[i], stream), append(e.readers[i], stream)
		}
	}
}

// Explain says for each operator why it is not on a known node or, if that is empty, on the
// next best ones.
func (e *Explainer) Explain(node string) query.Explanation {
	q, alone := e.query, e.alone()
	out := query.Explanation{Query: q.Name, Space: q.Space.Name, Cost: e.placement.Cost, LimitedBy: e.limitedBy(alone), RunnersUp: e.runnersUp(alone)}
	if now := e.view.Topology.Price(e.placement, *q.Query, q.Space.Objective, e.view.Network()).Total(); now < cost.Infinite {
		out.Cost = now
	}
	for i, ideal := range region.IdealPoints(e.view, q, e.plan.Circuit) {
		out.Operators = append(out.Operators, e.operator(i, ideal, node))
	}
	for _, op := range e.placement.Operators {
		if i := e.plan.Circuit.Index(op.Name); i >= 0 {
			maps.Copy(out.Operators[i].Shares, op.Shares) // those on nodes that are gone too
			out.Operators[i].SharesByPeriod = op.SharesByPeriod
		}
	}
	return out
}

// WhyNot says what keeps each operator, or one, off a node.
func (e *Explainer) WhyNot(operator string, id int) []string {
	var reasons []string
	for i, x := range e.plan.Circuit.Vertices {
		if operator != "" && operator != x.Operator.Name {
			continue
		}
		path, node := e.query.Path(x.Name), e.view.Node(id).Name
		if rules := e.forbids(i, id); rules != "" {
			reasons = append(reasons, fmt.Sprintf("not all of %s can run on %s: %s", path, node, rules))
		} else {
			reasons = append(reasons, fmt.Sprintf("%s alone could run on %s", path, node))
		}
	}
	return reasons
}

// tie says what decides a vertex's place beyond the cost of its own query; "" if nothing.
func (e *Explainer) tie(i int) string {
	x := &e.plan.Circuit.Vertices[i]
	switch binding, reused := e.plan.Reused[x.Name]; {
	case reused:
		return "it reuses " + binding.Origin + ", and runs where that does"
	case x.Pin != "":
		return "it is pinned to " + x.Pin
	case len(e.readers[i]) > 0:
		return "other queries read it too, so it is placed for their streams as well"
	}
	return ""
}

func (e *Explainer) operator(i int, ideal region.Point, asked string) query.OperatorExplanation {
	x := &e.plan.Circuit.Vertices[i]
	out := query.OperatorExplanation{Name: x.Name, Pinned: x.Pin != "", Shares: map[string]float64{}, Reason: e.tie(i)}
	if id, known := e.view.ID(asked); known {
		out.Alternatives = []query.Alternative{e.alternative(i, id)}
	}
	if out.Pinned {
		return out
	}
	away := func(id int) float64 {
		return costspace.NewPoint(e.view.Coordinate(id), e.view.Node(id).Load, e.query.Space.Objective).Distance(ideal)
	}
	for _, s := range e.plan.Shares[i] {
		out.MappingErrorMs += s.Fraction * away(s.Node)
	}
	candidates := lists.SortedBy(e.req.Region.Candidates(e.view, e.query, x), away)
	out.Ideal, out.Region = ideal[:], e.view.Names(candidates)
	if asked == "" && !e.plan.IsReused(x.Name) {
		out.Alternatives = e.nextBest(i, candidates)
	}
	return out
}

// alone returns the request for the query by itself, in the room that the others leave.
func (e *Explainer) alone() search.Request {
	alone := e.req
	alone.View, alone.Queries, alone.Moves = e.view.Beside(e.others), []*logical.Query{e.query}, cost.Moves{}
	return alone
}

// runnersUp solves other shapes of the query.
func (e *Explainer) runnersUp(alone search.Request) []query.RunnerUp {
	if len(e.query.Rewrites.Wide) > 0 {
		return nil // their names would list every input
	}
	var found []query.RunnerUp
	for _, o := range search.OtherShapes(alone, e.plan, 2*shownShapes) {
		if plan, err := o.Plan(alone.Queries, alone.Reuse.Offered.Running); err == nil {
			name := o.Set[0].String()
			if len(e.plan.Reused) > 0 {
				name += ", with no reuse"
			}
			found = append(found, query.RunnerUp{Shape: name, Cost: plan.Queries[0].Cost})
		}
	}
	slices.SortStableFunc(found, func(a, b query.RunnerUp) int { return cmp.Compare(a.Cost, b.Cost) })
	return found[:min(len(found), shownShapes)]
}
