package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// A joint solve plans several running queries, its group, at once. What comes of it is a
// schedule of ordinary moves, one query each, in an order in which each fits.

// jointly returns a scheduler that plans a group together, after any other specs. It has
// yet to measure anything.
func (s *scheduler) jointly(group []catalog.Entry, first ...query.Query) *scheduler {
	specs := slices.Clone(first)
	for _, e := range group {
		specs = append(specs, e.Stored.Current.Spec)
	}
	t := s.newScheduler(specs...)
	t.barred, t.unresponsive, t.optional, t.meetsDelay = s.barred, s.unresponsive, s.optional, s.meetsDelay && len(first) > 0
	t.solver, t.solveTime, t.drains = s.solver, s.solveTime, s.drains
	for _, e := range group {
		for name, id := range e.Stored.Current.IDs {
			if len(s.Catalog.Holders(id)) > 1 { // its keeper's own reviews weigh all its readers
				t.request.Hold = append(t.request.Hold, e.Name+"/"+name)
			}
		}
	}
	t.imagine(s.pending)
	return t
}

// knowing has s start from all that another has measured, which has to cover its endpoints.
func (s *scheduler) knowing(other *scheduler) *scheduler {
	s.members, s.view, s.endpoints, s.located = other.members, other.view, other.endpoints, other.located
	s.asked, s.replies, s.rtts, s.jitters = slices.Clone(other.asked), maps.Clone(other.replies), other.rtts, other.jitters
	return s
}

// imagine has the scheduler plan as if p had come about. Its room then follows from what
// each place has to spare, which does not depend on the queries that a survey has named.
func (s *scheduler) imagine(p pending) {
	s.pending, s.booked = p, nil
	for name, e := range p.entries {
		if _, provides := s.providers[name]; provides && e.Stored.Current == nil {
			delete(s.providers, name)
		} else if provides {
			s.providers[name] = e
		}
	}
	own := s.ownLinks()
	s.room = func(place sequence.Place) query.Usage {
		held := s.held[place.Node]
		if place.Node == "" {
			held = bandwidth(own[place.Limit].Rate)
		}
		return larger(s.spare(place).Plus(1, held), held)
	}
}

// bandwidth lets a limit be counted as a node's resources are.
func bandwidth(bytesPerSecond float64) query.Usage {
	return query.Usage{query.OtherPeriods: {"bandwidth": bytesPerSecond}}
}

func bytesPerSecond(u query.Usage) float64 { return u.Peak()["bandwidth"] }

// spare returns what no query holds at a place. It is negative where the headroom is in use.
func (s *scheduler) spare(place sequence.Place) query.Usage {
	if place.Node == "" {
		link := s.bookings()[place.Limit]
		return bandwidth(link.Capacity - link.Rate)
	}
	m, _ := s.members.Get(place.Node)
	return s.reply(m).Spare.Plus(-1, s.pending.taken[place.Node])
}

// bookings returns what all queries hold of the limits on bandwidth.
func (s *scheduler) bookings() network.Use {
	if s.booked == nil {
		s.booked = s.view.Booked()
		s.booked.Add(1, s.pending.links)
	}
	return s.booked
}

// position returns what a deployment takes.
func (s *scheduler) position(d *catalog.Deployment) sequence.Position {
	p := sequence.Position{Deployment: d, Use: map[sequence.Place]grants.Claims{}}
	for _, node := range d.Hosts() {
		p.Use[sequence.Place{Node: node}] = claims(d, node)
	}
	if d != nil && s.view.Limited() {
		links := s.view.Held(d)
		s.bookings().Add(0, links) // for the capacity of a limit that nothing uses yet
		for limit, link := range links {
			p.Use[sequence.Place{Limit: limit}] = grants.Claims{d.Spec.Name: bandwidth(link.Rate)}
		}
	}
	return p
}

