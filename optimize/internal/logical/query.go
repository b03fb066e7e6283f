// Package logical holds what is being planned. A [Query] is one query of a request,
// a [Plan] is one way to run it, and a [Set] is a plan for each query.
package logical

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Reader is an operator of another query that reads a shared operator, which
// must therefore stay in the plan and be priced against it.
type Reader struct {
	// Of names the shared operator, as "query/operator".
	Of string
	// Rate is in bytes per second.
	Rate    float64
	Shares  map[string]float64
	Shuffle bool
	// SlackMs, unless nil, is by how much the slowest path to the reader may get slower
	// than it is in the running placement.
	SlackMs *float64
}

// Query is one query with all that its request says about it. Its maps are by vertex name.
type Query struct {
	*query.Query
	Space *snapshot.Space
	// Written has the mean of each rate over the calendar. Timed is [query.Query.NeedsCalendar].
	Written query.Circuit
	Timed   bool

	// Running is nil for a new query.
	Running *query.Placement
	// Ran holds its own running shares, on the nodes that are still there.
	Ran map[string]snapshot.Shares
	// RanByPeriod holds those of its elastic vertices in each period.
	RanByPeriod map[string]ByPeriod
	// Reuses names what each running vertex that is reused stands for.
	Reuses map[string]string
	// Held marks the running vertices that must stay as they are.
	Held map[string]bool
	// Readers holds the streams to other queries.
	Readers map[string][]Stream
	// Provided marks the vertices that other queries read, and all upstream of them.
	Provided map[string]bool

	// Kept is the part of the running shape that must stay, Frozen marks the vertices
	// as written that may not be rewritten further, and Rewrites is what may be.
	Kept     query.Shape
	Frozen   map[string]bool
	Rewrites rewrite.Choices
	// Shareable says that another query has one of its vertices too.
	Shareable bool

	// Anchors are the nodes that it is tied to: by pins, running shares, readers and
	// services. Of those, Pins are in use whatever the plan, and Paid hold other queries.
	Anchors, Pins, Paid []int

	cluster *snapshot.Cluster
}

// NewQuery prepares a query. Running may be nil; hold and readers may be about other queries too.
func NewQuery(c *snapshot.Cluster, calendar query.Calendar, spec *query.Query, running *query.Placement, hold []string, readers []Reader) (*Query, error) {
	space := cmp.Or(spec.Space, query.DefaultSpace)
	if c.Spaces[space] == nil {
		return nil, fmt.Errorf("query %s: the cost space %q is not defined; define it under spaces, or use one of %s",
			spec.Name, space, strings.Join(slices.Sorted(maps.Keys(c.Spaces)), ", "))
	}
	written, err := spec.Circuit()
	if err != nil {
		return nil, err
	}
	q := &Query{Query: spec, Space: c.Spaces[space], Written: written.Averaged(calendar), Timed: spec.NeedsCalendar(), Running: running, cluster: c}
	for i := range written.Vertices {
		if id, known := c.ID(written.Vertices[i].Pin); known {
			q.Anchors, q.Pins = append(q.Anchors, id), append(q.Pins, id)
		}
	}
	if running != nil {
		q.addRunning(hold)
	}
	q.addReaders(readers)
	q.freeze()
	return q, nil
}

func (q *Query) addRunning(hold []string) {
	q.Ran, q.Reuses, q.Held = map[string]snapshot.Shares{}, map[string]string{}, map[string]bool{}
	q.RanByPeriod = elasticShares(q.cluster, *q.Running)
	for _, op := range q.Running.Operators {
		x := q.Written.Vertex(cmp.Or(op.StepOf, op.Name))
		if x == nil {
			continue
		}
		held := slices.Contains(hold, q.Path(op.Name))
		if op.Reuses != "" {
			q.Reuses[op.Name], q.Held[op.Name] = op.Reuses, held
			continue
		}
		shares := q.cluster.Shares(op.Shares, op.Slots)
		q.Ran[op.Name], q.Anchors = shares, append(q.Anchors, shares.Nodes()...)
		for _, period := range q.Periods {
			q.Anchors = append(q.Anchors, q.RanByPeriod[op.Name][period].Nodes()...)
		}
		q.Held[op.Name] = held && q.Obeys(x.Operator, op.StepOf == "", shares)
	}
}

