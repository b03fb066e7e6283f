package problem

import (
	"errors"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/internal/lists"
)

const (
	// excessPenalty is what exceeding a limit by all that could cross it costs, against
	// the dearest flows at 1.
	excessPenalty = 1e7
	// mostLimitRows and mostRoutings keep the program that mixes routings from taking seconds.
	mostLimitRows, mostRoutings = 400, 150
	// spareBranches is how long the search for a routing that is quick enough goes on,
	// for each delay limit before it has one, and in all once it has.
	spareBranches = 40
)

// routeAll returns the cheapest flows of shares that keep every limit. Most often those
// are each stream's own cheapest.
func (p *Problem) routeAll(shares [][]Share) (*routing, error) {
	r, err := p.withinBandwidth(shares, nil)
	if err != nil {
		return nil, err
	}
	if err = p.checkDelays(r.flows); err == nil {
		return r, nil
	}
	if r = p.withinDelays(shares); r == nil {
		return nil, err
	}
	return r, nil
}

// checkDelays returns the first delay limit that flows break.
func (p *Problem) checkDelays(flows [][]Flow) error {
	for _, limit := range p.DelayLimits {
		if path, ms := p.SlowestPath(limit, flows); ms > limit.Allowance() {
			return errors.New(p.Lateness(limit, path, ms))
		}
	}
	return nil
}

// withinDelays searches depth first over the windows of a [Schedule], and returns the
// cheapest routing that it finds, or nil.
func (p *Problem) withinDelays(shares [][]Share) *routing {
	domains, everyFlow := make([][]int, len(shares)), make([][]Flow, len(p.Streams))
	for i := range shares {
		domains[i] = NodesOf(shares[i])
	}
	for k, s := range p.Streams {
		everyFlow[k] = ProductFlows(shares[s.From], shares[s.To])
	}
	q := *p
	q.DelayLimits = lists.Filter(p.DelayLimits, func(limit DelayLimit) bool {
		_, ms := p.SlowestPath(limit, everyFlow)
		return ms > limit.Allowance()
	})
	var best *routing
	open := [][]Narrowing{nil}
	for left := spareBranches * len(q.DelayLimits); left > 0 && len(open) > 0; left-- {
		narrowings := open[len(open)-1]
		open = open[:len(open)-1]
		schedule := q.NewSchedule(domains, narrowings)
		r, err := p.withinBandwidth(shares, schedule)
		switch {
		case err != nil || best != nil && r.cost >= best.cost:
		case q.checkDelays(r.flows) == nil:
			best, left = r, min(left, spareBranches)
		default:
			for _, narrowing := range schedule.Split(r.flows) {
				open = append(open, append(slices.Clip(narrowings), narrowing))
			}
		}
	}
	return best
}

// withinBandwidth returns the cheapest flows that a schedule allows and the limits hold.
//
// Where the streams' own cheapest flows do not fit, a linear program mixes whole routings.
// Its prices for the limits are the tolls under which the next routing is the cheapest.
func (p *Problem) withinBandwidth(shares [][]Share, schedule *Schedule) (*routing, error) {
	r := &router{Problem: p, shares: shares, schedule: schedule}
	first, err := r.routeEach()
	if err != nil || len(p.Limits) == 0 || p.checkLimits(first.flows) == nil {
		return first, err
	}
	r.limits, r.tolls = p.IndexLimits(), make([]float64, len(p.Limits))
	most, dearest := r.worstCase()
	rows := lists.Filter(lists.UpTo(len(most)), func(l int) bool { return most[l] > max(p.Limits[l].Free, 0) })
	if len(rows) > mostLimitRows {
		return nil, p.checkLimits(first.flows)
	}
	// A column is what a routing changes of the first, which takes the rest of the mix.
	var program lp.Program
	base := p.Loads(first.flows)
	for _, l := range rows {
		program.AddRow((max(p.Limits[l].Free, 0)-base[l])/most[l], excessPenalty)
	}
	whole := program.AddRow(1, math.Inf(1))
	routings, columns := []*routing{first}, []int{-1}
	for improved := true; improved && len(routings) < mostRoutings; {
		for row, l := range rows {
			r.tolls[l] = program.Price(row) * dearest / most[l]
		}
		next, err := r.routeEach()
		if err != nil {
			break
		}
		entries, loads := []lp.Entry{{Row: whole, Value: 1}}, p.Loads(next.flows)
		for row, l := range rows {
			entries = append(entries, lp.Entry{Row: row, Value: (loads[l] - base[l]) / most[l]})
		}
		routings, columns = append(routings, next), append(columns, program.AddColumn((next.cost-first.cost)/dearest, entries...))
		improved = program.Solve(func(int) bool { return true }) > 0
	}
	parts := []float64{1}
	for _, column := range columns[1:] {
		parts = append(parts, program.Value(column))
		parts[0] -= program.Value(column)
	}
	mixed := r.mix(routings, parts)
	return mixed, p.checkLimits(mixed.flows)
}

// worstCase returns loads, by limit, and a cost that no routing is above.
func (r *router) worstCase() (loads []float64, cost float64) {
	loads = make([]float64, len(r.Limits))
	for k, s := range r.Streams {
		for _, from := range r.shares[s.From] {
			for _, to := range r.shares[s.To] {
				most := Flow{from.Node, to.Node, min(from.Fraction, to.Fraction)}
				r.limits.AddLoads(loads, 1, s, []Flow{most})
				if each := r.FlowCost(k, from.Node, to.Node); !math.IsInf(each, 1) {
					cost += most.Fraction * each
				}
			}
		}
	}
	if cost == 0 {
		cost = 1
	}
	return loads, cost
}

// mix returns the routing that takes a part of each of some.
func (r *router) mix(routings []*routing, parts []float64) *routing {
	mixed := &routing{flows: make([][]Flow, len(r.Streams)), groups: r.keyGroups()}
	for j, some := range routings {
		if parts[j] <= Residue {
			continue
		}
		mixed.cost += parts[j] * some.cost
		for k, flows := range some.flows {
			for _, f := range flows {
				mixed.flows[k] = WithFlow(mixed.flows[k], f.From, f.To, parts[j]*f.Fraction)
			}
		}
		for k, group := range mixed.groups {
			group.blocks = some.groups[k].blocks
			for _, part := range some.groups[k].parts {
				group.parts = append(group.parts, keyPart{part.block, parts[j] * part.fraction, part.nodes})
			}
		}
	}
	return mixed
}
