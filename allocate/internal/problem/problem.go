// Package problem states the allocation problem in plain numbers. It holds the one
// definition of what shares cost and of which rules they must keep, and
// [Problem.Complete], which judges every solver's answer by those.
package problem

import "github.com/settle/settle/query"

// Problem asks for shares that minimise node prices, plus the operators' own
// costs, plus traffic, plus the cost of moving. It holds only data, so that it
// can be sent to another process.
type Problem struct {
	// Dimensions name the entries of Node.Free and Operator.Demand.
	Dimensions []Dimension
	Nodes      []Node
	// RTT holds ms between two different nodes, by Node.Site. It is symmetric, and
	// +Inf where no stream may flow. A node is 0 from itself.
	RTT [][]float64
	// Egress, unless nil, holds what each byte a second costs from one node to another,
	// by the site that it leaves and then the one that it enters.
	Egress [][]float64
	// Delay holds the ms of a hop between two different nodes, by site; nil means half
	// the RTT. It differs where RTT holds a surcharge, as for jitter.
	Delay       [][]float64
	Operators   []Operator
	Streams     []Stream
	Apart       []Apart
	Limits      []Limit
	DelayLimits []DelayLimit
	Nestings    []Nesting
}

// Dimension is one resource in one period.
type Dimension struct {
	Resource string
	Period   string
}

// Node is a place for shares.
type Node struct {
	Name string
	Site int
	Free []float64
	// Price is paid once if the node holds any share.
	Price float64
	// PriceIn holds what is paid for each period in which it holds a share of an operator
	// that runs then. It is as long for every node, and may be nil.
	PriceIn []float64
}

// Operator is a thing to place.
type Operator struct {
	Name string
	// Demand is that of the whole operator.
	Demand []float64
	// Split allows fractions; Keyed also asks for key slots.
	Split, Keyed bool
	// MaxNodes limits a split; 0 means no limit.
	MaxNodes int
	// Candidates lists the nodes that it may use, ascending; nil allows all.
	Candidates []int
	// Fixed, if set, is the answer, and overrides Candidates.
	Fixed []Share
	// Cost is that of the whole operator on each node, by node; nil means 0.
	Cost []float64
	// Running is where it is now. Each unit of share that a node gains over it
	// costs MoveCost, and each node that it newly uses costs StartCost. An
	// operator with no running share pays neither.
	Running             []Share
	MoveCost, StartCost float64
	// During lists the periods in which it runs, ascending; nil means all. An elastic
	// operator is stated as several that take turns, which [Nesting] holds together.
	During []int
}

// Share is the fraction of an operator on one node.
type Share struct {
	Node     int
	Fraction float64
	// Slots holds the node's key slots, for a keyed operator.
	Slots []query.SlotRange
}

// Stream joins two operators.
type Stream struct {
	From, To int
	// Weight is the cost of carrying all of it over 1 ms.
	Weight  float64
	Routing Routing
	// Rate is in bytes a second. Only Egress and Limits use it.
	Rate float64
	// Rates, unless nil, holds the rate in each period, which Limits then use instead.
	Rates []float64
}

// Routing says how a stream's flows follow from the shares at its ends.
type Routing int

// The routings.
const (
	Chosen  Routing = iota // any flows that add up to the shares
	Aligned                // both ends have one key: flows are what their slots give
	Shuffle                // flow(n,m) = share(n) x share(m)
)

// Apart keeps two operators out of each other's domains.
type Apart struct {
	A, B int
	// Domain holds each node's domain, by node; nil makes each node its own.
	Domain []int
}

// Limit bounds the rates of all flows from some nodes to others. A port has one node on
// one side, an uplink or a downlink has a site's nodes, and a link has two sites'.
type Limit struct {
	// Name fits in a sentence, as "the uplink of plant-7" does.
	Name string
	// From and To ascend and have no node in common. One of them may be empty, which
	// stands for all nodes that are not in the other.
	From, To []int
	// Free is in bytes a second.
	Free float64
	// Period is the position in Stream.Rates of the rates that count.
	Period int
}

// DelayLimit bounds the slowest path over the flows of some streams, which form no loop.
type DelayLimit struct {
	// Name fits in a sentence, as "the max_delay of orders" does.
	Name    string
	Streams []int
	MostMs  float64
}

// Nesting makes an operator scale out from a light period to a heavy one: on each node,
// Heavy's share is at least Part times Light's. Part is above 0 and at most 1. No two
// operators that nestings connect, directly or not, run in the same period.
type Nesting struct {
	Light, Heavy int
	Part         float64
}
