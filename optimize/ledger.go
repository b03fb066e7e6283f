package optimize

// ledger records what the jobs sketched so far have taken of each node.
type ledger struct {
	view *view
	used map[int][]float64
}

func (v *view) newLedger() *ledger { return &ledger{view: v, used: map[int][]float64{}} }

// price returns what it would add to use a node.
func (l *ledger) price(id int) float64 {
	r := l.view.region
	if _, used := l.used[id]; used || r.pinned[id] || r.paid[id] {
		return 0
	}
	return l.view.node(id).Price
}

func (l *ledger) fit(demand []float64, id int) float64 {
	if len(l.view.region.members(id)) > 1 {
		return fit(demand, l.view.host(id).free, nil) // another member has room
	}
	return fit(demand, l.view.host(id).free, l.used[id])
}

func (l *ledger) add(d *design) {
	for i, parts := range d.parts {
		x := &d.circuit.Vertices[i]
		if _, borrowed := d.borrowed[x.Name]; borrowed {
			continue
		}
		for _, p := range parts {
			if _, used := l.used[p.node]; !used {
				l.used[p.node] = make([]float64, len(l.view.dimensions))
			}
			addScaled(l.used[p.node], l.view.demand(x), p.fraction)
		}
	}
}

// misfits counts a sketched design's own vertices that are on a node without room for them.
func (l *ledger) misfits(d *design) int {
	count := 0
	for i, parts := range d.parts {
		x := &d.circuit.Vertices[i]
		if _, borrowed := d.borrowed[x.Name]; !borrowed && x.Demand != nil && !holds(x, l.fit(l.view.demand(x), parts[0].node)) {
			count++
		}
	}
	return count
}
