package catalog

import (
	"maps"
	"reflect"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// Deployment is one plan of one query. A nil Deployment holds nothing.
type Deployment struct {
	Epoch uint64 `json:"epoch"`
	// Intent is the version that it realises, Digest that version's, and Spec that
	// version as corrected by the engines' profiles.
	Intent ledger.Version `json:"intent"`
	Digest uint64         `json:"digest"`
	Spec   query.Query    `json:"spec"`
	Plan   query.Plan     `json:"plan"`
	// IDs and SlotEpochs are by the name of the placed operator. Queries that
	// share an operator hold it under one ID.
	IDs        map[string]string          `json:"ids"`
	SlotEpochs map[string][]api.SlotEpoch `json:"slot_epochs,omitempty"`
	// Endpoints lists the names in the shares that are not those of nodes.
	Endpoints []string `json:"endpoints,omitempty"`
	// Period names the shares that elastic operators have now; without it, their heaviest.
	Period string `json:"period,omitempty"`
}

// Placed returns the operators and streams.
func (d *Deployment) Placed() query.Placement {
	if d == nil {
		return query.Placement{}
	}
	return d.Plan.Queries[0]
}

// compact frees what a freshly decoded deployment need not hold: the spare capacity
// that decoding leaves, and a second copy of the spec. Every agent keeps every query.
func (d *Deployment) compact(spec *query.Query) {
	placed := &d.Plan.Queries[0]
	placed.Operators = slices.Clone(placed.Operators)
	if spec != nil && reflect.DeepEqual(*spec, d.Spec) {
		d.Spec = *spec
	}
}

// Find returns the operator that has an ID.
func (d *Deployment) Find(id string) (found query.PlacedOperator, ok bool) {
	for _, op := range d.Placed().Operators {
		if d.IDs[op.Name] == id && (!ok || op.Reuses == "") {
			found, ok = op, true
		}
	}
	return found, ok
}

// Declared returns the spec's operator that op is, or is a part of. A step is
// never pinned, whatever its operator is.
func (d *Deployment) Declared(op query.PlacedOperator) query.Operator {
	for _, declared := range d.Spec.Operators {
		switch declared.Name {
		case op.Name, op.CopyOf:
			return declared
		case op.StepOf:
			declared.Node = ""
			return declared
		}
	}
	return query.Operator{}
}

// Hosts returns the nodes that hold a share in any period, sorted.
func (d *Deployment) Hosts() []string {
	var nodes []string
	for _, op := range d.Placed().Operators {
		for node := range op.Shares {
			nodes = append(nodes, node)
		}
		if op.SharesByPeriod != nil {
			nodes = append(nodes, op.Nodes()...)
		}
	}
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), d.IsEndpoint)
}

// RunsOn reports whether a node is among the hosts.
func (d *Deployment) RunsOn(node string) bool {
	return slices.ContainsFunc(d.Placed().Operators, func(op query.PlacedOperator) bool { return hosts(op, node) })
}

func hosts(op query.PlacedOperator, node string) bool {
	return op.Shares[node] > 0 || (op.SharesByPeriod != nil && slices.Contains(op.Nodes(), node))
}

// Claims returns what the included operators need on a node.
func (d *Deployment) Claims(node string, include func(query.PlacedOperator) bool) grants.Claims {
	claims := grants.Claims{}
	for _, op := range d.Placed().Operators {
		if hosts(op, node) && include(op) {
			claims[d.IDs[op.Name]] = op.UsageOn(node)
		}
	}
	// A restart ends the old before it starts the new. Claimed as one, under the
	// query's name, the two take the larger of their rooms and not the sum.
	if len(claims) > 0 && d.Spec.OnMove == query.Restart {
		whole := claims.Sum()
		for id := range claims {
			claims[id] = query.Usage{}
		}
		claims[d.Spec.Name] = whole
	}
	return claims
}

// Changes lists the operators whose shares or slots differ between two
// placements of one query.
func Changes(name string, before, after query.Placement) []api.Change {
	old := map[string]query.PlacedOperator{}
	for _, op := range before.Operators {
		old[op.Name] = op
	}
	var changes []api.Change
	for _, op := range after.Operators {
		if !SameHosting(old[op.Name], op) {
			changes = append(changes, api.Change{Query: name, Operator: op.Name, Before: old[op.Name].Shares, After: op.Shares})
		}
		delete(old, op.Name)
	}
	for _, gone := range slices.Sorted(maps.Keys(old)) {
		changes = append(changes, api.Change{Query: name, Operator: gone, Before: old[gone].Shares})
	}
	return changes
}

// ShareNoise is the difference below which two shares are the same, so that a
// solver's rounding does not count as a move.
const ShareNoise = 1e-6

// SameHosting reports whether two operators have the same shares and slots.
func SameHosting(a, b query.PlacedOperator) bool {
	same := func(x, y map[string]float64) bool {
		return maps.EqualFunc(x, y, func(x, y float64) bool { return max(x-y, y-x) <= ShareNoise })
	}
	return same(a.Shares, b.Shares) && maps.EqualFunc(a.SharesByPeriod, b.SharesByPeriod, same) && maps.EqualFunc(a.Slots, b.Slots, slices.Equal)
}

// MovableOn returns the matching nodes that hold a share which the query may move.
func (d *Deployment) MovableOn(matches func(node string) bool) []string {
	var nodes []string
	for _, op := range d.Placed().Operators {
		for _, node := range op.Nodes() {
			if op.Reuses == "" && matches(node) && d.Declared(op).Node == "" {
				nodes = append(nodes, node)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
