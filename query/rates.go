package query

import "slices"

// Rates returns each operator's output, in bytes per second, with every rate at its peak.
func (q Query) Rates() map[string]float64 {
	rates := make(map[string]float64, len(q.Operators))
	for _, op := range q.producersFirst() {
		var entering float64
		for _, in := range op.Inputs {
			entering += in.RateOf(rates[in.From])
		}
		rates[op.Name] = op.rateFrom(entering)
	}
	return rates
}

// RateOf returns how much of its producer's output the input reads. A profile can
// bring that output below a declared substream; an output of 0 is unknown.
func (in Input) RateOf(output float64) float64 {
	if in.Rate != nil && (output == 0 || *in.Rate < output) {
		return *in.Rate
	}
	return output
}

// rateFrom returns the operator's output, given the sum of its inputs.
func (op *Operator) rateFrom(entering float64) float64 {
	switch {
	case op.Kind == Join:
		for _, p := range op.Predicates {
			entering *= p.Selectivity
		}
		return entering
	case op.Rate != nil:
		return *op.Rate
	case op.Selectivity != nil:
		return entering * *op.Selectivity
	}
	return entering
}

// demandOf returns an operator's demand in each of the query's periods.
func (q Query) demandOf(op *Operator) Usage {
	if len(op.Demand) == 0 {
		return nil
	}
	usage := Usage{OtherPeriods: {}}
	for _, period := range q.Periods {
		usage[period] = Resources{}
	}
	for resource, amount := range op.Demand {
		if len(amount) == 0 {
			continue
		}
		usage[OtherPeriods][resource] = slices.Max(amount)
		for i, period := range q.Periods {
			usage[period][resource] = amount.in(i)
		}
	}
	return usage
}

// producersFirst returns the operators, each after its inputs and otherwise in
// the order written. It ends on a cycle too, which [Query.Circuit] then refuses.
func (q Query) producersFirst() []*Operator {
	waiting := make(map[string]*Operator, len(q.Operators))
	for i := range q.Operators {
		waiting[q.Operators[i].Name] = &q.Operators[i]
	}
	order := make([]*Operator, 0, len(q.Operators))
	var visit func(name string)
	visit = func(name string) {
		op := waiting[name]
		if op == nil {
			return
		}
		delete(waiting, name)
		for _, in := range op.Inputs {
			visit(in.From)
		}
		order = append(order, op)
	}
	for i := range q.Operators {
		visit(q.Operators[i].Name)
	}
	return order
}
