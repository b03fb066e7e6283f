package query

import (
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

var (
	operatorFields = []string{
		"name", "inputs", "node", "rate", "selectivity", "distribution", "key", "demand", "adapt", "state",
		"requires", "apart", "apart_by", "max_nodes", "kind", "predicates", "signature", "config", "elastic",
	}
	inputFields     = []string{"from", "rate"}
	predicateFields = []string{"between", "selectivity"}
)

// parsedOperator is an operator together with the places in its file, for the faults that
// show only once all operators are read.
type parsedOperator struct {
	Operator
	record tree.Record
	// inputsAt and apartAt run parallel to Inputs and Apart.
	inputsAt, apartAt []tree.Value
}

func readOperator(r tree.Record, periods int) *parsedOperator {
	d := &parsedOperator{record: r, Operator: Operator{
		Name:         readName(r.Field("name")),
		Node:         readOptionalName(r.Field("node")),
		Selectivity:  optional(r.Field("selectivity").Number(quantity.Ratio)),
		Distribution: tree.Keyword(r.Field("distribution"), Single, Free, Keyed, PerInput),
		Key:          r.Field("key").Text(),
		Demand:       readDemand(r.Field("demand"), periods),
		Elastic:      r.Field("elastic").Bool(),
		Adapt:        r.Field("adapt").Bool(),
		State:        r.Field("state").NumberOr(0, quantity.Bytes),
		Requires:     readLabels(r.Field("requires")),
		ApartBy:      r.Field("apart_by").Text(),
		MaxNodes:     readPositiveCount(r.Field("max_nodes"), maxNodes),
		Kind:         tree.Keyword(r.Field("kind"), Aggregate, Join, Filter),
		Signature:    r.Field("signature").Text(),
		Config:       r.Field("config").JSON(),
	}}
	d.Rate, d.Rates = readRate(r.Field("rate"), periods)
	for _, item := range r.Field("inputs").List() {
		if input := readInput(item, periods); input.From != "" {
			d.Inputs, d.inputsAt = append(d.Inputs, input), append(d.inputsAt, item)
		}
	}
	for _, item := range r.Field("apart").List() {
		if name := item.Required("name an operator"); name != "" {
			d.Apart, d.apartAt = append(d.Apart, name), append(d.apartAt, item)
		}
	}
	d.checkFields()
	d.readJoin()
	return d
}

func optional(value float64, given bool) *float64 {
	if !given {
		return nil
	}
	return &value
}

func readInput(v tree.Value, periods int) Input {
	const fix = "name the operator to read from"
	if !v.IsMapping() {
		return Input{From: v.Required(fix)}
	}
	r, _ := v.Record(inputFields)
	in := Input{From: r.Field("from").Required(fix)}
	in.Rate, in.Rates = readRate(r.Field("rate"), periods)
	return in
}

// readRate returns a rate's peak, and its value in each period if it has several.
func readRate(v tree.Value, periods int) (*float64, Amount) {
	if !v.IsList() {
		return optional(v.Number(quantity.Rate)), nil
	}
	return readByPeriod(v, periods, func(item tree.Value) float64 { return item.RequiredNumber(quantity.Rate) }).asRate()
}

func readDemand(v tree.Value, periods int) map[string]Amount {
	return readByResource(v, func(resource string, v tree.Value) Amount {
		if resource == NetIn || resource == NetOut {
			v.Failf("reserved for a node's ports, whose use follows from the streams; remove it, and give a rate")
			return nil
		}
		return readByPeriod(v, periods, func(item tree.Value) float64 { return readAmount(resource, item) })
	})
}

// readByPeriod reads one value, or a list with one for each period.
func readByPeriod(v tree.Value, periods int, read func(tree.Value) float64) Amount {
	switch {
	case !v.IsList():
		return Amount{read(v)}
	case periods == 0:
		v.Failf("a list needs periods; add them to the query, such as periods: [day, night], or give one value")
	case v.Len() != periods:
		v.Failf("the list has %d values for %d periods; give one for each, or a single value without brackets", v.Len(), periods)
	}
	var amount Amount
	for _, item := range v.List() {
		amount = append(amount, read(item))
	}
	return amount
}

// checkFields finds fields that contradict each other or that lack another.
func (d *parsedOperator) checkFields() {
	field := d.record.Field
	hasInputs := field("inputs").Len() > 0
	if d.Rate != nil && d.Selectivity != nil && d.Kind != Join {
		field("selectivity").Failf("rate and selectivity both give the output; keep one")
	}
	if d.Distribution == Keyed && d.Key == "" {
		field("key").Failf("missing; a keyed operator needs the key that it is split by")
	}
	if d.Key != "" && d.Distribution != Keyed && !misspelt(field("distribution"), d.Distribution) {
		field("key").Failf("only a keyed operator has a key; add distribution: keyed, or remove it")
	}
	if d.Distribution == PerInput && !hasInputs {
		field("distribution").Failf("per_input makes a copy for each input, and there is none; add inputs, or use free")
	}
	if d.Distribution == PerInput && (d.Kind == Join || d.Kind == Aggregate) {
		field("distribution").Failf("per_input keeps the inputs apart, while kind: %s merges them; remove one", d.Kind)
	}
	if (d.Kind == Aggregate || d.Kind == Filter) && !hasInputs {
		field("kind").Failf("kind: %s needs inputs; add them, or remove the kind", d.Kind)
	}
	if d.ApartBy != "" && field("apart").Len() == 0 {
		field("apart_by").Failf("no operator is kept apart; list them in apart, or remove it")
	}
}

// misspelt reports whether a keyword has its own fault already, so that no more
// are blamed on its absence.
func misspelt[K ~string](v tree.Value, keyword K) bool { return v.Present() && keyword == "" }
