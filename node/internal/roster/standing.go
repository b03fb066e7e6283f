package roster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// State says how much of a query runs, and why not all.
func (r Roster) State(e catalog.Entry, c *catalog.Catalog) (api.QueryState, []string) {
	if e.Removed() {
		return api.Removed, nil
	}
	faults := r.Faults(e, c)
	reasons := slices.Concat(e.Reasons(), faults)
	switch {
	case !e.Realised() && r.Owner(e) == "":
		return api.Pending, append(reasons, "no node can place it, since the disks of all that are alive are failing")
	case !e.Realised() && len(reasons) == 0:
		return api.Pending, []string{"its owner, " + r.Owner(e) + ", has not placed it yet"}
	case !e.Realised():
		return api.Pending, reasons
	case len(faults) > 0 || e.Blocked(catalog.Refusal):
		return api.Degraded, reasons
	}
	return api.Placed, slices.Concat(reasons, queuedDrains(e, c), r.networkTrouble(e), unscaled(e, c))
}

// unscaled says why elastic operators keep their peak shares.
func unscaled(e catalog.Entry, c *catalog.Catalog) []string {
	spec := e.Stored.Current.Spec
	if !slices.ContainsFunc(spec.Operators, func(op query.Operator) bool { return op.Elastic }) || len(spec.Periods) == 0 {
		return nil
	}
	t, _ := c.Topology()
	if slices.ContainsFunc(t.Calendar.Periods(), func(period string) bool { return slices.Contains(spec.Periods, period) }) {
		return nil
	}
	return []string{"its elastic operators do not scale, since no calendar in an agent's config names its periods"}
}

// networkTrouble says where a query that runs is late, or cut off from an endpoint.
func (r Roster) networkTrouble(e catalog.Entry) (reasons []string) {
	d := e.Stored.Current
	if limit := d.Spec.MaxDelayMs; limit != nil && query.Exceeds(e.DelayMs(), *limit) && !e.Blocked(catalog.Breach) {
		reasons = append(reasons, fmt.Sprintf("its delay of %.4g ms is over its max_delay of %.4g ms; it moves if that lasts", e.DelayMs(), *limit))
	}
	if len(d.Endpoints) == 0 {
		return reasons
	}
	for _, node := range d.Hosts() {
		m, _ := r.Get(node)
		for _, name := range d.EndpointsReachedFrom(node) {
			if slices.Contains(m.Metadata.Unreached, name) {
				reasons = append(reasons, fmt.Sprintf("node %s cannot reach endpoint %s", node, name))
			}
		}
	}
	return reasons
}

// queuedDrains names the moves that a query waits for, before it can leave a draining node.
func queuedDrains(e catalog.Entry, c *catalog.Catalog) (reasons []string) {
	if e.Moving() || e.Blocked(catalog.Drain) {
		return nil
	}
	marks := c.Marks()
	for _, node := range e.Stored.Current.MovableOn(func(node string) bool { return marks[node].Draining }) {
		reason := "node " + node + " is draining, and the move off it has yet to start"
		if ahead := slices.Sorted(maps.Keys(c.InFlight(node))); len(ahead) > 0 {
			reason += "; it queues behind the moves of " + strings.Join(ahead, ", ")
		}
		reasons = append(reasons, reason)
	}
	return reasons
}

// Faults says why a query's deployment runs only in part, if it does.
func (r Roster) Faults(e catalog.Entry, c *catalog.Catalog) (faults []string) {
	d := e.Live().Current
	hosts := d.Now().Hosts()
	for _, node := range hosts {
		switch m, _ := r.Get(node); {
		case r.Dead(node):
			faults = append(faults, lostOn(d, node, "dead"))
		case c.Lacks(node, d.Engine()):
			faults = append(faults, lostOn(d, node, "without "+d.Engine()))
		case m.Metadata.Engine == string(api.EngineSilent) && d.Engine() == "":
			faults = append(faults, fmt.Sprintf("the engine on node %s has gone silent; start it, or drain the node", node))
		}
	}
	if _, trouble := e.Confirmed(); trouble != "" {
		faults = append(faults, fmt.Sprintf("the coordinator of %s says: %s", d.Engine(), trouble))
	}
	if slices.ContainsFunc(hosts, r.Dead) && !r.Majority(len(r.Living())) && d.Spec.OnPartition != query.Replace {
		faults = append(faults, fmt.Sprintf(
			"nothing is replaced while this side sees %d of %d nodes; forget the nodes that are gone for good, or set on_partition: replace", len(r.Living()), len(r)))
	}
	return faults
}

func lostOn(d *catalog.Deployment, node, state string) string {
	for _, op := range d.Spec.Operators {
		if op.Node == node {
			return fmt.Sprintf("node %s is %s, and operator %s is pinned to it", node, state, op.Name)
		}
	}
	return fmt.Sprintf("node %s is %s, and holds a share", node, state)
}
