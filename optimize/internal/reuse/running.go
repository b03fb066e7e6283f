package reuse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Required returns a query's plan with only the rewrites and the reuse that must stay.
func (f *Finder) Required(q *logical.Query, earlier *Catalog) *logical.Plan {
	if !q.MustReuse() {
		return q.Plan(q.Kept)
	}
	return f.bindAsRunning(q, earlier, func(name string) bool { return q.Held[name] })
}

// Running returns the plans that run, or as near to them as the queries and the providers
// still allow, with the shares that still run.
func (f *Finder) Running(queries []*logical.Query) logical.Set {
	set, earlier := make(logical.Set, len(queries)), NewCatalog(f.Offered.cluster)
	for k, q := range queries {
		p := f.bindAsRunning(q, earlier, func(string) bool { return true })
		running, _ := q.RunningShape()
		_, free := rewrite.Partition(running, p.Frozen)
		shape := rewrite.Union(p.Shape, free)
		if circuit, err := q.Written.Rewrite(shape); err == nil {
			p.Shape, p.Circuit = shape, circuit
		}
		set[k] = p.Placed(func(x *query.Vertex) snapshot.Shares { return q.Ran[x.Name] })
		earlier.Add(set[k])
	}
	return set
}

// bindAsRunning returns a plan that reuses what the running placement does, as far as the
// providers still offer it and wanted picks the vertex.
func (f *Finder) bindAsRunning(q *logical.Query, earlier *Catalog, wanted func(name string) bool) *logical.Plan {
	plan := q.Plan(q.Kept)
	for _, x := range slices.Backward(q.Written.Vertices) {
		name, _, _ := strings.Cut(q.Reuses[x.Name], "/")
		p := cmp.Or(earlier.providers[name], f.external(q.Reuses[x.Name]))
		if p == nil || plan.IsReused(x.Name) || !wanted(x.Name) {
			continue
		}
		if s, offered := p.service(x.Fingerprint); offered {
			plan = cmp.Or(f.Bind(plan, x.Name, s), plan)
		}
	}
	return plan
}
