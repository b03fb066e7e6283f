// Package roster answers questions about one snapshot of the members.
package roster

import (
	"cmp"
	"slices"
	"sort"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// Roster holds the members, sorted by name.
type Roster []gossip.Member

// Get returns a member.
func (r Roster) Get(name string) (gossip.Member, bool) {
	i, found := sort.Find(len(r), func(i int) int { return cmp.Compare(name, r[i].Name) }) // by index, since a member is large
	if !found {
		return gossip.Member{Name: name, State: gossip.Dead}, false
	}
	return r[i], true
}

// Alive reports whether a node can be asked things.
func (r Roster) Alive(name string) bool {
	m, _ := r.Get(name)
	return m.State == gossip.Alive
}

// Dead reports whether a node is dead or forgotten. One that is restarting is
// neither dead nor alive.
func (r Roster) Dead(name string) bool {
	m, _ := r.Get(name)
	return m.State == gossip.Dead
}

// Living returns the names of the members that are alive.
func (r Roster) Living() []string {
	names := make([]string, 0, len(r))
	for _, m := range r {
		if m.State == gossip.Alive {
			names = append(names, m.Name)
		}
	}
	return names
}

// Below returns the members whose agents lack a feature level. The dead count, since
// they may come back as they were.
func (r Roster) Below(level int) []string {
	var names []string
	for _, m := range r {
		if m.Metadata.Level < level {
			names = append(names, m.Name)
		}
	}
	return names
}

// Since returns the members whose agents have a feature level.
func (r Roster) Since(level int) []string {
	var names []string
	for _, m := range r {
		if m.Metadata.Level >= level {
			names = append(names, m.Name)
		}
	}
	return names
}

// Majority reports whether n nodes are more than half of the cluster.
func (r Roster) Majority(n int) bool { return 2*n > len(r) }

// Owner returns the node that re-optimises a query. It prefers the query's hosts
// as they were before any move under way, so that a move has one owner throughout.
func (r Roster) Owner(e catalog.Entry) string {
	return r.First(e.Name, e.HostsAtRest)
}

// Owns reports whether a node is a query's owner. Every agent asks that of every query, so
// it is quick for one that hosts none of it.
func (r Roster) Owns(node string, e catalog.Entry) bool {
	if !slices.Contains(e.HostsAtRest, node) && slices.ContainsFunc(e.HostsAtRest, r.Fit) {
		return false
	}
	return r.Owner(e) == node
}

// Fit reports whether a node is alive and can write.
func (r Roster) Fit(name string) bool {
	m, _ := r.Get(name)
	return m.State == gossip.Alive && !m.Metadata.DiskFailing
}

// First returns the node that ranks first for key, among preferred or else among
// all. It passes over those that are not alive or cannot write.
func (r Roster) First(key string, preferred []string) string {
	unfit := func(name string) bool { return !r.Fit(name) }
	fit := slices.DeleteFunc(slices.Clone(preferred), unfit)
	if len(fit) == 0 {
		fit = slices.DeleteFunc(r.Living(), unfit)
	}
	if len(fit) == 0 {
		return ""
	}
	return ledger.Rank(key, fit)[0]
}

// Node returns a member as the planner knows nodes. With RTT it makes the roster
// a [query.Network], as far as gossip knows it.
func (r Roster) Node(name string) (query.Node, bool) {
	m, known := r.Get(name)
	return m.Node(), known
}

// RTT returns the ms between two nodes' coordinates.
func (r Roster) RTT(a, b string) float64 {
	if a == b {
		return 0
	}
	from, _ := r.Get(a)
	to, _ := r.Get(b)
	return from.Coordinate.RTT(to.Coordinate)
}
