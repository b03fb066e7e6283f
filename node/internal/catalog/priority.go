package catalog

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

// Displacement words why a displaced query does not run.
func (p Placement) Displacement() string {
	return "displaced by query " + p.DisplacedBy + ", which has a higher priority"
}
