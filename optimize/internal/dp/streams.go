package dp

import (
	"slices"

	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// matrix holds the cost of 1 byte per second from each of some nodes to each other.
type matrix struct {
	view    *snapshot.View
	space   *snapshot.Space
	ids     []int       // by index, ascending
	rows    [][]float64 // filled on first use
	scratch []float64
}

func newMatrix(v *snapshot.View, space *snapshot.Space, ids []int) *matrix {
	return &matrix{view: v, space: space, ids: ids, rows: make([][]float64, len(ids))}
}

func (m *matrix) index(id int) int {
	at, _ := slices.BinarySearch(m.ids, id)
	return at
}

// keepsRows reports whether they are few enough for that.
func (m *matrix) keepsRows() bool { return len(m.ids) <= region.MaxSites }

// row returns the costs from one index, of which those to some are set, and all if to is nil.
// It is valid until the next call.
func (m *matrix) row(from int, to []int) []float64 {
	if m.rows[from] != nil {
		return m.rows[from]
	}
	if m.keepsRows() {
		m.rows[from] = cost.UnitFlows(m.view, m.space, m.ids[from], m.ids, nil)
		return m.rows[from]
	}
	if to == nil || 2*len(to) > len(m.ids) || m.scratch == nil {
		m.scratch = cost.UnitFlows(m.view, m.space, m.ids[from], m.ids, m.scratch)
		return m.scratch
	}
	for k, unit := range cost.UnitFlows(m.view, m.space, m.ids[from], lists.Picked(m.ids, to), nil) {
		m.scratch[to[k]] = unit
	}
	return m.scratch
}

func (m *matrix) flow(rate float64, from, to int) float64 {
	return cost.Flow(m.view, m.space, rate, m.ids[from], m.ids[to]).Total()
}

// deliver returns the least cost of having some of the plan's streams at each index.
func (r *run) deliver(feeds []query.Feed, to []int) []float64 {
	sum := make([]float64, len(to))
	for _, feed := range feeds {
		if binding, reused := r.plan.Reused[feed.From]; reused {
			stream := logical.Stream{Space: r.query.Space, Rate: feed.Rate, Peer: binding.Shares, Inbound: true}
			for k, at := range to {
				sum[k] += r.fixedStream(r.matrix.ids[at], stream)
				if from, listed := slices.BinarySearch(r.matrix.ids, binding.Shares[0].Node); listed {
					sum[k] += feed.Rate * r.tolls.between(from, at)
				}
			}
			continue
		}
		from := r.plan.Circuit.Index(feed.From)
		lists.AddScaled(sum, r.carry(r.tables[from], 1/float64(r.fanOut[from]), feed.Rate, to), 1)
	}
	return sum
}

// fixedStream returns the cost of a stream between a node and shares that do not move.
func (r *run) fixedStream(id int, s logical.Stream) float64 {
	if r.Residual == nil {
		return cost.StreamBound(r.view, id, s)
	}
	return cost.Streams(r.view, id, s).Total()
}

// carry returns, for each index of to, the least cost of producing a stream, of which a
// portion counts, and sending it there. The programme spends its time here.
func (r *run) carry(from table, portion, rate float64, to []int) []float64 {
	least := unreached(len(to))
	for k, at := range from.at {
		if from.cost[k] == cost.Infinite {
			continue
		}
		r.stay[at] = portion * from.cost[k]
		lower(least, portion*(from.cost[k]+r.prices[at]), rate, r.tolls.row(r.matrix, at, to), to)
	}
	for i, at := range to {
		least[i] = min(least[i], r.stay[at])
	}
	for _, at := range from.at {
		r.stay[at] = cost.Infinite
	}
	return least
}

// lower offers each index of to a stream from the node whose row it is.
func lower(least []float64, made, rate float64, row []float64, to []int) {
	least = least[:len(to)]
	for i, at := range to {
		// No rate over an infinite distance is NaN, which is never less.
		if offer := made + rate*row[at]; offer < least[i] {
			least[i] = offer
		}
	}
}

// pick returns the entry of a table that serves some readers best, and its cost.
func (r *run) pick(t table, readers ...reader) (entry int, least float64) {
	hasReader := func(at int) bool { return slices.ContainsFunc(readers, func(s reader) bool { return s.at == at }) }
	inUse := func(at int) bool { return r.region.Pinned[r.matrix.ids[at]] || hasReader(at) }
	least = cost.Infinite
	for k, at := range t.at {
		sum := t.cost[k]
		if sum > least {
			continue
		}
		for _, s := range readers {
			sum += r.matrix.flow(s.rate, at, s.at) + s.rate*r.tolls.between(at, s.at)
		}
		if !hasReader(at) {
			sum += r.prices[at]
		}
		// Among equals, a node that is in use anyway saves its price.
		if cost.Less(sum, least) || (sum <= least && inUse(at) && !inUse(t.at[entry])) {
			entry, least = k, sum
		}
	}
	return entry, least
}
