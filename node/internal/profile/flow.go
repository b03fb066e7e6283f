package profile

import (
	"cmp"
	"slices"

	"github.com/settle/settle/query"
)

// flow is the bytes per second through a placed operator, as planned and as seen.
type flow struct {
	plannedIn, in   float64
	plannedOut, out float64
}

// excess is the factor by which the output is off, beyond what the input explains.
func (f flow) excess() float64 {
	if f.plannedOut == 0 || f.in == 0 {
		return 1
	}
	return (f.out / f.plannedOut) / (f.in / f.plannedIn)
}

// trace follows the observed rates downstream, by placed operator. An output that
// nobody saw is taken to scale with its input.
func trace(spec query.Query, placed query.Placement, seen Observations) map[string]flow {
	rates := spec.Rates()
	flows := map[string]flow{}
	for _, p := range placed.Operators {
		op := declaration(spec, cmp.Or(p.StepOf, p.CopyOf, p.Name))
		f := flow{plannedOut: rates[p.Name]}
		for _, s := range placed.Streams {
			switch p.Name {
			case s.To:
				f.plannedIn += s.Rate
				f.in += s.Rate * growth(flows[s.From], op, s.From)
			case s.From:
				// The plan decides the output of a step, a copy and a filter that may
				// have changed places.
				if p.Name != op.Name || op.Kind == query.Filter {
					f.plannedOut = s.Rate
				}
			}
		}
		expected := f.plannedOut
		if op.Rate == nil && f.plannedIn > 0 {
			expected *= f.in / f.plannedIn
		}
		f.out = blend(p, seen, expected, func(o Observation) (float64, bool) { return *cmp.Or(o.Rate, &expected), true })
		flows[p.Name] = f
	}
	return flows
}

// growth is the factor by which the stream from sender to reader is off. A
// substream keeps the rate that it declares, as far as the sender has it.
func growth(sender flow, reader query.Operator, from string) float64 {
	planned, seen := sender.plannedOut, sender.out
	if i := slices.IndexFunc(reader.Inputs, func(in query.Input) bool { return in.From == from }); i >= 0 {
		planned, seen = reader.Inputs[i].RateOf(planned), reader.Inputs[i].RateOf(seen)
	}
	if planned == 0 {
		return 1
	}
	return seen / planned
}

func declaration(spec query.Query, name string) query.Operator {
	if i := slices.IndexFunc(spec.Operators, func(op query.Operator) bool { return op.Name == name }); i >= 0 {
		return spec.Operators[i]
	}
	return query.Operator{}
}
