package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/settle/settle/api"
)

// Queries shows each query in full: its state, what holds it up and where it runs.
func Queries(queries ...api.Query) string {
	var p page
	for _, q := range queries {
		p.gap()
		facts := []string{queryState(q), fmt.Sprintf("epoch %d", q.Epoch)}
		if q.Version != "" {
			facts = append(facts, "version "+q.Version)
		}
		if priority(q) != "" {
			facts = append(facts, "priority "+priority(q))
		}
		if q.Period != "" {
			facts = append(facts, "in period "+q.Period)
		}
		if q.Team != "" {
			facts = append(facts, "team "+q.Team)
		}
		if q.Owner != "" {
			facts = append(facts, "owned by "+q.Owner)
		}
		if q.Copies > 0 {
			facts = append(facts, "stored on "+Count(q.Copies, "node"))
		}
		p.linef("%s: %s", q.Name, strings.Join(facts, ", "))
		p.list("  ", reasons(q))
		p.list("  Warning: ", q.Warnings)
		if q.Plan != nil && len(q.Plan.Queries) > 0 {
			p.linef("  %s", costAndDelay(q))
			p.operators(q.Plan.Queries[0])
			p.linkUse("  ", q.Plan.Links)
		}
	}
	return p.String()
}

func costAndDelay(q api.Query) string {
	text := "cost " + Cost(q.Plan.Cost)
	if egress := q.Plan.Breakdown.Egress; egress > 0 {
		text += " (egress " + Cost(egress) + ")"
	}
	text += ", worst delay " + millis(q.Plan.Queries[0].DelayMs)
	if q.Spec != nil && q.Spec.MaxDelayMs != nil {
		text += " of at most " + millis(*q.Spec.MaxDelayMs)
	}
	return text
}

// reasons returns what holds a query up, a waiting move first.
func reasons(q api.Query) []string {
	if q.Wait == nil {
		return q.Reasons
	}
	waited := max(0, time.Since(q.Wait.Since).Round(time.Second))
	return append([]string{fmt.Sprintf("has waited %v for %v to confirm %s", waited, q.Wait, q.Phase)}, q.Reasons...)
}

// priority is empty for the default.
func priority(q api.Query) string {
	if q.Spec == nil || q.Spec.Priority == 0 {
		return ""
	}
	return fmt.Sprint(q.Spec.Priority)
}

func queryState(q api.Query) string {
	state := string(q.State)
	if q.Phase != "" && q.Phase != api.Run {
		state += ", moving (" + string(q.Phase) + ")"
	}
	if q.Paused {
		state += ", paused"
	}
	return state
}

func (p *page) queryTable(queries []api.Query) {
	t := newTable("QUERY", "TEAM", "PRIORITY", "STATE", "EPOCH", "COST", "NODES", "WHY")
	for _, q := range queries {
		var cost string
		held := map[string]float64{}
		if q.Plan != nil {
			cost = Cost(q.Plan.Cost)
			for _, placement := range q.Plan.Queries {
				for _, op := range placement.Operators {
					shares, elastic := op.SharesByPeriod[q.Period]
					if !elastic {
						shares = op.Shares
					}
					for node, share := range shares {
						held[node] += share
					}
				}
			}
		}
		t.row(q.Name, q.Team, priority(q), queryState(q), fmt.Sprint(q.Epoch), cost, abridged(largestFirst(held), 4), abridged(reasons(q), 1))
	}
	p.table("", t)
}

// History lists decisions in the order given.
func History(decisions []api.Decision) string {
	var p page
	if len(decisions) == 0 {
		p.linef("No decisions yet.")
	}
	p.decisions(decisions)
	return p.String()
}

func (p *page) decisions(decisions []api.Decision) {
	t := newTable("TIME", "QUERY", "EPOCH", "ACTION", "BY", "COST", "MOVED", "REASON")
	for _, d := range decisions {
		name, epoch := d.Query, fmt.Sprint(d.Epoch)
		if d.Query == "" {
			name, epoch = "-", "-"
		}
		if d.User != "" {
			d.By = d.User + " at " + d.By
		}
		t.row(d.At.Local().Format(time.DateTime), name, epoch, string(d.Action), d.By, costChange(d), abridged(d.Moved, 3), d.Reason)
	}
	p.table("", t)
}

func costChange(d api.Decision) string {
	switch {
	case d.CostBefore == 0 && d.CostAfter == 0:
		return ""
	case d.Action == api.ActionPlace && d.CostBefore == 0:
		return Cost(d.CostAfter)
	}
	return Cost(d.CostBefore) + " -> " + Cost(d.CostAfter)
}

// Decision tells one decision in a line, and then where each operator that it
// moved or set to work now runs, as far as q shows.
func Decision(d api.Decision, q api.Query) string {
	var p page
	line := fmt.Sprintf("%s  %s %s: %s", d.At.Local().Format(time.TimeOnly), d.Action, cmp.Or(d.Query, d.Node), d.Reason)
	if cost := costChange(d); cost != "" {
		line += " (cost " + cost + ")"
	}
	p.linef("%s", line)
	if q.Plan == nil || len(q.Plan.Queries) == 0 || q.Epoch < d.Epoch {
		return p.String()
	}
	changed := map[string]bool{}
	for _, name := range d.Moved {
		changed[name] = true
	}
	t := newTable("", "")
	for _, op := range q.Plan.Queries[0].Operators {
		if changed[op.Name] || d.CostBefore == 0 && d.Action == api.ActionPlace && len(op.Demand) > 0 {
			t.row(op.Name, Shares(op.Shares))
		}
	}
	p.table(strings.Repeat(" ", len(time.TimeOnly)+4), t)
	return p.String()
}

// Assignments shows what a node's engine should run. It leaves out each config,
// which may hold secrets.
func Assignments(list api.Assignments) string {
	var p page
	p.linef("%s runs %s (index %d)", list.Node, Count(len(list.Assignments), "assignment"), list.Index)
	t := newTable("ID", "PHASE", "EPOCH", "SHARE", "SENDS TO")
	for _, a := range list.Assignments {
		outputs := make([]string, len(a.Outputs))
		for i, output := range a.Outputs {
			routes := map[string]float64{}
			for _, route := range output.Routes {
				routes[route.Node] += route.Share
			}
			outputs[i] = fmt.Sprintf("%s (%s)", output.To, Shares(routes))
		}
		t.row(a.ID, string(a.Phase), fmt.Sprint(a.Epoch), percent(a.Share), strings.Join(outputs, "; "))
	}
	p.table("  ", t)
	return p.String()
}
