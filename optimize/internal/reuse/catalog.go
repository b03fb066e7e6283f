// Package reuse finds the streams that one query can take from another. A service is such a
// stream, and its provider is the placed plan that makes it.
package reuse

import (
	"maps"
	"slices"
	"sync"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// provider is a placed plan whose vertices other queries may reuse.
type provider struct {
	*logical.Plan
	// external is the placement of a query that is not in the request, else nil.
	external *query.Placement
	// byFingerprint names the vertex as written with each fingerprint, or is empty for a
	// fingerprint that several have.
	byFingerprint map[string]string
}

func fingerprints(written query.Circuit) map[string]string {
	names := map[string]string{}
	for _, x := range written.Vertices {
		if _, twice := names[x.Fingerprint]; twice {
			names[x.Fingerprint] = ""
		} else if x.Fingerprint != "" {
			names[x.Fingerprint] = x.Name
		}
	}
	return names
}

// outlet returns the vertex whose output is that of a vertex as written. Of filters
// that changed order only the last has one: the others' streams no longer exist.
func (p *provider) outlet(name string) (string, bool) {
	for _, order := range p.Shape.Orders {
		if slices.Contains(order, name) {
			later := func(other string) bool { return p.Query.Written.Index(other) > p.Query.Written.Index(name) }
			return order[len(order)-1], !slices.ContainsFunc(order, later)
		}
	}
	return name, name != ""
}

// service returns the provider's own stream with a fingerprint, if it runs in full.
func (p *provider) service(fingerprint string) (Service, bool) {
	outlet, exists := p.outlet(p.byFingerprint[fingerprint])
	if !exists || p.IsReused(outlet) || p.Shares == nil {
		return Service{}, false
	}
	s := Service{p, p.Circuit.Index(outlet)}
	return s, s.shares().Complete()
}

// Service is a stream on offer: the output of one of a provider's vertices.
type Service struct {
	provider *provider
	vertex   int
}

func (s Service) shares() snapshot.Shares { return s.provider.Shares[s.vertex] }

// Catalog finds services by fingerprint and position. Lookups may run at once, but not
// while it is added to.
type Catalog struct {
	cluster   *snapshot.Cluster
	providers map[string]*provider // by query
	buckets   map[string]*bucket   // by fingerprint
}

// bucket holds the services of one fingerprint.
type bucket struct {
	services []Service

	mu      sync.Mutex
	index   *mapping.Index
	indexed int // services beyond this many are not in the index yet
}

// NewCatalog returns the catalog of some of a request's plans.
func NewCatalog(c *snapshot.Cluster, plans ...*logical.Plan) *Catalog {
	catalog := &Catalog{c, map[string]*provider{}, map[string]*bucket{}}
	for _, p := range plans {
		catalog.Add(p)
	}
	return catalog
}

// Clone returns a catalog with the same offers, which later ones to either do not change.
func (c *Catalog) Clone() *Catalog {
	clone := NewCatalog(c.cluster)
	for _, name := range slices.Sorted(maps.Keys(c.providers)) {
		clone.add(c.providers[name].Plan, c.providers[name].external)
	}
	return clone
}

// Add offers the services of one of a request's plans.
func (c *Catalog) Add(p *logical.Plan) {
	if p.Query.Shareable || len(p.Query.Provided) > 0 || p.Query.Running != nil {
		c.add(p, nil)
	}
}

// Offer offers the services of a running query, in place of those that it offered before.
// It ignores a placement that does not match its query.
func (c *Catalog) Offer(q query.Query, placement query.Placement) {
	delete(c.providers, q.Name)
	if !slices.ContainsFunc(q.Operators, func(op query.Operator) bool { return op.Signature != "" }) {
		return
	}
	written, err := q.Circuit()
	if err != nil {
		return
	}
	p := &logical.Plan{Query: &logical.Query{Query: &q, Written: written}, Shape: written.ShapeOf(placement)}
	if p.Circuit, err = written.Rewrite(p.Shape); err != nil || len(p.Circuit.Vertices) != len(placement.Operators) {
		return
	}
	if p, matches := p.As(c.cluster, placement); matches {
		c.add(p, &placement)
	}
}

func (c *Catalog) add(plan *logical.Plan, external *query.Placement) {
	p := &provider{plan, external, fingerprints(plan.Query.Written)}
	c.providers[plan.Query.Name] = p
	for fingerprint := range p.byFingerprint {
		if s, offered := p.service(fingerprint); offered {
			if c.buckets[fingerprint] == nil {
				c.buckets[fingerprint] = &bucket{}
			}
			c.buckets[fingerprint].services = append(c.buckets[fingerprint].services, s)
		}
	}
}

// Has reports whether a service with a fingerprint was ever offered.
func (c *Catalog) Has(fingerprint string) bool { return c.buckets[fingerprint] != nil }

// Running implements [query.Checker.Provider] for a catalog of running queries.
func (c *Catalog) Running(name string) (query.Query, query.Placement, bool) {
	if p := c.providers[name]; p != nil {
		return *p.Query.Query, *p.external, true
	}
	return query.Query{}, query.Placement{}, false
}

// nearest returns up to k services with a fingerprint within a radius of a point, nearest
// first. It leaves out those of some queries.
func (c *Catalog) nearest(fingerprint string, at region.Point, radius float64, k int, except map[string]bool) []Service {
	b := c.buckets[fingerprint]
	if b == nil {
		return nil
	}
	current := func(i int) bool {
		p := b.services[i].provider
		return c.providers[p.Query.Name] == p && !except[p.Query.Name]
	}
	var found []Service
	for _, hit := range b.updatedIndex(c.cluster).Nearest(at, k, current) {
		if hit.Distance <= radius {
			found = append(found, b.services[hit.ID])
		}
	}
	return found
}

// updatedIndex indexes services only once they are looked for, since that needs coordinates.
func (b *bucket) updatedIndex(c *snapshot.Cluster) *mapping.Index {
	b.mu.Lock()
	defer b.mu.Unlock()
	point := func(i int) costspace.Point { return costspace.Point{Coordinate: c.Centre(b.services[i].shares())} }
	if b.index == nil {
		points := make([]costspace.Point, len(b.services))
		for i := range points {
			points[i] = point(i)
		}
		b.index, b.indexed = mapping.New(points), len(points)
	}
	for ; b.indexed < len(b.services); b.indexed++ {
		b.index.Set(b.indexed, point(b.indexed))
	}
	return b.index
}
