// Package dp chooses a query's rewrites and nodes together, by dynamic programming from
// the sources to the sinks. Each vertex goes whole on one node, blind to the demand of
// the others. On a tree that is exact. A vertex with several readers passes an equal
// part of its cost to each, which gives a lower bound.
//
// Nodes are named by index: their position among the query's candidates.
package dp

import (
	"maps"
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/rewrite"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// Planner runs the programme over one region. It is not safe for concurrent use.
type Planner struct {
	View   *snapshot.View
	Region *region.Region
	// Late reports whether time is running out. Each vertex then tries only a few nodes.
	Late func() bool

	matrix *matrix // the latest, since a thousand queries must not keep one each
}

// Shapes says which shapes the programme chooses from.
type Shapes int

// The choices of shape.
const (
	AsGiven  Shapes = iota
	Cheapest        // any
	Trees           // the same, but with a merge tree for each large aggregate
	Lightest        // steps of two inputs and the most selective filter first, which need least of one node
)

// Options say what one run may do and what it charges for.
type Options struct {
	Shapes Shapes
	Moves  cost.Moves
	// Residual is what earlier queries leave. Where it is nil, only what no plan can
	// avoid is charged, so that the cost is a lower bound.
	Residual *region.Residual
}

// Place returns a plan with the rewrites and the shares that the programme chose. It
// returns the plan as given if it found no place. Options.Residual must be set.
func (p *Planner) Place(plan *logical.Plan, opts Options) *logical.Plan {
	placed := p.placeOnce(plan, opts, nil)
	if p.View.Limited() || plan.Query.MaxDelayMs != nil {
		return p.withinLimits(plan, placed, opts)
	}
	return placed
}

func (p *Planner) placeOnce(plan *logical.Plan, opts Options, t *tolls) *logical.Plan {
	for _, ignoreRoom := range []bool{false, true} {
		r := p.newRun(plan, opts)
		if r.ignoreRoom, r.tolls = ignoreRoom, t; r.solve() < cost.Infinite {
			placed := r.result()
			for _, name := range r.wide {
				placed = p.addMergeTree(placed, name, opts.Residual)
			}
			return placed
		}
	}
	return plan
}

// Bound places each plan as if it were alone. It returns them with a lower bound on
// their cost together, which is 0 if it has none.
func (p *Planner) Bound(set logical.Set, shapes Shapes, moves cost.Moves) (logical.Set, float64) {
	placed := slices.Clone(set)
	bound, holds := lists.Sum(slices.Sorted(maps.Keys(p.Region.Pinned)), p.View.Price), true
	for k, plan := range set {
		r := p.newRun(plan, Options{Shapes: shapes, Moves: moves})
		least := r.solve()
		if least < cost.Infinite {
			placed[k] = r.result()
		}
		if !plan.Query.MeansSuffice() {
			least = 0
		}
		// Where the readers of one vertex chose nodes that no node reaches together, a
		// placement may still exist.
		bound, holds = bound+least, holds && least < cost.Infinite && !r.partial
	}
	if !holds {
		return placed, 0
	}
	return placed, bound
}

// Work estimates, in a solver's units, that of placing a circuit as it is.
func (p *Planner) Work(q *logical.Query, c query.Circuit) int64 {
	const sumsPerUnit = 1000
	nodes := int64(len(p.Region.Of(q)))
	return int64(len(c.Vertices)) * (1 + nodes*nodes/sumsPerUnit)
}

// run is the programme on one plan.
type run struct {
	Options
	view   *snapshot.View
	region *region.Region
	query  *logical.Query
	plan   *logical.Plan
	matrix *matrix
	late   bool
	// ignoreRoom is for a second try, where no node has room.
	ignoreRoom bool
	tolls      *tolls // may be nil

	prices  []float64 // by index: paid by a vertex whose reader is elsewhere
	stay    []float64 // scratch space for carry, by index
	central []int     // the candidates as centralFirst orders them

	tables  []table    // by vertex of the plan
	fanOut  []int      // how many streams leave each vertex
	readers [][]reader // those streams, once their readers have a node

	// wide names the aggregates that are to get a merge tree.
	wide []string
	// partial says that some candidates were left out, so that the cost is no bound.
	partial bool
	// The answer: the rewrites added to the plan's, and each vertex's node.
	shape query.Shape
	nodes map[string]int
}

// table holds the least cost of producing a stream at each of some indices.
type table struct {
	at   []int
	cost []float64
}

// reader is a stream, in bytes per second, to a vertex whose index is chosen.
type reader struct {
	at   int
	rate float64
}

// choice records the decisions behind one entry of a table.
type choice func(entry int)

func (p *Planner) newRun(plan *logical.Plan, opts Options) *run {
	n, ids := len(plan.Circuit.Vertices), p.Region.Of(plan.Query)
	if m := p.matrix; m == nil || m.space != plan.Query.Space || !slices.Equal(m.ids, ids) {
		p.matrix = newMatrix(p.View, plan.Query.Space, ids)
	}
	r := &run{
		Options: opts, view: p.View, region: p.Region, query: plan.Query, plan: plan, matrix: p.matrix, late: p.Late(),
		prices: make([]float64, len(ids)), stay: unreached(len(ids)),
		tables: make([]table, n), fanOut: make([]int, n), readers: make([][]reader, n), nodes: make(map[string]int, n),
	}
	if opts.Residual != nil {
		for at, id := range ids {
			r.prices[at] = opts.Residual.Price(id)
		}
	}
	for _, x := range plan.Own() {
		for _, feed := range x.Inputs {
			r.fanOut[plan.Circuit.Index(feed.From)]++
		}
	}
	return r
}

func unreached(n int) []float64 { return slices.Repeat([]float64{cost.Infinite}, n) }

// solve fills the tables from the sources on, and then chooses nodes from the sinks
// back. It returns the cost.
func (r *run) solve() float64 {
	chainOf := map[string][]string{}
	if r.Shapes != AsGiven {
		choices := r.plan.Rewrites()
		if r.wide = choices.Wide; r.Shapes == Trees {
			r.wide = choices.Large
		}
		for _, chain := range choices.Chains {
			for _, name := range chain {
				chainOf[name] = chain
			}
		}
	}
	choose := make([]choice, len(r.tables))
	for i, x := range r.plan.Own() {
		switch chain := chainOf[x.Name]; {
		case chain != nil && x.Name == chain[len(chain)-1]:
			r.tables[i], choose[i] = r.orderFilters(chain)
		case chain != nil: // the last filter's table stands for the chain
		case slices.Contains(r.wide, x.Name):
			r.tables[i], choose[i] = r.placeWide(x)
		case r.Shapes != AsGiven && !r.plan.Frozen[logical.WrittenName(x)] && x.Merge() != nil:
			r.tables[i], choose[i] = r.splitIntoSteps(x)
		default:
			r.tables[i], choose[i] = r.place(x)
		}
	}
	var sum float64
	for i := range slices.Backward(choose) {
		if choose[i] == nil {
			continue
		}
		entry, least := r.pick(r.tables[i], r.readers[i]...)
		if least == cost.Infinite {
			return least
		}
		if r.fanOut[i] == 0 {
			sum += least
		}
		choose[i](entry)
	}
	return sum
}

// result returns the plan that solve chose.
func (r *run) result() *logical.Plan {
	plan := r.plan
	if len(r.shape.Steps)+len(r.shape.Orders) > 0 {
		plan = r.query.Plan(rewrite.Union(plan.Shape, r.shape))
		plan.Reused, plan.Frozen = r.plan.Reused, r.plan.Frozen
	}
	return plan.Placed(func(x *query.Vertex) snapshot.Shares {
		if fixed := r.query.Fixed(x); fixed != nil {
			return fixed
		}
		return snapshot.Whole(r.nodes[x.Name])
	})
}

// place returns the table of a vertex that is not rewritten.
func (r *run) place(x *query.Vertex) (table, choice) {
	t, inputs := r.domainOf(x, constant).table, r.tolls.inputs(x)
	lists.AddScaled(t.cost, r.deliver(inputs, t.at), 1)
	if x.Pin == "" {
		lists.AddScaled(t.cost, r.loadCosts(t.at), x.InputRate())
	}
	return t, func(entry int) {
		r.assign(x.Name, t.at[entry])
		r.read(inputs, t.at[entry])
	}
}

func (r *run) assign(name string, at int) { r.nodes[name] = r.matrix.ids[at] }

// read records that some of the plan's streams are read at an index.
func (r *run) read(feeds []query.Feed, at int) {
	for _, feed := range feeds {
		from := r.plan.Circuit.Index(feed.From)
		r.readers[from] = append(r.readers[from], reader{at, feed.Rate})
	}
}
