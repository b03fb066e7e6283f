package network

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// The ledger says what is booked of a limit, but an owner cannot see what another is about
// to publish. So before it publishes more traffic, it reserves that with the limit's arbiters.

// arbiters is how many nodes keep the budget of a site. Each has to agree, so two owners
// whose views of the site differ by a node or two still meet at one of them.
const arbiters = 3

// Arbiters returns the nodes that keep a limit's budget: a port's own node, and else some of
// the site that the flows leave or, for a downlink, enter. For a site with no living node,
// as that of an endpoint may be, they are from the whole cluster.
func (v View) Arbiters(limit query.Limit) []string {
	name := cmp.Or(limit.From, limit.To)
	if limit.Kind == query.PortIn || limit.Kind == query.PortOut {
		return []string{name}
	}
	// A node whose disk fails learns of no placement.
	unfit := func(node string) bool { return !v.Fit(node) }
	nodes := slices.DeleteFunc(v.LivingAt(name), unfit)
	if len(nodes) == 0 {
		nodes = ledger.Rank(name, slices.DeleteFunc(v.Living(), unfit))
	}
	return nodes[:min(arbiters, len(nodes))]
}

// Budget is an arbiter's account of the bandwidth that owners have reserved and have yet to
// publish. Its caller serialises access.
type Budget map[grants.Reservation]reserved

type reserved struct {
	links   []query.LinkUse
	expires time.Time
}

// Reserve sets aside all that a query is to send through some limits, unless that overbooks one.
// The view's catalog must stand still, since a placement in it ends its reservation.
func (b Budget) Reserve(v View, r grants.Reservation, links []query.LinkUse, now time.Time) error {
	maps.DeleteFunc(b, func(other grants.Reservation, held reserved) bool {
		return now.After(held.expires) || v.catalog.Entry(other.Query).Stored.Epoch >= other.Epoch
	})
	claims := map[string]Use{r.Query: nil}
	for other := range b {
		claims[other.Query] = nil
	}
	others := v.Booked()
	for name := range claims {
		claims[name] = v.Held(v.catalog.Entry(name).Live().Deployments()...)
		others.Add(-1, claims[name])
	}
	for other, held := range b {
		claims[other.Query].cover(held.links)
	}
	for name, claim := range claims {
		if name != r.Query {
			others.Add(1, claim)
		}
	}
	for _, link := range links {
		total := others[link.Limit].Rate + link.Rate
		if query.Exceeds(link.Rate, claims[r.Query][link.Limit].Rate) && query.Exceeds(total, link.Capacity) {
			return fmt.Errorf("finds %s short by %s", link.Limit, megabytes(total-link.Capacity))
		}
	}
	b[r] = reserved{links, now.Add(grants.ReservationLife)}
	return nil
}

func megabytes(rate float64) string { return fmt.Sprintf("%.3g MB/s", rate/1e6) }
