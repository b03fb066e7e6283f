// Package damping decides when work may move. It does no I/O, and is told the time.
//
// It has one principle, that of route-flap damping (RFC 2439): whatever has just proved
// wrong has to wait longer before it is trusted again. Each setback multiplies a
// penalty, which halves as time passes, and a wait follows from the penalty. A node's
// setback is work that had to leave it, and its wait is for work to come back. A query's
// setback is a move, or a reason to move that did not last, and its wait is for the
// next move of that kind.
package damping

import (
	"maps"
	"math"
	"sync"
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
	// Retry is the wait after a first rollback.
	Retry time.Duration
}

const (
	// growth is what a setback multiplies a penalty by. It has to outrun the decay, or
	// trouble that returns every half hour would be met with the same wait each time.
	growth = 8
	// ceiling keeps a long spell of trouble from being held against anyone for ever.
	ceiling = growth * growth * growth * growth
	// halfLifeCoolDowns makes a penalty halve in an hour by default.
	halfLifeCoolDowns = 30
	// gainHalfLives makes that six hours for the wait for a gain. Real load comes back
	// after hours, and the gains that matter are large enough to outweigh the penalty.
	gainHalfLives = 6
	// saturationWait is the wait before leaving a saturated host, for each unit of
	// penalty. It is short, since the overload may well be that of other work.
	saturationWait = 3 * time.Second
	// saturationHalfLife does not follow the cool-down, or a cool-down of nothing would
	// send an operator that fits nowhere round the cluster.
	saturationHalfLife = time.Hour
)

// penalty is a factor on waiting times, as of its last setback. It never decays below
// 1, which the zero value stands for.
type penalty struct {
	factor float64
	at     time.Time
}

func (p penalty) level(halfLife time.Duration, now time.Time) float64 {
	return max(1, p.factor*math.Exp2(-max(0, now.Sub(p.at).Seconds())/halfLife.Seconds()))
}

// raised returns the penalty after a setback. One that only continues the last is no new one.
func (p penalty) raised(continues bool, halfLife time.Duration, now time.Time) penalty {
	if continues {
		return penalty{max(growth, p.level(halfLife, now)), now}
	}
	return penalty{min(ceiling, growth*p.level(halfLife, now)), now}
}

// wait returns what is left of a wait that is first long after a first setback.
func (p penalty) wait(first, halfLife time.Duration, now time.Time) time.Duration {
	if p.factor == 0 {
		return 0
	}
	return max(0, time.Duration(p.level(halfLife, now)/growth*float64(first))-now.Sub(p.at))
}

// Damper holds the penalties of a cluster. It is safe for concurrent use.
type Damper struct {
	settings               Settings
	halfLife, gainHalfLife time.Duration

	mu      sync.Mutex
	nodes   map[string]penalty
	queries map[string]standing
}

// standing is what counts against a query. Each kind of setback has its own penalty,
// or gains that came to nothing would keep the query on a host that cannot run it.
type standing struct {
	gain, saturation, rollback penalty
	// failedBy lists the nodes that have failed it.
	failedBy []string
	offer    offer
	// joint is what moving other queries with it would gain, and jointGain the penalty for
	// such gains that have vanished.
	joint     offer
	jointGain penalty
}

// New returns a damper that holds nothing against anyone.
func New(s Settings) *Damper {
	halfLife := halfLifeCoolDowns * s.CoolDown
	return &Damper{settings: s, halfLife: halfLife, gainHalfLife: gainHalfLives * halfLife, nodes: map[string]penalty{}, queries: map[string]standing{}}
}

// Barred returns the nodes that are to get no work back yet.
func (d *Damper) Barred(now time.Time) map[string]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.nodes, func(_ string, p penalty) bool { return p.level(d.halfLife, now) == 1 })
	barred := map[string]bool{}
	for node := range d.nodes {
		if d.bars(node, now) {
			barred[node] = true
		}
	}
	return barred
}

func (d *Damper) bars(node string, now time.Time) bool {
	return d.nodes[node].wait(d.settings.CoolDown, d.halfLife, now) > 0
}

// Saturates reports whether a query has lately left a saturated host, and so may use
// more than it declares.
func (d *Damper) Saturates(query string, now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queries[query].saturation.level(saturationHalfLife, now) > 1
}

// MayLeave reports whether a query may leave a host that has been saturated since some
// time. The query itself may be the cause, and would then take it along. That does not
// hold for a host that work is leaving already.
func (d *Damper) MayLeave(query, node string, since, now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	level := d.queries[query].saturation.level(saturationHalfLife, now)
	return d.bars(node, now) || now.Sub(since).Seconds() >= (level-1)*saturationWait.Seconds()
}

// RetryIn returns how long a query has yet to wait before a move that was rolled back
// is tried again.
func (d *Damper) RetryIn(query string, now time.Time) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queries[query].rollback.wait(d.settings.Retry, d.halfLife, now)
}

// Forget drops what is held against a query that is gone.
func (d *Damper) Forget(query string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.queries, query)
}
