package query

import (
	"slices"

	"github.com/settle/settle/internal/fault"
)

// Admit checks that the cluster has every node, space and period that the queries name.
// The error is an [*InputError].
func (c Cluster) Admit(queries []Query) error {
	var faults fault.List
	at := func(field string) failFunc {
		return func(format string, args ...any) { faults.Addf(0, field, format, args...) }
	}
	names := c.names()
	for _, q := range queries {
		names.checkSpace(q.Space, &faults, at("["+q.Name+"].space"))
		names.checkPeriods(&q, &faults, at("["+q.Name+"].periods"))
		for _, op := range q.Operators {
			names.checkPin(&op, &faults, at("["+q.Name+"].operators["+op.Name+"].node"))
		}
	}
	return inputError(&faults)
}

// failFunc records a fault at a place that the caller knows.
type failFunc func(format string, args ...any)

// clusterNames holds what a query may refer to.
type clusterNames struct {
	// nodes is sorted, and includes the endpoints.
	nodes, spaces, periods []string
	endpoints              map[string]bool
	// inventory is set where labels and resources are checked too.
	inventory *inventory
}

func (c Cluster) names() *clusterNames {
	n := &clusterNames{spaces: sortedKeys(c.Spaces), periods: c.Topology.Calendar.Periods(), endpoints: map[string]bool{}}
	for _, place := range c.Places() {
		n.nodes = append(n.nodes, place.Name)
		if place.Endpoint {
			n.endpoints[place.Name] = true
		}
	}
	slices.Sort(n.nodes)
	return n
}

func (n *clusterNames) checkPin(op *Operator, faults *fault.List, fail failFunc) {
	if _, known := slices.BinarySearch(n.nodes, op.Node); !known && op.Node != "" {
		fail("unknown node %s; %s", fault.Quote(op.Node), faults.Hint(op.Node, slices.Values(n.nodes)))
	}
	if n.endpoints[op.Node] && (len(op.needed()) > 0 || len(op.Requires) > 0) {
		fail("%s is an endpoint, which runs no work; remove the operator's demand and requires, or pin it to a node", fault.Quote(op.Node))
	}
}

func (n *clusterNames) checkSpace(space string, faults *fault.List, fail failFunc) {
	if space != "" && space != DefaultSpace && !slices.Contains(n.spaces, space) {
		fail("unknown space %s; %s", fault.Quote(space), faults.Hint(space, slices.Values(n.spaces)))
	}
}

// checkPeriods finds a period that would never hold, as a misspelt one would not.
func (n *clusterNames) checkPeriods(q *Query, faults *fault.List, fail failFunc) {
	for _, period := range q.Periods {
		if len(n.periods) > 0 && !slices.Contains(n.periods, period) && q.NeedsCalendar() {
			fail("the calendar has no period %s; %s", fault.Quote(period), faults.Hint(period, slices.Values(n.periods)))
		}
	}
}
