package dashboard_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/settle/settle/api"
)

// row selects the option that has a name, in a panel.
func row(panel, name string) string { return fmt.Sprintf("#%s [data-name=%q]", panel, name) }

func TestPageShowsAClusterAndFollowsIt(t *testing.T) {
	m := cluster(12, 3, plain)
	p := m.open(t)
	p.awaitText("#connection", "live from node-0")
	p.await(`all("#space .node").length === 12 && all("#space .circuit.selected").length === 4`)
	p.await(`all("#space .ideal").length === 1 && all("#space .region path").length === 1 && one("#cost .trace")`)
	p.awaitText(row("graph", "count"), "node-0 75%, node-1 25%")
	p.awaitText("#graph", "5 MB/s")
	p.awaitText("#decisions", "node-3 is overloadedcost at the time 310 → 240")
	p.await(`one(%q).style.width === "37.5%%"`, row("nodes", "node-0")+` [title^="query-0"]`)
	p.shoot("light")
	p.click("#theme")
	p.await(`getComputedStyle(document.documentElement).colorScheme === document.documentElement.dataset.theme`)

	headY := `one('#space [data-name="node-3"] .head').getBoundingClientRect().y`
	before := evaluate[float64](p, headY)
	m.change(func() {
		m.nodes[3].Load["cpu"], m.nodes[3].Overloaded = 1, true
		m.nodes[7].State = api.Dead
		m.nodes[11].State = "a state from the future"
		m.queries[1].State, m.queries[1].Plan, m.queries[1].Reasons = api.Pending, nil, []string{"count needs 3 more cores"}
	})
	p.await(`%s < %v - 10`, headY, before)
	p.awaitText("#summary", "1 dead1 overloaded")
	p.awaitText("#summary", "1 pending")
	p.click(`#space [data-name="node-3"] .head`)
	p.awaitText("#details", "Load penalty20 ms")
	p.await(`!one("#kill")`)
	p.shoot("dark")

	p.click(row("queries", "query-1"))
	p.awaitText("#details", "count needs 3 more cores")
	p.await(`all("#graph .unplaced").length === 4 && all("#graph .edge").length === 3 && !one("#space .ideal")`)
	p.do(chromedp.Reload(), chromedp.EmulateViewport(420, 800))
	p.awaitText("#details h2", "query-1")
	p.await(`one("#space .node") && document.documentElement.scrollWidth <= 420`)
	p.shoot("narrow")
}

func TestASharedOperatorCountsOnce(t *testing.T) {
	m := cluster(4, 3, plain)
	for _, reader := range m.queries[1:] {
		reader.Plan.Queries[0].Operators[2].Reuses = "query-0/count"
	}
	p := m.open(t)
	users := fmt.Sprintf(`all(%q).map((part) => part.title).join()`, row("nodes", "node-0")+` [title^="query"]`)
	p.await(`%s === "query-0, 3: 38%%"`, users)
	m.change(func() { m.queries = m.queries[1:] })
	p.await(`%s === "query-1, 3: 38%%"`, users)
}

func TestHostileNamesStayText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)></svg><script>alert(2)</script>&amp;'/?#`
	for name, text := range map[string]func(string) string{
		"markup": func(s string) string { return markup + s },
		"JavaScript's own names": func(s string) string {
			if special, ok := map[string]string{"node-0": "__proto__", "node-3": "constructor", "query-0": "toString", "count": "valueOf"}[s]; ok {
				return special
			}
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := cluster(12, 2, text)
			m.status.Warnings = []string{text("the disk is full")}
			p := m.open(t)
			p.awaitText("#alerts", text("the disk is full"))
			p.awaitText("#decisions", text("node-3 is overloaded"))
			p.awaitText("#queries", text("query-0"))
			p.click(row("graph", text("count")))
			p.awaitText("#details pre", text("select"))
			p.awaitText("#details", text("too far"))
			p.shoot("hostile " + name)
			p.click(row("nodes", text("node-0")))
			p.awaitText("#details", text("query-0")+" / "+text("count")+"75%")
			p.click(row("nodes", text("node-3")))
			p.await(`text("#details h2") === %q && !text("#details").includes("Runs")`, text("node-3"))
			p.await(`!one("body script, main img, #alerts img") && document.documentElement.scrollWidth <= innerWidth`)
		})
	}
}

