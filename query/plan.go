package query

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/settle/settle/internal/charset"
)

// Slots is the number of key slots of a keyed operator.
const Slots = 16384

// Plan places a set of queries.
type Plan struct {
	Status Status  `json:"status"`
	Scope  Scope   `json:"scope"`
	Cost   float64 `json:"cost"`
	// Bound is a proven lower bound on the cost within Scope, or nil.
	Bound     *float64    `json:"bound,omitempty"`
	Solver    string      `json:"solver"`
	Breakdown Breakdown   `json:"breakdown"`
	Queries   []Placement `json:"queries"`
	// Unplaced lists the queries that a partial plan leaves out.
	Unplaced []Unplaced `json:"unplaced,omitempty"`
	// Pools says how many nodes of each pool it takes. Only a what-if plan has it.
	Pools []PoolUse `json:"pools,omitempty"`
	// Nodes lists the nodes that hold a share, by name.
	Nodes []NodeUse `json:"nodes,omitempty"`
	// Links lists the limits on bandwidth that carry a flow, fullest first.
	Links []LinkUse `json:"links,omitempty"`
	// Region lists the nodes that the solver could choose from.
	Region []string `json:"region,omitempty"`
	// Notes say where the plan rests on an estimate or a bounded search.
	Notes   []string `json:"notes,omitempty"`
	Seconds float64  `json:"seconds"`
}

// Unplaced is a query that does not fit.
type Unplaced struct {
	Name    string   `json:"name"`
	Reasons []string `json:"reasons"`
}

// PoolUse counts the nodes of a pool.
type PoolUse struct {
	Name string `json:"name"`
	// Count is how many it has, and Used how many of those hold work.
	Count int `json:"count"`
	Used  int `json:"used"`
	// Needed is how many would hold work if pools could grow until the unplaced queries fit.
	Needed int `json:"needed"`
}

// Status says whether a plan is proven best within its scope.
type Status string

// The statuses.
const (
	Optimal  Status = "optimal"
	Feasible Status = "feasible"
)

// Scope says over what a plan's status and bound hold.
type Scope string

// The scopes.
const (
	ScopeCluster Scope = "cluster" // all nodes, all rewrites and all the queries together
	ScopeRegion  Scope = "region"
)

// Breakdown splits a cost into its terms.
type Breakdown struct {
	Price   float64 `json:"price"`
	Traffic float64 `json:"traffic"`
	Load    float64 `json:"load"`
	Egress  float64 `json:"egress"`
}

// Total returns the cost.
func (b Breakdown) Total() float64 { return b.Price + b.Traffic + b.Load + b.Egress }

// Plus returns b + factor x c, term by term.
func (b Breakdown) Plus(factor float64, c Breakdown) Breakdown {
	b.Price += factor * c.Price
	b.Traffic += factor * c.Traffic
	b.Load += factor * c.Load
	b.Egress += factor * c.Egress
	return b
}

// LinkUse is what a plan sends through one limit on bandwidth, in its busiest period.
type LinkUse struct {
	Limit
	// Rate and Capacity are in bytes per second. A port's capacity is what its
	// node's load and headroom leave.
	Rate     float64 `json:"rate"`
	Capacity float64 `json:"capacity"`
	// Utilisation is Rate over Capacity.
	Utilisation float64 `json:"utilisation"`
}

// NodeUse is what a plan puts on one node, at the peak period.
type NodeUse struct {
	Name   string    `json:"name"`
	Demand Resources `json:"demand,omitempty"`
	// Utilisation is Demand over capacity.
	Utilisation Resources `json:"utilisation,omitempty"`
	// Idle is the part of the time in which the node holds no share, and costs nothing.
	Idle float64 `json:"idle,omitempty"`
}

// Placement is one query's part of a plan. Producers come before their readers.
type Placement struct {
	Name string `json:"name"`
	// Cost leaves out node prices, which queries share.
	Cost float64 `json:"cost"`
	// DelayMs is the worst source-to-sink delay, at half the RTT for each hop.
	DelayMs   float64          `json:"delay_ms"`
	Operators []PlacedOperator `json:"operators"`
	Streams   []Stream         `json:"streams"`
}

// PlacedOperator is an operator, a step of one or a per-input copy of one, with
// the nodes that run it.
type PlacedOperator struct {
	Name string `json:"name"`
	// Shares holds each node's positive fraction; they add up to 1.
	Shares map[string]float64 `json:"shares"`
	// Slots holds each node's key slots, for a keyed operator.
	Slots map[string][]SlotRange `json:"slots,omitempty"`
	// SharesByPeriod and SlotsByPeriod hold those of an elastic operator in each of its
	// query's periods. Shares and Slots are then those of the heaviest.
	SharesByPeriod map[string]map[string]float64     `json:"shares_by_period,omitempty"`
	SlotsByPeriod  map[string]map[string][]SlotRange `json:"slots_by_period,omitempty"`
	// StepOf and CopyOf name the operator that this is a step or a copy of.
	StepOf string `json:"step_of,omitempty"`
	CopyOf string `json:"copy_of,omitempty"`
	// Covers lists the operator's inputs that a step or a copy handles.
	Covers []string `json:"covers,omitempty"`
	// Reuses names the shared operator that stands in, as "query/operator".
	Reuses string `json:"reuses,omitempty"`
	// Demand is that of all shares together. It is given for a reused operator
	// too, although only the original counts against capacity.
	Demand Usage `json:"demand,omitempty"`
}

// SlotRange holds the first and the last slot of a range.
type SlotRange [2]int

// Stream is an edge of a placed query.
type Stream struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Rate is in bytes per second, and the peak of RateByPeriod if there is one.
	Rate         float64            `json:"rate"`
	RateByPeriod map[string]float64 `json:"rate_by_period,omitempty"`
	// Flows join the Shares at both ends. A stream of an elastic operator also has the
	// flows of each period.
	Flows         []Flow            `json:"flows"`
	FlowsByPeriod map[string][]Flow `json:"flows_by_period,omitempty"`
}

// Flow is the fraction of a stream that goes from one node to another, or
// stays within one.
type Flow struct {
	From  string  `json:"from"`
	To    string  `json:"to"`
	Share float64 `json:"share"`
}

// maxPlanBytes holds a plan of the largest query file several times over.
const maxPlanBytes = 512 << 20

// ReadPlan reads a plan that was saved as JSON. It does not check it.
func ReadPlan(path string) (plan Plan, err error) {
	text, err := opener(openOnHost).read(path, maxPlanBytes)
	if err == nil {
		text, _, err = charset.Decode(text)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &plan)
	}
	if err == nil && plan.Queries == nil {
		err = errors.New("it lists no queries")
	}
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w; give a file that 'settle plan --json' wrote", path, err)
	}
	return plan, nil
}
