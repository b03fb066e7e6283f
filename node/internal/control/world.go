package control

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/sequence"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// relaxation says how far a plan may fall short of what the hosts ask.
type relaxation int

const (
	// strict leaves draining nodes, and takes overloaded ones back within their headroom.
	strict relaxation = iota
	// bearable settles for taking overloaded nodes back to what they can bear.
	bearable
	// tolerant lets work stay where it is, so that an overload or a drain that has no
	// cure does not stand in the way of other repairs.
	tolerant
	// growing is tolerant, and lets running work grow into the headroom.
	growing
)

func (s *scheduler) world(l relaxation) *optimize.World {
	nodes := make([]optimize.Node, 0, len(s.members))
	for _, m := range s.members {
		if _, holds := s.held[m.Name]; holds || m.State != gossip.Dead {
			nodes = append(nodes, s.node(m, l))
		}
	}
	world := optimize.NewWorld(append(nodes, s.endpointNodes()...), s.spaces)
	world.SetTopology(s.topology(l))

	for _, name := range slices.Sorted(maps.Keys(s.providers)) {
		e := s.providers[name]
		running := e.Stored.Current.Placed()
		if _, imagined := s.pending.entries[name]; !imagined {
			running, _ = s.running(e)
		}
		world.Offer(e.Stored.Current.Spec, running)
	}
	return world
}

// state returns what a node could do for the queries, once those before them in a dry run are placed.
func (s *scheduler) state(m gossip.Member) peer.SurveyReply {
	reply := s.reply(m)
	reply.Tenants = max(0, reply.Tenants+s.pending.tenants[m.Name])
	switch taken, changed := s.pending.taken[m.Name]; {
	case s.alone && m.State == gossip.Alive:
		reply.Room = larger(reply.Room, query.Usage{query.OtherPeriods: m.Node().Free()})
	case s.room != nil:
		reply.Room = larger(s.room(sequence.Place{Node: m.Name}), query.Usage{query.OtherPeriods: {}})
		reply.Held, reply.Bearable = smaller(s.held[m.Name], reply.Room), reply.Room
	case changed:
		reply.Room = larger(reply.Room.Plus(-1, taken), smaller(reply.Room, reply.Held))
	}
	return reply
}

// reply returns a node's reply to the survey, or what gossip suggests it would be.
func (s *scheduler) reply(m gossip.Member) peer.SurveyReply {
	if reply, answered := s.replies[m.Name]; answered {
		if reply.NoEngine && s.coordinated() {
			reply.Closed = ""
		}
		if s.optional {
			reply.Room, reply.Spare = smaller(reply.Room, reply.Steady), reply.SteadySpare
		}
		return reply
	}
	held := s.held[m.Name]
	guess := peer.SurveyReply{Load: m.Metadata.Load, Held: held, Room: held.Plus(0, query.Usage{query.OtherPeriods: {}})}
	if m.State == gossip.Alive {
		guess.Room = grants.Room(m.Node().Free(), m.Metadata.Committed, held)
		guess.Spare = query.Usage{query.OtherPeriods: m.Node().Free()}.Plus(-1, m.Metadata.Committed)
	}
	guess.Bearable = guess.Room
	if grants.Fits(held, m.Metadata.Committed, nil) != nil {
		guess.Tenants = 1
	}
	guess.Closed = peer.Closed(m.Metadata.LoadStale, m.Metadata.DiskFailing)
	if !s.coordinated() {
		guess.Closed = cmp.Or(guess.Closed, peer.EngineGone(api.EngineState(m.Metadata.Engine)))
	}
	return guess
}

// coordinated reports whether no query needs the engines beside the agents.
func (s *scheduler) coordinated() bool {
	return !slices.ContainsFunc(s.request.Queries, func(q query.Query) bool { return q.Engine == "" })
}

// lacking returns an engine that the queries need and a node is without, or nothing.
func (s *scheduler) lacking(node string) string {
	for _, q := range s.request.Queries {
		if s.Catalog.Lacks(node, q.Engine) {
			return q.Engine
		}
	}
	return ""
}

