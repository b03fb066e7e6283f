// Package query holds queries, clusters and plans as values. It reads them from
// files, prices a plan and checks it against every rule.
package query

import "encoding/json"

// Query is a graph of operators joined by streams. Its JSON form is a query file.
type Query struct {
	Name string `json:"name"`
	// Space names the cost space to place in; empty means [DefaultSpace].
	Space string `json:"space,omitempty"`
	// Periods name the entries of each [Amount] that has more than one.
	Periods     []string        `json:"periods,omitempty"`
	OnPartition PartitionPolicy `json:"on_partition,omitempty"`
	// Engine names an engine whose one coordinator follows the whole query. Empty
	// leaves each share to the engine beside its node's agent.
	Engine string     `json:"engine,omitempty"`
	OnMove MovePolicy `json:"on_move,omitempty"`
	// MaxDelayMs, unless nil, is a hard limit on [Placement.DelayMs].
	MaxDelayMs *float64 `json:"max_delay,omitempty"`
	// Priority lets a query that does not fit displace those of a lower one.
	Priority  int        `json:"priority,omitempty"`
	Operators []Operator `json:"operators"`
}

// MovePolicy says how an engine carries out a move. Empty means [HandOver].
type MovePolicy string

// The move policies.
const (
	HandOver MovePolicy = "hand_over" // only the shares that move are touched
	Restart  MovePolicy = "restart"   // the whole query stops, and starts again from saved state
)

// PartitionPolicy says what the smaller side of a partition does about shares
// that it cannot reach. Empty means [Hold].
type PartitionPolicy string

// The partition policies.
const (
	Hold    PartitionPolicy = "hold"
	Replace PartitionPolicy = "replace"
)

// Operator is one vertex of a query.
type Operator struct {
	Name string `json:"name"`
	// Node pins the operator.
	Node   string  `json:"node,omitempty"`
	Inputs []Input `json:"inputs,omitempty"`
	// Rate is the output in bytes per second. Selectivity gives it as a multiple
	// of all input instead. At most one is set.
	Rate        *float64 `json:"rate,omitempty"`
	Selectivity *float64 `json:"selectivity,omitempty"`
	// Rates, unless nil, holds the output in each period. Rate is then their peak, and
	// a change to it scales them all. In JSON they are a list in its place.
	Rates        Amount       `json:"-"`
	Distribution Distribution `json:"distribution,omitempty"`
	// Elastic lets the shares differ by period. On each node, the operator then takes
	// no more in a lighter period than in a heavier one.
	Elastic bool   `json:"elastic,omitempty"`
	Key     string `json:"key,omitempty"`
	// Demand is what the whole operator needs, by resource.
	Demand map[string]Amount `json:"demand,omitempty"`
	// Adapt lets the engine's profile lower Demand.
	Adapt bool `json:"adapt,omitempty"`
	// State is the bytes that moving the whole operator has to carry.
	State    float64           `json:"state,omitempty"`
	Requires map[string]string `json:"requires,omitempty"`
	// Apart names operators that may share no node with this one or, with
	// ApartBy, no value of that label.
	Apart   []string `json:"apart,omitempty"`
	ApartBy string   `json:"apart_by,omitempty"`
	// MaxNodes limits the split; 0 means no limit.
	MaxNodes   int         `json:"max_nodes,omitempty"`
	Kind       Kind        `json:"kind,omitempty"`
	Predicates []Predicate `json:"predicates,omitempty"`
	// Signature lets queries share the operator.
	Signature string `json:"signature,omitempty"`
	// Config is opaque and reaches the engine untouched.
	Config json.RawMessage `json:"config,omitempty"`
}

// Input is a stream that an operator reads.
type Input struct {
	From string `json:"from"`
	// Rate, in bytes per second, selects a substream; nil reads the whole output.
	Rate *float64 `json:"rate,omitempty"`
	// Rates is as in [Operator].
	Rates Amount `json:"-"`
}

// Amount is a demand for one resource, or a rate: one value, or one for each of the
// query's periods.
type Amount []float64

// Distribution says how an operator may be split. Empty means [Single].
type Distribution string

// The distributions.
const (
	Single   Distribution = "single"    // whole on one node
	Free     Distribution = "free"      // in any fractions
	Keyed    Distribution = "keyed"     // by key slot
	PerInput Distribution = "per_input" // one free copy for each input
)

// Kind says how the optimiser may rewrite an operator. Empty allows no rewrite.
type Kind string

// The kinds.
const (
	Aggregate Kind = "aggregate"
	Join      Kind = "join"
	Filter    Kind = "filter"
)

// Predicate connects two inputs of a join.
type Predicate struct {
	Between     [2]string `json:"between"`
	Selectivity float64   `json:"selectivity"`
}
