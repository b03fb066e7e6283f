package query

import (
	"slices"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

// readJoin reads the predicates, and checks all that only holds for a join.
func (d *parsedOperator) readJoin() {
	field := d.record.Field
	predicates := field("predicates")
	if d.Kind != Join {
		if predicates.Len() > 0 && !misspelt(field("kind"), d.Kind) {
			predicates.Failf("only a join has predicates; add kind: join, or remove them")
		}
		return
	}
	for _, name := range []string{"rate", "selectivity"} {
		if field(name).Present() {
			field(name).Failf("a join's output follows from its predicates; remove %s", name)
		}
	}
	if field("inputs").Len() < 2 {
		field("inputs").Failf("a join needs at least two inputs; add them, or remove the kind")
		return
	}
	if !field("inputs").AtMost(maxJoinInputs, "inputs of a join") {
		return
	}
	inputs := make([]string, len(d.Inputs))
	for i, input := range d.Inputs {
		inputs[i] = input.From
	}
	for _, item := range predicates.List() {
		if predicate, ok := readPredicate(item, inputs); ok {
			d.Predicates = append(d.Predicates, predicate)
		}
	}
	if len(d.Predicates) < predicates.Len() {
		return
	}
	if loose, found := unconnected(inputs, d.Predicates); found {
		predicates.Failf("no predicates connect %s with %s; add one, such as {between: [%s, %s], selectivity: 0.5}",
			fault.Quote(inputs[0]), fault.Quote(loose), fault.Clip(inputs[0]), fault.Clip(loose))
	}
}

// readPredicate reports whether the predicate is between two of the inputs.
func readPredicate(v tree.Value, inputs []string) (Predicate, bool) {
	r, ok := v.Record(predicateFields)
	if !ok {
		return Predicate{}, false
	}
	p := Predicate{Selectivity: r.Field("selectivity").RequiredNumber(quantity.Ratio)}
	between := r.Field("between")
	if between.Len() != len(p.Between) {
		between.Failf("a predicate is between exactly two inputs; write between: [a, b]")
		return p, false
	}
	for i, end := range between.List() {
		p.Between[i] = end.Text()
	}
	for i, end := range between.List() {
		if !slices.Contains(inputs, p.Between[i]) {
			end.Unknown("input of the join", p.Between[i], inputs, p.Between[1-i])
			ok = false
		}
	}
	if ok && p.Between[0] == p.Between[1] {
		between.Failf("both ends are %s; name two different inputs", fault.Quote(p.Between[0]))
		ok = false
	}
	return p, ok
}

// unconnected returns an input that no chain of predicates links to the first.
func unconnected(inputs []string, predicates []Predicate) (string, bool) {
	if len(inputs) == 0 {
		return "", false
	}
	reached := map[string]bool{inputs[0]: true}
	for before := 0; len(reached) > before; {
		before = len(reached)
		for _, p := range predicates {
			if a, b := p.Between[0], p.Between[1]; reached[a] != reached[b] {
				reached[a], reached[b] = true, true
			}
		}
	}
	for _, input := range inputs {
		if !reached[input] {
			return input, true
		}
	}
	return "", false
}
