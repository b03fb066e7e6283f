package control

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/profile"
)

// alarmLife lets an alarm outlast one lost repeat.
const alarmLife = 5 * host.AlarmRepeat / 2

// alarms holds what each host last said of a query.
type alarms map[string]alarm

type alarm struct {
	peer.Alarm
	// at is when it was last repeated, and since when Saturated last changed.
	at, since time.Time
}

// alert takes a host's alarm.
func (c *Controller) alert(_ context.Context, from string, a peer.Alarm) (peer.Empty, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tasks[a.Query]
	if t == nil {
		t = c.newTask(a.Query)
	}
	since := time.Now()
	if last, known := t.alarms[from]; known && last.Saturated == a.Saturated {
		since = last.since
	}
	t.alarms[from] = alarm{a, time.Now(), since}
	c.stale.Add(a.Query)
	return peer.Empty{}, nil
}

func (as alarms) expire(epoch uint64) {
	maps.DeleteFunc(as, func(_ string, a alarm) bool { return a.Epoch < epoch || time.Since(a.at) > alarmLife })
}

// needs returns what the hosts ask of a query's deployment.
func (as alarms) needs(e catalog.Entry) []need {
	d := e.Stored.Current
	var overloaded, refusing, refusals []string
	saturated := map[string]time.Time{}
	seen := profile.Observations{}
	for _, node := range slices.Sorted(maps.Keys(as)) {
		a := as[node]
		if a.Epoch != d.Epoch {
			continue
		}
		if a.Overloaded {
			overloaded = append(overloaded, node)
		}
		if a.Saturated {
			saturated[node] = a.since
		}
		if a.Refusal != "" {
			refusing, refusals = append(refusing, node), append(refusals, a.Refusal)
		}
		seen.Add(node, a.Seen...)
	}

	var needs []need
	if len(refusals) > 0 {
		needs = append(needs, need{cause: catalog.Refusal, reason: strings.Join(refusals, "; "), spec: d.Spec, nodes: refusing})
	}
	if len(overloaded) > 0 {
		needs = append(needs, need{
			cause: catalog.Overload, reason: nodesAre(overloaded, "overloaded"), spec: d.Spec, nodes: overloaded, saturated: saturated,
		})
	}
	if len(seen) > 0 && e.Realised() {
		if spec, notes := profile.Correct(*e.Spec, d.Spec, d.Profiled(), seen); len(notes) > 0 {
			needs = append(needs, need{cause: catalog.Profile, reason: "the engine measures " + strings.Join(notes, "; "), spec: spec})
		}
	}
	return needs
}
