// Package network is the network as one agent knows it: where nodes and endpoints are,
// what limits bandwidth, and how much of that the placements take. It does no I/O.
package network

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

// View is a [query.Network], with the RTTs of coordinates.
type View struct {
	roster.Roster
	Topology query.Topology
	catalog  *catalog.Catalog
	// bearable has the ports offer their headroom too.
	bearable bool
}

// Of returns the view that the members and the catalog give. While an agent is too old
// for sites and links, these are not in force, since the queries that it owns would break them.
func Of(r roster.Roster, c *catalog.Catalog) View {
	v := View{Roster: r, catalog: c}
	if v.Topology, _ = c.Topology(); !v.Topology.IsZero() && len(r.Below(gossip.LevelNetwork)) > 0 {
		v.Topology = query.Topology{Calendar: v.Topology.Calendar}
	}
	return v
}

// Endpoint returns an endpoint, unless a node has come to have its name.
func (v View) Endpoint(name string) (catalog.Endpoint, bool) {
	e, defined := v.catalog.Endpoints()[name]
	_, isNode := v.Get(name)
	e.Site = cmp.Or(e.Site, name)
	return e, defined && !isNode
}

// Endpoints returns them all as a cluster file has them.
func (v View) Endpoints() (endpoints []query.Endpoint) {
	for _, name := range slices.Sorted(maps.Keys(v.catalog.Endpoints())) {
		if e, defined := v.Endpoint(name); defined {
			endpoints = append(endpoints, query.Endpoint{Name: name, Site: e.Site})
		}
	}
	return endpoints
}

// Node returns a member or an endpoint, as the planner knows nodes.
func (v View) Node(name string) (query.Node, bool) {
	n, known := v.Roster.Node(name)
	if v.bearable {
		n.Headroom = 0
	}
	if known {
		return n, true
	}
	if e, defined := v.Endpoint(name); defined {
		return query.Node{Name: name, Site: e.Site, Endpoint: true}, true
	}
	return n, false
}

// Limited reports whether anything limits bandwidth.
func (v View) Limited() bool { return !v.Topology.IsZero() || slices.ContainsFunc(v.Roster, hasPorts) }

func hasPorts(m gossip.Member) bool {
	_, in := m.Metadata.Capacity[query.NetIn]
	_, out := m.Metadata.Capacity[query.NetOut]
	return in || out
}

// LivingAt returns the nodes of a site that are alive, in an order on which agents agree.
func (v View) LivingAt(site string) []string {
	return ledger.Rank(site, slices.DeleteFunc(v.Living(), func(name string) bool {
		n, _ := v.Node(name)
		return n.Site != site
	}))
}

// Warnings says what of the agents' configs is not in force, and why.
func (v View) Warnings() []string {
	stated, conflicts := v.catalog.Topology()
	warnings := slices.Clone(conflicts)
	for _, m := range v.Roster {
		if _, hidden := v.catalog.Endpoints()[m.Name]; hidden {
			warnings = append(warnings, fmt.Sprintf("node %s hides the endpoint of that name; rename one of them", m.Name))
		}
	}
	older := strings.Join(v.Below(gossip.LevelNetwork), ", ")
	if older == "" {
		return warnings
	}
	tooOld := func(what string) {
		warnings = append(warnings, fmt.Sprintf("the agent on %s is too old for %s; upgrade it, or forget it if it is dead", older, what))
	}
	if !stated.IsZero() {
		tooOld("sites and links, so their limits and prices are not in force")
	}
	if slices.ContainsFunc(v.Roster, hasPorts) {
		tooOld("net_in and net_out, so the queries that it owns ignore them")
	}
	spaces, _ := v.catalog.Spaces()
	for _, objective := range spaces {
		if objective.Jitter > 0 {
			tooOld("jitter, so the queries that it owns ignore it")
			break
		}
	}
	return warnings
}
