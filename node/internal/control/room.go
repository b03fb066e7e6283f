package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/sequence"
)

// A query that has to be placed and finds no room, the newcomer, may have others make it: they
// shift or, failing that, those of a lower priority are displaced.

// clearing is a schedule that makes room, and what the newcomer does once it is over.
type clearing struct {
	schedule
	proposal proposal
	after    pending
}

var (
	errNoRoom     = errors.New("no other query can make room")
	errMakingRoom = errors.New("other queries are moving to make room for it")
)

// mayClear reports whether a need is pressing enough to disturb other queries.
func mayClear(cause catalog.Cause) bool {
	return slices.Contains([]catalog.Cause{catalog.Submit, catalog.Return, catalog.Failure, catalog.Drain, catalog.Calendar}, cause)
}

// findRoom finds a way to make room. Worthwhile is told whom that would involve, and may say not to look.
func (s *scheduler) findRoom(ctx context.Context, j job, worthwhile func(involved []catalog.Entry) bool) (clearing, error) {
	if len(s.members.Below(gossip.LevelJoint)) > 0 {
		return clearing{}, errNoRoom
	}
	_, wanted, err := s.planAlone(ctx, j.need.loosest())
	if err != nil {
		return clearing{}, err
	}
	var group []catalog.Entry
	if !s.Catalog.Paused() {
		group = s.neighbourhood(wanted, func(catalog.Entry) bool { return true })
	}
	lower := slices.DeleteFunc(s.pending.apply(s.Catalog.Entries()), func(e catalog.Entry) bool {
		return e.Live().Current == nil || e.Moving() || e.Name == j.entry.Name || e.Priority() >= j.need.spec.Priority
	})
	if !worthwhile(slices.Concat(group, lower)) {
		return clearing{}, errNoRoom
	}
	t := s.jointly(group, j.need.spec)
	t.locateEndpoints(ctx)
	t.survey(ctx, slices.Concat(t.hosts(), s.asked), maxSurveyed)
	if c, err := t.arrange(ctx, j, group, nil); err == nil || len(lower) == 0 {
		return c, err
	}
	return t.displace(ctx, j, group, lower)
}

// loosest returns the relaxation under which a need is still met.
func (n need) loosest() relaxation {
	if n.cause == catalog.Drain {
		return strict
	}
	return tolerant
}

// reluctance multiplies the price of a move that only makes room, so that few queries shift.
const reluctance = 20

// arrange returns a way to place the newcomer once victims are displaced, and a group has
// shifted as far as that takes.
func (s *scheduler) arrange(ctx context.Context, j job, group, victims []catalog.Entry) (c clearing, _ error) {
	c.schedule = schedule{cause: catalog.Room, reason: "makes room for query " + j.entry.Name}
	c.after = s.pending.clone()
	c.after.stop(s.view, s.Catalog, victims)
	var displacements []sequence.Move
	for _, e := range victims {
		displacements = append(displacements, sequence.Move{Query: e.Name, From: s.position(e.Stored.Current)})
	}
	group = slices.DeleteFunc(slices.Clone(group), func(e catalog.Entry) bool { _, gone := c.after.entries[e.Name]; return gone })
	if len(group) > 0 {
		t := s.jointly(group, j.need.spec).knowing(s)
		t.imagine(c.after)
		t.newcomer, t.request.Moves = j.entry.Name, t.moveCost(reluctance*stickiness)
		var err error
		if _, c.waves, err = t.solveJointly(ctx, j.need.loosest(), func(parts []part) []part {
			return slices.DeleteFunc(parts, func(p part) bool { return !p.includes(j.entry.Name) })
		}); err != nil {
			return c, err
		}
		c.after.finish(s.view, c.waves)
	}
	// What is displaced stops last, unless the others need its room, so that a shift which fails stops nothing.
	if victims != nil && sequence.Fit(c.waves, s.spare) {
		c.waves = append(c.waves, displacements)
	} else if victims != nil {
		c.waves = slices.Insert(c.waves, 0, displacements)
	}
	for _, wave := range c.waves {
		for i := range wave {
			wave[i].Part = 0 // all or nothing
		}
	}

	t := s.jointly(nil, j.need.spec).knowing(s)
	t.imagine(c.after)
	var err error
	if c.proposal, err = t.propose(ctx, j); err != nil {
		return c, err
	}
	c.newcomer = sequence.Move{Query: j.entry.Name, From: s.position(j.entry.Live().Current), To: s.position(c.proposal.next)}
	return c, nil
}

