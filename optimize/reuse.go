package optimize

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/query"
)

const (
	// nearestServices is how many services in its radius an operator tries, so that
	// a crowd of equal ones does not slow planning down.
	nearestServices = 3
	// The default radius is the distance at which reuse would break even, times
	// radiusSlack plus radiusSlackMs, so that coordinate error hides no gain.
	radiusSlack, radiusSlackMs = 2, 10
)

// reusing says when a draft takes a service.
type reusing int

const (
	noReuse reusing = iota
	whereCheaper
	wherePossible // for queries that fit only if they share, or gain once the service has moved
)

// sharing is what a job knows about reuse.
type sharing struct {
	// lent names the running vertices that other queries read, and all upstream.
	lent map[string]bool
	// wants lists the vertices as written that another query has too, readers first.
	wants []want
	// tempted says that there is such a vertex, even if reuse is turned off.
	tempted bool
}

// want is a vertex that a service could stand in for.
type want struct {
	vertex *query.Vertex
	ideal  vector
	// radius is where the search for a cheaper plan ends, and limit where any does.
	radius, limit float64
	// outside holds the services found in the world.
	outside []service
}

func (r *Region) mayReuse() bool {
	return slices.ContainsFunc(r.jobs, func(j *job) bool { return j.tempted })
}

// plans reports whether a query is in the request.
func (r *Region) plans(name string) bool { return r.planned[name] != nil }

// findShared returns each job's vertices as written that another query has too,
// readers first.
func (r *Region) findShared() map[*job][]int {
	shared := map[*job][]int{}
	holders := map[string]int{} // how many jobs have each fingerprint
	for _, j := range r.jobs {
		for id := range newLender(&design{job: j}).byPrint {
			holders[id]++
		}
	}
	for _, j := range r.jobs {
		for i, x := range slices.Backward(j.written.Vertices) {
			// A pinned source that needs nothing is as cheap to have as to share.
			trivial := x.Pin != "" && len(x.Inputs) == 0 && x.Demand == nil
			if !trivial && !j.lent[x.Name] && (holders[x.Fingerprint] > 1 || r.world.offered.shelves[x.Fingerprint] != nil) {
				shared[j], j.tempted = append(shared[j], i), true
			}
		}
	}
	return shared
}

// addWants lists a job's wants, and anchors it to the services in reach.
func (v *view) addWants(j *job, wanted []int) {
	radius := v.region.request.ReuseRadiusMs
	ideals := v.ideals(j, j.written)
	outside := func(l *lender) bool { return !v.region.plans(l.job.query.Name) }
	for _, i := range wanted {
		w := want{vertex: &j.written.Vertices[i], ideal: ideals[i], radius: radius, limit: radius}
		if radius == 0 {
			w.radius, w.limit = v.breakEven(j, i, ideals), never
			if len(v.dimensions) == 0 {
				w.limit = w.radius // with no demand, no query needs a service to fit
			}
		}
		if radius >= 0 {
			w.outside = v.world.offered.find(v.world, w.vertex.Fingerprint, w.ideal, w.radius, nearestServices, outside)
		}
		if len(w.outside) == 0 && radius == 0 && w.vertex.Demand != nil {
			w.outside = v.world.offered.find(v.world, w.vertex.Fingerprint, w.ideal, w.limit, 1, outside)
		}
		if s, offered := v.presentService(j, w.vertex); offered && !slices.ContainsFunc(w.outside, func(o service) bool { return o.lender == s.lender }) {
			w.outside = append(w.outside, s)
		}
		for _, s := range w.outside {
			for _, p := range s.parts {
				j.anchors, v.region.paid[p.node] = append(j.anchors, p.node), true
			}
		}
		if radius >= 0 || len(w.outside) > 0 {
			j.wants = append(j.wants, w)
		}
	}
}

// presentService returns the outside service that a vertex reuses now, if any.
func (v *view) presentService(j *job, x *query.Vertex) (service, bool) {
	provider, _, _ := strings.Cut(j.reuses[x.Name], "/")
	if l := v.world.offered.lenders[provider]; l != nil && !v.region.plans(provider) {
		return l.service(x.Fingerprint)
	}
	return service{}, false
}

