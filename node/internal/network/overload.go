package network

import (
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/query"
)

// Overloads returns the limits that carry more than they can bear. A port can bear its
// headroom too, so that noise in its load does not move work.
func (v View) Overloads() []query.LinkUse {
	v.bearable = true
	return slices.DeleteFunc(v.Links(), func(link query.LinkUse) bool { return !query.Exceeds(link.Rate, link.Capacity) })
}

// Describe words an overload.
func Describe(link query.LinkUse) string {
	return fmt.Sprintf("%s is overloaded by %s", link.Limit, megabytes(link.Rate-link.Capacity))
}

const (
	// settling is how long an overload has to last. An agent may hear of a placement
	// before it hears of the removal that made room for it.
	settling = 3 * time.Second
	// noticePeriod is how long the queries that are asked first have, before all are
	// asked. Their owners may be cut off.
	noticePeriod = 30 * time.Second
)

// Watch remembers since when each limit has been overloaded.
type Watch map[query.Limit]time.Time

// Shed returns, by query, the overloads that it is asked to relieve: as few queries as will
// do. Every agent comes to the same answer, so owners need no alarm.
func (w Watch) Shed(v View, now time.Time) map[string][]query.LinkUse {
	overloads := v.Overloads()
	for limit := range w {
		if !slices.ContainsFunc(overloads, func(link query.LinkUse) bool { return link.Limit == limit }) {
			delete(w, limit)
		}
	}
	if len(overloads) == 0 {
		return nil
	}
	tenants := map[query.Limit][]grants.Tenant{}
	for _, e := range v.catalog.Entries() {
		for limit, link := range v.Held(e.Live().Current) {
			rate := query.Resources{"": link.Rate}
			tenants[limit] = append(tenants[limit], grants.Tenant{Query: e.Name, Held: rate, Movable: rate, Stuck: e.Blocked(catalog.Overload)})
		}
	}
	asked := map[string][]query.LinkUse{}
	for _, link := range overloads {
		if w[link.Limit].IsZero() {
			w[link.Limit] = now
		}
		lasted := now.Sub(w[link.Limit])
		cuts := grants.Shed(tenants[link.Limit], query.Resources{"": link.Rate - link.Capacity})
		for _, t := range tenants[link.Limit] {
			if lasted > noticePeriod || (lasted >= settling && cuts[t.Query] != nil) {
				asked[t.Query] = append(asked[t.Query], link)
			}
		}
	}
	return asked
}
