package dp

import (
	"slices"

	"github.com/settle/settle/internal/lists"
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
	// rows holds the costs from an index with the present tolls.
	rows map[int][]float64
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
		slow := placed.SlowStreams(p.View)
		if (slow == nil && exceeded == nil) || (round > 0 && len(plan.Query.Rewrites.Wide) > 0 && p.Late()) {
			break
		}
		if worth < 0 {
			worth = firstToll * max(opts.Residual.Estimate(placed, opts.Moves), 1)
		}
		t.rows = map[int][]float64{}
		for _, use := range exceeded {
			t.raise(p, use.Limit, worth/use.Rate)
		}
		if slow != nil {
			plan, opts.Shapes = placed, AsGiven // the streams are those of this shape
			t.hasten(placed, slow)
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

// hasten raises the extra rate of some streams of a plan.
func (t *tolls) hasten(p *logical.Plan, streams [][2]string) {
	heaviest := 1.0
	for i := range p.Circuit.Vertices {
		heaviest = max(heaviest, p.Circuit.Vertices[i].InputRate())
	}
	extra := firstToll * heaviest
	for _, s := range streams {
		extra = max(extra, (tollGrowth-1)*t.extraRate[s])
	}
	for _, s := range streams {
		t.extraRate[s] += extra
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

// row returns what [matrix.row] does, with the tolls added.
func (t *tolls) row(m *matrix, from int, to []int) []float64 {
	if t == nil || len(t.limits) == 0 {
		return m.row(from, to)
	}
	if t.rows[from] != nil {
		return t.rows[from]
	}
	row := m.row(from, to)
	if m.keepsRows() {
		row, to = slices.Clone(row), lists.UpTo(len(row))
		t.rows[from] = row
	}
	for _, l := range t.limits {
		for k := 0; l.sends[from] && k < len(to); k++ {
			if l.receives[to[k]] {
				row[to[k]] += l.price
			}
		}
	}
	return row
}
