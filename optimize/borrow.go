package optimize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

// loan says what stands in for a reused vertex.
type loan struct {
	lender *lender
	// names gives the lender's name for this vertex and for those upstream of it.
	names  map[string]string
	vertex string
	// origin names, as "query/operator", the vertex that really runs.
	origin string
}

func (l loan) parts() []part { return l.lender.parts[l.lender.circuit.Index(l.names[l.vertex])] }

// flowsFrom returns the lender's flows into the vertex from one of its inputs,
// given the placements of the request's earlier jobs.
func (l loan) flowsFrom(input string, done map[*job]*query.Placement) []query.Flow {
	for _, s := range cmp.Or(l.lender.outside, done[l.lender.job]).Streams {
		if s.From == l.names[input] && s.To == l.names[l.vertex] {
			return slices.Clone(s.Flows)
		}
	}
	return nil
}

// borrow returns a design in which a lender's stream stands in for a vertex as
// written, or nil if it cannot. All upstream of the vertex takes the lender's
// shape, so that the stream is the same and the plan says how it is really made.
func (v *view) borrow(d *design, name string, l *lender) *design {
	j := d.job
	theirs := j.counterparts(name, l)
	if theirs == nil {
		return nil
	}
	next := &design{job: j, frozen: maps.Clone(d.frozen), borrowed: map[string]loan{}}
	maps.Copy(next.borrowed, d.borrowed)
	ours, upstream := map[string]string{}, map[string]bool{}
	for own, other := range theirs {
		ours[other], upstream[own], next.frozen[own] = own, true, true
	}
	shape, translated := l.shapeFor(j, ours, theirs)
	next.shape = merged(without(d.shape, upstream), shape)
	var err error
	if next.circuit, err = j.written.Rewrite(next.shape); err != nil || !translated {
		return nil
	}
	for _, own := range slices.Sorted(maps.Keys(theirs)) {
		origin := cmp.Or(l.origins[theirs[own]], l.job.path(theirs[own]))
		if !v.lend(next, loan{lender: l, names: theirs, vertex: own, origin: origin}) {
			return nil
		}
	}
	return next
}

// counterparts returns the lender's name for a vertex as written and for each
// upstream of it, or nil unless they match one to one.
func (j *job) counterparts(name string, l *lender) map[string]string {
	theirs, taken := map[string]string{}, map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		x := j.written.Vertex(queue[0])
		if theirs[x.Name] != "" {
			continue
		}
		other := l.byPrint[x.Fingerprint]
		if other == "" || taken[other] || j.lent[x.Name] || (j.held[x.Name] && !j.runsReused(x.Name)) {
			return nil
		}
		theirs[x.Name], taken[other] = other, true
		for _, feed := range x.Inputs {
			queue = append(queue, feed.From)
		}
	}
	return theirs
}

// shapeFor translates the lender's rewrites of some vertices into a job's names,
// and adds the steps to theirs. It fails if a run of filters reaches beyond them.
func (l *lender) shapeFor(j *job, ours, theirs map[string]string) (query.Shape, bool) {
	operators := map[string]string{} // a join covers per-input copies by their operator's name
	for other, own := range ours {
		operators[l.job.written.Vertex(other).Operator.Name] = j.written.Vertex(own).Operator.Name
	}
	translate := func(names []string) []string {
		own := make([]string, len(names))
		for i, name := range names {
			own[i] = cmp.Or(ours[name], operators[name])
		}
		return own
	}
	var shape query.Shape
	for _, order := range l.shape.Orders {
		if slices.ContainsFunc(order, func(name string) bool { return ours[name] != "" }) {
			if slices.ContainsFunc(order, func(name string) bool { return ours[name] == "" }) {
				return shape, false
			}
			shape.Orders = append(shape.Orders, translate(order))
		}
	}
	for _, step := range l.shape.Steps {
		if ours[step.Of] != "" {
			own := query.Step{Of: ours[step.Of], Covers: translate(step.Covers)}
			shape.Steps, theirs[own.Name()] = append(shape.Steps, own), step.Name()
		}
	}
	return shape, true
}

// lend records a loan in a design, and reports whether it agrees with the design's
// rules and its other loans.
func (v *view) lend(d *design, l loan) bool {
	x, parts := d.circuit.Vertex(l.vertex), l.parts()
	if earlier, borrowed := d.borrowed[l.vertex]; borrowed {
		// Any two runs of a pinned source are in the same place.
		return earlier.origin == l.origin || (x.Pin != "" && len(x.Inputs) == 0)
	}
	for _, other := range d.borrowed {
		if other.origin == l.origin {
			return false // the query wants two, perhaps to keep them apart
		}
	}
	if l.lender.outside != nil && !v.stands(x, l, parts) {
		return false
	}
	d.borrowed[l.vertex] = l
	return true
}

// stands reports whether an outside vertex runs as its lender says, within the
// borrower's rules. One that goes back to the request would make a cycle.
func (v *view) stands(x *query.Vertex, l loan, parts []part) bool {
	provider, name, _ := strings.Cut(l.origin, "/")
	original := v.world.offered.lenders[provider]
	if original == nil || v.region.plans(provider) || original.origins[name] != "" || original.circuit.Index(name) < 0 {
		return false
	}
	same := func(a, b part) bool {
		return a.node == b.node && a.fraction == b.fraction && slices.Equal(a.slots, b.slots)
	}
	return isWhole(parts) && slices.EqualFunc(parts, original.parts[original.circuit.Index(name)], same) &&
		original.circuit.Vertex(name).Fingerprint == x.Fingerprint && v.world.obeys(x.Operator, x.StepOf == "", parts)
}

// borrowAsRunning returns a design that reuses what the running placement does,
// as far as the providers still offer it and wanted picks the vertex.
func (v *view) borrowAsRunning(d *design, earlier map[string]*lender, wanted func(name string) bool) *design {
	for _, x := range slices.Backward(d.job.written.Vertices) {
		provider, _, _ := strings.Cut(d.job.reuses[x.Name], "/")
		l := earlier[provider]
		if l == nil && !v.region.plans(provider) {
			l = v.world.offered.lenders[provider]
		}
		if _, borrowed := d.borrowed[x.Name]; borrowed || l == nil || !wanted(x.Name) {
			continue
		}
		if _, offered := l.service(x.Fingerprint); offered {
			d = cmp.Or(v.borrow(d, x.Name, l), d)
		}
	}
	return d
}

// sharesWithin reports whether one design of a draft reuses another's vertex.
func (d draft) sharesWithin() bool {
	for _, design := range d {
		for _, l := range design.borrowed {
			if l.lender.outside == nil {
				return true
			}
		}
	}
	return false
}

// runsReused reports whether the running placement reuses a vertex.
func (j *job) runsReused(name string) bool { return j.reuses[name] != "" }

// holdsLoan reports whether a reused vertex must stay reused.
func (j *job) holdsLoan() bool {
	for name := range j.reuses {
		if j.held[name] {
			return true
		}
	}
	return false
}
