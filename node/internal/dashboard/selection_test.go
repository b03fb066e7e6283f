package dashboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// run evaluates a statement for its effect.
func (p page) run(statement string) {
	p.t.Helper()
	evaluate[bool](p, "("+statement+", true)")
}

func TestTheAddressHoldsTheSelection(t *testing.T) {
	m := cluster(12, 3, plain)
	p := m.open(t)
	p.click(row("queries", "query-1"))
	p.awaitText("#graph-caption", "query-1")
	p.click(row("graph", "count"))
	p.await(`location.hash === "#query=query-1&operator=count" && text("#details h2") === "count"`)
	for _, want := range []string{"query-1", "query-0"} {
		p.run("history.back()")
		p.await(`text("#details h2") === %q`, want)
	}
	p.run(`location.hash = "query=query-2"`)
	p.awaitText("#details h2", "query-2")

	p.run(`location.hash = "query=gone"`)
	p.do(chromedp.Reload())
	p.awaitText("#details", "There is no query “gone”")
	p.await(`!one("#queries [aria-selected=true]") && !one("#graph .operator")`)
	m.change(func() { m.addQuery("gone", 0, plain) })
	p.awaitText("#details h2", "gone")
}

func TestEveryOperatorHasAnAnswer(t *testing.T) {
	m := cluster(12, 2, plain)
	e := m.explanations["query-0"]
	e.LimitedBy = "the uplink of plant decided"
	e.Operators = append(e.Operators, query.OperatorExplanation{Name: "cars", Pinned: true, Reason: "it is pinned to node-0"})
	m.explanations["query-0"] = e
	waiting := &m.queries[1]
	waiting.State, waiting.Plan, waiting.Reasons = api.Pending, nil, []string{"count needs 3 more cores"}
	waiting.Spec.Operators[2].Demand = map[string]query.Amount{query.CPU: {2, 11}}
	p := m.open(t)
	p.awaitText("#details", "the uplink of plant decided")
	p.click(row("graph", "cars"))
	p.awaitText("#details", "it is pinned to node-0")

	p.click(row("graph", "count"))
	p.awaitText("#details", "too far")
	p.press("#why-not select", "node-7")
	p.awaitText("#why-not [role=status]", "node-7no room for count")
	p.shoot("why not")
	p.click(row("graph", "sink"))
	p.await(`text("#details h2") === "sink" && one("#why-not select").value === "" && !one("#why-not [role=status]")`)

	p.click(row("queries", "query-1"))
	p.awaitText("#graph-caption", "query-1")
	p.click(row("graph", "count"))
	p.awaitText("#details", "It is not placed.count needs 3 more coresReadscars, vans")
	p.awaitText("#details", "cpu11")
}

func TestAQuerysDecisionsOutlastTheClustersList(t *testing.T) {
	p := cluster(12, 210, plain).open(t)
	p.run(`location.hash = "query=query-209"`)
	p.awaitText("#details h2", "query-209")
	p.click("#only-selected")
	p.await(`all(".decision").length === 1 && text(".decision").includes("query-209")`)
}

const onScreen = `((box) => box && box.top >= 0 && box.bottom <= innerHeight + 1)(one(%q)?.getBoundingClientRect())`

func TestAPhoneShowsDetailsAndThatTheAgentHangs(t *testing.T) {
	m := cluster(12, 3, plain)
	p := m.open(t)
	p.do(chromedp.EmulateViewport(390, 700))
	p.await(`one("#space .node") && !`+onScreen, "#details")
	p.click(row("graph", "count"))
	p.await(`text("#details h2") === "count" && `+onScreen, "#details")

	// The page waits for an answer far longer than it takes to say that none has come.
	m.change(func() { m.hung = true })
	p.await(`text("#stale").includes("not answering") && text("#connection") === "no answer" && scrollY > 100 && `+onScreen, "#stale")
	m.change(func() { m.hung = false })
	p.await(`!one("#stale") && text("#connection").includes("live")`)
}
