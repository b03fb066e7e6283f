package control

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/roster"
)

// degradedAfter is how long a query has to be degraded for that to be an event. One that is
// repaired sooner has the move in its history.
const degradedAfter = 3 * time.Second

// eventRecorder logs the deaths of nodes and the troubles of owned queries, and puts both
// into the history. Only its own goroutine uses it.
type eventRecorder struct {
	*Controller
	dead map[string]bool // as last logged
	// degraded holds since when each owned query has been, until the history says so.
	degraded map[string]time.Time
}

// watch looks at the cluster after each sweep, until ctx ends.
func (c *Controller) watch(ctx context.Context) {
	w := eventRecorder{Controller: c, dead: map[string]bool{}}
	for {
		var again <-chan time.Time
		if len(w.degraded) > 0 {
			again = time.After(tick)
		}
		select {
		case <-ctx.Done():
			return
		case <-c.swept:
		case <-again:
		}
		// The side that a partition cuts off would tell the rest that they had died.
		r := c.roster()
		credible := sync.OnceValue(func() bool { return 2*c.reachable(ctx, r, len(r)) >= len(r) })
		w.lookAtNodes(r, credible)
		w.lookAtQueries(r, credible)
	}
}

func (w *eventRecorder) lookAtNodes(r roster.Roster, credible func() bool) {
	records := r.First("events", r.Since(gossip.LevelEvents)) == w.Name
	for _, m := range r {
		if m.State == gossip.Restarting {
			continue
		}
		dead := m.State == gossip.Dead
		event := api.Decision{Node: m.Name, Action: api.ActionRecover, Reason: "node " + m.Name + " is back"}
		if dead {
			event.Action, event.Reason = api.ActionLose, "node "+m.Name+" is dead"
		}
		if dead != w.dead[m.Name] {
			w.dead[m.Name] = dead
			w.log(event, "peer", m.Name)
		}
		if records && dead != w.Catalog.Down(m.Name, "") && credible() {
			w.record(event)
		}
	}
}

func (w *eventRecorder) lookAtQueries(r roster.Roster, credible func() bool) {
	degraded := map[string]time.Time{}
	for _, e := range w.Catalog.Entries() {
		if e.Live().Current == nil || !r.Owns(w.Name, e) {
			continue
		}
		faults := r.Faults(e, w.Catalog)
		if e.Blocked(catalog.Refusal) {
			faults = append(faults, e.Reasons()...)
		}
		if (len(faults) > 0) == w.Catalog.Down("", e.Name) {
			continue
		}
		event := w.atSameCost(e, api.ActionRecover, "query "+e.Name+" runs in full again")
		if len(faults) > 0 {
			since := cmp.Or(w.degraded[e.Name], time.Now())
			if degraded[e.Name] = since; time.Since(since) < degradedAfter {
				continue
			}
			event.Action, event.Reason = api.ActionDegrade, "query "+e.Name+" is degraded: "+strings.Join(faults, "; ")
		}
		event.Query, event.Epoch = e.Name, e.Stored.Epoch
		if (slices.Contains(e.Stored.Hosts(), w.Name) || credible()) && w.record(event) {
			w.log(event, "query", e.Name)
		}
	}
	w.degraded = degraded
}

func (w *eventRecorder) log(event api.Decision, args ...any) {
	if event.Action == api.ActionRecover {
		w.Logger.Info(event.Reason, args...)
	} else {
		w.Logger.Warn(event.Reason, args...)
	}
}

// record reports whether the event was stored. If not, the next look finds it again.
func (w *eventRecorder) record(event api.Decision) bool {
	event.At, event.By = w.WallClock(), w.Name
	return w.writer.NoteEvent(w.Catalog, event) == nil
}
