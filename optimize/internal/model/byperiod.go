package model

import (
	"maps"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/query"
)

// elasticShares returns [logical.Plan.Elastic] for plan k.
func (o *Outcome) elasticShares(k int) map[string]logical.ByPeriod {
	elastic := map[string]logical.ByPeriod{}
	for i, x := range o.Set[k].Own() {
		if position := o.operator[k][i]; o.Set[k].Query.Scales(x) {
			elastic[x.Name] = logical.ByPeriod{query.OtherPeriods: o.byID(position)}
			for t, w := range o.stated.periods {
				elastic[x.Name][w.Period] = o.byID(o.stated.operator[position][t])
			}
		}
	}
	return elastic
}

// keepSlots deals the key slots again, so that each lighter copy of an elastic operator
// has as many as it can where the heaviest has them. Fewer then move with each period.
func (o *Outcome) keepSlots() {
	u := o.stated
	if !slices.ContainsFunc(u.Operators[len(o.Operators):], func(op allocate.Operator) bool { return op.Keyed }) {
		return
	}
	p := u.Problem
	p.Operators = slices.Clone(p.Operators)
	for i := range p.Operators {
		op, like := &p.Operators[i], u.original[i]
		if op.Running != nil {
			like = i
		}
		op.Running, op.MoveCost, op.StartCost = o.Solution.Shares[like], 0, 0
	}
	if s, err := p.Complete(o.Solution.Shares); err == nil && !query.Exceeds(s.Cost, o.Solution.Cost) {
		o.Solution.Shares, o.Solution.Flows = s.Shares, s.Flows
	}
}

// addPeriods gives the elastic operators of plan k, and their streams, what they have in
// each period.
func (o *Outcome) addPeriods(k int, placement *query.Placement) {
	p, u := o.Set[k], o.stated
	if !p.Query.Timed || len(p.Query.Periods) == 0 {
		return
	}
	named := map[string]int{}
	for t, w := range u.periods {
		if slices.Contains(p.Query.Periods, w.Period) {
			named[w.Period] = t
		}
	}
	streams := placement.Streams
	for i, x := range p.Circuit.Vertices {
		op, position := &placement.Operators[i], o.operator[k][i]
		if x.Operator.Elastic {
			op.SharesByPeriod, op.SlotsByPeriod = map[string]map[string]float64{}, map[string]map[string][]query.SlotRange{}
			for period, t := range named {
				op.SharesByPeriod[period], op.SlotsByPeriod[period] = o.shares(u.operator[position][t])
			}
			if op.Slots == nil {
				op.SlotsByPeriod = nil
			}
		}
		for f, feed := range x.Inputs {
			if x.Operator.Elastic || p.Circuit.Vertex(feed.From).Operator.Elastic {
				o.addFlows(&streams[f], o.inputs[position][f], named)
			}
		}
		streams = streams[len(x.Inputs):]
	}
}

// addFlows sets the flows of stream k in the named periods, and between its ends' heaviest
// shares. Where those never run together, each sender serves all readers in proportion.
func (o *Outcome) addFlows(s *query.Stream, k int, named map[string]int) {
	u, ends := o.stated, o.Streams[k]
	s.Flows, s.FlowsByPeriod = nil, map[string][]query.Flow{}
	for period, t := range named {
		s.FlowsByPeriod[period] = o.flows(u.stream[k][t])
	}
	for _, position := range u.stream[k] {
		if u.Streams[position].From == ends.From && u.Streams[position].To == ends.To {
			s.Flows = o.flows(position)
			return
		}
	}
	senders, _ := o.shares(ends.From)
	readers, _ := o.shares(ends.To)
	for _, from := range slices.Sorted(maps.Keys(senders)) {
		for _, to := range slices.Sorted(maps.Keys(readers)) {
			s.Flows = append(s.Flows, query.Flow{From: from, To: to, Share: senders[from] * readers[to]})
		}
	}
}
