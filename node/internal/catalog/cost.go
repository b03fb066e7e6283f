package catalog

// measurement is what a deployment's streams cost, and its delay, at the RTTs of a later review.
type measurement struct {
	Epoch   uint64  `json:"epoch"`
	Traffic float64 `json:"traffic"`
	DelayMs float64 `json:"delay_ms,omitempty"`
}

// Traffic returns what a running query's streams cost, as its owner last said.
func (e Entry) Traffic() float64 {
	if d := e.Stored.Current; e.measured.Epoch != d.Epoch {
		return d.Plan.Breakdown.Traffic
	}
	return e.measured.Traffic
}

// DelayMs returns a running query's delay, as its owner last said.
func (e Entry) DelayMs() float64 {
	if d := e.Stored.Current; e.measured.Epoch != d.Epoch {
		return d.Placed().DelayMs
	}
	return e.measured.DelayMs
}

// NoteMeasurement says what a running query's streams cost now, and how long they take.
func (w Writer) NoteMeasurement(e Entry, traffic, delayMs float64) error {
	held, _ := w.Ledger.Get(key(trafficKind, e.Name))
	return put(w, key(trafficKind, e.Name), held.Version, measurement{e.Stored.Current.Epoch, traffic, delayMs})
}

// Tenants counts the queries that are placed on a node, and so share its price.
func (c *Catalog) Tenants(node string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tenants[node]
}

// recount updates tenants for a changed entry.
func (c *Catalog) recount(before, after Entry) {
	for sign, d := range map[int]*Deployment{-1: before.Live().Current, 1: after.Live().Current} {
		for _, idle := range d.idle() {
			c.idle[idle] += sign
		}
		for _, node := range d.Hosts() {
			c.tenants[node] += sign
		}
	}
}
