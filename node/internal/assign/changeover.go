package assign

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// A switch's marks follow the query's old streams between its own operators. Where
// it starts or stops reading a shared operator, that one must learn at which event to
// open or close the stream. So marks also pass through all that the query shares, from
// the sources on, and along its new streams out of it.

// changeovers returns the part that the node's share of an operator plays in those.
func (v View) changeovers(id string) []api.Changeover {
	var all []api.Changeover
	for _, holder := range v.Catalog.Holders(id) {
		p := holder.Live().Now()
		if p.Phase != api.Switch {
			continue
		}
		before, after := v.borrowed(holder.Name, p.Previous), v.borrowed(holder.Name, p.Current)
		if maps.Equal(before, after) {
			continue
		}
		path := edges(p.Current, func(fromID, _ string) bool { return after[fromID] })
		for _, e := range edges(p.Previous, func(fromID, toID string) bool { return before[fromID] && before[toID] }) {
			if !slices.ContainsFunc(path, e.joinsSame) {
				path = append(path, e)
			}
		}
		c := api.Changeover{Query: holder.Name, Epoch: p.Current.Epoch}
		for _, e := range path {
			switch id {
			case e.toID:
				c.Inputs = append(c.Inputs, api.Input{ID: e.fromID, From: e.From, Nodes: v.liveHosts(e.fromID)})
			case e.fromID:
				for _, node := range v.liveHosts(e.toID) {
					c.Readers = append(c.Readers, api.Reader{ID: e.toID, Peer: v.peer(node)})
				}
			}
		}
		if c.Inputs != nil || c.Readers != nil {
			all = append(all, c)
		}
	}
	return all
}

// borrowed returns the IDs in a query's deployment that another query keeps.
func (v View) borrowed(name string, d *catalog.Deployment) map[string]bool {
	ids := map[string]bool{}
	for _, id := range d.IDs {
		if !v.Catalog.Keeps(name, id) {
			ids[id] = true
		}
	}
	return ids
}

// hosts returns the nodes of an operator before and after its keeper's move.
func (v View) hosts(id string) []string {
	keeper, _ := v.Catalog.Keeper(id)
	p := keeper.Live().Now()
	nodes := append(append([]string{}, find(p.Previous, id).nodes()...), find(p.Current, id).nodes()...)
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (v View) liveHosts(id string) []string { return slices.DeleteFunc(v.hosts(id), v.Roster.Dead) }

// replacement returns the ID of the shared operator that computes, in next, what op or
// the operator that it is a part of did.
func replacement(op version, next *catalog.Deployment) string {
	// An operator that has only been given a signature computes what it did.
	spec := op.in.Spec
	spec.Operators = slices.Clone(spec.Operators)
	for i, old := range spec.Operators {
		spec.Operators[i].Signature = cmp.Or(old.Signature, next.Declared(query.PlacedOperator{Name: old.Name}).Signature)
	}
	fingerprint := spec.Fingerprints()[op.in.Declared(op.PlacedOperator).Name]
	if fingerprint == "" {
		return ""
	}
	prints := next.Spec.Fingerprints()
	for _, other := range next.Placed().Operators {
		if other.Reuses != "" && other.StepOf == "" && prints[next.Declared(other).Name] == fingerprint {
			return next.IDs[other.Name]
		}
	}
	return ""
}
