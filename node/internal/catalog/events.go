package catalog

import "github.com/settle/settle/api"

// Events are what befalls a node or a query. They have registers of their own, since
// the side of a partition that sees one may not be entitled to write the placement.

// Down reports whether the history last had a node, or else a query, as dead or degraded.
func (c *Catalog) Down(node, query string) bool {
	events := c.events(node, query)
	return len(events) > 0 && events[len(events)-1].Action != api.ActionRecover
}

func (c *Catalog) events(node, query string) []api.Decision {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if node != "" {
		return c.nodeEvents[node]
	}
	return c.entries[query].events
}

// NoteEvent adds to the history of an event's node or query.
func (w Writer) NoteEvent(c *Catalog, event api.Decision) error {
	register := key(queryEventsKind, event.Query)
	if event.Node != "" {
		register = key(nodeEventsKind, event.Node)
	}
	held, _ := w.Ledger.Get(register)
	return put(w, register, held.Version, latest(c.events(event.Node, event.Query), event))
}
