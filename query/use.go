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
				for node, share := range op.Shares {
					used[node] = used[node].Add(share, op.Demand)
				}
			}
		}
	}
	return used
}

// NodeUses returns [Plan.Nodes] for placements.
func NodeUses(placements []Placement, net Network) []NodeUse {
	used := Demands(placements)
	var uses []NodeUse
	for _, name := range sortedKeys(used) {
		node, _ := net.Node(name)
		if node.Endpoint {
			continue
		}
		use := NodeUse{Name: name, Demand: used[name].Peak(), Utilisation: Resources{}}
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
