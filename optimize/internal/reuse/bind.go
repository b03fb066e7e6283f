package reuse

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/query"
)

// Bind returns a plan in which a service stands in for a vertex as written, or nil if it
// cannot. All upstream of the vertex takes the provider's shape, so that the stream is
// the same and the plan says how it is really made.
func (f *Finder) Bind(plan *logical.Plan, name string, s Service) *logical.Plan {
	q, p := plan.Query, s.provider
	theirs := p.counterparts(q, name)
	if theirs == nil {
		return nil
	}
	next := &logical.Plan{Query: q, Frozen: maps.Clone(plan.Frozen), Reused: map[string]logical.Binding{}, Elastic: plan.Elastic}
	maps.Copy(next.Reused, plan.Reused)
	upstream := map[string]bool{}
	for own := range theirs {
		upstream[own], next.Frozen[own] = true, true
	}
	shape, translated := p.shapeFor(q, theirs)
	_, rest := rewrite.Partition(plan.Shape, upstream)
	next.Shape = rewrite.Union(rest, shape)
	var err error
	if next.Circuit, err = q.Written.Rewrite(next.Shape); err != nil || !translated {
		return nil
	}
	for _, own := range slices.Sorted(maps.Keys(theirs)) {
		binding := logical.Binding{
			Origin: cmp.Or(p.Reused[theirs[own]].Origin, p.Query.Path(theirs[own])), Shares: p.Shares[p.Circuit.Index(theirs[own])],
			Provider: p.Query.Name, Names: theirs, External: p.external,
		}
		if !f.record(next, next.Circuit.Vertex(own), binding) {
			return nil
		}
	}
	return next
}

// counterparts returns the provider's name for a query's vertex as written and for each
// upstream of it, or nil unless they match one to one.
func (p *provider) counterparts(q *logical.Query, name string) map[string]string {
	theirs, taken := map[string]string{}, map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		x := q.Written.Vertex(queue[0])
		if theirs[x.Name] != "" {
			continue
		}
		other := p.byFingerprint[x.Fingerprint]
		if other == "" || taken[other] || q.Provided[x.Name] || (q.Held[x.Name] && q.Reuses[x.Name] == "") {
			return nil
		}
		theirs[x.Name], taken[other] = other, true
		for _, feed := range x.Inputs {
			queue = append(queue, feed.From)
		}
	}
	return theirs
}

// shapeFor translates the provider's rewrites of some vertices into a query's names,
// and adds the steps to theirs. It fails if a run of filters reaches beyond them.
func (p *provider) shapeFor(q *logical.Query, theirs map[string]string) (query.Shape, bool) {
	ours := map[string]string{}
	operators := map[string]string{} // a join covers per-input copies by their operator's name
	for own, other := range theirs {
		ours[other], operators[p.Query.Written.Vertex(other).Operator.Name] = own, q.Written.Vertex(own).Operator.Name
	}
	translate := func(names []string) []string {
		own := make([]string, len(names))
		for i, name := range names {
			own[i] = cmp.Or(ours[name], operators[name])
		}
		return own
	}
	var shape query.Shape
	for _, order := range p.Shape.Orders {
		if slices.ContainsFunc(order, func(name string) bool { return ours[name] != "" }) {
			if slices.ContainsFunc(order, func(name string) bool { return ours[name] == "" }) {
				return shape, false
			}
			shape.Orders = append(shape.Orders, translate(order))
		}
	}
	for _, step := range p.Shape.Steps {
		if ours[step.Of] != "" {
			own := query.Step{Of: ours[step.Of], Covers: translate(step.Covers)}
			shape.Steps, theirs[own.Name()] = append(shape.Steps, own), step.Name()
		}
	}
	return shape, true
}

// record adds a binding to a plan, if it agrees with the plan's rules and its other bindings.
func (f *Finder) record(plan *logical.Plan, x *query.Vertex, binding logical.Binding) bool {
	if earlier, reused := plan.Reused[x.Name]; reused {
		// Any two runs of a pinned source are in the same place.
		return earlier.Origin == binding.Origin || (x.Pin != "" && len(x.Inputs) == 0)
	}
	for _, other := range plan.Reused {
		if other.Origin == binding.Origin {
			return false // the query wants two, perhaps to keep them apart
		}
	}
	if binding.External != nil && (!f.runsAsOffered(x, binding) || !plan.Query.Obeys(x.Operator, x.StepOf == "", binding.Shares)) {
		return false
	}
	plan.Reused[x.Name] = binding
	return true
}

// runsAsOffered reports whether the origin of an external binding runs as its provider
// says. An origin in the request does not, since that would make a cycle.
func (f *Finder) runsAsOffered(x *query.Vertex, binding logical.Binding) bool {
	_, name, _ := strings.Cut(binding.Origin, "/")
	p := f.external(binding.Origin)
	if p == nil || p.IsReused(name) || p.Circuit.Index(name) < 0 {
		return false
	}
	same := func(a, b allocate.Share) bool {
		return a.Node == b.Node && a.Fraction == b.Fraction && slices.Equal(a.Slots, b.Slots)
	}
	return slices.EqualFunc(binding.Shares, p.Shares[p.Circuit.Index(name)], same) && p.Circuit.Vertex(name).Fingerprint == x.Fingerprint
}
