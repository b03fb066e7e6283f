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
	"github.com/settle/settle/query"
)

const (
	// alarmLife lets an alarm outlast one lost repeat.
	alarmLife = 5 * host.AlarmRepeat / 2
	// gatherTime is how long one host's profile waits for those of the operator's other
	// hosts. Hosts with uneven keys would else each correct it their way, for ever.
	gatherTime = host.AlarmRepeat / 2
)

// alarms holds what each host last said of a query.
type alarms map[string]alarm

type alarm struct {
	peer.Alarm
	// seenSince is when the host began to send its profile at this epoch.
	at, seenSince time.Time
}

// alert takes a host's alarm.
func (c *Controller) alert(_ context.Context, from string, a peer.Alarm) (peer.Empty, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tasks[a.Query]
	if t == nil {
		t = c.newTask(a.Query)
	}
	latest := alarm{Alarm: a, at: time.Now(), seenSince: time.Now()}
	if last := t.alarms[from]; last.Epoch == a.Epoch && len(last.Seen) > 0 {
		latest.seenSince = last.seenSince
	}
	t.alarms[from] = latest
	c.stale.Add(a.Query)
	return peer.Empty{}, nil
}

func (as alarms) expire(epoch uint64) {
	maps.DeleteFunc(as, func(_ string, a alarm) bool { return a.Epoch < epoch || time.Since(a.at) > alarmLife })
}

// needs returns what the hosts ask of a query's deployment.
func (as alarms) needs(e catalog.Entry) []need {
	d := e.Stored.Current
	var overloaded, saturated, refusals []string
	seen, overdue := profile.Observations{}, false
	for _, node := range slices.Sorted(maps.Keys(as)) {
		a := as[node]
		if a.Epoch != d.Epoch {
			continue
		}
		if a.Overloaded {
			overloaded = append(overloaded, node)
		}
		if a.Saturated {
			saturated = append(saturated, node)
		}
		if a.Refusal != "" {
			refusals = append(refusals, a.Refusal)
		}
		seen.Add(node, a.Seen...)
		overdue = overdue || (len(a.Seen) > 0 && time.Since(a.seenSince) >= gatherTime)
	}

	var needs []need
	if len(refusals) > 0 {
		needs = append(needs, need{cause: catalog.Refusal, reason: strings.Join(refusals, "; "), spec: d.Spec})
	}
	if len(overloaded) > 0 {
		needs = append(needs, need{
			cause: catalog.Overload, reason: nodesAre(overloaded, "overloaded"), spec: d.Spec, nodes: overloaded, saturated: saturated,
		})
	}
	if len(seen) > 0 && e.Realised() && (overdue || whole(seen, d.Placed())) {
		if spec, notes := profile.Correct(*e.Spec, d.Spec, d.Placed(), seen); len(notes) > 0 {
			needs = append(needs, need{cause: catalog.Profile, reason: "the engine measures " + strings.Join(notes, "; "), spec: spec})
		}
	}
	return needs
}

// whole reports whether each operator that was seen has no part that was not.
func whole(seen profile.Observations, placed query.Placement) bool {
	return !slices.ContainsFunc(placed.Operators, func(op query.PlacedOperator) bool {
		hosts := len(seen[op.Name])
		if hosts == 0 {
			return op.StepOf != "" || op.CopyOf != ""
		}
		return hosts < len(op.Shares)
	})
}
