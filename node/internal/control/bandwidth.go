package control

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/query"
)

func (c *Controller) network() network.View { return network.Of(c.roster(), c.Catalog) }

// withOverloads adds the overloads of limits to a query's needs.
func withOverloads(needs []need, links []query.LinkUse, d *catalog.Deployment) []need {
	if len(links) == 0 {
		return needs
	}
	i := slices.IndexFunc(needs, func(n need) bool { return n.cause == catalog.Overload })
	if i < 0 {
		i, needs = len(needs), append(needs, need{cause: catalog.Overload, spec: d.Spec})
	}
	for _, link := range links {
		needs[i].limits = append(needs[i].limits, link.Limit)
		needs[i].reason = strings.TrimPrefix(needs[i].reason+"; "+network.Describe(link), "; ")
	}
	return needs
}

// ports returns the nodes whose ports are among a need's limits.
func (n need) ports() (nodes []string) {
	for _, limit := range n.limits {
		if limit.Kind == query.PortIn || limit.Kind == query.PortOut {
			nodes = append(nodes, limit.From+limit.To)
		}
	}
	return nodes
}

// stillOverloaded returns those of a need's limits that the query has yet to relieve.
func (c *Controller) stillOverloaded(j job) []query.Limit {
	if len(j.need.limits) == 0 {
		return nil
	}
	v := c.network()
	overloads, held := v.Overloads(), v.Held(j.entry.Live().Current)
	return slices.DeleteFunc(slices.Clone(j.need.limits), func(limit query.Limit) bool {
		return held[limit].Rate == 0 || !slices.ContainsFunc(overloads, func(link query.LinkUse) bool { return link.Limit == limit })
	})
}

// topology returns the network as the planner should see it: with the jitter that has been
// measured, and with the bandwidth that other queries leave.
func (s *scheduler) topology(l relaxation) query.Topology {
	t := s.measuredTopology()
	if !s.view.Limited() || s.alone {
		return t
	}
	own, taken := s.ownLinks(), s.bookings()
	t.Room = make(map[query.Limit]float64, len(taken))
	for limit, link := range taken {
		held := own[limit].Rate
		room := max(0, link.Capacity-(link.Rate-held))
		switch asked := slices.Contains(s.shedding, limit); {
		case s.room != nil:
			room = bytesPerSecond(s.room(sequence.Place{Limit: limit}))
		case l == growing: // What runs is booked as it is, and any overload is then cured as one.
			room = max(room, maxRate)
		case !asked || l == tolerant:
			room = max(room, held)
		case l == bearable: // Where no query can make up for the excess alone, several together may.
			room = max(room, held/2)
		}
		t.Room[limit] = room
	}
	return t
}

// ownLinks returns what the scheduler's queries hold of the limits.
func (s *scheduler) ownLinks() network.Use {
	own := network.Use{}
	if s.view.Limited() {
		for _, name := range s.names() {
			own.Add(1, s.view.Held(s.Catalog.Entry(name).Live().Deployments()...))
		}
	}
	return own
}

// maxRate is more bytes per second than any stream has.
const maxRate = 1e18

// linkRequests returns, by arbiter, what to reserve of the limits of which next takes more
// than the query holds.
func (c *Controller) linkRequests(e catalog.Entry, next *catalog.Deployment) map[string][]query.LinkUse {
	v := c.network()
	if !v.Limited() {
		return nil
	}
	requests, held := map[string][]query.LinkUse{}, v.Held(e.Live().Deployments()...)
	for link := range maps.Values(v.Held(next)) {
		if query.Exceeds(link.Rate, held[link.Limit].Rate) {
			for _, node := range slices.DeleteFunc(v.Arbiters(link.Limit), v.Dead) {
				requests[node] = append(requests[node], link)
			}
		}
	}
	return requests
}
