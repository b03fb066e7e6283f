package damping

import (
	"maps"
	"slices"
	"time"
)

// Event is what a decision on a query means for the penalties.
type Event struct {
	// Moved says that the query moves without being asked to, and Saturated that it
	// leaves a saturated host.
	Moved, Saturated bool
	RolledBack       bool
	// Failed lists the nodes that work has to leave, or could not start on.
	Failed []string
	// Redeclared says that the query's spec is new, so that its earlier
	// moves say nothing about it.
	Redeclared bool
}

// Record is a query's penalties, and those of the nodes that have failed it. It travels
// with the query's placement, since a move usually gives the query another owner.
type Record struct {
	Gain       Penalty            `json:"gain,omitzero"`
	Saturation Penalty            `json:"saturation,omitzero"`
	Rollback   Penalty            `json:"rollback,omitzero"`
	Nodes      map[string]Penalty `json:"nodes,omitempty"`
}

// Penalty is a factor, and how long before its record the last setback was. An age,
// unlike a time, means the same on every clock.
type Penalty struct {
	Factor float64       `json:"factor"`
	Age    time.Duration `json:"age_ns"`
}

func (p penalty) written(halfLife time.Duration, now time.Time) Penalty {
	if p.level(halfLife, now) == 1 {
		return Penalty{}
	}
	return Penalty{p.factor, now.Sub(p.at)}
}

func (p Penalty) read(at time.Time) penalty { return penalty{min(p.Factor, ceiling), at.Add(-p.Age)} }

// After returns a query's record as an event would leave it. It takes effect once it is
// adopted, so a decision that comes to nothing counts against nobody.
func (d *Damper) After(query string, e Event, now time.Time) Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := d.queries[query]
	if e.Redeclared {
		q.gain, q.saturation = penalty{}, penalty{}
	}
	if e.Moved {
		q.gain = q.gain.raised(false, d.gainHalfLife, now)
	}
	// All that one overload or crash sets moving is a single setback.
	if e.Saturated {
		fresh := slices.ContainsFunc(e.Failed, func(node string) bool { return !d.bars(node, now) })
		q.saturation = q.saturation.raised(!fresh, saturationHalfLife, now)
	}
	if e.RolledBack {
		q.rollback = q.rollback.raised(false, d.halfLife, now)
	}
	r := Record{
		Gain: q.gain.written(d.gainHalfLife, now), Saturation: q.saturation.written(saturationHalfLife, now),
		Rollback: q.rollback.written(d.halfLife, now), Nodes: map[string]Penalty{},
	}
	for _, node := range slices.Concat(q.failedBy, e.Failed) {
		p := d.nodes[node]
		if slices.Contains(e.Failed, node) {
			p = p.raised(d.bars(node, now), d.halfLife, now)
		}
		if written := p.written(d.halfLife, now); written != (Penalty{}) {
			r.Nodes[node] = written
		}
	}
	return r
}

// Adopt takes in a query's record, which was made at some time.
func (d *Damper) Adopt(query string, r Record, at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := d.queries[query]
	q.gain, q.saturation, q.rollback, q.failedBy = r.Gain.read(at), r.Saturation.read(at), r.Rollback.read(at), slices.Collect(maps.Keys(r.Nodes))
	d.queries[query] = q
	for node, written := range r.Nodes {
		// Many queries tell of one node, in any order: the latest setback and the highest penalty count.
		known, told := d.nodes[node], written.read(at)
		if told.at.After(known.at) {
			known, told = told, known
		}
		d.nodes[node] = penalty{max(known.factor, told.level(d.halfLife, known.at)), known.at}
	}
}
