package catalog

import "slices"

// Every query that reads a shared operator holds it, and all upstream of it, in
// its own placement under the same ID. One of them, the keeper, says where it
// runs and the others follow. So the operator lasts exactly as long as a reader.

// reindex updates holders for a changed entry, and returns that query and all
// that share, or shared, an operator with it.
func (c *Catalog) reindex(before, after Entry) []string {
	affected := []string{after.Name}
	for _, id := range before.Live().ids() {
		others := slices.DeleteFunc(c.holders[id], func(name string) bool { return name == after.Name })
		affected = append(affected, others...)
		if c.holders[id] = others; len(others) == 0 {
			delete(c.holders, id)
		}
	}
	for _, id := range after.Live().ids() {
		affected = append(affected, c.holders[id]...)
		c.holders[id] = append(c.holders[id], after.Name)
		slices.Sort(c.holders[id])
	}
	slices.Sort(affected)
	return slices.Compact(affected)
}

func (p Placement) ids() []string {
	var ids []string
	for _, d := range p.Deployments() {
		for _, id := range d.IDs {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Holders returns the queries whose live placement has an operator, by name.
func (c *Catalog) Holders(id string) []Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entries := make([]Entry, len(c.holders[id]))
	for i, name := range c.holders[id] {
		entries[i] = c.entries[name]
	}
	return entries
}

// Keeper returns the query that says where an operator runs: the first that has
// it as its own, else the first that reuses it, else the first that is leaving it.
func (c *Catalog) Keeper(id string) (keeper Entry, ok bool) {
	holders := c.Holders(id)
	if len(holders) == 1 {
		return holders[0], true
	}
	const leaves, reuses, owns = 1, 2, 3
	best := 0
	for _, e := range holders {
		claim := leaves
		if op, has := e.Stored.Current.Find(id); has && op.Reuses == "" {
			claim = owns
		} else if has {
			claim = reuses
		}
		if claim > best {
			keeper, best = e, claim
		}
	}
	return keeper, best > 0
}

// Keeps reports whether a query is an operator's keeper.
func (c *Catalog) Keeps(name, id string) bool {
	keeper, ok := c.Keeper(id)
	return ok && keeper.Name == name
}