// move returns the move of one of the scheduler's queries to a placement.
func (s *scheduler) move(placed query.Placement) sequence.Move {
	e := s.Catalog.Entry(placed.Name)
	spec := s.request.Queries[slices.IndexFunc(s.request.Queries, func(q query.Query) bool { return q.Name == placed.Name })]
	next := &catalog.Deployment{Intent: e.Intent, Spec: spec, Plan: query.Plan{Queries: []query.Placement{placed}}}
	next.Period = s.duePeriod(next)
	next.Endpoints, next.IDs = s.pinnedEndpoints([]query.Query{spec}), s.identify(e, next, s.providers)
	return sequence.Move{Query: e.Name, From: s.position(s.started[e.Name]), To: s.position(next)}
}

// part is moves that depend on each other.
type part struct {
	moves []sequence.Move
	// opened is the price of the nodes that they take into use, and emptied of those that they free.
	opened, emptied float64
}

func (p part) includes(name string) bool {
	return slices.ContainsFunc(p.moves, func(m sequence.Move) bool { return m.Query == name })
}

func movesOf(parts []part) (moves []sequence.Move) {
	for _, p := range parts {
		moves = append(moves, p.moves...)
	}
	return moves
}

// parts returns the moves that lead to a plan.
func (s *scheduler) parts(plan query.Plan) (parts []part) {
	var moves []sequence.Move
	price := map[sequence.Place]float64{}
	for _, placed := range plan.Queries {
		if m := s.move(placed); placed.Name == s.newcomer || !catalog.SameShares(m.From.Deployment.Placed(), placed) {
			moves = append(moves, m)
		}
	}
	used := usedBy(plan)
	for _, node := range slices.Concat(used, s.hosts()) {
		_, before := s.held[node]
		if m, isNode := s.members.Get(node); isNode && before != slices.Contains(used, node) {
			price[sequence.Place{Node: node}] = m.Metadata.Price * s.priceShare(s.state(m))
			if before {
				price[sequence.Place{Node: node}] *= -1
			}
		}
	}
	for _, moves := range sequence.Partition(moves, s.spare, func(place sequence.Place) bool { return price[place] != 0 }) {
		p := part{moves: moves}
		for _, m := range moves {
			for _, place := range m.Places() {
				p.opened, p.emptied = p.opened+max(0, price[place]), p.emptied-min(0, price[place])
				delete(price, place)
			}
		}
		parts = append(parts, p)
	}
	return parts
}

// jointSolves bounds how often a joint solve is repeated, with the queries of a deadlock left where they are.
const jointSolves = 3

var errDeadlock = errors.New("there is no room for any of the queries that would change places to step aside")

// solveJointly returns the parts of a joint plan that are chosen, and their moves in
// order. The newcomer's own move is left out of those, since it comes last.
func (s *scheduler) solveJointly(ctx context.Context, l relaxation, choose func([]part) []part) (parts []part, waves [][]sequence.Move, _ error) {
	if slices.ContainsFunc(s.names(), func(name string) bool { return s.started[name] == nil && name != s.newcomer }) {
		return nil, nil, fmt.Errorf("%w: a query has just been removed or displaced", ErrContested)
	}
	req := s.request
	for range jointSolves {
		plan, err := s.plan(ctx, req, l)
		if err != nil {
			return nil, nil, err
		}
		parts = choose(s.parts(plan))
		moves := slices.DeleteFunc(movesOf(parts), func(m sequence.Move) bool { return m.Query == s.newcomer })
		waves, stuck := sequence.Order(moves, s.spare, func(m sequence.Move, room sequence.Room) (sequence.Position, bool) {
			return s.stepAside(ctx, m, room)
		})
		if stuck == nil {
			return parts, waves, nil
		}
		s.deadlocked = append(s.deadlocked, stuck...)
		staying := slices.DeleteFunc(slices.Clone(req.Running), func(p query.Placement) bool { return !slices.Contains(stuck, p.Name) })
		req.Hold = slices.Concat(req.Hold, holdingAll(optimize.Request{Running: staying}).Hold)
	}
	return nil, nil, errDeadlock
}

