package query

import (
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/internal/fault"
)

// ValidateQueries is [Cluster.ReadQueries], and also reports each label and resource
// that an operator needs and none of its possible nodes has. To a planner those are
// no faults of the file, but reasons why there is no placement.
func (c Cluster) ValidateQueries(paths ...string) ([]Query, error) {
	r := queryReader{cluster: c.names()}
	r.cluster.inventory = newInventory(c.Nodes)
	return r.read(paths)
}

// inventory is what some nodes have.
type inventory struct {
	nodes     []Node
	resources map[string]bool
	// labels holds the values of each label.
	labels map[string]map[string]bool
}

func newInventory(nodes []Node) *inventory {
	o := &inventory{nodes, map[string]bool{}, map[string]map[string]bool{}}
	for _, n := range nodes {
		for resource, amount := range n.Capacity {
			if amount > 0 {
				o.resources[resource] = true
			}
		}
		for key, value := range n.Labels {
			if o.labels[key] == nil {
				o.labels[key] = map[string]bool{}
			}
			o.labels[key][value] = true
		}
	}
	return o
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// check reports what an operator needs and cannot get. A nil inventory checks nothing.
func (o *inventory) check(d *parsedOperator, faults *fault.List) {
	if o == nil {
		return
	}
	missing := func(field, what, name string, known []string) {
		d.record.Field(field).Failf("no node has the %s %s; %s", what, fault.Quote(name), faults.Hint(name, slices.Values(known)))
	}
	if d.ApartBy != "" && o.labels[d.ApartBy] == nil {
		missing("apart_by", "label", d.ApartBy, sortedKeys(o.labels))
	}
	before := faults.Count()
	for _, key := range sortedKeys(d.Requires) {
		if values := o.labels[key]; values == nil {
			missing("requires", "label", key, sortedKeys(o.labels))
		} else if !values[d.Requires[key]] {
			missing("requires", fault.Clip(key), d.Requires[key], sortedKeys(values))
		}
	}
	needed := d.needed()
	for _, resource := range needed {
		if !o.resources[resource] {
			missing("demand", "resource", resource, sortedKeys(o.resources))
		}
	}
	if faults.Count() == before {
		o.checkTogether(d, needed)
	}
}

// needed returns the resources of which the operator demands any.
func (op *Operator) needed() []string {
	return slices.DeleteFunc(sortedKeys(op.Demand), func(resource string) bool {
		return !slices.ContainsFunc(op.Demand[resource], func(amount float64) bool { return amount > 0 })
	})
}

// checkTogether reports needs that some nodes meet, but none that the operator may use.
func (o *inventory) checkTogether(d *parsedOperator, resources []string) {
	pinned := func(n Node) bool { return d.Node == "" || n.Name == d.Node }
	suits := func(n Node) bool {
		return pinned(n) && d.Accepts(n) && !slices.ContainsFunc(resources, func(resource string) bool { return n.Capacity[resource] <= 0 })
	}
	if !slices.ContainsFunc(o.nodes, pinned) || slices.ContainsFunc(o.nodes, suits) {
		return // an unknown pin is reported as that
	}
	var needs []string
	for _, key := range sortedKeys(d.Requires) {
		needs = append(needs, fault.Clip(key+"="+d.Requires[key]))
	}
	for _, resource := range resources {
		needs = append(needs, fault.Clip(resource))
	}
	all, field := strings.Join(needs, " and "), "demand"
	if d.Node != "" {
		d.record.Field("node").Failf("the operator needs %s, which is more than %s has; pin it elsewhere", all, fault.Quote(d.Node))
		return
	}
	if len(d.Requires) > 0 {
		field = "requires"
	}
	d.record.Field(field).Failf("no one node has %s; drop one of them, or add such a node", all)
}
