package query

import (
	"maps"
	"slices"
)

// NeedsCalendar reports whether the query's cost or shares depend on when its periods
// hold: it has an elastic operator, or a rate for each period.
func (q Query) NeedsCalendar() bool {
	return q.ratesVary() || slices.ContainsFunc(q.Operators, func(op Operator) bool { return op.Elastic })
}

func (q Query) ratesVary() bool {
	return len(q.Periods) > 0 && slices.ContainsFunc(q.Operators, func(op Operator) bool {
		return op.Rates != nil || slices.ContainsFunc(op.Inputs, func(in Input) bool { return in.Rates != nil })
	})
}

// in returns the query as it is in its k-th period, with one value for each amount.
func (q Query) in(k int) Query {
	peaks, outputs := q.Rates(), map[string]float64{}
	q.Periods, q.Operators = nil, slices.Clone(q.Operators)
	for _, op := range q.producersFirst() {
		op.Inputs, op.Demand = slices.Clone(op.Inputs), maps.Clone(op.Demand)
		var entering float64
		for i, in := range op.Inputs {
			in.Rate, in.Rates = rateIn(k, in.Rate, in.Rates), nil
			if in.Rate != nil && outputs[in.From] == 0 && peaks[in.From] > 0 { // The output is idle, not unknown.
				in.Rate = new(0.0)
			}
			op.Inputs[i], entering = in, entering+in.RateOf(outputs[in.From])
		}
		for resource, amount := range op.Demand {
			if len(amount) > 1 {
				op.Demand[resource] = Amount{amount.in(k)}
			}
		}
		op.Rate, op.Rates = rateIn(k, op.Rate, op.Rates), nil
		outputs[op.Name] = op.rateFrom(entering)
	}
	return q
}

func (a Amount) in(k int) float64 { return a[min(k, len(a)-1)] }

// scaledTo returns the amounts in proportion, with another peak.
func (a Amount) scaledTo(peak float64) Amount {
	scaled, highest := make(Amount, len(a)), slices.Max(a)
	for k := range a {
		if scaled[k] = peak; highest > 0 {
			scaled[k] = a[k] * (peak / highest)
		}
	}
	return scaled
}

func rateIn(k int, peak *float64, rates Amount) *float64 {
	if peak == nil || len(rates) == 0 {
		return peak
	}
	return new(rates.scaledTo(*peak).in(k))
}

// timeline holds a circuit as it is in each of its query's periods, where rates differ.
// The circuits have the same vertices and streams, in the same order.
type timeline struct {
	periods  []string
	circuits []Circuit
	// weights, if set, make a rate the mean over the periods, and not their peak.
	weights []PeriodWeight
}

// mapped returns a circuit with the rates and demands that build gives it in each period.
func (t timeline) mapped(c Circuit, build func(k int) (Circuit, error)) (Circuit, error) {
	if t.periods == nil {
		return c, nil
	}
	t.circuits = make([]Circuit, len(t.periods))
	for k := range t.periods {
		var err error
		if t.circuits[k], err = build(k); err != nil {
			return Circuit{}, err
		}
	}
	c.timeline, c.Vertices = t, slices.Clone(c.Vertices)
	for i := range c.Vertices {
		v := &c.Vertices[i]
		v.Rate, _ = t.rates(func(in Circuit) float64 { return in.Vertices[i].Rate })
		v.Inputs = slices.Clone(v.Inputs)
		for j := range v.Inputs {
			v.Inputs[j].Rate, v.Inputs[j].RateByPeriod = t.rates(func(in Circuit) float64 { return in.Vertices[i].Inputs[j].Rate })
		}
		if v.Demand != nil {
			v.Demand = Usage{}
			for k, period := range t.periods {
				v.Demand[period] = t.circuits[k].Vertices[i].Demand[OtherPeriods]
			}
			v.Demand[OtherPeriods] = maps.Clone(v.Demand[t.periods[0]])
			v.Demand[OtherPeriods] = v.Demand.Peak()
		}
	}
	return c, nil
}

// rates returns a rate over all time, and by period unless it is the same in all.
func (t timeline) rates(of func(Circuit) float64) (overall float64, byPeriod map[string]float64) {
	byPeriod = make(map[string]float64, len(t.periods))
	peak, differ := 0.0, false
	for k, period := range t.periods {
		byPeriod[period] = of(t.circuits[k])
		peak, differ = max(peak, byPeriod[period]), differ || byPeriod[period] != byPeriod[t.periods[0]]
	}
	if !differ {
		return peak, nil
	}
	if t.weights == nil {
		return peak, byPeriod
	}
	for _, w := range t.weights {
		overall += w.Weight * Feed{RateByPeriod: byPeriod}.RateIn(w.Period)
	}
	return overall, byPeriod
}

// Averaged returns the circuit with each rate, also after a rewrite, as its mean over a
// calendar. What a stream costs on fixed flows follows from that alone.
func (c Circuit) Averaged(calendar Calendar) Circuit {
	t := c.timeline
	if t.periods != nil {
		t.weights = calendar.Weights(t.periods)
		c, _ = t.mapped(c, func(k int) (Circuit, error) { return c.timeline.circuits[k], nil })
	}
	return c
}