// roomLook is what a newcomer's owner remembers of its tries at making room.
type roomLook struct {
	// next is when to try again. Each try, and far more each schedule, puts that further off.
	next             time.Time
	tries, schedules int
	// A search among the same queries is not repeated until then.
	involved uint64
	until    time.Time
}

// searchWait allows for room that a fall in load has freed.
const searchWait = 2 * time.Minute

// quickRoom is how long a submit's answer waits for a schedule.
const quickRoom = 6 * time.Second

// makeRoom has other queries make room for a job's, if they can. While they do, it returns
// what the job ends with.
func (s *scheduler) makeRoom(ctx context.Context, j job) error {
	s.mu.Lock()
	since, awaits := s.awaitingRoom[j.entry.Name]
	s.mu.Unlock()
	switch {
	case awaits && time.Since(since) > quickRoom && j.need.cause == catalog.Submit:
		return s.noteObstacle(ctx, j, errMakingRoom)
	case awaits && time.Since(since) > quickRoom:
		return errMakingRoom
	case awaits || (mayClear(j.need.cause) && s.beginClearing(ctx, j) == nil):
		return errLater
	}
	return nil
}

// beginClearing starts a schedule that makes room, if it is time to look and it finds one.
func (s *scheduler) beginClearing(ctx context.Context, j job) error {
	look, now := &j.task.room, time.Now()
	if now.Before(look.next) {
		return errNoRoom
	}
	c, err := s.findRoom(ctx, j, func(involved []catalog.Entry) bool {
		look.next, look.tries = now.Add(min(2*maxBackoff, firstBackoff<<min(look.tries, 10))), look.tries+1
		sum := fingerprint(append(involved, j.entry))
		if len(involved) == 0 || (sum == look.involved && now.Before(look.until)) {
			return false
		}
		look.involved, look.until = sum, now.Add(searchWait)
		return true
	})
	if err != nil {
		return err
	}
	look.until, c.wanted = now, func() bool { return s.stillNeeds(j) }
	s.setAwaited(j.entry.Name, true)
	if err = s.begin(ctx, c.schedule); err != nil {
		s.setAwaited(j.entry.Name, false) // which tries again at once, and finds it too early
		return err
	}
	// If this does not get the query placed, the others are left in peace for ever longer.
	look.next = now.Add(min(time.Hour, maxBackoff<<min(look.schedules*2, 10)))
	look.schedules++
	return nil
}

func (c *Controller) setAwaited(name string, awaits bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.awaitingRoom, name); awaits {
		c.awaitingRoom[name] = time.Now()
	} else if t := c.tasks[name]; t != nil {
		clear(t.backoffs)
		c.stale.Add(name)
	}
}

// stillNeeds reports whether a job's query is as it was, and its owner still has the need.
func (c *Controller) stillNeeds(j job) bool {
	e := c.Catalog.Entry(j.entry.Name)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, retries := j.task.backoffs[j.need.cause]
	return e.Intent == j.entry.Intent && e.Stored.Epoch == j.entry.Stored.Epoch && c.tasks[e.Name] == j.task && (retries || j.task.busy)
}

// admitNewcomer lets a query try again and, if room was made, gives it time to take that.
func (c *Controller) admitNewcomer(ctx context.Context, name string, roomMade bool) {
	epoch := c.Catalog.Entry(name).Stored.Epoch
	c.setAwaited(name, false)
	ctx, cancel := context.WithTimeout(ctx, maxBackoff)
	defer cancel()
	for roomMade && c.Catalog.Entry(name).Stored.Epoch == epoch {
		if sleep(ctx, orderPoll) != nil {
			return
		}
	}
}
