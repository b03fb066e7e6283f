package catalog

import (
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// Priority returns that of the latest spec.
func (e Entry) Priority() int {
	if e.Spec == nil {
		return 0
	}
	return e.Spec.Priority
}

// Above returns the queries of a higher priority, in no fixed order.
func (c *Catalog) Above(priority int) (entries []Entry) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, e := range c.entries {
		if e.Spec != nil && e.Spec.Priority > priority {
			entries = append(entries, e)
		}
	}
	return entries
}

// Displaced is what a query ran when it was stopped, so that it can return as that.
type Displaced struct {
	By string `json:"by"`
	// These are the deployment's.
	Intent ledger.Version `json:"intent"`
	Digest uint64         `json:"digest"`
	Spec   query.Query    `json:"spec"`
}

// Displaced returns what the query ran, if it has been displaced and not deleted since.
func (e Entry) Displaced() *Displaced {
	if d := e.Stored.Displaced; d != nil && e.deleted.Compare(d.Intent) < 0 {
		return d
	}
	return nil
}

// Reason words why the query does not run. The Flink adapter knows it by its first two words.
func (d *Displaced) Reason() string {
	return "displaced by query " + d.By + ", which has a higher priority"
}
