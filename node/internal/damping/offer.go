package damping

import (
	"math"
	"time"
)

// offer is a gain that has lasted from since until seen.
type offer struct {
	since, seen time.Time
	// excess is the latest gain beyond MinGain, weighed, and earned its integral over seconds.
	excess, earned float64
	// peak is the most that earned has been.
	peak float64
}

// vanishing is the least that a vanished gain adds to a penalty. Without it, a gain that keeps
// coming and going would get through by luck in the end.
const vanishing = 2

// weighed returns what a gain beyond MinGain counts for: its cube, within bounds. A move
// disturbs as much whatever it saves, so the few that a penalty allows should be the large ones.
func (s Settings) weighed(excess float64) float64 {
	const least, most = 0.5, 3.5 // times MinGain
	if excess >= most*s.MinGain {
		return most * most * most * s.MinGain
	}
	times := max(least, math.Abs(excess)/s.MinGain)
	return excess * times * times
}

// Interrupt ends a query's offer without a setback, since its gain cannot be watched.
func (d *Damper) Interrupt(query string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if q, known := d.queries[query]; known {
		q.offer, q.joint = offer{}, offer{}
		d.queries[query] = q
	}
}

// Offer takes in the part of its cost that a query could save now, and when it last
// moved. It reports whether the gain is worth watching, and if so how much longer it has
// to last; at 0 the query moves.
func (d *Damper) Offer(query string, gain float64, movedAt, now time.Time) (wait time.Duration, watch bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := d.queries[query]
	defer func() { d.queries[query] = q }()
	return d.watch(&q.offer, &q.gain, 1, gain, movedAt, now)
}

// JointOffer is [Damper.Offer] for what some movers could save together, as a query has found.
// It waits as long as the one with the highest penalty would, from the latest move of any.
func (d *Damper) JointOffer(query string, movers []string, gain float64, movedAt, now time.Time) (wait time.Duration, watch bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	q, level := d.queries[query], 1.0
	defer func() { d.queries[query] = q }()
	for _, mover := range movers {
		level = max(level, d.queries[mover].gain.level(d.gainHalfLife, now))
	}
	return d.watch(&q.joint, &q.jointGain, level, gain, movedAt, now)
}

// watch updates an offer, and the penalty that its vanishing adds to. That counts as at least level.
func (d *Damper) watch(o *offer, p *penalty, level, gain float64, movedAt, now time.Time) (wait time.Duration, watch bool) {
	s := d.settings
	excess := s.weighed(gain - s.MinGain)
	// Without a penalty, twice the least gain earns the price of a move in one window.
	unit := s.MinGain * s.GainWindow.Seconds()
	switch {
	case o.since.After(movedAt):
		o.earned += min(excess, o.excess) * now.Sub(o.seen).Seconds()
		o.peak = max(o.peak, o.earned)
	case excess > 0:
		// It began at some time before this look, so even one sighting earns something.
		*o = offer{since: now, peak: excess * s.GainWindow.Seconds() / 2}
	default:
		*o = offer{}
		return 0, false
	}
	// A dip just below the least gain only uses up what was earned, or a gain that is
	// large but noisy would never be taken.
	if o.seen, o.excess = now, excess; o.earned < 0 || gain <= s.MinGain/2 {
		*p = penalty{min(ceiling, max(p.level(d.gainHalfLife, now)+vanishing, growth*o.peak/unit)), now}
		*o = offer{}
		return 0, false
	}
	if excess <= 0 {
		return s.GainWindow, true
	}
	owed := min((max(level, p.level(d.gainHalfLife, now))*unit-o.earned)/excess, d.gainHalfLife.Seconds())
	return max(0, time.Duration(owed*float64(time.Second)), o.since.Add(s.GainWindow).Sub(now), movedAt.Add(s.CoolDown).Sub(now)), true
}
