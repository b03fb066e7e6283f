package dp

import (
	"slices"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

const (
	// A toll starts at firstToll of the plan's cost, and grows by tollGrowth in each round
	// in which its limit is still exceeded. By the last round it outweighs all else.
	firstToll, tollGrowth, tollRounds = 0.1, 3, 8
)

// tolls steer the programme towards a plan that keeps the limits on flows, which it cannot
// check since they bind several streams together. They are Lagrange multipliers.
type tolls struct {
	// limits holds the price of 1 byte per second through each limit that was exceeded.
	limits []toll
	// extraRate makes the streams of a path that was too slow count as heavier, by sender and reader.
	extraRate map[[2]string]float64
}

type toll struct {
	limit query.Limit
	price float64
	// sends and receives say, by index, on which sides of the limit a node is.
	sends, receives []bool
}

// withinLimits places a plan again and again, with rising tolls on the limits that it exceeds.
// It returns the first placement that exceeds none, or else the last.
func (p *Planner) withinLimits(plan, placed *logical.Plan, opts Options) *logical.Plan {
	t := &tolls{extraRate: map[[2]string]float64{}}
	worth := -1.0
	for round := 0; round < tollRounds && placed.Shares != nil; round++ {
		exceeded := opts.Residual.Exceeded(placed)
		path, ms := placed.SlowestPath(p.View)
		slow := query.Exceeds(ms, p.View.MaxDelayMs(plan.Query.Query))
		if !slow && len(exceeded) == 0 {
			break
		}
		if worth < 0 {
			worth = firstToll * max(opts.Residual.Estimate(placed, opts.Moves), 1)
		}
		for _, use := range exceeded {
			t.raise(p, use.Limit, worth/use.Rate)
		}
		if slow {
			plan, opts.Shapes = placed, AsGiven // the path's streams are those of this shape
			t.hasten(placed, path)
		}
		placed = p.placeOnce(plan, opts, t)
	}
	return placed
}

func (t *tolls) raise(p *Planner, limit query.Limit, first float64) {
	if k := slices.IndexFunc(t.limits, func(known toll) bool { return known.limit == limit }); k >= 0 {
		t.limits[k].price *= tollGrowth
		return
	}
	added := toll{limit, first, make([]bool, len(p.matrix.ids)), make([]bool, len(p.matrix.ids))}
	for at, id := range p.matrix.ids {
		added.sends[at], added.receives[at] = p.View.Sides(limit, id)
	}
	t.limits = append(t.limits, added)
}

// hasten raises the extra rate of each stream on a path of vertices.
func (t *tolls) hasten(p *logical.Plan, path []*query.Vertex) {
	var heaviest, extra float64
	for i := range p.Circuit.Vertices {
		heaviest = max(heaviest, logical.InputRate(&p.Circuit.Vertices[i]))
	}
	for k := 1; k < len(path); k++ {
		extra = max(extra, (tollGrowth-1)*t.extraRate[[2]string{path[k-1].Name, path[k].Name}], firstToll*max(heaviest, 1))
	}
	for k := 1; k < len(path); k++ {
		t.extraRate[[2]string{path[k-1].Name, path[k].Name}] += extra
	}
}

// inputs returns a vertex's streams at the rates that they count for.
func (t *tolls) inputs(x *query.Vertex) []query.Feed {
	if t == nil || len(t.extraRate) == 0 {
		return x.Inputs
	}
	feeds := slices.Clone(x.Inputs)
	for f := range feeds {
		feeds[f].Rate += t.extraRate[[2]string{feeds[f].From, x.Name}]
	}
	return feeds
}

// between returns the tolls on 1 byte per second from one index to another.
func (t *tolls) between(from, to int) (sum float64) {
	if t == nil {
		return 0
	}
	for _, l := range t.limits {
		if l.sends[from] && l.receives[to] {
			sum += l.price
		}
	}
	return sum
}

// added returns a row of costs from an index with the tolls added.
func (t *tolls) added(row []float64, from int) []float64 {
	if t == nil || !slices.ContainsFunc(t.limits, func(l toll) bool { return l.sends[from] }) {
		return row
	}
	row = slices.Clone(row)
	for to := range row {
		row[to] += t.between(from, to)
	}
	return row
}
