package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Status shows an agent, the cluster's queries and the latest decisions.
func Status(s api.Status, queries []api.Query) string {
	var p page
	facts := newTable("Node", fmt.Sprintf("%s, in cluster %s", s.Node, s.Cluster))
	facts.row("Version", fmt.Sprintf("%s, solving with %s", s.Version, s.Solver))
	members := maps.Clone(s.Members)
	maps.DeleteFunc(members, func(_ api.NodeState, n int) bool { return n == 0 })
	facts.row("Members", pairs(members, func(state api.NodeState, n int) string { return fmt.Sprintf("%d %s", n, state) }))
	facts.row("Other load", cmp.Or(pairs(s.Load, func(name string, part float64) string { return name + " " + percent(part) }), "none"))
	facts.row("Coordinate", fmt.Sprintf("%s, height %s, error %s", vector(s.Coordinate.VecMs), millis(s.Coordinate.HeightMs), percent(s.Coordinate.Error)))
	if s.CatchingUp {
		facts.row("Not ready", "catching up with the cluster, so queries may be missing")
	}
	if s.Cost > 0 {
		facts.row("Cost", Cost(s.Cost)+" for all queries")
	}
	if s.Egress > 0 {
		facts.row("Egress", Cost(s.Egress)+" an hour, which is part of that cost")
	}
	if s.Period != "" {
		facts.row("Period", s.Period+until(s.PeriodUntil))
	}
	if s.Paused {
		facts.row("Paused", "no optional moves until `settle resume`")
	}
	p.table("", facts)
	p.list("Warning: ", s.Warnings)

	p.gap()
	if len(queries) == 0 && !s.CatchingUp {
		p.linef("No queries. Add one with `settle submit FILE`.")
	}
	p.queryTable(queries)
	if len(s.Links) > 0 {
		p.gap()
		p.linkUse("", s.Links)
	}
	if len(s.Hosts) > 0 {
		t := newTable("RUNS HERE", "SHARE", "PHASE")
		for _, h := range s.Hosts {
			t.row(h.Query+"/"+h.Operator, percent(h.Share), string(h.Phase))
		}
		p.gap()
		p.table("", t)
	}
	if len(s.Decisions) > 0 {
		p.gap()
		p.decisions(s.Decisions)
	}
	return p.String()
}

func until(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return ", until " + t.Local().Format("Mon 15:04 MST")
}

// Nodes shows each member with what is granted of its capacity, and its other load.
func Nodes(nodes []api.Node) string {
	resources := resourceNames(nodes, func(n api.Node) query.Resources { return n.Capacity })
	header := []string{"NODE", "STATE", "SITE", "ENGINE", "ADDRESS", "RTT"}
	for _, resource := range resources {
		header = append(header, strings.ToUpper(resource), "LOAD")
	}
	t := newTable(append(header, "PRICE", "LABELS")...)
	for _, n := range slices.SortedFunc(slices.Values(nodes), func(a, b api.Node) int { return compareNames(a.Name, b.Name) }) {
		row := []string{n.Name, nodeState(n), "", nodeEngines(n), n.Addr, "-"}
		if n.Site != n.Name {
			row[2] = n.Site
		}
		if n.RTTMs != nil {
			row[5] = millis(*n.RTTMs)
		}
		for _, resource := range resources {
			row = append(row, granted(n, resource), percent(n.Load[resource]))
		}
		t.row(append(row, Cost(n.Price), pairs(n.Labels, func(k, v string) string { return k + "=" + v }))...)
	}
	var p page
	p.table("", t)
	return p.String()
}

// granted gives only the size of a port, since the status has its use among the other limits.
func granted(n api.Node, resource string) string {
	capacity, stated := n.Capacity[resource]
	switch {
	case resource != query.NetIn && resource != query.NetOut:
		return amount(resource, n.Committed[resource]) + " of " + amount(resource, capacity)
	case stated:
		return rate(capacity)
	}
	return "no limit"
}

// Endpoints lists the places that run no agent.
func Endpoints(endpoints []api.Endpoint) string {
	var p page
	if len(endpoints) == 0 {
		p.linef("No endpoints. Add one with `settle endpoint add NAME HOST:PORT`.")
	}
	t := newTable("ENDPOINT", "ADDRESS", "SITE", "QUERIES", "UNREACHABLE FROM")
	for _, e := range endpoints {
		t.row(e.Name, e.Address, e.Site, abridged(e.Queries, 4), abridged(e.UnreachableFrom, 4))
	}
	p.table("", t)
	return p.String()
}

func nodeState(n api.Node) string {
	state := string(n.State)
	if n.Draining {
		state += ", draining"
	}
	if n.Overloaded {
		state += ", overloaded"
	}
	if n.LoadStale {
		state += ", load stale"
	}
	return state
}

// nodeEngines lists a node's coordinators and its own engine, whose absence is worth a
// word only where there is no other.
func nodeEngines(n api.Node) string {
	engines := slices.Clone(n.Coordinators)
	if len(engines) == 0 || n.Engine == api.EngineAttached || n.Engine == api.EngineSilent {
		engines = append(engines, cmp.Or(string(n.Engine), "-"))
	}
	return strings.Join(engines, ", ")
}

// SnapshotWarnings names the nodes whose state a cluster file cannot hold. Taking
// away their capacity would not do: it would also refuse their pins.
func SnapshotWarnings(nodes []api.Node) []string {
	var closed, absent []string
	for _, n := range slices.SortedFunc(slices.Values(nodes), func(a, b api.Node) int { return compareNames(a.Name, b.Name) }) {
		switch name := Safe(n.Name); {
		case n.State != api.Alive:
			absent = append(absent, fmt.Sprintf("%s (%s)", name, Safe(string(n.State))))
		case n.Draining:
			closed = append(closed, name+" (draining)")
		case n.LoadStale:
			closed = append(closed, name+" (load stale)")
		case n.Engine == api.EngineSilent || n.Engine == api.EngineMissing:
			closed = append(closed, fmt.Sprintf("%s (engine %s)", name, n.Engine))
		}
	}
	var warnings []string
	if len(closed) > 0 {
		warnings = append(warnings, "a plan on the snapshot may put new work on "+strings.Join(closed, ", ")+
			", which the cluster would not; remove from the file each that holds no pin")
	}
	if len(absent) > 0 {
		warnings = append(warnings, "the snapshot leaves out "+strings.Join(absent, ", ")+
			"; to plan a query that is pinned there, change the pin or take a new snapshot when the node is back")
	}
	return warnings
}

// Drain says what has yet to leave a node, and what stays.
func Drain(d api.Drain) string {
	var p page
	switch {
	case !d.Draining:
		p.linef("%s takes work again.", d.Node)
		return p.String()
	case len(d.Moving) == 0:
		p.linef("%s is drained.", d.Node)
	default:
		p.linef("%s is draining.", d.Node)
	}
	p.list("  has yet to leave: ", d.Moving)
	p.list("  pinned, so it stays: ", d.Pins)
	return p.String()
}
