package host

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/profile"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

// excess returns how much has to leave for committed to be back within the
// headroom, on each resource where it is beyond what the node can bear. The gap
// between the two keeps noise from causing a second overload. The lock is held.
func (h *Host) excess(committed query.Usage, now time.Time) query.Resources {
	n, _ := h.node(now)
	free, limit := n.Free(), grants.Limit(n)
	excess := query.Resources{}
	for resource, amount := range committed.Peak() {
		switch {
		case amount == 0:
		case h.meter.Saturated(resource, now):
			// How far the need is beyond the ceiling cannot be measured, so halve.
			granted := h.table.Total().Peak()[resource]
			if over := amount - min(free[resource], granted/2); over > granted*catalog.ShareNoise {
				excess[resource] = over
			}
		case query.Exceeds(amount, limit[resource]):
			excess[resource] = amount - free[resource]
		}
	}
	return excess
}

// noticePeriod is how long a query that is asked to leave may stay before others are
// asked too. Its owner may be cut off, or have worse to report than the overload.
const noticePeriod = 15 * time.Second

// cuts returns what each query has to shed, counting what the moves under way
// will have done. The lock is held.
func (h *Host) cuts(now time.Time) map[string]query.Resources {
	if len(h.excess(h.table.Total(), now)) == 0 {
		return nil
	}
	var tenants []grants.Tenant
	staying, moves := grants.Claims{}, h.inFlight()
	for name := range h.table.Granted() {
		e := h.Catalog.Entry(name)
		p := e.Live()
		held := h.claims(h.Catalog, name, p.Current)
		movable := p.Current.Claims(h.Node.Name, func(op query.PlacedOperator) bool {
			return held[p.Current.IDs[op.Name]] != nil && p.Current.Declared(op).Node == ""
		})
		staying.Cover(held)
		since, asked := h.askedSince[name]
		tenants = append(tenants, grants.Tenant{
			Query: name, Held: held.Sum().Peak(), Movable: movable.Sum().Peak(), Leaving: moves[name].Leaves,
			Stuck: e.Blocked(catalog.Overload) || (asked && now.Sub(since) > noticePeriod),
		})
	}
	excess := h.excess(staying.Sum(), now)
	cuts := grants.Shed(tenants, excess)
	if slices.ContainsFunc(slices.Collect(maps.Keys(excess)), func(resource string) bool { return h.meter.Saturated(resource, now) }) {
		grants.Ration(tenants, cuts)
	}
	return cuts
}

// AlarmRepeat is how often an alarm is sent while its cause lasts. Owners keep no
// alarm on disk, and forget one that is not repeated.
const AlarmRepeat = 3 * time.Second

type alarmSent struct {
	at         time.Time
	epoch      uint64
	overloaded bool
}

// dueAlarms returns the alarms that are new, or due to be repeated.
func (h *Host) dueAlarms() []peer.Alarm {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(h.alarmed, func(_ string, sent alarmSent) bool { return now.Sub(sent.at) >= AlarmRepeat })

	alarms := map[string]*peer.Alarm{}
	about := func(name string) *peer.Alarm {
		if alarms[name] == nil {
			alarms[name] = &peer.Alarm{Query: name, Epoch: h.Catalog.Entry(name).Stored.Epoch}
		}
		return alarms[name]
	}
	cuts := h.cuts(now)
	maps.DeleteFunc(h.askedSince, func(name string, _ time.Time) bool { return cuts[name] == nil })
	for name, cut := range cuts {
		h.askedSince[name] = cmp.Or(h.askedSince[name], now)
		about(name).Overloaded = true
		for resource := range cut {
			about(name).Saturated = about(name).Saturated || h.meter.Saturated(resource, now)
		}
	}
	for name, refusal := range h.refusals {
		about(name).Refusal = refusal
	}
	for name, seen := range h.deviations(now) {
		about(name).Seen = seen
	}

	var due []peer.Alarm
	for name, alarm := range alarms {
		if sent, recent := h.alarmed[name]; !recent || sent.epoch != alarm.Epoch || sent.overloaded != alarm.Overloaded {
			h.alarmed[name] = alarmSent{now, alarm.Epoch, alarm.Overloaded}
			due = append(due, *alarm)
		}
	}
	return due
}

// deviations returns the profile of each query for which it is off the plan.
// The lock is held.
func (h *Host) deviations(now time.Time) map[string][]profile.Observation {
	byQuery := map[string][]profile.Observation{}
	for id, series := range h.series {
		keeper, _ := h.Catalog.Keeper(id)
		d := keeper.Live().Current.Now()
		if op, ok := d.Find(id); ok && op.Shares[h.Node.Name] > 0 && d.Digest == series.digest {
			byQuery[keeper.Name] = append(byQuery[keeper.Name], series.Observation(op.Name, now))
		}
	}
	maps.DeleteFunc(byQuery, func(name string, seen []profile.Observation) bool {
		e := h.Catalog.Entry(name)
		return e.Spec == nil || !e.Realised() || !profile.Deviates(*e.Spec, e.Stored.Current.Spec, e.Stored.Current.Profiled(), seen)
	})
	return byQuery
}

func (h *Host) send(ctx context.Context, alarm peer.Alarm) {
	ctx, cancel := context.WithTimeout(ctx, AlarmRepeat)
	defer cancel()
	owner := roster.Roster(h.gossip.Members()).Owner(h.Catalog.Entry(alarm.Query))
	if _, err := peer.Alert.Call(ctx, h.gossip, owner, alarm); err != nil {
		h.Logger.Debug("an owner did not take an alarm", "query", alarm.Query, "owner", owner, "error", err)
	}
}