func (q *Query) addReaders(readers []Reader) {
	q.Readers = map[string][]Stream{}
	for _, r := range readers {
		name, ours := strings.CutPrefix(r.Of, q.Path(""))
		if !ours {
			continue
		}
		shares := q.cluster.Shares(r.Shares, nil)
		total := shares.Total()
		for i := range shares {
			shares[i].Fraction /= total // those on nodes that are gone will move to the others
		}
		q.Readers[name] = append(q.Readers[name], Stream{Space: q.Space, Rate: r.Rate, Peer: shares, Shuffle: r.Shuffle, SlackMs: r.SlackMs})
		q.AnchorToOthers(shares)
	}
}

// AnchorToOthers ties the query to the shares of another query's operator.
func (q *Query) AnchorToOthers(shares snapshot.Shares) {
	q.Anchors, q.Paid = append(q.Anchors, shares.Nodes()...), append(q.Paid, shares.Nodes()...)
}

// freeze keeps the shape of what is held, and of all that other queries read.
func (q *Query) freeze() {
	q.Provided, q.Frozen = map[string]bool{}, map[string]bool{}
	shape, circuit := q.RunningShape()
	for _, x := range slices.Backward(circuit.Vertices) {
		if q.Provided[x.Name] || q.Readers[x.Name] != nil {
			q.Provided[x.Name] = true
			for _, feed := range x.Inputs {
				q.Provided[feed.From] = true
			}
		}
		if q.Provided[x.Name] || q.Held[x.Name] {
			q.Frozen[WrittenName(&x)] = true
		}
	}
	q.Kept, _ = rewrite.Partition(shape, q.Frozen)
	for _, name := range slices.Concat(q.Kept.Orders...) {
		q.Frozen[name] = true
	}
	q.Rewrites = rewrite.Find(q.Written, q.Frozen)
}

// RunningShape returns the shape that runs, if it still suits the query, else that as written.
func (q *Query) RunningShape() (query.Shape, query.Circuit) {
	if q.Running != nil {
		shape := q.Written.ShapeOf(*q.Running)
		if circuit, err := q.Written.Rewrite(shape); err == nil {
			return shape, circuit
		}
	}
	return query.Shape{}, q.Written
}

// Path names a vertex as "query/operator".
func (q *Query) Path(vertex string) string { return q.Name + "/" + vertex }

// WrittenName returns the name of the vertex as written that x is, or is a step of.
func WrittenName(x *query.Vertex) string { return cmp.Or(x.StepOf, x.Name) }

// MustReuse reports whether a reused vertex must stay reused.
func (q *Query) MustReuse() bool {
	for name := range q.Reuses {
		if q.Held[name] {
			return true
		}
	}
	return false
}

// LimitsDelay reports whether the query, or one that reads from it, has a max_delay.
func (q *Query) LimitsDelay() bool {
	for _, readers := range q.Readers {
		if slices.ContainsFunc(readers, func(s Stream) bool { return s.SlackMs != nil }) {
			return true
		}
	}
	return q.MaxDelayMs != nil
}

// MayShare reports whether any of a request's queries could reuse another's operator.
func MayShare(queries []*Query) bool {
	return slices.ContainsFunc(queries, func(q *Query) bool { return q.Shareable })
}

// AnyRuns reports whether any of a request's queries is running.
func AnyRuns(queries []*Query) bool {
	return slices.ContainsFunc(queries, func(q *Query) bool { return q.Running != nil })
}

// AnyWide reports whether any of a request's queries has an aggregate that only a merge tree can split.
func AnyWide(queries []*Query) bool {
	return slices.ContainsFunc(queries, func(q *Query) bool { return len(q.Rewrites.Wide) > 0 })
}

// HasChoices reports whether any rewrite or reuse is possible in a request.
func HasChoices(queries []*Query) bool {
	return slices.ContainsFunc(queries, func(q *Query) bool {
		_, onlyOne := q.Rewrites.Shapes(q.Kept, 1)
		return q.Shareable || !onlyOne
	})
}

// Passes estimates how often the dynamic programme goes over all pairs of candidates.
func (q *Query) Passes() int { return len(q.Written.Vertices) - len(q.Pins) + q.Rewrites.Subsets() }