func TestFiveHundredNodesStayReadable(t *testing.T) {
	m := cluster(500, 60, plain)
	m.nodes[499].Overloaded = true
	p := m.open(t)
	p.await(`all("#space .node").length === 500 && one("#space .ideal")`)
	p.await(`text("#nodes .row").includes("node-499") && text("#space .labels").includes("node-0")`)
	const faults = `(() => {
		const boxes = (s) => all(s).map((element) => element.getBoundingClientRect()), [map] = boxes("#space");
		const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
		const labels = boxes("#space .labels text");
		return [labels.filter((a, i) => labels.slice(0, i).some((b) => overlap(a, b))).length,
			boxes("#space .head").filter((head) => !overlap(head, map)).length];
	})()`
	if got := evaluate[[2]int](p, faults); got != [2]int{} {
		t.Errorf("%d labels overlap, and %d nodes are off the map", got[0], got[1])
	}
	p.shoot("500 nodes")
	p.press("#space", "+++++")
	p.await(`all("#space .labels text").length > 10`)
	if overlaps := evaluate[[2]int](p, faults)[0]; overlaps > 0 {
		t.Errorf("zoomed in, %d labels overlap", overlaps)
	}
	p.shoot("500 nodes zoomed")
	p.press("#node-filter", "node-49")
	p.await(`all("#nodes .row").length === 11`)
}

func TestDraggingPansTheMapAndSelectsNothing(t *testing.T) {
	p := cluster(12, 1, plain).open(t)
	const head = `one('#space [data-name="node-2"] .head')?.getBoundingClientRect()`
	p.await(head)
	at := evaluate[[2]float64](p, fmt.Sprintf(`[%[1]s.x + 5, %[1]s.y + 5]`, head))
	p.do(chromedp.DragAndDropXY(at[0], at[1], at[0]-100, at[1]))
	p.await(`Math.abs(%s.x + 105 - %v) < 10 && !one("#space .node.selected")`, head, at[0])
	p.click("#zoom-all")
	p.await(`Math.abs(%s.x + 5 - %v) < 10`, head, at[0])
}

func TestEmptyClusterThenFailures(t *testing.T) {
	m := cluster(1, 0, plain)
	clear(m.nodes[0].Coordinate.VecMs)
	m.failure = "the store is still loading"
	p := m.open(t)
	p.awaitText("#alerts", "the store is still loading")
	p.awaitText("#queries", "No data")
	p.shoot("error")

	m.change(func() { m.failure = "" })
	p.awaitText("#queries", "settle submit")
	p.await(`text("#alerts") === "" && text("#space .labels") === "node-0"`)
	p.shoot("empty")

	m.server.Listener.Close()
	m.server.CloseClientConnections()
	p.awaitText("#alerts", "cannot be reached")
	p.awaitText("#nodes", "node-0")
}

func TestAgentThatCatchesUpShowsNoEmptyCluster(t *testing.T) {
	m := cluster(1, 0, plain)
	m.status.CatchingUp = true
	p := m.open(t)
	p.awaitText("#connection", "is catching up")
	p.awaitText("#alerts", "the store is empty")
	p.awaitText("#queries", "No data")

	m.change(func() { m.status.CatchingUp = false })
	p.awaitText("#connection", "live from")
}

func TestTokenIsAskedForAndKept(t *testing.T) {
	m := cluster(4, 1, plain)
	m.token = "sesame"
	p := m.open(t)
	p.press("dialog[open] #token", "wrong"+kb.Enter)
	p.awaitText("dialog[open]", "refused")
	p.shoot("token")
	p.press("dialog[open] #token", "sesame"+kb.Enter)
	p.awaitText("#queries", "query-0")
	p.do(chromedp.Reload())
	p.await(`text("#queries").includes("query-0") && !one("dialog[open]")`)
}