// stepAside plans a query within some room, by all its rules. What its move leaves alone stays.
func (s *scheduler) stepAside(ctx context.Context, m sequence.Move, room sequence.Room) (sequence.Position, bool) {
	from := m.From.Deployment
	t := s.jointly(nil, from.Spec).knowing(s)
	t.room, t.booked, t.solveTime = room, s.bookings(), min(s.solveTime, s.SolveTime/repairSpeedup)
	t.request.Running, t.meetsDelay = []query.Placement{from.Placed()}, false
	for _, op := range from.Placed().Operators {
		if is, stays := m.To.Deployment.Find(from.IDs[op.Name]); stays && catalog.SameHosting(op, is) {
			t.request.Hold = append(t.request.Hold, m.Query+"/"+op.Name)
		}
	}
	plan, err := t.plan(ctx, t.request, tolerant)
	if err != nil {
		return sequence.Position{}, false
	}
	return s.move(plan.Queries[0]).To, true
}

// worth returns what the queries of some parts cost now, and what they would afterwards. The
// prices of nodes that stay in use are left out, and so is a fall in load that may be their own.
func (s *scheduler) worth(parts ...part) (now, then float64) {
	var before, after query.Breakdown
	topology := s.measuredTopology()
	for _, p := range parts {
		before.Price, after.Price = before.Price+p.emptied, after.Price+p.opened
		for _, m := range p.moves {
			before = before.Plus(1, streamCost(m.From.Deployment, topology, s, s.spaces))
			after = after.Plus(1, streamCost(m.To.Deployment, topology, s, s.spaces))
		}
	}
	return before.Total(), before.Total() - s.saving(before, after)
}

// movePrice returns what making some moves costs.
func (t Tuning) movePrice(moves []sequence.Move) (price float64) {
	for _, m := range moves {
		from := m.From.Deployment
		if restart := t.restartCost(from); restart > 0 {
			price += restart
			continue
		}
		for _, change := range catalog.Changes(m.Query, from.Placed(), m.To.Deployment.Placed()) {
			op, _ := from.Find(from.IDs[change.Operator])
			for node, share := range change.After {
				if price += t.MoveCostPerGB * max(0, share-change.Before[node]) * from.Declared(op).State / gigabyte; change.Before[node] == 0 {
					price += t.MoveCost
				}
			}
		}
	}
	return price
}

// whyLeftOut returns what keeps a running query out of joint solves, or nothing.
func (s *scheduler) whyLeftOut(e catalog.Entry) string {
	d := e.Live().Current
	_, imagined := s.pending.entries[e.Name]
	switch {
	case e.Paused:
		return "is paused"
	case e.Moving() || (e.Stored.Goal != nil && underWay(e, e.Stored.Goal.Cause)) || imagined:
		return "is moving"
	case !e.Realised():
		return "has an update pending"
	case len(e.Obstacles()) > 0 || len(s.members.Faults(e, s.Catalog)) > 0 || len(d.MovableOn(func(node string) bool { return s.marks[node].Draining })) > 0,
		slices.ContainsFunc(d.Hosts(), func(node string) bool { return !s.members.Alive(node) }),
		d.Spec.MaxDelayMs != nil && query.Exceeds(e.DelayMs(), *d.Spec.MaxDelayMs):
		return "has a repair to wait for"
	}
	return ""
}

// signatures keeps queries that could share an operator out of one joint solve, since the
// move of one would change what the other's means.
type signatures map[string]bool

// admits adds a spec's signatures, unless one of them is there already.
func (taken signatures) admits(spec query.Query) bool {
	if slices.ContainsFunc(spec.Operators, func(op query.Operator) bool { return taken[op.Signature] }) {
		return false
	}
	for _, op := range spec.Operators {
		if op.Signature != "" {
			taken[op.Signature] = true
		}
	}
	return true
}

// byCost orders running queries, dearest first.
func byCost(a, b catalog.Entry) int {
	return cmp.Or(cmp.Compare(b.Traffic(), a.Traffic()), cmp.Compare(a.Name, b.Name))
}
