package network

import (
	"cmp"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// Use is the bytes per second that flow through each limit, beside its capacity.
type Use map[query.Limit]query.LinkUse

// Links returns how full the limits are once the moves under way are over, fullest first.
func (v View) Links() []query.LinkUse {
	if !v.Limited() {
		return nil
	}
	var placements []query.Placement
	for _, e := range v.catalog.Entries() {
		placements = append(placements, e.Live().Current.Placed())
	}
	return v.Topology.LinkUses(placements, v)
}

// Held returns what one query's deployments take. A move switches each event from the old
// route to the new, and may be undone, so it takes the larger of the two and not the sum.
func (v View) Held(deployments ...*catalog.Deployment) Use {
	held := Use{}
	for _, d := range deployments {
		held.cover(v.Topology.LinkUses([]query.Placement{d.Placed()}, v))
	}
	return held
}

// Booked returns what all queries hold.
func (v View) Booked() Use {
	booked := Use{}
	booked.cover(v.Links())
	for name := range v.catalog.Moving() {
		p := v.catalog.Entry(name).Live()
		booked.Add(1, v.Held(p.Deployments()...))
		booked.Add(-1, v.Held(p.Current))
	}
	return booked
}

func (u Use) cover(links []query.LinkUse) {
	for _, link := range links {
		if link.Rate >= u[link.Limit].Rate {
			u[link.Limit] = link
		}
	}
}

// Add adds factor x other to u.
func (u Use) Add(factor float64, other Use) {
	for limit, link := range other {
		link.Rate = u[limit].Rate + factor*link.Rate
		u[limit] = link
	}
}

// Fullness returns u on the limits that a query takes something of, fullest first.
func (u Use) Fullness(held Use) (links []query.LinkUse) {
	for limit := range held {
		link := u[limit]
		if link.Utilisation = 0; link.Capacity > 0 {
			link.Utilisation = link.Rate / link.Capacity
		}
		links = append(links, link)
	}
	slices.SortFunc(links, func(a, b query.LinkUse) int {
		return cmp.Or(cmp.Compare(b.Utilisation, a.Utilisation), cmp.Compare(a.String(), b.String()))
	})
	return links
}
