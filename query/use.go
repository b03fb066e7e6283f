package query

import (
	"cmp"
	"maps"
	"slices"
)

// Demands returns what placements put on each node that holds a share of their own.
func Demands(placements []Placement) map[string]Usage {
	used := map[string]Usage{}
	for _, p := range placements {
		for _, op := range p.Operators {
			if op.Reuses == "" {
				op.addUsage(used)
			}
		}
	}
	return used
}

// NodeUses is [Calendar.NodeUses] where periods count equally.
func NodeUses(placements []Placement, net Network) []NodeUse {
	return Calendar{}.NodeUses(placements, net)
}

// NodeUses returns [Plan.Nodes] for placements that follow the calendar.
func (c Calendar) NodeUses(placements []Placement, net Network) []NodeUse {
	used, idle := Demands(placements), c.IdleTime(placements)
	var uses []NodeUse
	for _, name := range sortedKeys(used) {
		node, _ := net.Node(name)
		if node.Endpoint {
			continue
		}
		use := NodeUse{Name: name, Demand: used[name].Peak(), Utilisation: Resources{}, Idle: idle[name]}
		for resource, amount := range use.Demand {
			if capacity := node.Capacity[resource]; capacity > 0 {
				use.Utilisation[resource] = amount / capacity
			}
		}
		uses = append(uses, use)
	}
	return uses
}

// LinkUses returns [Plan.Links] for placements. A stream into a reused operator
// counts only in the placement of its provider.
func (t Topology) LinkUses(placements []Placement, net Network) []LinkUse {
	used := t.linkRates(placements, net)
	if periods := periodsOf(placements); periods != nil {
		clear(used)
		for _, period := range withNew(periods, t.Calendar.Periods()...) {
			views := make([]Placement, len(placements))
			for i, p := range placements {
				views[i] = p.In(period)
			}
			for limit, use := range t.linkRates(views, net) {
				if use.Rate > used[limit].Rate {
					used[limit] = use
				}
			}
		}
	}
	uses := slices.DeleteFunc(slices.Collect(maps.Values(used)), func(use LinkUse) bool { return use.Rate == 0 })
	for i, use := range uses {
		if use.Capacity > 0 {
			uses[i].Utilisation = use.Rate / use.Capacity
		}
	}
	slices.SortFunc(uses, func(a, b LinkUse) int {
		return cmp.Or(cmp.Compare(b.Utilisation, a.Utilisation), cmp.Compare(a.String(), b.String()))
	})
	return uses
}

// linkRates adds up the flows of one period.
func (t Topology) linkRates(placements []Placement, net Network) map[Limit]LinkUse {
	used := map[Limit]LinkUse{}
	for _, p := range placements {
		for s := range p.ownStreams() {
			for _, flow := range s.Flows {
				for limit, capacity := range t.Limits(ends(net, flow)) {
					used[limit] = LinkUse{Limit: limit, Rate: used[limit].Rate + s.Rate*flow.Share, Capacity: capacity}
				}
			}
		}
	}
	return used
}
