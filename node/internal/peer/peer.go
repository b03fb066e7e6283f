// Package peer holds the requests that agents make of each other. None may hold a
// map of structs, since the MessagePack decoder lets their entries share memory.
package peer

import (
	"context"
	"sync"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/endpoint"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/profile"
	"github.com/settle/settle/query"
)

// Method ties a request's name to its types.
type Method[Req, Resp any] string

// The methods. Those up to ForgetEngine are served by a host, the rest by an owner.
const (
	Ping   Method[Empty, Empty]               = "ping"
	Survey Method[SurveyRequest, SurveyReply] = "survey"
	// Reserve answers why the host refuses, or nothing.
	Reserve Method[ReserveRequest, string]       = "reserve"
	Release Method[grants.Reservation, Empty]    = "release"
	Deliver Method[DeliverRequest, DeliverReply] = "deliver"
	// Profile passes on what a coordinator measured on the host.
	Profile Method[api.Profile, Empty] = "profile"
	// ForgetEngine answers why the host will not, or nothing.
	ForgetEngine Method[Empty, string] = "forget-engine"
	Alert        Method[Alarm, Empty]  = "alert"
	// Turn is how an owner of the first release asks for leave to start an optional move.
	Turn Method[string, bool] = "turn"
)

// Empty is the request or reply that says nothing.
type Empty struct{}

// Serve registers fn, before gossip starts.
func (m Method[Req, Resp]) Serve(g *gossip.Gossip, fn func(ctx context.Context, from string, req Req) (Resp, error)) {
	gossip.Handle(g, string(m), fn)
}

// Call asks one node.
func (m Method[Req, Resp]) Call(ctx context.Context, g *gossip.Gossip, node string, req Req) (Resp, error) {
	return gossip.Call[Req, Resp](ctx, g, node, string(m), req)
}

// CallAll asks nodes in parallel, and returns each one's reply or error.
func (m Method[Req, Resp]) CallAll(ctx context.Context, g *gossip.Gossip, nodes []string, request func(node string) Req) (map[string]Resp, map[string]error) {
	replies, failures := map[string]Resp{}, map[string]error{}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, node := range nodes {
		req := request(node)
		calls.Go(func() {
			reply, err := m.Call(ctx, g, node, req)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures[node] = err
			} else {
				replies[node] = reply
			}
		})
	}
	calls.Wait()
	return replies, failures
}

// SurveyRequest asks a node what it could do for some queries.
type SurveyRequest struct {
	Queries []string
	// Peers are the nodes whose RTTs are wanted. With NoPing, only those at hand are.
	Peers  []string
	NoPing bool
	// Jitter asks for that of each peer too, and Endpoints holds addresses to measure.
	Jitter    bool
	Endpoints []string
}

// SurveyReply is a node's state at this moment.
type SurveyReply struct {
	Load query.Resources
	// Held is what the queries have been granted, and Room what they may use in
	// all. Room is below Held where the node wants them to leave.
	Held, Room query.Usage
	// Bearable is what they could use short of overload, headroom included.
	Bearable query.Usage
	// Spare is what no query holds, whatever a lease keeps. It is negative in the headroom.
	Spare query.Usage
	// Steady and SteadySpare are Room and Spare at the recent peak of the load, for optional moves.
	Steady, SteadySpare query.Usage
	// Tenants counts the other queries. Anchored says that they will keep the node
	// in use anyway, since they are pinned to it or fill much of it.
	Tenants  int
	Anchored bool
	// Closed gives the reason why the node takes no new work, if it does not.
	Closed string
	// NoEngine says that this reason is its own engine, which a coordinator does not need.
	NoEngine bool
	// Unmeasured says that Load may include these queries' own use.
	Unmeasured bool
	// SlowArrivals counts the moves into the node that have been under way for a while.
	SlowArrivals int
	// RTTMs follows the request's Peers, with [Unknown] and [Unreachable].
	RTTMs []float32
	// JitterMs does too, and Endpoints follows the request's. An older agent gives neither.
	JitterMs  []float32
	Endpoints []endpoint.Result
}

// Closed returns why a node in that state takes no new work, or nothing.
func Closed(loadStale, diskFailing bool) string {
	switch {
	case diskFailing:
		return "its disk is failing"
	case loadStale:
		return "its reported load is stale"
	}
	return ""
}

// EngineGone returns why a node whose engine is in that state takes no new work, or nothing.
func EngineGone(state api.EngineState) string {
	switch state {
	case api.EngineSilent:
		return "its engine has gone silent"
	case api.EngineMissing:
		return "it requires an engine, and none is attached"
	}
	return ""
}

// The entries of SurveyReply.RTTMs that are not times.
const (
	Unknown     = -1
	Unreachable = -2
)

// ReserveRequest asks a host to set room aside.
type ReserveRequest struct {
	Reservation grants.Reservation
	Claims      grants.Claims
	// Links holds all that the query is to send through the limits of which the node is an arbiter.
	Links []query.LinkUse
	// InPlace marks running work that has grown, which may use the headroom.
	InPlace bool
	// MaxMoves, if set, has the host answer [Busy] where it has that many moves under way
	// in a direction that the reservation names.
	MaxMoves int
	// Evicted says that the host is saturated and has asked for the move. Whether it still
	// does then takes the place of the limit on moves that leave.
	Evicted bool
	// Optional marks a move that waits while the host has a lease.
	Optional bool
}

// Busy is the refusal of a host that has too many moves under way.
const Busy = "has too many moves under way"

// DeliverRequest hands a node a query's registers ahead of gossip.
type DeliverRequest struct {
	Query   string
	Records []ledger.Record
	// Await holds the reply back, for a while, until the node is Ready.
	Await bool
}

// DeliverReply says how far the node is with the placement that it holds.
type DeliverReply struct {
	// Records holds the node's registers, where they are later than those sent.
	Records []ledger.Record
	// Ready means that the engine has nothing left to confirm.
	Ready bool
	// Refusal says why the node does not grant its part.
	Refusal string
}

// Alarm tells an owner what one host sees of a query at Epoch.
type Alarm struct {
	Query string
	Epoch uint64
	// Overloaded asks the query to shed work. Saturated adds that the sign of it is
	// measured use at its ceiling, which the query itself may cause.
	Overloaded, Saturated bool
	Refusal               string
	// Seen holds the engine's profile, where it is off the plan.
	Seen []profile.Observation
}