// node returns a member as the planner should see it.
func (s *scheduler) node(m gossip.Member, l relaxation) optimize.Node {
	state := s.state(m)
	n := optimize.Node{Node: m.Node(), Coordinate: m.Coordinate, Room: state.Room}
	n.Load = state.Load
	// A pinned node's price decides nothing, and at the query's own share it leaves the plan's proof intact.
	if s.optional || !s.pins(m.Name) {
		n.Price *= s.priceShare(state)
	} else {
		n.Price = s.ownPrice(m.Name)
	}
	if s.overuseFactor > 1 {
		n.Room = n.Room.Plus(0, nil)
		for period, room := range n.Room {
			held := state.Held.In(period)[query.CPU]
			room[query.CPU] = held + (room[query.CPU]-held)/s.overuseFactor
		}
	}
	if s.only != "" && s.only != m.Name {
		l = tolerant
	}

	switch l {
	case strict:
	case bearable:
		n.Room = larger(n.Room, smaller(state.Bearable, state.Held))
	case tolerant:
		n.Room = larger(n.Room, state.Held)
	case growing:
		n.Room = larger(state.Bearable, state.Held)
	}

	keepsOnly := func(why string) {
		n.Admission, n.Why = optimize.RunningOnly, why
	}
	switch {
	case m.State == gossip.Dead && s.only != "":
		keepsOnly("dead")
	case m.State == gossip.Dead:
		n.Admission, n.Why = optimize.PinsOnly, "dead"
	case slices.Contains(s.vacating, m.Name):
		n.Admission, n.Why = optimize.PinsOnly, "in trouble"
	case s.lacking(m.Name) != "":
		n.Admission, n.Why = optimize.PinsOnly, "without "+s.lacking(m.Name)
	case s.marks[m.Name].Draining && l < tolerant:
		n.Admission, n.Why = optimize.PinsOnly, "draining"
	case s.marks[m.Name].Draining:
		keepsOnly("draining")
	case m.State == gossip.Restarting:
		keepsOnly("restarting")
	case state.Closed != "":
		keepsOnly(state.Closed)
	case time.Now().Before(s.unresponsive[m.Name]):
		keepsOnly("it did not answer in time")
	case s.congested(m.Name):
		keepsOnly("it " + peer.Busy)
	case s.barred[m.Name]:
		keepsOnly("it has lately failed the work that it had")
	}
	if n.Admission == optimize.RunningOnly && l != growing && (state.Closed != "" || s.barred[m.Name] || s.congested(m.Name) || !s.pins(m.Name)) {
		n.Room = smaller(n.Room, state.Held)
	}
	n.Room = larger(n.Room.Plus(-1, s.withheld[m.Name]), nil)
	return n
}

func (s *scheduler) congested(node string) bool {
	return s.maxArrivals > 0 && s.replies[node].SlowArrivals >= s.maxArrivals
}

// troubledHosts counts the hosts that are dead, or want work of the queries to leave.
func (s *scheduler) troubledHosts() (n int) {
	for node := range s.held {
		reply := s.replies[node]
		if s.members.Dead(node) || s.marks[node].Draining || grants.Fits(nil, reply.Held, reply.Room) != nil {
			n++
		}
	}
	return n
}

func (s *scheduler) pins(node string) bool {
	return slices.ContainsFunc(s.request.Queries, func(q query.Query) bool {
		return slices.ContainsFunc(q.Operators, func(op query.Operator) bool { return op.Node == node })
	})
}

func smaller(a, b query.Usage) query.Usage {
	return a.Combine(b, func(x, y float64) float64 { return min(x, y) })
}

func larger(a, b query.Usage) query.Usage {
	return a.Combine(b, func(x, y float64) float64 { return max(x, y) })
}

// priceShare returns the part of a node's price that the queries have to bear. If
// it were all or nothing, two queries on a near-empty node would each stay because
// the other does. Equal shares draw them to fuller nodes instead and, as the game
// has a potential (Rosenthal, 1973), never in circles. A joint solve can move
// them all, so it takes the price as it is.
func (s *scheduler) priceShare(state peer.SurveyReply) float64 {
	if state.Tenants > 0 && (!s.optional || s.room != nil || state.Anchored) {
		return 0
	}
	return 1 / float64(1+state.Tenants)
}
