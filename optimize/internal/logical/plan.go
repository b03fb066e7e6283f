package logical

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Plan is a logical plan: a shape of a query, and what it reuses.
type Plan struct {
	Query   *Query
	Shape   query.Shape
	Circuit query.Circuit
	// Reused holds the vertices that another query's stand in for, by name.
	Reused map[string]Binding
	// Frozen marks the vertices as written that may not be rewritten further.
	Frozen map[string]bool
	// Shares is a tentative placement, by vertex; nil if there is none.
	Shares []snapshot.Shares
	// Elastic holds the shares by period that go with some of those, by name: see [Plan.SharesIn].
	Elastic map[string]ByPeriod
}

// Binding says what stands in for a reused vertex.
type Binding struct {
	// Origin names, as "query/operator", the vertex that really runs, and Shares says where.
	Origin string
	Shares snapshot.Shares
	// Provider is the query that offers it, and Names gives that query's names for
	// this vertex and for those upstream.
	Provider string
	Names    map[string]string
	// External is the provider's placement if it is not in the request, else nil.
	External *query.Placement
}

// Stream is a stream as one of its two vertices sees it.
type Stream struct {
	// Space is the cost space of the query that pays for it.
	Space *snapshot.Space
	// Rate is in bytes per second.
	Rate float64
	// Peer is the other end, which sends if Inbound is set.
	Peer             snapshot.Shares
	Inbound, Shuffle bool
	// SlackMs is that of a [Reader].
	SlackMs *float64
}

// Plan returns the query in a shape that is known to be allowed.
func (q *Query) Plan(shape query.Shape) *Plan {
	circuit, err := q.Written.Rewrite(shape)
	if err != nil {
		panic("optimize: the planner made a shape that is not allowed: " + err.Error())
	}
	return &Plan{Query: q, Shape: shape, Circuit: circuit, Frozen: q.Frozen, Elastic: q.RanByPeriod}
}

// Rewrites returns what may still be rewritten, given what the plan reuses.
func (p *Plan) Rewrites() rewrite.Choices {
	if len(p.Reused) == 0 {
		return p.Query.Rewrites
	}
	return rewrite.Find(p.Query.Written, p.Frozen)
}

// IsReused reports whether another query's vertex stands in for one.
func (p *Plan) IsReused(name string) bool { return p.Reused[name].Origin != "" }

// Own yields the vertices that are not reused, with their positions.
func (p *Plan) Own() iter.Seq2[int, *query.Vertex] {
	return func(yield func(int, *query.Vertex) bool) {
		for i := range p.Circuit.Vertices {
			if x := &p.Circuit.Vertices[i]; !p.IsReused(x.Name) && !yield(i, x) {
				return
			}
		}
	}
}

// Placed returns a copy with its reused vertices where their providers have them,
// and its own where at says.
func (p Plan) Placed(at func(*query.Vertex) snapshot.Shares) *Plan {
	p.Shares = make([]snapshot.Shares, len(p.Circuit.Vertices))
	for name, binding := range p.Reused {
		p.Shares[p.Circuit.Index(name)] = binding.Shares
	}
	for i, x := range p.Own() {
		p.Shares[i] = at(x)
	}
	return &p
}

// As returns a copy with the shares and the reuse of a placement, and whether the plan has
// each of that placement's operators.
func (p Plan) As(c *snapshot.Cluster, placement query.Placement) (placed *Plan, matches bool) {
	p.Shares, p.Reused, matches = make([]snapshot.Shares, len(p.Circuit.Vertices)), map[string]Binding{}, true
	p.Elastic = elasticShares(c, placement)
	for _, op := range placement.Operators {
		i := p.Circuit.Index(op.Name)
		if i < 0 {
			matches = false
			continue
		}
		if p.Shares[i] = c.Shares(op.Shares, op.Slots); op.Reuses != "" {
			p.Reused[op.Name] = Binding{Origin: op.Reuses, Shares: p.Shares[i]}
		}
	}
	return &p, matches
}

