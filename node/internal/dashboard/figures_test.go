package dashboard_test

import (
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func TestCostsAgreeEverywhere(t *testing.T) {
	m := cluster(12, 2, plain) // whose samples of the cost are older
	m.queries[0].Plan.Cost, m.queries[1].Plan.Cost = 120.456, 3.2
	e := m.explanations["query-0"]
	e.Cost, e.RunnersUp = 100, []query.RunnerUp{{Shape: "vans first", Cost: 90}, {Shape: "cars first", Cost: 105}}
	m.explanations["query-0"] = e
	p := m.open(t)
	p.awaitText(row("queries", "query-0"), "120.46")
	p.awaitText("#details", "Cost120.46")
	p.awaitText("#summary", "Cost123.66")
	p.awaitText("#cost-reading", "123.66")
	p.awaitText("#details", "Shapes that would cost less nowvans first−10Shapes that cost morecars first+5")
}

func TestNodesSortByTheFigureThatTheyShow(t *testing.T) {
	m := cluster(40, 3, plain)
	m.nodes[39].Load[query.CPU] = 0.99
	p := m.open(t)
	p.await(`all("#nodes .number").length === 40 &&
		all("#nodes .number").map((n) => parseInt(n.textContent) || 0).every((part, i, parts) => i === 0 || part <= parts[i - 1])`)
}

func TestTroubleDoesNotLookHealthy(t *testing.T) {
	m := cluster(12, 3, plain)
	m.nodes[8].Draining, m.queries[2].Reasons = true, []string{"node node-8 is draining, and no move cures that"}
	m.nodes[1].State = api.Dead
	p := m.open(t)
	p.awaitText("#queries .row", "query-2stuck")
	p.awaitText("#summary", "1 stuck")

	// Of the query's four circuits, only the one from node-0 to node-2 avoids the dead node.
	p.await(`all("#space .circuit.selected").length === 1 && all("#space .ring").length === 2`)
	p.await(`all("#graph .lost").length === 2 && all("#graph .edge text").map((label) => label.textContent).join() === "3.75 MB/s,0 B/s,15 kB/s"`)
	p.click(row("graph", "count"))
	p.awaitText("#details", "node-125% lost")
	p.shoot("lost")
	p.click(row("nodes", "node-1"))
	p.awaitText("#details", "Lost with it")
}

func TestLongNamesKeepTheirEndsAndTheirPlace(t *testing.T) {
	long := func(s string) string { return strings.Repeat("WAREHOUSE-", 5) + s }
	p := cluster(12, 3, long).open(t)
	p.await(`all("#graph .operator").length === 4 && one("#space .ideal")`)
	p.shoot("long names")
	const faults = `[
		...all("#queries .name, #nodes .name, .decision .name").filter((name) => {
			const end = document.createRange(), last = name.lastChild.firstChild ?? name.lastChild;
			end.setStart(last, last.length - 3), end.setEnd(last, last.length);
			return end.getBoundingClientRect().right > name.getBoundingClientRect().right + 1;
		}),
		...all("#graph text:has(+ .end)").filter((name) => name.getBoundingClientRect().right > name.nextSibling.getBoundingClientRect().left && name.nextSibling.textContent),
	].map((name) => name.textContent)`
	if got := evaluate[[]string](p, faults); len(got) > 0 {
		t.Errorf("these lose their end, or run into what follows: %q", got)
	}
	p.await(`new Set(all("#graph .title").map((title) => title.textContent)).size === 4`)
}

func TestTheNetworkPrioritiesAndPeriodsShow(t *testing.T) {
	m := cluster(12, 1, plain)
	p := m.open(t)
	p.await(`one("#queries .row") && one(".network").hidden`)
	m.change(func() {
		links := []query.LinkUse{{Limit: query.Limit{Kind: query.Uplink, From: "plant"}, Rate: 3e6, Capacity: 2.5e6, Utilisation: 1.2}}
		m.status.Links, m.status.Egress, m.status.Period, m.status.PeriodUntil = links, 0.72, "night", time.Now()
		m.endpoints = []api.Endpoint{{Name: "kafka", Site: "plant", UnreachableFrom: []string{"node-0"}}}
		m.history.Decisions = []api.Decision{{At: time.Now(), Action: api.ActionPause, User: "on-call", Reason: "paused optional moves"}}

		q := &m.queries[0]
		q.Period, q.Spec.Priority, q.Spec.MaxDelayMs, q.Plan.Links, q.Plan.Breakdown.Egress = "night", 5, new(80.0), links, 0.72
		operators := q.Plan.Queries[0].Operators
		q.Spec.Operators[0].Node, operators[0].Shares = "kafka", map[string]float64{"kafka": 1}
		operators[2].SharesByPeriod = map[string]map[string]float64{"day": operators[2].Shares, "night": {"node-0": 1}}
	})
	p.awaitText("#network", "kafkaendpointunreachable from 1")
	p.awaitText("#network .bad.link", "plantuplink120%")
	p.awaitText("#summary", "Egress an hour0.72Periodnightuntil")
	p.awaitText("#queries", "priority 5")
	p.awaitText("#details", "Worst delay61 msDelay limit80 ms")
	p.awaitText("#details", "Limits that it usesplantuplink")
	p.awaitText("#decisions", "paused optional movesby on-call")
	p.await(`text(%q).includes("endpoint") && !one("#graph .lost")`, row("graph", "cars"))
	p.awaitText(row("graph", "count"), "count: node-0 100%")
	p.shoot("network")
	p.click(row("graph", "count"))
	p.awaitText("#details", "Runs onnode-0100%In daynode-075%node-125%")
}
