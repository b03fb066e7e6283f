package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Plan shows where each operator goes, what each node holds and what it all costs.
func Plan(plan query.Plan) string {
	var p page
	p.plan(plan)
	return p.String()
}

// DryRun shows a plan, and then what it would move.
func DryRun(run api.DryRun) string {
	var p page
	if len(run.Queries) == 1 { // the cost that its status would show
		run.Queries = slices.Clone(run.Queries)
		run.Queries[0].Cost = run.Cost
	}
	p.plan(run.Plan)
	p.gap()
	switch {
	case len(run.Changes) > 0:
		p.changes("WOULD CHANGE", "NOW", "PLANNED", run.Changes)
	case len(run.Warnings) > 0:
		p.linef("Every operator would stay on its nodes.")
	default:
		p.linef("Nothing would move.")
	}
	numbers := map[string]int{}
	for _, stage := range run.Stages {
		numbers[stage.Query]++
		p.gap()
		p.changes(fmt.Sprintf("STAGE %d, TO COST %s", numbers[stage.Query], Cost(stage.Cost)), "FROM", "TO", stage.Changes)
	}
	if len(run.Warnings) > 0 {
		p.gap()
		p.list("Warning: ", run.Warnings)
	}
	return p.String()
}

func (p *page) changes(title, before, after string, changes []api.Change) {
	t := newTable(title, before, after)
	for _, c := range changes {
		t.row(c.Query+"/"+c.Operator, cmp.Or(Shares(c.Before), "not running"), cmp.Or(Shares(c.After), "stopped"))
	}
	p.table("", t)
}

func (p *page) plan(plan query.Plan) {
	for _, placement := range plan.Queries {
		p.gap()
		p.linef("%s", headline(placement))
		p.operators(placement)
	}
	p.gap()
	p.nodeUse(plan.Nodes)
	if len(plan.Links) > 0 {
		p.gap()
		p.linkUse("", plan.Links)
	}
	if len(plan.Pools) > 0 {
		t := newTable("POOL", "HAS", "USES", "NEEDS")
		for _, pool := range plan.Pools {
			t.row(pool.Name, strconv.Itoa(pool.Count), strconv.Itoa(pool.Used), strconv.Itoa(pool.Needed))
		}
		p.gap()
		p.table("", t)
	}
	for _, q := range plan.Unplaced {
		p.gap()
		p.linef("%s does not fit:", q.Name)
		p.list("  ", q.Reasons)
	}
	p.gap()
	if len(plan.Unplaced) > 0 {
		p.linef("Placed %d of %s", len(plan.Queries), Count(len(plan.Queries)+len(plan.Unplaced), "query"))
	}
	if len(plan.Queries) > 0 || len(plan.Unplaced) == 0 {
		p.list("", summary(plan))
	}
	p.list("Note: ", plan.Notes)
}

func headline(placement query.Placement) string {
	return fmt.Sprintf("%s: cost %s, worst delay %s", placement.Name, Cost(placement.Cost), millis(placement.DelayMs))
}

func (p *page) operators(placement query.Placement) {
	input, remote := map[string]float64{}, map[string]float64{}
	for _, stream := range placement.Streams {
		input[stream.To] += stream.Rate
		remote[stream.To] += stream.Rate * remotePart(stream)
	}
	t := newTable("OPERATOR", "ROLE", "INPUT", "REMOTE", "NODES")
	for _, op := range placement.Operators {
		var in, far string
		if input[op.Name] > 0 {
			in, far = rate(input[op.Name]), percent(remote[op.Name]/input[op.Name])
		}
		t.row(op.Name, role(op), in, far, Shares(op.Shares))
		for _, other := range lighterShares(op.Shares, op.SharesByPeriod) {
			t.row("", "", "", "", "in "+other.periods+": "+other.shares)
		}
	}
	p.table("  ", t)
}

// remotePart returns the part of a stream that crosses the network.
func remotePart(stream query.Stream) float64 {
	var part float64
	for _, flow := range stream.Flows {
		if flow.From != flow.To {
			part += flow.Share
		}
	}
	return part
}

