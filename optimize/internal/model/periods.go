package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/snapshot"
	"github.com/settle/settle/query"
)

// unrolled is a model's problem with its periods spelled out. An elastic operator becomes
// one copy for each of its demands, and the copies take turns. Its heaviest copy keeps its
// position, and so does each operator and stream that has no copies.
type unrolled struct {
	allocate.Problem
	model *Model
	// periods is nil if the model's problem, with its one set of shares and mean rates, says all.
	periods []query.PeriodWeight
	// operator and stream give the position of what runs, by the model's position and period.
	operator, stream [][]int
	// original gives the model's position of each operator.
	original []int
	spaces   []*snapshot.Space // by stream
}

// unroll spells out the periods. Unless scale is set, elastic operators stay put.
func (m *Model) unroll(scale bool) *unrolled {
	u := &unrolled{Problem: m.Problem, model: m, spaces: slices.Clip(m.spaces)}
	if !slices.ContainsFunc(m.Set, func(p *logical.Plan) bool { return p.Query.Timed }) {
		return u
	}
	u.periods, u.original = m.builder.View.Periods(), lists.UpTo(len(m.Operators))
	u.Operators, u.Streams = slices.Clone(m.Operators), slices.Clone(m.Streams)
	for i := range m.Operators {
		u.operator = append(u.operator, slices.Repeat([]int{i}, len(u.periods)))
	}
	feeds := make([]query.Feed, len(m.Streams))
	for k, s := range m.Streams {
		feeds[k].Rate = s.Rate
	}
	for k, p := range m.Set {
		for i, x := range p.Own() {
			position := m.operator[k][i]
			if scale && p.Query.Scales(x) {
				u.addCopies(p.Query, x, position)
			}
			for f := 0; m.Streams != nil && f < len(x.Inputs); f++ {
				feeds[m.inputs[position][f]] = x.Inputs[f]
			}
		}
	}
	for k, feed := range feeds {
		u.addStreams(k, feed)
	}
	u.repeatRules()
	if len(u.Operators) > len(m.Operators) {
		u.priceByPeriod()
	}
	return u
}

// byPeriod groups the periods by a key, in the order of their first ones.
func byPeriod[K comparable](u *unrolled, key func(t int) K) [][]int {
	numbers := map[K]int{}
	return lists.GroupBy(lists.UpTo(len(u.periods)), func(t int) int {
		k := key(t)
		if _, known := numbers[k]; !known {
			numbers[k] = t
		}
		return numbers[k]
	})
}

// mean returns what some periods add to the mean of a value over all time.
func (u *unrolled) mean(periods []int, value func(period string) float64) float64 {
	return lists.Sum(periods, func(t int) float64 { return u.periods[t].Weight * value(u.periods[t].Period) })
}

// addCopies gives the operator at position i a copy for each demand but its heaviest.
func (u *unrolled) addCopies(q *logical.Query, x *query.Vertex, i int) {
	heaviest := x.Demand.Heaviest()
	// A period that the query does not name has the shares of the heaviest.
	names := slices.Concat([]string{heaviest}, q.Periods)
	first := func(t int) string {
		if !slices.Contains(names, u.periods[t].Period) {
			return heaviest
		}
		demand := x.Demand.In(u.periods[t].Period)
		return names[slices.IndexFunc(names, func(name string) bool { return maps.EqualFunc(x.Demand.In(name), demand, sameAmount) })]
	}
	groups := byPeriod(u, first)
	if len(groups) == 1 {
		return
	}
	demands := map[int]query.Resources{}
	for _, periods := range groups {
		op, position, name := u.copyFor(q, x, i, periods, first(periods[0])), i, first(periods[0])
		if name == heaviest {
			u.Operators[i] = op
		} else {
			op.Name += " in period " + name
			position, u.Operators, u.original = len(u.Operators), append(u.Operators, op), append(u.original, i)
		}
		for _, t := range periods {
			u.operator[i][t] = position
		}
		demands[position] = x.Demand.In(name)
	}
	u.nest(demands, x.Demand.Peak())
}

func sameAmount(a, b float64) bool { return !query.Lighter(a, b) && !query.Lighter(b, a) }

