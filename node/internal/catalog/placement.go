package catalog

import (
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/damping"
	"github.com/settle/settle/query"
)

// Placement is the register that a query's owners write. It holds all that the
// next owner needs to finish or undo a move.
type Placement struct {
	// Current is what runs, or what the move under way leads to.
	Current *Deployment `json:"current,omitempty"`
	// Previous is what the move under way leaves, and Phase how far it has come.
	// Both are empty at rest.
	Previous *Deployment `json:"previous,omitempty"`
	Phase    api.Phase   `json:"phase,omitempty"`
	// Awaited lists the hosts that hold the phase up, once it has taken a while.
	Awaited []string `json:"awaited,omitempty"`
	// Epoch is the latest that the query has had, even if nothing runs now.
	Epoch uint64 `json:"epoch"`
	// Obstacle is the most urgent one, which is all that the first release reads.
	Obstacle *Obstacle  `json:"obstacle,omitempty"`
	Lesser   []Obstacle `json:"lesser_obstacles,omitempty"`
	// Goal is set where Current is a stage, which only makes room.
	Goal      *Goal          `json:"goal,omitempty"`
	Penalties Penalties      `json:"penalties,omitzero"`
	History   []api.Decision `json:"history,omitempty"`
	// Displaced is set while the query is stopped for one of a higher priority.
	Displaced *Displaced `json:"displaced,omitempty"`
}

// Goal is where the stages of a move lead.
type Goal struct {
	Cause Cause `json:"cause"`
	// Digest is that of the latest spec when the move was planned.
	Digest uint64          `json:"digest"`
	Placed query.Placement `json:"placed"`
}

// Cause is why a query has to be planned.
type Cause string

// The causes.
const (
	Submit   Cause = "submit"   // the latest spec is not deployed
	Sharing  Cause = "sharing"  // a shared operator moved, or lost its keeper
	Failure  Cause = "failure"  // a host is dead
	Refusal  Cause = "refusal"  // a host would not grant its part
	Breach   Cause = "breach"   // the placement no longer meets a rule
	Overload Cause = "overload" // a host asked it to leave
	Drain    Cause = "drain"
	Profile  Cause = "profile"  // engines measure other figures than it declares
	Gain     Cause = "gain"     // a cheaper placement has been on offer for a while
	Return   Cause = "return"   // it was displaced while an update was pending
	Calendar Cause = "calendar" // another period's shares are due
	// These are moves of a schedule, which was planned for several queries together.
	Joint     Cause = "joint"     // it has been cheaper for a while
	Rebalance Cause = "rebalance" // a user asked for it
	Room      Cause = "room"      // another query fits only after it
)

// Causes lists them all, so that the count of each one's moves can start at 0.
var Causes = []Cause{Submit, Sharing, Failure, Refusal, Breach, Overload, Drain, Profile, Gain, Return, Calendar, Joint, Rebalance, Room}

// Penalties is what counts against a query and the nodes that have failed it.
type Penalties struct {
	damping.Record
	// At is when the record was made, by its writer's clock, and Digest that of the spec then.
	At     time.Time `json:"at"`
	Digest uint64    `json:"digest"`
}

// historyLength bounds a query's history, which travels with every write.
const historyLength = 8

// Noting returns p with a decision added to its history.
func (p Placement) Noting(d api.Decision) Placement {
	p.History = latest(p.History, d)
	return p
}

func latest(history []api.Decision, d api.Decision) []api.Decision {
	return slices.Concat(history[max(0, len(history)+1-historyLength):], []api.Decision{d})
}

// LongWait is how long a phase takes before it is said whom it waits for.
const LongWait = 3 * time.Second

// Deployments returns Current and Previous, where they exist.
func (p Placement) Deployments() []*Deployment {
	return slices.DeleteFunc([]*Deployment{p.Current, p.Previous}, func(d *Deployment) bool { return d == nil })
}

// Hosts returns the nodes of both deployments, sorted.
func (p Placement) Hosts() []string {
	hosts := slices.Concat(p.Current.Hosts(), p.Previous.Hosts())
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Gainers returns the nodes whose share of an operator grows in the move under way.
func (p Placement) Gainers() []string {
	return surplus(p.Current, p.Previous, func(is, was float64) bool { return is > was+ShareNoise })
}

// Losers returns the nodes whose share of an operator shrinks in it.
func (p Placement) Losers() []string {
	return surplus(p.Previous, p.Current, func(was, is float64) bool { return was > is+ShareNoise })
}

// StopsAnything reports whether the move under way takes an operator off a node.
func (p Placement) StopsAnything() bool {
	return len(surplus(p.Previous, p.Current, func(_, is float64) bool { return is == 0 })) > 0
}

// surplus returns the nodes on which one of a's own operators has a share that,
// beside its share in b, matches.
func surplus(a, b *Deployment, matches func(inA, inB float64) bool) []string {
	var nodes []string
	a, b = a.Now(), b.Now()
	for _, op := range a.Placed().Operators {
		other, _ := b.Find(a.IDs[op.Name])
		for node, share := range op.Shares {
			if op.Reuses == "" && !a.IsEndpoint(node) && matches(share, other.Shares[node]) {
				nodes = append(nodes, node)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
