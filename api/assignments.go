package api

import (
	"encoding/json"

	"github.com/settle/settle/query"
)

// Assignments answers GET /v1/assignments: all that the local engine should run.
// An engine that adds ?confirm=true makes each move wait for its confirmations.
type Assignments struct {
	Index       uint64       `json:"index"`
	Node        string       `json:"node"`
	Assignments []Assignment `json:"assignments"`
}

// Phase is an assignment's part in a move.
type Phase string

// The phases, in order. An engine confirms all but [Run].
const (
	// Prepare: start the operator, or get ready for more of it, and buffer events
	// for slots whose state has yet to arrive. What already runs here carries on.
	// A move that stops here is rolled back, by a Run at a later epoch.
	Prepare Phase = "prepare"
	// Switch: keep to the old routes until the marks of all Inputs are in. Then take
	// the new routes, mark the end of each old one and hand over what Release lists.
	// Confirm once what Fetch lists has arrived as well.
	Switch Phase = "switch"
	Run    Phase = "run"
	// Stop: everything has been handed over, so shut the operator down.
	Stop Phase = "stop"
)

// Assignment is this node's share of one operator.
type Assignment struct {
	// ID is the same on every node that runs the operator, and lasts through moves.
	// A shared operator keeps it when the query that started it is removed.
	ID       string `json:"id"`
	Query    string `json:"query"`
	Operator string `json:"operator"`
	// StepOf or CopyOf names the operator that this is a part of, and Covers the
	// inputs of that operator which it handles.
	StepOf string   `json:"step_of,omitempty"`
	CopyOf string   `json:"copy_of,omitempty"`
	Covers []string `json:"covers,omitempty"`
	// Share and Slots are what the node holds once the move under way is over. A
	// node that gives up everything has none from Switch on.
	Share float64           `json:"share"`
	Key   string            `json:"key,omitempty"`
	Slots []query.SlotRange `json:"slots,omitempty"`
	// SlotEpochs splits Slots by the epoch at which they last changed hands.
	SlotEpochs []SlotEpoch     `json:"slot_epochs,omitempty"`
	Epoch      uint64          `json:"epoch"`
	Phase      Phase           `json:"phase"`
	Config     json.RawMessage `json:"config"`
	Inputs     []Input         `json:"inputs,omitempty"`
	Outputs    []Output        `json:"outputs"`
	// Fetch and Release list the state that comes and goes in the move under way.
	Fetch   []Handover `json:"fetch,omitempty"`
	Release []Handover `json:"release,omitempty"`
	// Changeovers lists the queries in Switch that start or stop reading a shared
	// operator, where this one is on the way to it or is its new reader.
	Changeovers []Changeover `json:"changeovers,omitempty"`
	// ReplacedBy is the ID of the shared operator that takes this one's place in the
	// move under way. That has seen the same events, so this one must not flush.
	ReplacedBy string `json:"replaced_by,omitempty"`
}

// Changeover carries the marks of a query's switch through the operators that it
// shares, so that its old stream ends at the event where its new one begins.
type Changeover struct {
	Query string `json:"query"`
	Epoch uint64 `json:"epoch"`
	// Inputs owe a mark for Query and Epoch. Once all are in, the outputs to Query
	// take their new routes, and each of Readers is owed such a mark.
	Inputs  []Input  `json:"inputs,omitempty"`
	Readers []Reader `json:"readers,omitempty"`
}

// Reader is one node's share of the operator with an ID.
type Reader struct {
	ID string `json:"id"`
	Peer
}

// SlotEpoch is a range of slots and the epoch at which it last changed hands.
// Engines fence on it: state from an earlier epoch is stale.
type SlotEpoch struct {
	Slots query.SlotRange `json:"slots"`
	Epoch uint64          `json:"epoch"`
}

// Input is a stream that an assignment reads.
type Input struct {
	// ID is the sender's assignment.
	ID   string `json:"id"`
	From string `json:"from"`
	// Nodes lists the senders that have a route to this node. In Switch it lists
	// the live ones that had one before the move, each of which owes a mark.
	Nodes []string `json:"nodes"`
	// EngineAddr is set where the sender is pinned to an endpoint, and is its address.
	// No engine sends that stream and no mark is owed: the reader fetches it from there.
	EngineAddr string `json:"engine_addr,omitempty"`
}

// Output is a stream that an assignment sends.
type Output struct {
	// ID is the reader's assignment.
	ID    string `json:"id"`
	Query string `json:"query"`
	To    string `json:"to"`
	// Key is the reader's key, where it has one.
	Key string `json:"key,omitempty"`
	// Epoch is that of Routes.
	Epoch uint64 `json:"epoch"`
	// Routes is empty for a stream that the move under way ends.
	Routes []Route `json:"routes"`
	// Ended lists, in Switch, the routes from before the move. The sender owes each
	// one mark for Epoch, after the last event that it sends by the old routes.
	Ended []Peer `json:"ended,omitempty"`
}

// Peer is another node's engine, or an endpoint.
type Peer struct {
	Node       string `json:"node"`
	EngineAddr string `json:"engine_addr"`
	// Endpoint says that no engine is there, so it takes no marks.
	Endpoint bool `json:"endpoint,omitempty"`
}

// Route is one destination of an output.
type Route struct {
	Peer
	// Share is the part of this node's output that goes there; routes add up to 1.
	Share float64 `json:"share"`
	// Slots is set for a keyed reader. An output's routes cover every slot once, so
	// a route that the plan expects no events on has Share 0.
	Slots []query.SlotRange `json:"slots,omitempty"`
}

// Handover is state that moves between this node and a peer.
type Handover struct {
	Peer
	// Slots is empty for an operator that is not keyed: all its state moves.
	Slots []query.SlotRange `json:"slots,omitempty"`
	// Lost means that the peer is dead, so there is nothing to wait for.
	Lost bool `json:"lost,omitempty"`
}

// Confirmation is the body of POST /v1/assignments/{id}/confirm, which answers
// 204, or 409 where the assignment has moved on.
type Confirmation struct {
	Epoch uint64 `json:"epoch"`
	Phase Phase  `json:"phase"`
}

// Profile is the body of PUT /v1/profile, which answers 204.
type Profile struct {
	Assignments []Measurement `json:"assignments"`
}

// Measurement is what the engine saw of this node's share of one operator.
type Measurement struct {
	ID string `json:"id"`
	// Rate is the output in bytes per second, counted once however many read it.
	Rate *float64 `json:"rate,omitempty"`
	// Use is in the units of a demand.
	Use query.Resources `json:"use,omitempty"`
	// Inputs holds the bytes per second read of each substream, by its sender's name.
	Inputs map[string]float64 `json:"inputs,omitempty"`
	// State is the bytes that a move of this share would carry.
	State *float64 `json:"state,omitempty"`
}