// Streams returns, for each vertex of a placed plan, those into and out of it.
func (p *Plan) Streams() [][]Stream {
	streams := make([][]Stream, len(p.Shares))
	for i, x := range p.Own() {
		for _, feed := range x.Inputs {
			from := p.Circuit.Index(feed.From)
			streams[i] = append(streams[i], Stream{Space: p.Query.Space, Rate: feed.Rate, Peer: p.Shares[from], Inbound: true})
			streams[from] = append(streams[from], Stream{Space: p.Query.Space, Rate: feed.Rate, Peer: p.Shares[i]})
		}
		streams[i] = append(streams[i], p.Query.Readers[x.Name]...)
	}
	return streams
}

// Delays returns, for each vertex of a placed plan, the ms of the slowest path into it and
// of that out of it, if any share may send to any other.
func (p *Plan) Delays(v *snapshot.View) (before, after []float64) {
	before, after = make([]float64, len(p.Shares)), make([]float64, len(p.Shares))
	for i, x := range p.Circuit.Vertices {
		for _, feed := range x.Inputs {
			from := p.Circuit.Index(feed.From)
			before[i] = max(before[i], before[from]+p.hopMs(v, from, i))
		}
	}
	for i, x := range slices.Backward(p.Circuit.Vertices) {
		for _, feed := range x.Inputs {
			from := p.Circuit.Index(feed.From)
			after[from] = max(after[from], after[i]+p.hopMs(v, from, i))
		}
	}
	return before, after
}

func (p *Plan) hopMs(v *snapshot.View, from, to int) (ms float64) {
	for _, sender := range p.Shares[from] {
		for _, reader := range p.Shares[to] {
			ms = max(ms, v.Hop(sender.Node, reader.Node).DelayMs())
		}
	}
	return ms
}

// SlowStreams returns those of a placed plan that lie on a path which breaks its max_delay,
// by sender and reader.
func (p *Plan) SlowStreams(v *snapshot.View) [][2]string {
	most := v.MaxDelayMs(p.Query.Query)
	if math.IsInf(most, 1) {
		return nil
	}
	var slow [][2]string
	before, after := p.Delays(v)
	for i, x := range p.Circuit.Vertices {
		for _, feed := range x.Inputs {
			if from := p.Circuit.Index(feed.From); query.Exceeds(before[from]+p.hopMs(v, from, i)+after[i], most) {
				slow = append(slow, [2]string{feed.From, x.Name})
			}
		}
	}
	return slow
}

// String describes the plan, in words that are equal for equal plans.
func (p *Plan) String() string {
	words := []string{p.Shape.String()}
	for _, name := range slices.Sorted(maps.Keys(p.Reused)) {
		words = append(words, name+" reuses "+p.Reused[name].Origin)
	}
	return strings.Join(words, "; ")
}

// Set is a plan for each query of a request, providers before those that reuse them.
type Set []*Plan

// AsWritten returns the set with no reuse, and no rewrite but those that must stay.
func AsWritten(queries []*Query) Set {
	set := make(Set, len(queries))
	for k, q := range queries {
		set[k] = q.Plan(q.Kept)
	}
	return set
}

// Key is equal for equal sets.
func (s Set) Key() string {
	words := make([]string, len(s))
	for k, p := range s {
		words[k] = p.Query.Name + ": " + p.String()
	}
	return strings.Join(words, "\n")
}

// AllHeld reports whether every vertex must stay as it runs.
func (s Set) AllHeld() bool {
	for _, p := range s {
		if slices.ContainsFunc(p.Circuit.Vertices, func(x query.Vertex) bool { return !p.Query.Held[x.Name] }) {
			return false
		}
	}
	return true
}

// SharesWithin reports whether one plan reuses a vertex of another.
func (s Set) SharesWithin() bool {
	for _, p := range s {
		for _, binding := range p.Reused {
			if binding.External == nil {
				return true
			}
		}
	}
	return false
}