func role(op query.PlacedOperator) string {
	switch {
	case op.Reuses != "":
		return "reuses " + op.Reuses
	case op.StepOf != "":
		return "step of " + op.StepOf
	case op.CopyOf != "":
		return "copy of " + op.CopyOf
	case op.SharesByPeriod != nil && len(op.Slots) > 0:
		return "keyed, elastic"
	case op.SharesByPeriod != nil:
		return "elastic"
	case len(op.Slots) > 0:
		return "keyed"
	}
	return ""
}

func (p *page) nodeUse(nodes []query.NodeUse) {
	resources := resourceNames(nodes, func(n query.NodeUse) query.Resources { return n.Demand })
	t := newTable("NODE")
	for _, resource := range resources {
		(*t)[0] = append((*t)[0], strings.ToUpper(resource))
	}
	scales := slices.ContainsFunc(nodes, func(n query.NodeUse) bool { return n.Idle > 0 })
	if scales {
		(*t)[0] = append((*t)[0], "TIME IN USE")
	}
	for _, n := range byName(nodes) {
		row := []string{n.Name}
		for _, resource := range resources {
			cell := "-"
			if n.Demand[resource] > 0 {
				cell = fmt.Sprintf("%s (%s)", amount(resource, n.Demand[resource]), percent(n.Utilisation[resource]))
			}
			row = append(row, cell)
		}
		if scales {
			row = append(row, percent(1-n.Idle))
		}
		t.row(row...)
	}
	p.table("", t)
}

// maxLinks keeps the limits of a large cluster from burying the rest.
const maxLinks = 20

// linkUse shows the first of links, which come fullest first.
func (p *page) linkUse(indent string, links []query.LinkUse) {
	t := newTable("LIMIT", "FROM", "TO", "CARRIES", "OF")
	for _, l := range links[:min(maxLinks, len(links))] {
		t.row(string(l.Kind), l.From, l.To, fmt.Sprintf("%s (%s)", rate(l.Rate), percent(l.Utilisation)), rate(l.Capacity))
	}
	p.table(indent, t)
	if len(links) > maxLinks {
		p.linef("%sand %d more that are no fuller; --json has them all", indent, len(links)-maxLinks)
	}
}

func byName(nodes []query.NodeUse) []query.NodeUse {
	return slices.SortedFunc(slices.Values(nodes), func(a, b query.NodeUse) int { return compareNames(a.Name, b.Name) })
}

// summary states the cost, and how far it is known to be from the best.
func summary(plan query.Plan) []string {
	scope := "over the whole cluster"
	if plan.Scope != query.ScopeCluster {
		scope = "within a region of " + Count(len(plan.Region), "node")
	}
	verdict := "Feasible, with no bound"
	switch {
	case plan.Status == query.Optimal:
		verdict = "Optimal " + scope
	case plan.Bound != nil && *plan.Bound > 0:
		verdict = fmt.Sprintf("Feasible, at most %s above the best %s", gap(plan.Cost, *plan.Bound), scope)
	}
	parts := plan.Breakdown
	sum := fmt.Sprintf("Cost %s = price %s + traffic %s + load %s", Cost(plan.Cost), Cost(parts.Price), Cost(parts.Traffic), Cost(parts.Load))
	if parts.Egress > 0 {
		sum += " + egress " + Cost(parts.Egress)
	}
	return []string{sum, fmt.Sprintf("%s (%s, %s s)", verdict, plan.Solver, number(plan.Seconds, 2))}
}

func gap(cost, bound float64) string { return number(100*max(0, cost-bound)/bound, 2) + "%" }

// Progress describes a solve that is under way. An infinite or zero cost means
// that it has no plan yet.
func Progress(cost, bound, seconds float64) string {
	switch {
	case cost <= 0 || cost > 1e300:
		return fmt.Sprintf("%.1f s  looking for a first plan", seconds)
	case bound <= 0:
		return fmt.Sprintf("%.1f s  cost %s", seconds, Cost(cost))
	}
	return fmt.Sprintf("%.1f s  cost %s  bound %s  gap %s", seconds, Cost(cost), Cost(bound), gap(cost, bound))
}

// Names lists the first few of some names, and counts the rest.
func Names(names []string) string { return abridged(names, 5) }
