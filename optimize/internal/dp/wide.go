package dp

import (
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// placeWide returns the table of an aggregate that is too large for a search of its steps, and
// gets them from [Planner.addMergeTree] once all else is placed. The table is only an estimate:
// a stream of the aggregate's own rate from the mean of its inputs.
func (r *run) placeWide(x *query.Vertex) (table, choice) {
	r.partial = true
	t := r.domainOf(x, mayShrink).table
	var sites []reader
	numbers := map[int]int{}
	for _, feed := range x.Inputs {
		from := r.plan.Circuit.Index(feed.From)
		entry, least := r.pick(r.tables[from])
		if least == cost.Infinite {
			continue // it is reused
		}
		at := r.tables[from].at[entry]
		site := r.view.Site(r.matrix.ids[at])
		if _, known := numbers[site]; !known {
			numbers[site], sites = len(sites), append(sites, reader{at: at})
		}
		sites[numbers[site]].rate += feed.Rate
	}
	// A little less, so that among equals it goes to its reader, and leaves the way to the tree.
	part := 0.99 * x.Rate / x.InputRate()
	for _, s := range sites {
		lists.AddScaled(t.cost, r.carry(table{[]int{s.at}, []float64{0}}, 1, part*s.rate, t.at), 1)
	}
	return t, func(entry int) { r.assign(x.Name, t.at[entry]) }
}

// addMergeTree returns a placed plan with steps for a large aggregate.
func (p *Planner) addMergeTree(plan *logical.Plan, name string, residual *region.Residual) *logical.Plan {
	i := plan.Circuit.Index(name)
	x, q := &plan.Circuit.Vertices[i], plan.Query
	problem, ids := newTreeProblem(p.View, p.Region, residual.Without(plan, i), plan, i)
	if problem == nil {
		return plan
	}
	solution := problem.Solve(p.Late)
	var shape query.Shape
	written := q.Written.Vertex(name).Inputs // the names of filters that have changed order differ
	for _, step := range solution.Steps {
		covers := make([]string, len(step.Covers))
		for k, input := range step.Covers {
			covers[k] = written[input].From
		}
		shape.Steps = append(shape.Steps, query.Step{Of: name, Covers: covers})
	}
	nodes := map[string]int{name: ids[solution.Root]}
	for k, step := range shape.Steps {
		nodes[step.Name()] = ids[solution.Steps[k].Node]
	}
	next := q.Plan(rewrite.Union(plan.Shape, shape))
	next.Reused, next.Frozen = plan.Reused, plan.Frozen
	return next.Placed(func(y *query.Vertex) snapshot.Shares {
		if y.Name == x.Name || y.StepOf == x.Name {
			return snapshot.Whole(nodes[y.Name])
		}
		return plan.Shares[plan.Circuit.Index(y.Name)]
	})
}
