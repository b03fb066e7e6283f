package profile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/settle/settle/query"
)

// deadBand is the relative error that is left alone, so that noise in a profile
// does not rewrite the placement.
const deadBand = 0.15

// growthBand is the dead band for a demand that rises. With a wider one, a node that
// is full up to the default headroom could saturate and never be corrected.
const growthBand = 0.1

// Observations holds what was seen of each placed operator, by operator and host.
type Observations map[string]map[string]Observation

// Add takes in what one host saw.
func (o Observations) Add(host string, seen ...Observation) {
	for _, observation := range seen {
		if o[observation.Operator] == nil {
			o[observation.Operator] = map[string]Observation{}
		}
		o[observation.Operator][host] = observation
	}
}

// Correct returns the running spec as observed, and a line on each change. declared
// is the user's spec, and placed the plan of running.
func Correct(declared, running query.Query, placed query.Placement, seen Observations) (query.Query, []string) {
	c := corrector{placed: placed, seen: seen, flows: trace(running, placed, seen), varying: placed.Periods() != nil}
	corrected := running
	corrected.Operators = slices.Clone(running.Operators)
	for i := range corrected.Operators {
		op := &corrected.Operators[i]
		if j := slices.IndexFunc(declared.Operators, func(d query.Operator) bool { return d.Name == op.Name }); j >= 0 {
			c.demand(op, declared.Operators[j])
		}
		c.sizes(op)
		if op.Kind == query.Join {
			c.predicates(op)
		} else {
			c.rate(op)
		}
	}
	return corrected, c.notes
}

// Deviates reports whether one host's observations would correct the spec if every
// host saw the same. Of a split operator, use below the declared demand counts too,
// since it offsets what other hosts see above it.
func Deviates(declared, running query.Query, placed query.Placement, seen []Observation) bool {
	everywhere := Observations{}
	declared.Operators = slices.Clone(declared.Operators)
	for _, p := range placed.Operators {
		for i, op := range declared.Operators {
			if op.Name == cmp.Or(p.StepOf, p.CopyOf) || (op.Name == p.Name && len(p.Shares) > 1) {
				declared.Operators[i].Demand = nil
			}
		}
		if i := slices.IndexFunc(seen, func(o Observation) bool { return o.Operator == p.Name }); i >= 0 {
			for host := range p.Shares {
				everywhere.Add(host, seen[i])
			}
		}
	}
	_, notes := Correct(declared, running, placed, everywhere)
	return len(notes) > 0
}

type corrector struct {
	placed query.Placement
	seen   Observations
	flows  map[string]flow
	notes  []string
	// varying says that rates differ by period, so that a low one says nothing of the peak.
	varying bool
}

func differs(planned, measured float64) bool { return math.Abs(measured-planned) > deadBand*planned }

// parts returns an operator and its steps or copies.
func (c *corrector) parts(name string) []query.PlacedOperator {
	return slices.DeleteFunc(slices.Clone(c.placed.Operators), func(p query.PlacedOperator) bool {
		return cmp.Or(p.StepOf, p.CopyOf, p.Name) != name || p.Reuses != ""
	})
}

// blend returns the mean by share of what the hosts saw, with planned for those
// that saw nothing. A throttled host never lowers it.
func blend(p query.PlacedOperator, seen Observations, planned float64, read func(Observation) (float64, bool)) float64 {
	mean := planned
	for _, host := range slices.Sorted(maps.Keys(p.Shares)) {
		o := seen[p.Name][host]
		if value, ok := read(o); ok && (value > planned || !o.Throttled) {
			mean += p.Shares[host] * (value - planned)
		}
	}
	return max(0, mean)
}

