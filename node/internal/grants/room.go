package grants

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle/settle/query"
)

// Room returns what queries that hold held on a node may use there in all: what
// is free beside the others in total, and never less than they have. Taking on
// work stops at the headroom, but only an overload sheds it.
func Room(free query.Resources, total, held query.Usage) query.Usage {
	left := query.Usage{query.OtherPeriods: free}.Plus(-1, total.Plus(-1, held))
	return left.Combine(held, func(a, b float64) float64 { return max(a, b, 0) })
}

// Less returns room with each resource of cut lowered to held's peak less the cut.
func Less(room, held query.Usage, cut query.Resources) query.Usage {
	lowered := room.Plus(0, nil)
	peak := held.Peak()
	for period := range lowered {
		for resource, amount := range cut {
			lowered[period][resource] = min(lowered[period][resource], max(0, peak[resource]-amount))
		}
	}
	return lowered
}

// Limit returns what a node can bear, headroom included.
func Limit(n query.Node) query.Resources {
	n.Headroom = 0
	return n.Free()
}

// Tenant is a query on an overloaded node.
type Tenant struct {
	Query string
	// Held is its peak demand there, and Movable the part that is not pinned.
	Held, Movable query.Resources
	// Stuck says that its owner has found it nowhere to go, or has not acted.
	Stuck bool
	// Leaving says that a move under way takes some of it away.
	Leaving bool
}

// Shed chooses who gives up the excess, and how much each. It asks as few tenants
// as it can, so that one overload does not set every query moving. A stuck tenant
// is asked too, so that it keeps trying, and where that does not suffice all are,
// so that they report it.
func Shed(tenants []Tenant, excess query.Resources) map[string]query.Resources {
	cuts := map[string]query.Resources{}
	for _, resource := range slices.Sorted(maps.Keys(excess)) {
		ask := func(t Tenant, amount float64) {
			if cuts[t.Query] == nil {
				cuts[t.Query] = query.Resources{}
			}
			cuts[t.Query][resource] = amount
		}
		able := slices.DeleteFunc(slices.Clone(tenants), func(t Tenant) bool { return t.Stuck || t.Movable[resource] == 0 })
		slices.SortFunc(able, func(a, b Tenant) int {
			return cmp.Or(cmp.Compare(a.Movable[resource], b.Movable[resource]), cmp.Compare(a.Query, b.Query))
		})
		left := excess[resource]
		for left > 0 && len(able) > 0 {
			// The smallest that suffices, else the largest.
			i := slices.IndexFunc(able, func(t Tenant) bool { return t.Movable[resource] >= left })
			if i < 0 {
				i = len(able) - 1
			}
			ask(able[i], min(left, able[i].Movable[resource]))
			left -= able[i].Movable[resource]
			able = slices.Delete(able, i, i+1)
		}
		for _, t := range tenants {
			uncovered := left > query.Tolerance*excess[resource]
			if (t.Stuck || uncovered) && t.Held[resource] > 0 && cuts[t.Query][resource] == 0 {
				ask(t, min(excess[resource], cmp.Or(t.Movable[resource], t.Held[resource])))
			}
		}
	}
	return cuts
}

// Ration drops cuts, so that no more than half of the tenants that can leave do so at
// once. It is for a saturated node, where what each really uses is unknown: if all left,
// they would only saturate the next.
func Ration(tenants []Tenant, cuts map[string]query.Resources) {
	var able, leaving int
	for _, t := range tenants {
		if t.Leaving {
			leaving++
		}
		if t.Leaving || t.canMove() {
			able++
		}
	}
	left := max(1, able/2) - leaving
	full := left <= 0
	for _, t := range slices.SortedFunc(slices.Values(tenants), func(a, b Tenant) int { return cmp.Compare(a.Query, b.Query) }) {
		if cuts[t.Query] == nil || !t.canMove() || (t.Stuck && !full) || t.Leaving {
			continue
		}
		if left--; left < 0 {
			delete(cuts, t.Query)
		}
	}
}

func (t Tenant) canMove() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.Movable)), func(amount float64) bool { return amount > 0 })
}
