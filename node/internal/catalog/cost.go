package catalog

// measurement is what a deployment's streams cost at the RTTs of a later review.
type measurement struct {
	Epoch   uint64  `json:"epoch"`
	Traffic float64 `json:"traffic"`
}

// Traffic returns what a running query's streams cost, as its owner last said.
func (e Entry) Traffic() float64 {
	if d := e.Stored.Current; e.measured.Epoch != d.Epoch {
		return d.Plan.Breakdown.Traffic
	}
	return e.measured.Traffic
}

// NoteTraffic says what a running query's streams cost now.
func (w Writer) NoteTraffic(e Entry, traffic float64) error {
	held, _ := w.Ledger.Get(key(trafficKind, e.Name))
	return put(w, key(trafficKind, e.Name), held.Version, measurement{e.Stored.Current.Epoch, traffic})
}

// Tenants counts the queries that are placed on a node, and so share its price.
func (c *Catalog) Tenants(node string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tenants[node]
}

// recount updates tenants for a changed entry.
func (c *Catalog) recount(before, after Entry) {
	for _, node := range before.Live().Current.Hosts() {
		c.tenants[node]--
	}
	for _, node := range after.Live().Current.Hosts() {
		c.tenants[node]++
	}
}
