package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/query"
)

// jointLook is what a query's owner remembers of its last joint solve.
type jointLook struct {
	// A solve of the same group is not repeated until then.
	group uint64
	until time.Time
	// movers names the queries that its gain would move.
	movers []string
}

// fruitlessWindows is how long, in gain windows, a joint solve that gained nothing is not repeated.
// At the best joint plan most light queries want what a heavy one has, and always will.
const fruitlessWindows = 20

// improveJointly moves several queries, if that has for long enough saved more than they could
// one by one. Best is the cheapest that the query can do in the room that the others leave.
func (s *scheduler) improveJointly(ctx context.Context, j job, now, best query.Breakdown) error {
	e, look := j.entry, &j.task.joint
	sch, gain := s.jointOffer(ctx, j, now, best)
	// A gain that has ended in another's schedule was no false promise.
	var movedAt time.Time
	for _, name := range slices.Concat(look.movers, sch.movers()) {
		movedAt = later(movedAt, s.Catalog.Entry(name).MovedSince)
	}
	look.movers = sch.movers()
	wait, watch := s.damper.JointOffer(e.Name, look.movers, gain, movedAt, time.Now())
	if !watch {
		return nil
	}
	if wait > 0 {
		j.task.reviewAt = earlier(j.task.reviewAt, time.Now().Add(s.nextLook(wait)))
		return nil
	}
	j.task.reviewAt = time.Now().Add(jitter(s.GainWindow / 2))
	return s.begin(ctx, sch)
}

// jointOffer returns the best schedule around a query, and the part of their cost that it saves those who move.
func (s *scheduler) jointOffer(ctx context.Context, j job, now, best query.Breakdown) (_ schedule, gain float64) {
	e, look := j.entry, &j.task.joint
	// One that is about to end its cool-down may as well be watched already.
	rested := func(e catalog.Entry) bool { return time.Since(e.MovedSince) >= s.CoolDown-s.GainWindow }
	if !rested(e) || s.whyLeftOut(e) != "" || len(s.members.Below(gossip.LevelJoint)) > 0 {
		return schedule{}, 0
	}
	// A gain is watched from when it would do, until it has fallen to half.
	least := s.MinGain
	if look.movers != nil {
		least /= 2
	}
	emptiable := s.emptiable(least * now.Total())
	places := emptiable
	if s.crowded() {
		if plan, wanted, err := s.planAlone(ctx, tolerant); err == nil && s.saving(best, plan.Breakdown) > least*now.Total() {
			places = append(places, wanted...)
		}
	}
	if len(places) == 0 {
		return schedule{}, 0
	}
	group := append(s.neighbourhood(places, rested), e)
	if len(group) == 1 || (fingerprint(group) == look.group && time.Now().Before(look.until)) {
		return schedule{}, 0
	}

	t := s.jointly(group)
	t.solveTime = s.SolveTime
	gainOf := func(parts []part, moves []sequence.Move) float64 {
		before, after := t.worth(parts...)
		return (before - after - s.movePrice(moves)) / max(before, query.Tolerance)
	}
	parts, waves, _ := t.solveJointly(ctx, tolerant, func(parts []part) []part {
		parts = slices.DeleteFunc(parts, func(p part) bool { return !p.includes(e.Name) && (emptiable == nil || p.emptied <= p.opened) })
		if moves := movesOf(parts); len(moves) < 2 || gainOf(parts, moves) <= least || t.blind() {
			return nil // and spares the search for an order
		}
		return parts
	})
	s.askedJointly = len(t.asked)
	if gain = gainOf(parts, slices.Concat(waves...)); gain <= least {
		look.group, look.until = fingerprint(group), time.Now().Add(fruitlessWindows*s.GainWindow)
		return schedule{}, 0
	}
	sch := schedule{cause: catalog.Joint, waves: waves}
	before, after := t.worth(parts...)
	sch.reason = fmt.Sprintf("one of %d queries that move together, to save %.0f%% of their cost", len(sch.movers()), 100*(1-after/before))
	return sch, gain
}

// crowded reports whether other queries may hold room that this one could use.
func (s *scheduler) crowded() bool {
	var demand query.Usage
	for _, held := range s.held {
		demand = demand.Plus(1, held)
	}
	return s.view.Limited() || slices.ContainsFunc(s.asked, func(node string) bool {
		reply := s.replies[node]
		return reply.Tenants > 0 && grants.Fits(nil, demand, reply.Room) != nil
	}) || len(s.asked) < len(s.members)
}

// emptiable returns the query's hosts whose work the other nodes in use could take between
// them, and of whose price it bears more than least.
func (s *scheduler) emptiable(least float64) (places []sequence.Place) {
	for _, host := range s.hosts() {
		if s.ownPrice(host) <= least || s.pins(host) {
			continue
		}
		var spare query.Usage
		for _, m := range s.members {
			if m.Name != host && m.State == gossip.Alive && s.Catalog.Tenants(m.Name) > 0 {
				spare = spare.Add(1, larger(s.reply(m).Spare, nil))
			}
		}
		if m, _ := s.members.Get(host); grants.Fits(nil, m.Metadata.Committed, spare) == nil {
			places = append(places, sequence.Place{Node: host})
		}
	}
	return places
}