func TestKeyboardReachesEverySelectionAndTheDemo(t *testing.T) {
	m := cluster(12, 3, func(s string) string { return s + "?" })
	m.demo = true
	m.nodes[11].State = api.Dead
	p := m.open(t)
	p.awaitText("#details", "load or kill")
	p.press("#query-filter", kb.Tab+kb.ArrowDown+kb.Enter)
	p.awaitText("#details h2", "query-1")
	p.press("#graph [tabindex='0']", kb.ArrowRight+" ")
	p.awaitText("#details h2", "vans")
	p.press("#resource", kb.Tab+kb.ArrowDown+kb.Enter)
	p.press("#load", kb.Enter)
	p.awaitText("#details", "refusal 1")
	p.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	p.awaitText("#details", "refusal 2")
	p.press(row("nodes", "node-1?"), kb.End+kb.Enter)
	p.press("#revive", kb.Enter)
	p.awaitText("#details", "refusal 3")
	p.do(chromedp.KeyEvent(kb.Escape))
	p.awaitText("#details h2", "query-1")

	m.change(func() {
		want := []string{`/demo/nodes/node-1%3F/load {"cpu":0.9}`, "/demo/nodes/node-1%3F/kill ", "/demo/nodes/node-11%3F/revive "}
		if !slices.Equal(m.posts, want) {
			t.Errorf("posted %q, want %q", m.posts, want)
		}
	})
}

// Two tabs, and the calls in between, have to fit in a browser's six connections.
func TestAPageHoldsTwoBlockingReads(t *testing.T) {
	m := cluster(4, 1, plain)
	p := m.open(t)
	p.await(`performance.getEntriesByType("resource").some(({name}) => name.includes("v1/nodes?index=1&wait="))`)
	m.change(func() {
		if m.mostBlocked != 2 {
			t.Errorf("%d reads waited at once, want 2", m.mostBlocked)
		}
	})
}

func TestThePlaneKeepsDistancesAndHoldsStill(t *testing.T) {
	p := cluster(1, 0, plain).open(t)
	got := evaluate[[3]float64](p, `import("./ui/js/space/plane.js").then(({ Plane }) => {
		const plane = new Plane(), gap = (a, b) => Math.hypot(...a.map((x, i) => x - b[i]));
		const show = (vectors) => (plane.fit(vectors), vectors.map((vector) => plane.project(vector)));
		// A cross, whose longer arm decides the first principal axis.
		const cross = (x, y, tilt) => [-1, 1].flatMap((s) => [[0, s * x, 0, 0], [0, 0, s * y * Math.cos(tilt), s * y * Math.sin(tilt)]]);
		const first = show(cross(50, 49, 0));
		const moved = (points) => Math.max(...points.map((point, i) => gap(point, first[i])));
		return [gap(first[0], first[1]), moved(show(cross(49, 50, 0))), moved(show(cross(45, 54, 0.8)))];
	})`)
	if got[0] < 70 || got[0] > 70.02 || got[1] > 1.01 || got[2] > 5.01 {
		t.Errorf("a distance of 70.01 shows as %v; moves of 1 and 5 show as %v and %v", got[0], got[1], got[2])
	}
}

func TestCloseNodesDoNotTradePlacesAsTheyDrift(t *testing.T) {
	p := cluster(1, 0, plain).open(t)
	got := evaluate[[2]float64](p, `import("./ui/js/space/crowd.js").then(({ spread }) => {
		const spots = [0, 1, 2, 3, 4].map((i) => ({ x: 0, y: 0, lift: 0 }));
		let jump = 0;
		for (let frame = 0; frame < 50; frame++) {
			const before = spots.map(({ nudge }) => nudge);
			spots.forEach((spot, i) => Object.assign(spot, { x: 2 * Math.sin(frame * (i + 1)), y: 2 * Math.cos(frame * (i + 2)) }));
			spread(spots, 50);
			if (frame > 5) jump = Math.max(jump, ...spots.map(({ nudge: [x, y] }, i) => Math.hypot(x - before[i][0], y - before[i][1])));
		}
		spots.forEach((spot, i) => (spot.x = 500 * i));
		spread(spots, 50);
		return [jump, Math.max(...spots.map(({ nudge }) => Math.hypot(...nudge)))];
	})`)
	if got[0] > 15 || got[1] > 3 {
		t.Errorf("a node jumped %.0f pixels, and one stayed %.0f off its place once it had room", got[0], got[1])
	}
}