// RatesVary reports whether the circuit's query gives any rate for each period.
func (c Circuit) RatesVary() bool { return c.timeline.periods != nil }

// RateIn returns the stream's rate in a period: its peak in one that it does not name.
func (f Feed) RateIn(period string) float64 {
	if f.RateByPeriod == nil {
		return f.Rate
	}
	rate, named := f.RateByPeriod[period]
	if !named {
		rate = slices.Max(slices.Collect(maps.Values(f.RateByPeriod)))
	}
	return rate
}

// Stream returns the feed as a stream of a plan, still without flows.
func (f Feed) Stream(to string) Stream {
	return Stream{From: f.From, To: to, Rate: f.RateIn(OtherPeriods), RateByPeriod: f.RateByPeriod}
}

// In returns the placement as it stands in one period, with nothing given by period but
// demands. In a period that it does not name, it has its heaviest shares and peak rates.
func (p Placement) In(period string) Placement {
	p.Operators, p.Streams = slices.Clone(p.Operators), slices.Clone(p.Streams)
	for i := range p.Operators {
		op := &p.Operators[i]
		if shares, named := op.SharesByPeriod[period]; named {
			op.Shares, op.Slots = shares, op.SlotsByPeriod[period]
		}
		op.SharesByPeriod, op.SlotsByPeriod = nil, nil
	}
	for i := range p.Streams {
		s := &p.Streams[i]
		if rate, named := s.RateByPeriod[period]; named {
			s.Rate = rate
		}
		if flows, named := s.FlowsByPeriod[period]; named {
			s.Flows = flows
		}
		s.RateByPeriod, s.FlowsByPeriod = nil, nil
	}
	return p
}

// Periods returns those for which the placement has shares or rates of their own, sorted.
func (p Placement) Periods() []string { return periodsOf([]Placement{p}) }

func periodsOf(placements []Placement) []string {
	named := map[string]bool{}
	for _, p := range placements {
		for i := range p.Operators {
			for period := range p.Operators[i].SharesByPeriod {
				named[period] = true
			}
		}
		for i := range p.Streams {
			for period := range p.Streams[i].RateByPeriod {
				named[period] = true
			}
		}
	}
	return sortedKeys(named)
}

// SharesIn returns the operator's shares in a period.
func (op PlacedOperator) SharesIn(period string) map[string]float64 {
	if shares, named := op.SharesByPeriod[period]; named {
		return shares
	}
	return op.Shares
}

// Nodes returns those that hold a share of the operator in any period, sorted.
func (op PlacedOperator) Nodes() []string {
	nodes := slices.Collect(maps.Keys(op.Shares))
	for _, shares := range op.SharesByPeriod {
		nodes = slices.AppendSeq(nodes, maps.Keys(shares))
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// UsageOn returns what the operator takes of a node in each period.
func (op PlacedOperator) UsageOn(node string) Usage {
	usage := make(Usage, len(op.Demand))
	for period, demand := range op.Demand {
		usage[period] = make(Resources, len(demand))
		for resource, amount := range demand {
			usage[period][resource] = op.SharesIn(period)[node] * amount
		}
	}
	return usage
}

// addUsage adds what the operator takes to the totals of its nodes.
func (op PlacedOperator) addUsage(used map[string]Usage) {
	if op.SharesByPeriod == nil {
		for node, share := range op.Shares {
			used[node] = used[node].Add(share, op.Demand)
		}
		return
	}
	for _, node := range op.Nodes() {
		used[node] = used[node].Add(1, op.UsageOn(node))
	}
}

// IdleTime returns the part of the time in which a node holds no share, for each one that
// placements use in only some periods. A node's price is not paid for that part.
func (c Calendar) IdleTime(placements []Placement) map[string]float64 {
	periods := periodsOf(placements)
	if len(periods) == 0 {
		return nil
	}
	idle, all := map[string]float64{}, Demands(placements)
	for _, w := range c.Weights(periods) {
		inUse := map[string]bool{}
		for _, p := range placements {
			for _, op := range p.Operators {
				for node := range op.SharesIn(w.Period) {
					inUse[node] = inUse[node] || op.Reuses == ""
				}
			}
		}
		for node := range all {
			if !inUse[node] {
				idle[node] += w.Weight
			}
		}
	}
	return idle
}

// Heaviest returns the period with the most cpu; where that ties, the other resources
// decide, in the order of their names.
func (u Usage) Heaviest() string {
	order := withNew([]string{CPU}, sortedKeys(u[OtherPeriods])...)
	return slices.MaxFunc(slices.Sorted(slices.Values(u.Periods())), func(a, b string) int {
		for _, resource := range order {
			if x, y := u[a][resource], u[b][resource]; Lighter(x, y) {
				return -1
			} else if Lighter(y, x) {
				return 1
			}
		}
		return 0
	})
}

// Lighter reports whether one demand is below another by more than a derived one's rounding.
func Lighter(a, b float64) bool { return a < b*(1-1e-12) }
