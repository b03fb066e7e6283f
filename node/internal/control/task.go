package control

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/ledger"
)

// task is what an owner remembers of a query. Losing it costs time, never safety.
type task struct {
	// The controller's lock guards these.
	busy     bool
	alarms   alarms
	order    order
	backoffs map[catalog.Cause]backoff
	intent   ledger.Version // that the backoffs were earned under
	// reshaped keeps a change of layout for later, since a job under way has not seen it.
	reshaped bool

	// The rest belongs to the job while the task is busy.
	unresponsive map[string]time.Time // nodes that did not answer, and until when they get no new work
	ready        readiness
	// breach names the rule that the last review found broken.
	breach               string
	reviewAt, reviewedAt time.Time
	estimate             float64 // the cost by gossip, when it last drifted
	joint                jointLook
	room                 roomLook
	// These say since when it has let queries of a higher priority go first.
	repairYieldSince, roomYieldSince time.Time
}

// backoff spaces the attempts at something that failed.
type backoff struct {
	failures        int
	err             error // of the last one
	failedAt, until time.Time
	// queuedAt is set while the attempts wait for other moves to end.
	queuedAt time.Time
}

const (
	firstBackoff = time.Second
	// maxBackoff bounds how long a pending query misses room that gossip does not announce.
	maxBackoff = 15 * time.Second
)

// newTask adds a task. The lock is held.
func (c *Controller) newTask(name string) *task {
	t := &task{
		alarms: alarms{}, backoffs: map[catalog.Cause]backoff{}, unresponsive: map[string]time.Time{},
		reviewAt: time.Now().Add(jitter(c.GainWindow)),
	}
	c.tasks[name] = t
	return t
}

// jitter returns between d/2 and d, so that owners do not act in step.
func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2+1) }

// next returns the first need that is not backing off.
func (t *task) next(needs []need, now time.Time) (need, bool) {
	maps.DeleteFunc(t.backoffs, func(cause catalog.Cause, _ backoff) bool {
		return !slices.ContainsFunc(needs, func(n need) bool { return n.cause == cause })
	})
	for _, n := range needs {
		if !now.Before(t.backoffs[n.cause].until) {
			return n, true
		}
	}
	return need{}, false
}

// errLater puts a job off for a moment without counting as a failure.
var errLater = errors.New("waiting for others")

// finish backs off after a plan that succeeded too. That ends once the need is
// gone, and keeps one that the plan did not meet from rewriting the ledger in a loop.
func (t *task) finish(cause catalog.Cause, err error) {
	t.busy = false
	b, now := t.backoffs[cause], time.Now()
	switch {
	case err == nil && cause == moving:
		delete(t.backoffs, cause)
	case errors.Is(err, errQueued):
		// The end of a move cuts the wait short, so these tries only look for another target.
		queuedAt := cmp.Or(b.queuedAt, now)
		t.backoffs[cause] = backoff{failedAt: now, queuedAt: queuedAt, until: now.Add(min(maxBackoff, max(tick/2, now.Sub(queuedAt)/4)))}
	case errors.Is(err, errLater):
		t.backoffs[cause] = backoff{failedAt: now, until: now.Add(tick / 2)}
	default:
		wait := min(maxBackoff, firstBackoff<<min(b.failures, 10))
		t.backoffs[cause] = backoff{failures: b.failures + 1, err: err, failedAt: now, until: now.Add(jitter(wait))}
	}
}

// hurry cuts the backoffs short, since what stood in the way may be gone.
func (t *task) hurry() {
	for cause, b := range t.backoffs {
		b.until = earlier(b.until, b.failedAt.Add(2*firstBackoff))
		t.backoffs[cause] = b
	}
}

func (t *task) retriesOtherThan(causes ...catalog.Cause) bool {
	for cause := range t.backoffs {
		if !slices.Contains(causes, cause) {
			return true
		}
	}
	return false
}

func (t *task) retryDue(now time.Time) bool {
	for _, b := range t.backoffs {
		if !now.Before(b.until) {
			return true
		}
	}
	return false
}

// drifted reports whether the cost has changed enough, since it last did, that a
// move might now pay.
func (t *task) drifted(estimate, minGain float64) bool {
	if math.Abs(estimate-t.estimate) <= minGain*t.estimate {
		return false
	}
	first := t.estimate == 0
	t.estimate = estimate
	return !first
}

func (t *task) reviewSoon(window time.Duration) {
	t.reviewAt = earlier(t.reviewAt, later(time.Now().Add(jitter(window/4)), t.reviewedAt.Add(window/2)))
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