func (c *corrector) demand(op *query.Operator, declared query.Operator) {
	parts := c.parts(op.Name)
	resources := query.Resources{}
	for _, p := range parts {
		for _, o := range c.seen[p.Name] {
			maps.Copy(resources, o.Use)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(resources)) {
		var planned, measured float64
		for _, p := range parts {
			peak := p.Demand.Peak()[resource]
			planned += peak
			measured += blend(p, c.seen, peak, func(o Observation) (float64, bool) { v, ok := o.Use[resource]; return v, ok })
		}
		was := op.Demand[resource]
		amount := query.Amount{measured}
		if planned > 0 {
			amount = slices.Clone(was)
			for i := range amount {
				amount[i] *= measured / planned
			}
		}
		// A profile cannot tell which period it is, so a low one says nothing of the others.
		if floor := declared.Demand[resource]; (!op.Adapt || len(floor) > 1) && highest(amount) < highest(floor) {
			amount = floor
		}
		if differs(highest(was), highest(amount)) || highest(amount) > (1+growthBand)*highest(was) {
			demand := map[string]query.Amount{}
			maps.Copy(demand, op.Demand)
			demand[resource], op.Demand = amount, demand
			c.note(op.Name, resource, highest(was), highest(amount))
		}
	}
}

// leastState is the bytes below which state makes no difference to the price of a move.
const leastState = 10e6

// sizes corrects the substreams and the state of an operator that runs as declared.
func (c *corrector) sizes(op *query.Operator) {
	parts := c.parts(op.Name)
	if len(parts) != 1 {
		return
	}
	op.Inputs = slices.Clone(op.Inputs)
	for i, in := range op.Inputs {
		if in.Rate == nil {
			continue
		}
		rate := blend(parts[0], c.seen, *in.Rate, func(o Observation) (float64, bool) { v, ok := o.Inputs[in.From]; return v, ok })
		if differs(*in.Rate, rate) && (rate > *in.Rate || !c.varying) {
			op.Inputs[i].Rate = &rate
			c.note(op.Name, "rate from "+in.From, *in.Rate, rate)
		}
	}
	state := blend(parts[0], c.seen, op.State, func(o Observation) (float64, bool) { return *cmp.Or(o.State, &op.State), true })
	if differs(op.State, state) && (op.State == 0 || math.Abs(state-op.State) > leastState) { // any state at all is worth a warning
		c.note(op.Name, "state", op.State, state)
		op.State = state
	}
}

func highest(a query.Amount) float64 { return slices.Max(append(query.Amount{0}, a...)) }

func (c *corrector) rate(op *query.Operator) {
	var total flow
	for _, p := range c.parts(op.Name) {
		if f := c.flows[p.Name]; p.StepOf == "" {
			total = flow{total.plannedIn + f.plannedIn, total.in + f.in, total.plannedOut + f.plannedOut, total.out + f.out}
		}
	}
	if op.Rate != nil || total.plannedIn == 0 || total.plannedOut == 0 {
		if differs(total.plannedOut, total.out) && (total.out > total.plannedOut || !c.varying) {
			op.Rate, op.Selectivity = new(total.out), nil
			c.note(op.Name, "rate", total.plannedOut, total.out)
		}
		return
	}
	if excess := total.excess(); differs(1, excess) {
		was := *cmp.Or(op.Selectivity, new(1.0))
		op.Selectivity = new(was * excess)
		c.note(op.Name, "selectivity", was, *op.Selectivity)
	}
}

// predicates spreads each join step's error over the predicates that it is the
// first to apply.
func (c *corrector) predicates(op *query.Operator) {
	op.Predicates = slices.Clone(op.Predicates)
	applied := make([]bool, len(op.Predicates))
	for _, p := range c.parts(op.Name) { // producers come first
		var own []*query.Predicate
		for i, predicate := range op.Predicates {
			inside := p.StepOf == "" || (slices.Contains(p.Covers, predicate.Between[0]) && slices.Contains(p.Covers, predicate.Between[1]))
			if inside && !applied[i] {
				own, applied[i] = append(own, &op.Predicates[i]), true
			}
		}
		excess := c.flows[p.Name].excess()
		if excess == 0 || !differs(1, excess) {
			continue
		}
		for _, predicate := range own {
			was := predicate.Selectivity
			predicate.Selectivity *= math.Pow(excess, 1/float64(len(own)))
			c.note(op.Name, fmt.Sprintf("selectivity of %s and %s", predicate.Between[0], predicate.Between[1]), was, predicate.Selectivity)
		}
	}
}

func (c *corrector) note(operator, what string, was, is float64) {
	c.notes = append(c.notes, fmt.Sprintf("%s: %s %.3g, not %.3g", operator, what, is, was))
}
