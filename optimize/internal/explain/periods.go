package explain

import (
	"iter"
	"slices"

	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

// inEachPeriod yields the placement as it stands in each period that ever holds, with that
// period's weight.
func (e *Explainer) inEachPeriod() iter.Seq2[query.Placement, float64] {
	return func(yield func(query.Placement, float64) bool) {
		if e.placement.Periods() == nil {
			yield(e.placement, 1)
			return
		}
		for _, w := range e.view.Periods() {
			if w.Weight > 0 && !yield(e.placement.In(w.Period), w.Weight) {
				return
			}
		}
	}
}

// streamsByPeriod is [logical.Plan.Streams] with a stream for each period, at its part of
// the mean rate.
func (e *Explainer) streamsByPeriod() [][]logical.Stream {
	streams := make([][]logical.Stream, len(e.plan.Shares))
	for i, x := range e.plan.Own() {
		for _, w := range e.view.Periods() {
			for _, feed := range x.Inputs {
				from, rate := e.plan.Circuit.Index(feed.From), w.Weight*feed.RateIn(w.Period)
				streams[i] = append(streams[i], logical.Stream{Space: e.query.Space, Rate: rate, Peer: e.plan.SharesIn(from, w.Period), Inbound: true})
				streams[from] = append(streams[from], logical.Stream{Space: e.query.Space, Rate: rate, Peer: e.plan.SharesIn(i, w.Period)})
			}
		}
		streams[i] = append(streams[i], e.query.Readers[x.Name]...)
	}
	return streams
}

// prices returns what the nodes of some placements cost, for the time that they are in use.
func (e *Explainer) prices(placements []query.Placement) float64 {
	var sum float64
	for _, use := range e.view.Topology.Calendar.NodeUses(placements, e.view.Network()) {
		if id, known := e.view.ID(use.Name); known {
			sum += e.view.Price(id) * (1 - use.Idle)
		}
	}
	return sum
}

// priceChange returns what moving the whole of a vertex to a node, in all periods, would add
// to the prices of nodes.
func (e *Explainer) priceChange(i, id int) float64 {
	if !e.scaling {
		return e.residual.Price(id) - e.freed(i, id)
	}
	others := slices.Clip(e.otherPlacements)
	return e.prices(append(others, e.moved(i, id))) - e.prices(append(others, e.placement))
}
