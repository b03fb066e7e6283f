package query

import (
	"maps"
	"slices"
)

// views returns the circuit as it stands in each period, or itself if it is the same in all.
func (a *checkRun) views(c *placedCircuit) []*placedCircuit {
	if !c.RatesVary() && c.placement.Periods() == nil {
		return []*placedCircuit{c}
	}
	var views []*placedCircuit
	for _, period := range withNew(a.Topology.Calendar.Periods(), c.periods...) {
		view := *c
		view.period = period
		view.hold(c.placement.In(period))
		views = append(views, &view)
	}
	return views
}

// checkScaling checks that only an elastic vertex has shares by period, and that it only
// scales out towards a heavier period.
func (a *checkRun) checkScaling(c *placedCircuit, v *Vertex) {
	op := c.placed[v.Name]
	switch {
	case op.SharesByPeriod == nil:
		return
	case !v.Operator.Elastic:
		a.failf("%s has shares by period, but is not elastic", c.path(v))
		return
	case !slices.Equal(sortedKeys(op.SharesByPeriod), slices.Sorted(slices.Values(c.periods))):
		a.failf("%s has shares for the periods %v, but its query has %v", c.path(v), sortedKeys(op.SharesByPeriod), c.periods)
		return
	case !within(op.Shares, op.SharesIn(v.Demand.Heaviest()), Tolerance):
		a.failf("the shares of %s are not those of its heaviest period", c.path(v))
	}
	for _, light := range c.periods {
		for _, heavy := range c.periods {
			if node, shrinks := shrinksOn(op, v.Demand, light, heavy); shrinks {
				a.failf("%s has more on %s in period %s than in %s, which is no lighter", c.path(v), node, light, heavy)
				return
			}
		}
	}
}

// shrinksOn returns a node that holds less of a resource in a period that needs more of it,
// or a smaller share in a period with the very same demand.
func shrinksOn(op *PlacedOperator, demand Usage, light, heavy string) (node string, found bool) {
	before, after := op.SharesByPeriod[light], op.SharesByPeriod[heavy]
	var part float64 // the least that the heavy share may be of the light one
	if maps.Equal(demand.In(light), demand.In(heavy)) {
		part = 1
	}
	for resource, more := range demand.In(heavy) {
		if less := demand.In(light)[resource]; Lighter(less, more) {
			part = max(part, less/more)
		}
	}
	if part == 0 {
		return "", false
	}
	for name, share := range before {
		if part*share > after[name]+Tolerance && (!found || name < node) {
			node, found = name, true
		}
	}
	return node, found
}
