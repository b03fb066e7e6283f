package query

import (
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

// graphReader checks how the operators of a query refer to each other.
type graphReader struct {
	byName map[string]*parsedOperator
	names  []string
	// stack is the chain of readers under visit, and visiting its members. A parsedOperator
	// that is done stays in visiting as false.
	stack    []*parsedOperator
	visiting map[*parsedOperator]bool
	sorted   []*parsedOperator
}

// sortOperators returns the operators with producers before their readers.
func sortOperators(parsed []*parsedOperator) []*parsedOperator {
	l := graphReader{byName: make(map[string]*parsedOperator, len(parsed)), visiting: make(map[*parsedOperator]bool, len(parsed))}
	for _, d := range parsed {
		if first := l.byName[d.Name]; first != nil {
			d.record.Field("name").Failf("duplicate operator name %s, first used on line %d; rename one", fault.Quote(d.Name), first.record.Line())
		} else if d.Name != "" {
			l.byName[d.Name], l.names = d, append(l.names, d.Name)
		}
	}
	for _, d := range parsed {
		l.checkReferences(d)
		l.visit(d)
	}
	return l.sorted
}

func (l *graphReader) checkReferences(d *parsedOperator) {
	read := make(map[string]bool, len(d.Inputs))
	for i, input := range d.Inputs {
		if l.byName[input.From] == nil {
			d.inputsAt[i].Unknown("input", input.From, l.names, d.Name)
		} else if read[input.From] {
			d.inputsAt[i].Failf("duplicate input %s; list it once", fault.Quote(input.From))
		}
		read[input.From] = true
	}
	for i, name := range d.Apart {
		if l.byName[name] == nil {
			d.apartAt[i].Unknown("operator", name, l.names, d.Name)
		} else if name == d.Name {
			d.apartAt[i].Failf("an operator cannot be apart from itself; name another")
		}
	}
}

func (l *graphReader) visit(d *parsedOperator) {
	if _, seen := l.visiting[d]; seen {
		return
	}
	l.visiting[d], l.stack = true, append(l.stack, d)
	for i, input := range d.Inputs {
		if producer := l.byName[input.From]; l.visiting[producer] {
			l.reportCycle(producer, d.inputsAt[i])
		} else if producer != nil {
			l.visit(producer)
		}
	}
	l.visiting[d], l.stack = false, l.stack[:len(l.stack)-1]
	l.sorted = append(l.sorted, d)
}

// reportCycle names the operators in the order in which events would flow.
func (l *graphReader) reportCycle(producer *parsedOperator, at tree.Value) {
	const shown = 12
	names := []string{fault.Clip(producer.Name)}
	for _, d := range slices.Backward(l.stack) {
		if len(names) == shown {
			names = append(names, "...", names[0])
			break
		}
		if names = append(names, fault.Clip(d.Name)); d == producer {
			break
		}
	}
	at.Failf("the inputs form a cycle, %s; remove one of them", strings.Join(names, " -> "))
}

// checkRates finds the first output that has grown past all reason, and each
// substream that is larger than its whole.
func checkRates(sorted []*parsedOperator, rates map[string]float64) {
	// A substream that is meant to be the whole may differ from it by rounding.
	const slack = 1 + 1e-9
	for _, d := range sorted {
		if rate := rates[d.Name]; rate > quantity.Max {
			d.record.Failf("the output works out at %g B/s, above the limit of %g; check the rates and selectivities that lead here", rate, quantity.Max)
			return
		}
		for i, input := range d.Inputs {
			// A producer without an output is known by its substreams alone.
			if whole := rates[input.From]; input.Rate != nil && whole > 0 && *input.Rate > whole*slack {
				d.inputsAt[i].Failf("the substream of %.0f B/s is larger than all that %s puts out, %.0f B/s; lower it, or raise that output",
					*input.Rate, fault.Quote(input.From), whole)
			}
		}
	}
}
