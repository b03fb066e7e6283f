package control

import (
	"maps"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/query"
)

// pending is changes that a plan counts on, and that have yet to be made: those of the earlier
// queries of a dry run, or of a schedule.
type pending struct {
	// taken is the room that they would take on each node, less what they would free.
	taken   map[string]query.Usage
	tenants map[string]int
	entries map[string]catalog.Entry
	links   network.Use
}

func newPending() pending {
	return pending{map[string]query.Usage{}, map[string]int{}, map[string]catalog.Entry{}, network.Use{}}
}

func (p pending) clone() pending {
	c := newPending()
	maps.Copy(c.taken, p.taken)
	maps.Copy(c.tenants, p.tenants)
	maps.Copy(c.entries, p.entries)
	maps.Copy(c.links, p.links)
	return c
}

// apply returns entries with the changes made, and with the queries that these add.
func (p pending) apply(entries []catalog.Entry) []catalog.Entry {
	entries = slices.DeleteFunc(entries, func(e catalog.Entry) bool { _, changed := p.entries[e.Name]; return changed })
	for _, name := range slices.Sorted(maps.Keys(p.entries)) {
		entries = append(entries, p.entries[name])
	}
	return entries
}

// add has a query go to next.
func (p pending) add(v network.View, e catalog.Entry, next *catalog.Deployment) {
	if imagined, changed := p.entries[e.Name]; changed {
		e = imagined
	}
	for sign, d := range map[int]*catalog.Deployment{-1: e.Stored.Current, 1: next} {
		p.links.Add(float64(sign), v.Held(d))
		for _, node := range d.Hosts() {
			p.taken[node] = p.taken[node].Plus(float64(sign), claims(d, node).Sum())
			p.tenants[node] += sign
		}
	}
	p.entries[e.Name] = catalog.Entry{Name: e.Name, Spec: &next.Spec, Stored: catalog.Placement{Current: next}}
}

// finish makes the moves of some waves.
func (p pending) finish(v network.View, waves [][]sequence.Move) {
	for _, m := range slices.Concat(waves...) {
		p.add(v, catalog.Entry{Name: m.Query, Stored: catalog.Placement{Current: m.From.Deployment}}, m.To.Deployment)
	}
}

// stop ends some queries. An operator that another query reads runs on.
func (p pending) stop(v network.View, c *catalog.Catalog, entries []catalog.Entry) {
	for _, e := range entries {
		p.entries[e.Name] = catalog.Entry{Name: e.Name}
	}
	stays := func(holder catalog.Entry) bool {
		imagined, changed := p.entries[holder.Name]
		return !changed || imagined.Stored.Current != nil
	}
	for _, e := range entries {
		d := e.Stored.Current
		p.links.Add(-1, v.Held(d))
		for _, node := range d.Hosts() {
			freed := d.Claims(node, func(op query.PlacedOperator) bool {
				return op.Reuses == "" && !slices.ContainsFunc(c.Holders(d.IDs[op.Name]), stays)
			})
			p.taken[node] = p.taken[node].Plus(-1, freed.Sum())
			p.tenants[node]--
		}
	}
}
