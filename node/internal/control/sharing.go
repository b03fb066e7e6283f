package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// running returns a query's placement with its shared operators as their keepers
// have them, and how that differs from what is stored, if it does.
func (c *Controller) running(e catalog.Entry) (p query.Placement, change string) {
	d := e.Live().Current
	p = d.Placed()
	stored := p.Operators
	p.Operators = make([]query.PlacedOperator, 0, len(stored))
	for _, op := range stored {
		id := d.IDs[op.Name]
		keeper, ok := c.Catalog.Keeper(id)
		kept, has := keeper.Live().Current.Find(id)
		switch {
		case !ok || !has || (keeper.Name == e.Name && kept.Name != op.Name):
		case keeper.Name == e.Name:
			if op.Reuses != "" {
				op.Reuses, change = "", fmt.Sprintf("takes over shared operator %s from %s", op.Name, op.Reuses)
			}
		case keeper.Stored.Current.Spec.Fingerprints()[kept.Name] != d.Spec.Fingerprints()[op.Name]:
			change = fmt.Sprintf("query %s has changed shared operator %s", keeper.Name, op.Name)
			continue
		case keeper.Moving() && keeper.Stored.Phase != api.Stop && op.Reuses != "": // follows once the state has moved
		case op.Reuses != keeper.Name+"/"+kept.Name || !catalog.SameHosting(op, kept):
			op.Reuses, op.Shares, op.Slots = keeper.Name+"/"+kept.Name, kept.Shares, kept.Slots
			change = "follows shared operator " + op.Reuses
		}
		p.Operators = append(p.Operators, op)
	}
	return p, change
}

// deliverKeepers tells a query's hosts what has become of the queries that it reuses
// from. Until they know, they count an inherited operator as another's, and the
// query would move it for lack of room.
func (c *Controller) deliverKeepers(ctx context.Context, e catalog.Entry) {
	told := map[string]bool{"": true, e.Name: true}
	for _, op := range e.Stored.Current.Placed().Operators {
		if keeper, _, _ := strings.Cut(op.Reuses, "/"); !told[keeper] {
			told[keeper] = true
			c.Deliver(ctx, keeper, e.Stored.Hosts())
		}
	}
}

// providers returns the other queries that run something which specs could reuse.
func (c *Controller) providers(specs []query.Query) map[string]catalog.Entry {
	wanted := map[string]bool{}
	for _, spec := range specs {
		for _, op := range spec.Operators {
			if op.Signature != "" {
				wanted[op.Signature] = true
			}
		}
	}
	providers := map[string]catalog.Entry{}
	if len(wanted) == 0 {
		return providers
	}
	for _, e := range c.Catalog.Entries() {
		if d := e.Live().Current; d != nil && slices.ContainsFunc(d.Spec.Operators, func(op query.Operator) bool { return wanted[op.Signature] }) {
			providers[e.Name] = e
		}
	}
	for _, spec := range specs {
		delete(providers, spec.Name)
	}
	return providers
}

// readers returns the streams by which other queries read the operators that e
// keeps and that spec leaves as they are.
func (c *Controller) readers(e catalog.Entry, spec query.Query, r roster.Roster) []optimize.Reader {
	d := e.Live().Current
	var readers []optimize.Reader
	for _, op := range d.Placed().Operators {
		id := d.IDs[op.Name]
		holders := c.Catalog.Holders(id)
		if len(holders) < 2 || !c.Catalog.Keeps(e.Name, id) || spec.Fingerprints()[op.Name] != d.Spec.Fingerprints()[op.Name] {
			continue
		}
		for _, holder := range holders {
			other := holder.Live().Current
			for _, s := range other.Placed().Streams {
				if holder.Name == e.Name || other.IDs[s.From] != id || !c.Catalog.Keeps(holder.Name, other.IDs[s.To]) {
					continue
				}
				to, _ := other.Find(other.IDs[s.To])
				shares := maps.Clone(to.Shares)
				maps.DeleteFunc(shares, func(node string, _ float64) bool { return r.Dead(node) })
				key := other.Declared(to).Key
				readers = append(readers, optimize.Reader{
					Of: e.Name + "/" + op.Name, Rate: s.Rate, Shares: shares, Shuffle: key != "" && key != d.Declared(op).Key,
					SlackMs: slackMs(holder),
				})
			}
		}
	}
	return readers
}

// identify returns the ID of each operator of next, which is to follow e's deployment.
func (c *Controller) identify(e catalog.Entry, next *catalog.Deployment, providers map[string]catalog.Entry) map[string]string {
	ids := map[string]string{}
	for _, op := range next.Placed().Operators {
		if op.Reuses == "" {
			ids[op.Name] = c.ownID(e, next, op.Name)
		}
	}
	for _, op := range next.Placed().Operators {
		switch provider, name, _ := strings.Cut(op.Reuses, "/"); provider {
		case "":
		case e.Name:
			ids[op.Name] = ids[name]
		default:
			ids[op.Name] = providers[provider].Stored.Current.IDs[name]
		}
	}
	return ids
}

// ownID keeps an operator's ID, unless other queries go on using that for what
// the operator no longer is.
func (c *Controller) ownID(e catalog.Entry, next *catalog.Deployment, name string) string {
	if d := e.Live().Current; d != nil {
		id := d.IDs[name]
		holder, _ := d.Find(id)
		alone := len(c.Catalog.Holders(id)) == 1
		if holder.Name == name && c.Catalog.Keeps(e.Name, id) && (alone || d.Spec.Fingerprints()[name] == next.Spec.Fingerprints()[name]) {
			return id
		}
	}
	id := e.Name + "." + name
	if len(c.Catalog.Holders(id)) > 0 {
		id = fmt.Sprintf("%s~%d", id, next.Epoch)
	}
	return id
}
