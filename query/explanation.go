package query

// Explanation says why a query is placed as it is.
type Explanation struct {
	Query string `json:"query"`
	Space string `json:"space"`
	// Cost is the query's traffic and load, plus Price.
	Cost float64 `json:"cost"`
	// Price is a running query's share of its nodes' prices. Only an agent knows it.
	Price     float64               `json:"price,omitempty"`
	Operators []OperatorExplanation `json:"operators"`
	// LimitedBy is set where a limit on bandwidth or delay, not the cost, decided.
	LimitedBy string `json:"limited_by,omitempty"`
	// RunnersUp lists other shapes of the query, cheapest first.
	RunnersUp []RunnerUp `json:"runners_up,omitempty"`
	// RestartCost is what any optional move must save first, where a move restarts
	// the whole query. Only an agent knows it.
	RestartCost float64 `json:"restart_cost,omitempty"`
}

// OperatorExplanation follows one operator from its ideal point to its nodes.
type OperatorExplanation struct {
	Name   string             `json:"name"`
	Pinned bool               `json:"pinned,omitempty"`
	Shares map[string]float64 `json:"shares"`
	// SharesByPeriod is as in [PlacedOperator].
	SharesByPeriod map[string]map[string]float64 `json:"shares_by_period,omitempty"`
	// Reason is set for an operator that is pinned, reused or read by other queries.
	Reason string `json:"reason,omitempty"`
	// Ideal is the latency coordinate that relaxation chose, in ms.
	Ideal []float64 `json:"ideal,omitempty"`
	// Region lists the candidates, nearest to Ideal first.
	Region []string `json:"region,omitempty"`
	// MappingErrorMs is the cost-space distance from Ideal to the chosen nodes,
	// weighted by share.
	MappingErrorMs float64 `json:"mapping_error_ms"`
	// Alternatives holds the next best nodes, or the one that was asked about.
	Alternatives []Alternative `json:"alternatives,omitempty"`
}

// Alternative says why an operator is not on a node.
type Alternative struct {
	Node string `json:"node"`
	// ExtraCost is what moving the operator there would add; nil where a rule
	// excludes the node.
	ExtraCost *float64 `json:"extra_cost,omitempty"`
	Reason    string   `json:"reason"`
}

// RunnerUp is a shape of a query that lost, such as another join order.
type RunnerUp struct {
	Shape string  `json:"shape"`
	Cost  float64 `json:"cost"`
}
