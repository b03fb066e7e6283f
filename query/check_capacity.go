package query

import (
	"maps"
	"slices"
)

// checkDemand checks the demand that a placement states, which hosts grant.
func (a *checkRun) checkDemand(c *placedCircuit, v *Vertex) {
	stated := c.placed[v.Name].Demand
	if stated == nil {
		return
	}
	both := stated.Plus(1, v.Demand)
	for _, period := range sortedKeys(both) {
		for _, resource := range sortedKeys(both[period]) {
			if says, has := stated.In(period)[resource], v.Demand.In(period)[resource]; !nearlyEqual(says, has) {
				a.failf("%s states a demand of %g of %s, but has %g", c.path(v), says, resource, has)
				return
			}
		}
	}
}

// checkCapacity checks each node in each period that a query, the calendar or its room names.
func (a *checkRun) checkCapacity(queries []Query, circuits []*placedCircuit) {
	periods := Usage{OtherPeriods: {}}
	for _, q := range queries {
		for _, period := range q.Periods {
			periods[period] = Resources{}
		}
	}
	for _, period := range a.Topology.Calendar.Periods() {
		periods[period] = Resources{}
	}
	used := map[string]Usage{}
	for _, c := range circuits {
		for _, v := range c.Vertices {
			if op := *c.placed[v.Name]; op.Reuses == "" && v.Demand != nil {
				op.Demand = v.Demand
				op.addUsage(used)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		node, known := a.Network.Node(name)
		if !known {
			continue
		}
		room := Usage{OtherPeriods: node.Free()}
		if a.Room != nil {
			room = a.Room(name)
		}
		for _, period := range slices.Sorted(slices.Values(periods.Plus(0, room).Periods())) {
			a.checkFit(name, period, used[name].In(period), room.In(period))
		}
	}
}

func (a *checkRun) checkFit(node, period string, used, room Resources) {
	if period != OtherPeriods {
		period = " in period " + period
	}
	for _, resource := range slices.Sorted(maps.Keys(used)) {
		if free := max(room[resource], 0); Exceeds(used[resource], free) {
			a.failf("%s is over capacity%s: it would hold %g of %s, with room for %g", node, period, used[resource], resource, free)
		}
	}
}
