package optimize

import (
	"slices"

	"github.com/settle/settle/costspace"
	"github.com/settle/settle/mapping"
	"github.com/settle/settle/query"
)

// lender is a placed design whose vertices other queries may reuse.
type lender struct {
	*design
	// outside is the placement of a query that is not in the request, else nil.
	outside *query.Placement
	// byPrint names the vertex as written with each fingerprint, or is empty for a
	// fingerprint that several have.
	byPrint map[string]string
	// origins names what each vertex that is itself reused stands for.
	origins map[string]string
}

func newLender(d *design) *lender {
	l := &lender{design: d, byPrint: map[string]string{}, origins: map[string]string{}}
	for _, x := range d.job.written.Vertices {
		if _, twice := l.byPrint[x.Fingerprint]; twice {
			l.byPrint[x.Fingerprint] = ""
		} else if x.Fingerprint != "" {
			l.byPrint[x.Fingerprint] = x.Name
		}
	}
	for name, loan := range d.borrowed {
		l.origins[name] = loan.origin
	}
	return l
}

// outlet returns the vertex whose output is that of a vertex as written. Of filters
// that changed order only the last has one: the others' streams no longer exist.
func (l *lender) outlet(name string) (string, bool) {
	for _, order := range l.shape.Orders {
		if slices.Contains(order, name) {
			later := func(other string) bool { return l.job.written.Index(other) > l.job.written.Index(name) }
			return order[len(order)-1], !slices.ContainsFunc(order, later)
		}
	}
	return name, name != ""
}

// service is a stream on offer: a lender's vertex, and the shares that produce it.
type service struct {
	lender *lender
	parts  []part
}

// catalog finds services by fingerprint and position. Its zero value is empty.
type catalog struct {
	lenders map[string]*lender // by query
	shelves map[string]*shelf  // by fingerprint
}

// shelf holds the services of one fingerprint.
type shelf struct {
	services []service
	index    *mapping.Index
	indexed  int // services beyond this many are not in the index yet
}

// Offer makes the shareable operators of a running query available for reuse,
// except those that it reuses itself. A later offer of the same query replaces
// this one. A placement that does not match its query is ignored.
func (w *World) Offer(q query.Query, p query.Placement) {
	delete(w.offered.lenders, q.Name)
	if !slices.ContainsFunc(q.Operators, func(op query.Operator) bool { return op.Signature != "" }) {
		return
	}
	written, err := q.Circuit()
	if err != nil {
		return
	}
	d := &design{job: &job{query: &q, written: written}, shape: written.ShapeOf(p)}
	if d.circuit, err = written.Rewrite(d.shape); err != nil || len(d.circuit.Vertices) != len(p.Operators) {
		return
	}
	l := newLender(d)
	l.outside, d.parts = &p, make([][]part, len(p.Operators))
	for _, op := range p.Operators {
		i := d.circuit.Index(op.Name)
		if i < 0 {
			return
		}
		if d.parts[i] = w.parts(op.Shares, op.Slots); op.Reuses != "" {
			l.origins[op.Name] = op.Reuses
		}
	}
	w.offered.add(l)
}

func (c *catalog) add(l *lender) {
	if c.lenders == nil {
		c.lenders, c.shelves = map[string]*lender{}, map[string]*shelf{}
	}
	c.lenders[l.job.query.Name] = l
	for id := range l.byPrint {
		if s, offered := l.service(id); offered {
			if c.shelves[id] == nil {
				c.shelves[id] = &shelf{}
			}
			c.shelves[id].services = append(c.shelves[id].services, s)
		}
	}
}

// service returns the lender's own stream with a fingerprint, if it runs in full.
func (l *lender) service(fingerprint string) (service, bool) {
	outlet, exists := l.outlet(l.byPrint[fingerprint])
	if !exists || l.origins[outlet] != "" || l.parts == nil {
		return service{}, false
	}
	parts := l.parts[l.circuit.Index(outlet)]
	return service{l, parts}, isWhole(parts)
}

// find returns up to k services with a fingerprint within a radius of an ideal
// point, nearest first.
func (c *catalog) find(w *World, fingerprint string, ideal vector, radius float64, k int, usable func(*lender) bool) []service {
	sh := c.shelves[fingerprint]
	if sh == nil {
		return nil
	}
	var found []service
	eligible := func(i int) bool {
		l := sh.services[i].lender
		return c.lenders[l.job.query.Name] == l && usable(l)
	}
	for _, hit := range sh.updated(w).Nearest(ideal, k, eligible) {
		if hit.Distance <= radius {
			found = append(found, sh.services[hit.ID])
		}
	}
	return found
}

// updated returns the shelf's index. Services join it only once they are looked
// for, since that needs coordinates.
func (sh *shelf) updated(w *World) *mapping.Index {
	w.mu.Lock()
	defer w.mu.Unlock()
	point := func(i int) costspace.Point { return costspace.Point{Coordinate: w.centre(sh.services[i].parts)} }
	if sh.index == nil {
		points := make([]costspace.Point, len(sh.services))
		for i := range points {
			points[i] = point(i)
		}
		sh.index, sh.indexed = mapping.New(points), len(points)
	}
	for ; sh.indexed < len(sh.services); sh.indexed++ {
		sh.index.Set(sh.indexed, point(sh.indexed))
	}
	return sh.index
}

// provider implements [query.Checker.Provider].
func (c *catalog) provider(name string) (query.Query, query.Placement, bool) {
	if l := c.lenders[name]; l != nil {
		return *l.job.query, *l.outside, true
	}
	return query.Query{}, query.Placement{}, false
}