// breakEven returns how far from a vertex's ideal point a service may be before
// fetching its output costs more than all that reuse could save.
func (v *view) breakEven(j *job, vertex int, ideals []vector) float64 {
	if len(j.pins) == 0 {
		return never // its readers can follow any service
	}
	var saving, output float64
	upstream := map[string]bool{j.written.Vertices[vertex].Name: true}
	typical := v.host(j.pins[0])
	for i, x := range slices.Backward(j.written.Vertices) {
		for _, feed := range x.Inputs {
			from := j.written.Index(feed.From)
			if upstream[x.Name] {
				upstream[feed.From] = true
				saving += j.weight(feed) * (distance(ideals[from], ideals[i]) + typical.penalty(j) + radiusSlackMs)
			} else if from == vertex {
				output += j.weight(feed)
			}
		}
		if upstream[x.Name] {
			saving += typical.Price
		}
	}
	if output == 0 {
		return never
	}
	return radiusSlack*saving/output + radiusSlackMs
}

// sketchWithReuse sketches a job, and then takes services one at a time, readers
// before their inputs, where each pays or lets more of it fit. It offers the
// result to later jobs.
func (s *search) sketchWithReuse(j *job, st style, when reusing, earlier *catalog) *design {
	seed := s.seed(j, earlier)
	best := s.sketch(seed, st).design
	if !j.tempted {
		return best
	}
	if when == noReuse {
		earlier.add(newLender(best)) // for a later job that must keep reusing it
		return best
	}
	least := s.estimate(best, st)
	for _, w := range j.wants {
		if _, borrowed := seed.borrowed[w.vertex.Name]; borrowed {
			continue
		}
		radius, bar, from := w.radius, least, seed
		if when == wherePossible {
			radius, bar = w.limit, never
		}
		for _, service := range s.services(w, radius, earlier) {
			if trial := s.borrow(from, w.vertex.Name, service.lender); trial != nil {
				placed := s.sketch(trial, st).design
				cost, relief := s.estimate(placed, st), st.ledger.misfits(best)-st.ledger.misfits(placed)
				if (relief > 0 && cost < never) || (relief == 0 && cheaper(cost, bar)) {
					seed, best, least, bar = trial, placed, cost, cost
				}
			}
		}
	}
	earlier.add(newLender(best))
	return best
}

// seed returns a job's design with only the rewrites and the reuse that must stay.
func (v *view) seed(j *job, earlier *catalog) *design {
	if !j.holdsLoan() {
		return j.design(j.kept)
	}
	return v.borrowAsRunning(j.design(j.kept), earlier.lenders, func(name string) bool { return j.held[name] })
}

// services returns what may stand in for a want: outside services, and those of
// earlier jobs within a radius.
func (v *view) services(w want, radius float64, earlier *catalog) []service {
	anyLender := func(*lender) bool { return true }
	return slices.Concat(w.outside, earlier.find(v.world, w.vertex.Fingerprint, w.ideal, radius, nearestServices, anyLender))
}

// estimate returns what a sketched design would add to the cost, moves included.
func (v *view) estimate(d *design, st style) float64 {
	if d.parts == nil {
		return never
	}
	j, cost := d.job, d.changeCost(st.moves)
	hosts := map[int]bool{}
	for i := range d.circuit.Vertices {
		x := &d.circuit.Vertices[i]
		if _, borrowed := d.borrowed[x.Name]; borrowed {
			continue
		}
		for _, p := range d.parts[i] {
			hosts[p.node] = true
			for _, feed := range x.Inputs {
				cost += p.fraction * carried(j.weight(feed), v.meanRTT(p.node, d.parts[d.circuit.Index(feed.From)]))
			}
			for _, r := range j.readers[x.Name] {
				cost += p.fraction * carried(r.weight, v.meanRTT(p.node, r.parts))
			}
			if x.Pin == "" {
				cost += p.fraction * j.entering(x) * v.host(p.node).penalty(j)
			}
			if v.fixed(j, x) == nil {
				cost += st.moves.onto(x, j.ran[x.Name], p.node)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(hosts)) {
		cost += st.ledger.price(id)
	}
	return cost
}
