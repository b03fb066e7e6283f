// Package damping decides when work may move. It does no I/O, is told the time, and
// its caller serialises access.
//
// It has one principle, that of route-flap damping (RFC 2439): whatever has just proved
// wrong has to wait longer before it is trusted again. Each node and each query has a
// penalty, which every setback multiplies and which halves as time passes. A node's
// setback is work that had to leave it, and it takes none back for a time that follows
// its penalty. A query's setback is a move, or a reason to move that did not last. Its
// next reason has to last for a time that follows its penalty, the longer the less the
// move would save.
package damping

import (
	"maps"
	"math"
	"time"
)

// Settings are the user's part of the rule.
type Settings struct {
	// MinGain is the part of its cost that a query's move has to save.
	MinGain float64
	// GainWindow is the least time for which a gain has to last.
	GainWindow time.Duration
	// CoolDown is the least time from a query's move to its next one for gain, and
	// how long a node is barred after a first setback.
	CoolDown time.Duration
}

const (
	// growth is what a setback multiplies a penalty by. It has to outrun the decay, or
	// trouble that returns every half hour would be met with the same wait each time.
	growth = 8
	// ceiling keeps a long spell of trouble from being held against anyone for days.
	ceiling = growth * growth * growth * growth
	// halfLifeCoolDowns makes a penalty halve in an hour by default.
	halfLifeCoolDowns = 30
	// saturationWait is the wait before leaving a saturated host, for each unit of
	// penalty. It is short, since the overload may well be that of other work.
	saturationWait = 3 * time.Second
)

// penalty is a factor on waiting times, as of some moment. It never decays below 1,
// which the zero value stands for.
type penalty struct {
	factor float64
	at     time.Time
}

// Damper holds the penalties of a cluster.
type Damper struct {
	settings Settings
	nodes    map[string]penalty
	queries  map[string]*record
}

// record is what counts against a query. A saturation has a penalty of its own, or
// gains that came to nothing would keep the query on a host that cannot run it.
type record struct {
	gain, saturation penalty
	movedAt          time.Time
	offer            offer
}

// offer is a gain that has lasted from since until seen.
type offer struct {
	since, seen time.Time
	// excess is the latest gain beyond MinGain, and earned its integral over seconds.
	excess, earned float64
	// peak is the most that earned has been.
	peak float64
}

// New returns a damper that holds nothing against anyone.
func New(s Settings) *Damper {
	return &Damper{settings: s, nodes: map[string]penalty{}, queries: map[string]*record{}}
}

func (d *Damper) halfLife() time.Duration { return halfLifeCoolDowns * d.settings.CoolDown }

func (d *Damper) level(p penalty, now time.Time) float64 {
	return max(1, p.factor*math.Exp2(-now.Sub(p.at).Seconds()/d.halfLife().Seconds()))
}

func (d *Damper) raised(p penalty, now time.Time) penalty {
	return penalty{min(ceiling, growth*d.level(p, now)), now}
}

func (d *Damper) record(query string) *record {
	if d.queries[query] == nil {
		d.queries[query] = &record{}
	}
	return d.queries[query]
}

// Failed notes that work had to leave a node, or could not start there. All that one
// overload or crash sets moving is a single setback.
func (d *Damper) Failed(node string, now time.Time) {
	maps.DeleteFunc(d.nodes, func(_ string, p penalty) bool { return d.level(p, now) == 1 })
	if p, known := d.nodes[node]; !known || now.Sub(p.at) >= min(d.settings.GainWindow, d.settings.CoolDown) {
		d.nodes[node] = d.raised(p, now)
	}
}

// Barred returns the nodes that are to get no work back yet.
func (d *Damper) Barred(now time.Time) map[string]bool {
	barred := map[string]bool{}
	for node, p := range d.nodes {
		if now.Sub(p.at).Seconds() < d.level(p, now)/growth*d.settings.CoolDown.Seconds() {
			barred[node] = true
		}
	}
	return barred
}

// Suspects returns the nodes that still have a penalty.
func (d *Damper) Suspects(now time.Time) map[string]bool {
	suspects := map[string]bool{}
	for node, p := range d.nodes {
		if d.level(p, now) > 1 {
			suspects[node] = true
		}
	}
	return suspects
}

// Moved notes that a query has moved without being asked to, and whether it has left
// a saturated host.
func (d *Damper) Moved(query string, saturated bool, now time.Time) {
	r := d.record(query)
	r.gain, r.movedAt, r.offer = d.raised(r.gain, now), now, offer{}
	if saturated {
		r.saturation = d.raised(r.saturation, now)
	}
}

// Rested notes a move that is no setback, such as a user's. The cool-down still follows it.
func (d *Damper) Rested(query string, now time.Time) {
	r := d.record(query)
	r.movedAt, r.offer = now, offer{}
}

// Forget clears a query's record, since it is gone or has changed.
func (d *Damper) Forget(query string) { delete(d.queries, query) }

// Saturates reports whether a query has lately left a saturated host, and so may use
// more than it declares.
func (d *Damper) Saturates(query string, now time.Time) bool {
	r := d.queries[query]
	return r != nil && d.level(r.saturation, now) > 1
}

// MayLeave reports whether a query may leave a host that has been saturated since some
// time. The query itself may be the cause, and would then take it along.
func (d *Damper) MayLeave(query string, since, now time.Time) bool {
	level := d.level(d.record(query).saturation, now)
	return now.Sub(since).Seconds() >= (level-1)*saturationWait.Seconds()
}

// Interrupt ends a query's offer without a setback, since its gain cannot be watched.
func (d *Damper) Interrupt(query string) {
	if r := d.queries[query]; r != nil {
		r.offer = offer{}
	}
}

// Offer takes in the part of its cost that a query could save now. It reports whether
// that is worth watching, and if so how much longer it has to last; at 0 the query moves.
func (d *Damper) Offer(query string, gain float64, now time.Time) (wait time.Duration, watch bool) {
	r, s := d.record(query), d.settings
	o, excess := &r.offer, gain-s.MinGain
	// Without a penalty, twice the least gain earns the price of a move in one window.
	unit := s.MinGain * s.GainWindow.Seconds()
	switch {
	case !o.since.IsZero():
		o.earned += min(excess, o.excess) * now.Sub(o.seen).Seconds()
		o.peak = max(o.peak, o.earned)
	case excess > 0:
		// It began at some time before this look, so even one sighting earns something.
		*o = offer{since: now, peak: excess * s.GainWindow.Seconds() / 2}
	default:
		return 0, false
	}
	// A dip just below the least gain only uses up what was earned, or a gain that is
	// large but noisy would never be taken.
	if o.seen, o.excess = now, excess; o.earned < 0 || gain <= s.MinGain/2 {
		if factor := min(ceiling, growth*o.peak/unit); factor > d.level(r.gain, now) {
			r.gain = penalty{factor, now}
		}
		*o = offer{}
		return 0, false
	}
	if excess <= 0 {
		return s.GainWindow, true
	}
	owed := min((d.level(r.gain, now)*unit-o.earned)/excess, d.halfLife().Seconds())
	return max(0, time.Duration(owed*float64(time.Second)), o.since.Add(s.GainWindow).Sub(now), r.movedAt.Add(s.CoolDown).Sub(now)), true
}
