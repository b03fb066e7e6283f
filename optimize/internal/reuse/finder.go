package reuse

import (
	"slices"
	"strings"

	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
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

// Finder finds and binds services for the queries of one request.
type Finder struct {
	// Offered holds the services of running queries.
	Offered *Catalog

	planned map[string]bool // the request's queries, whose offers are out of date
	shared  map[*logical.Query][]int
	wants   map[*logical.Query][]Want
}

// Want is a vertex as written that a service could stand in for.
type Want struct {
	Vertex *query.Vertex
	// Radius is the ms from its ideal point within which a service may be cheaper, and
	// Limit those within which one is tried at all.
	Radius, Limit float64

	ideal    region.Point
	external []Service
}

// NewFinder marks the queries that are Shareable. It finds no service before [Finder.Locate].
func NewFinder(offered *Catalog, queries []*logical.Query) *Finder {
	f := &Finder{offered, map[string]bool{}, map[*logical.Query][]int{}, map[*logical.Query][]Want{}}
	holders := map[string]int{} // how many queries have each fingerprint
	for _, q := range queries {
		f.planned[q.Name] = true
		for fingerprint := range fingerprints(q.Written) {
			holders[fingerprint]++
		}
	}
	for _, q := range queries {
		for i, x := range slices.Backward(q.Written.Vertices) {
			// A pinned source that needs nothing is as cheap to have as to share.
			trivial := x.Pin != "" && len(x.Inputs) == 0 && x.Demand == nil
			if !trivial && !q.Provided[x.Name] && (holders[x.Fingerprint] > 1 || offered.Has(x.Fingerprint)) {
				f.shared[q], q.Shareable = append(f.shared[q], i), true
			}
		}
	}
	return f
}

// Locate looks up the running services within a radius of a query's vertices, and anchors
// the query to them. A radius of 0 picks one, and a negative one keeps only those in use.
func (f *Finder) Locate(v *snapshot.View, q *logical.Query, radius float64) {
	if !q.Shareable {
		return
	}
	ideals, anchored := region.IdealPoints(v, q, q.Written), map[Service]bool{}
	for _, i := range f.shared[q] {
		x := &q.Written.Vertices[i]
		w := Want{Vertex: x, ideal: ideals[i], Radius: radius, Limit: radius}
		if radius == 0 {
			w.Radius, w.Limit = breakEven(v, q, i, ideals), cost.Infinite
			if len(v.Dimensions) == 0 {
				w.Limit = w.Radius // with no demand, no query needs a service to fit
			}
		}
		if radius >= 0 {
			w.external = f.Offered.nearest(x.Fingerprint, w.ideal, w.Radius, nearestServices, f.planned)
		}
		if len(w.external) == 0 && radius == 0 && x.Demand != nil {
			w.external = f.Offered.nearest(x.Fingerprint, w.ideal, w.Limit, 1, f.planned)
		}
		if p := f.external(q.Reuses[x.Name]); p != nil && !slices.ContainsFunc(w.external, func(s Service) bool { return s.provider == p }) {
			if inUse, offered := p.service(x.Fingerprint); offered {
				w.external = append(w.external, inUse)
			}
		}
		for _, s := range w.external {
			anchor(q, s, anchored)
		}
		if radius >= 0 || len(w.external) > 0 {
			f.wants[q] = append(f.wants[q], w)
		}
	}
}

// anchor ties a query to a service and to all upstream of it, whose nodes the provider pays for.
func anchor(q *logical.Query, s Service, anchored map[Service]bool) {
	if anchored[s] {
		return
	}
	anchored[s] = true
	q.AnchorToOthers(s.shares())
	circuit := &s.provider.Circuit
	for _, feed := range circuit.Vertices[s.vertex].Inputs {
		anchor(q, Service{s.provider, circuit.Index(feed.From)}, anchored)
	}
}

// Wants returns those of a query, readers before their inputs.
func (f *Finder) Wants(q *logical.Query) []Want { return f.wants[q] }

// Services returns the running services for a want, and those of earlier plans within a radius.
func (w Want) Services(earlier *Catalog, radius float64) []Service {
	return slices.Concat(w.external, earlier.nearest(w.Vertex.Fingerprint, w.ideal, radius, nearestServices, nil))
}

// external returns the provider of a "query/operator" if it runs and is not in the request.
func (f *Finder) external(origin string) *provider {
	if name, _, _ := strings.Cut(origin, "/"); !f.planned[name] {
		return f.Offered.providers[name]
	}
	return nil
}

// breakEven returns how far from a vertex's ideal point a service may be before
// fetching its output costs more than all that reuse could save.
func breakEven(v *snapshot.View, q *logical.Query, vertex int, ideals []region.Point) float64 {
	if len(q.Pins) == 0 {
		return cost.Infinite // its readers can follow any service
	}
	var saving, output float64
	upstream := map[string]bool{q.Written.Vertices[vertex].Name: true}
	typical := q.Pins[0]
	for i, x := range slices.Backward(q.Written.Vertices) {
		for _, feed := range x.Inputs {
			from, weight := q.Written.Index(feed.From), q.Space.StreamWeight(feed.Rate)
			if upstream[x.Name] {
				upstream[feed.From] = true
				saving += weight * (region.Distance(ideals[from], ideals[i]) + v.Penalty(q.Space, typical) + radiusSlackMs)
			} else if from == vertex {
				output += weight
			}
		}
		if upstream[x.Name] {
			saving += v.Node(typical).Price
		}
	}
	if output == 0 {
		return cost.Infinite
	}
	return radiusSlack*saving/output + radiusSlackMs
}