// copyFor returns the operator at position i as it is in some periods, such as the named one.
func (u *unrolled) copyFor(q *logical.Query, x *query.Vertex, i int, periods []int, name string) allocate.Operator {
	op := u.model.Operators[i]
	op.During, op.Demand = periods, slices.Clone(op.Demand)
	for d, dimension := range u.Dimensions {
		if !slices.ContainsFunc(periods, func(t int) bool { return u.periods[t].Period == dimension.Period }) {
			op.Demand[d] = 0
		}
	}
	if costs := op.Cost; costs != nil {
		op.Cost = make([]float64, len(costs))
		for _, feed := range x.Inputs {
			lists.AddScaled(op.Cost, costs, u.mean(periods, feed.RateIn)/x.InputRate())
		}
	}
	// A move costs only what the copy that happens to be running has to hand over.
	part := u.mean(periods, func(string) float64 { return 1 })
	op.MoveCost, op.StartCost = part*op.MoveCost, part*op.StartCost
	if ran := q.RanByPeriod[x.Name][name]; ran != nil {
		if op.Running = u.model.shares(ran); op.Fixed != nil && ran.Complete() {
			op.Fixed = op.Running
		}
	}
	return op
}

// nest lets copies, whose demands are by position, only scale out. For each resource, it ties
// each copy to those that need the next larger amount, which ties it to all heavier ones.
func (u *unrolled) nest(demands map[int]query.Resources, resources query.Resources) {
	copies, parts := slices.Sorted(maps.Keys(demands)), map[[2]int]float64{}
	for resource := range resources {
		need := func(i int) float64 { return demands[i][resource] }
		slices.SortFunc(copies, lists.Ascending(need))
		for k, light := range copies {
			var next float64
			for _, heavy := range copies[k+1:] {
				if need(light) == 0 || (next > 0 && query.Lighter(next, need(heavy))) {
					break
				}
				if pair := [2]int{light, heavy}; query.Lighter(need(light), need(heavy)) {
					next, parts[pair] = cmp.Or(next, need(heavy)), max(parts[pair], need(light)/need(heavy))
				}
			}
		}
	}
	for _, pair := range slices.SortedFunc(maps.Keys(parts), func(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) }) {
		u.Nestings = append(u.Nestings, allocate.Nesting{Light: pair[0], Heavy: pair[1], Part: parts[pair]})
	}
}

// addStreams gives stream k a copy for each pair of copies that it joins.
func (u *unrolled) addStreams(k int, feed query.Feed) {
	whole := u.model.Streams[k]
	groups := byPeriod(u, func(t int) [2]int { return [2]int{u.operator[whole.From][t], u.operator[whole.To][t]} })
	u.stream = append(u.stream, slices.Repeat([]int{k}, len(u.periods)))
	if len(groups) == 1 && feed.RateByPeriod == nil {
		return
	}
	for g, periods := range groups {
		s, position := whole, k
		s.From, s.To = u.operator[s.From][periods[0]], u.operator[s.To][periods[0]]
		s.Rate, s.Rates = u.mean(periods, feed.RateIn), make([]float64, len(u.periods))
		if feed.Rate > 0 {
			s.Weight *= s.Rate / feed.Rate
		}
		if g > 0 {
			position, u.Streams, u.spaces = len(u.Streams), append(u.Streams, s), append(u.spaces, u.spaces[k])
		}
		for _, t := range periods {
			s.Rates[t], u.stream[k][t] = feed.RateIn(u.periods[t].Period), position
		}
		u.Streams[position] = s
	}
}

// repeatRules makes the apart rules and the limits hold in each period.
func (u *unrolled) repeatRules() {
	u.Apart, u.Limits, u.DelayLimits = nil, nil, nil
	for _, rule := range u.model.Apart {
		a, b := u.operator[rule.A], u.operator[rule.B]
		for _, periods := range byPeriod(u, func(t int) [2]int { return [2]int{a[t], b[t]} }) {
			rule.A, rule.B = a[periods[0]], b[periods[0]]
			u.Apart = append(u.Apart, rule)
		}
	}
	for t, w := range u.periods {
		for _, limit := range u.model.Limits {
			if limit.Period = t; len(u.periods) > 1 {
				limit.Name += " in period " + w.Period
			}
			u.Limits = append(u.Limits, limit)
		}
	}
	for _, limit := range u.model.DelayLimits {
		all, first := limit.Streams, len(u.DelayLimits)
		for t := range u.periods {
			limit.Streams = make([]int, len(all))
			for j, k := range all {
				limit.Streams[j] = u.stream[k][t]
			}
			if !slices.ContainsFunc(u.DelayLimits[first:], func(d allocate.DelayLimit) bool { return slices.Equal(d.Streams, limit.Streams) }) {
				u.DelayLimits = append(u.DelayLimits, limit)
			}
		}
	}
}

func (u *unrolled) priceByPeriod() {
	u.Nodes = slices.Clone(u.Nodes)
	for n := range u.Nodes {
		node := &u.Nodes[n]
		for _, w := range u.periods {
			node.PriceIn = append(node.PriceIn, w.Weight*node.Price)
		}
		node.Price = 0
	}
}
