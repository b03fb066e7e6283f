package problem

import (
	"errors"
	"iter"
	"slices"

	"github.com/settle/settle/internal/lists"
)

// FlowTolerance is the relative excess that a limit on flows may show. Flows are derived
// from shares, so they carry more rounding error than a node's load does.
const FlowTolerance = 1e-7

// HasNetwork reports whether flows have a cost or a rule beyond their RTT.
func (p *Problem) HasNetwork() bool { return p.Egress != nil || p.LimitsFlows() }

// LimitsFlows reports whether there is a limit on bandwidth or on delay.
func (p *Problem) LimitsFlows() bool { return len(p.Limits)+len(p.DelayLimits) > 0 }

// RateIn returns the rate that counts against the limits of a period.
func (s Stream) RateIn(period int) float64 {
	if s.Rates == nil {
		return s.Rate
	}
	return s.Rates[period]
}

// LimitPeriods returns the number of periods that the limits on bandwidth span.
func (p *Problem) LimitPeriods() int {
	count := 0
	for _, limit := range p.Limits {
		count = max(count, limit.Period+1)
	}
	return count
}

// WithoutAmpleLimits returns p without the limits that all streams together would not
// fill. They exclude no plan, but would hide that nodes are interchangeable.
func (p *Problem) WithoutAmpleLimits() *Problem {
	q, totals := *p, make([]float64, p.LimitPeriods())
	for _, s := range p.Streams {
		for t := range totals {
			totals[t] += s.RateIn(t)
		}
	}
	q.Limits = lists.Filter(p.Limits, func(l Limit) bool { return totals[l.Period] > max(l.Free, 0) })
	return &q
}

// LimitIndex finds the limits that a flow counts against.
type LimitIndex struct {
	limits []Limit
	// from and to hold, by node, the limits that list it on that side.
	from, to [][]int
}

// IndexLimits indexes p's limits.
func (p *Problem) IndexLimits() LimitIndex {
	if len(p.Limits) == 0 {
		return LimitIndex{}
	}
	x := LimitIndex{p.Limits, make([][]int, len(p.Nodes)), make([][]int, len(p.Nodes))}
	for l, limit := range p.Limits {
		for _, n := range limit.From {
			x.from[n] = append(x.from[n], l)
		}
		for _, n := range limit.To {
			x.to[n] = append(x.to[n], l)
		}
	}
	return x
}

// Crossed yields the limits that a flow from one node to another counts against.
func (x LimitIndex) Crossed(from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if x.limits == nil || from == to {
			return
		}
		for _, l := range x.from[from] {
			limit := &x.limits[l]
			if (lists.Contains(limit.To, to) || len(limit.To) == 0 && !lists.Contains(limit.From, to)) && !yield(l) {
				return
			}
		}
		for _, l := range x.to[to] {
			if limit := &x.limits[l]; len(limit.From) == 0 && !lists.Contains(limit.To, from) && !yield(l) {
				return
			}
		}
	}
}

// Alike reports whether no limit tells two nodes apart.
func (x LimitIndex) Alike(a, b int) bool {
	return x.limits == nil || slices.Equal(x.from[a], x.from[b]) && slices.Equal(x.to[a], x.to[b])
}

// AddLoads adds to loads, by limit, a multiple of what flows of a stream carry.
func (x LimitIndex) AddLoads(loads []float64, factor float64, s Stream, flows []Flow) {
	for _, f := range flows {
		for l := range x.Crossed(f.From, f.To) {
			loads[l] += factor * s.RateIn(x.limits[l].Period) * f.Fraction
		}
	}
}

// Loads returns what flows, by stream, put on each limit.
func (p *Problem) Loads(flows [][]Flow) []float64 {
	x, loads := p.IndexLimits(), make([]float64, len(p.Limits))
	for k, s := range p.Streams {
		x.AddLoads(loads, 1, s, flows[k])
	}
	return loads
}

// checkLimits returns the first limit that flows exceed.
func (p *Problem) checkLimits(flows [][]Flow) error {
	for l, load := range p.Loads(flows) {
		if limit := p.Limits[l]; !Fits(load, limit.Free, FlowTolerance) {
			return errors.New(limit.Shortfall(load))
		}
	}
	return nil
}
