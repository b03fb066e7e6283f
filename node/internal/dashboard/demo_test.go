package dashboard_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// startDemo runs `settle demo` on a free port, and returns its URL.
func startDemo(t *testing.T) string {
	t.Helper()
	binary := os.Getenv("SETTLE_BINARY")
	if binary == "" {
		t.Skip("this runs in real time, for a minute or two; use make test-dashboard")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := free.Addr().String()
	free.Close()

	demo := exec.CommandContext(t.Context(), binary, "demo", "--http", addr)
	demo.Cancel = func() error { return demo.Process.Signal(os.Interrupt) }
	demo.WaitDelay = patience
	demo.Stderr = t.Output()
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = demo.Wait() }) // always reports the interruption
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return "http://" + addr
		}
	}
	t.Fatalf("the demo does not listen on %s", addr)
	return ""
}

func TestRealDemoMovesWorkOffALoadedAndAKilledNode(t *testing.T) {
	url := startDemo(t)
	p := newPage(t)
	p.do(chromedp.Navigate(url + "#query=fraud"))
	p.click("#theme")
	p.await(`all("#space .node").length === 12 && all("#queries .row").length >= 6 && !one("#queries .tag") && one("#space .ideal")`)

	p.awaitText("#network", "dublin → london")
	p.click(row("graph", "score"))
	p.press("#why-not select", "mumbai")
	p.awaitText("#why-not [role=status]", "mumbai +")
	p.click(row("graph", "review"))
	p.awaitText("#details .alert", "pinned")

	// The graph's title for an operator reads "score: paris 100%".
	score := row("graph", "score") + " title"
	loaded := evaluate[string](p, fmt.Sprintf(`text(%q).split(" ")[1]`, score))
	p.click(row("nodes", loaded))
	p.click("#load")
	p.awaitText("#details", "Other cpu load90%")
	p.await(`text(%[1]q).includes("100%%") && !text(%[1]q).includes(%q)`, score, loaded)
	p.awaitText("#decisions", loaded)

	// Killing a node that a query is pinned to would leave nothing to repair.
	p.click(row("queries", "congestion"))
	const unpinnedHost = `text("#graph").match(/paris|london|stockholm/)?.[0]`
	p.await(`text("#graph-caption") === "congestion" && %s`, unpinnedHost)
	killed := evaluate[string](p, unpinnedHost)
	p.click(row("nodes", killed))
	p.click("#kill")
	p.awaitText("#summary", "1 dead")
	p.await(`!text("#graph").includes(%q) && !one(%q)`, killed, row("queries", "congestion")+" .tag")
	p.shoot("demo killed")
	p.click("#revive")
	p.await(`!text("#summary").includes("dead") && one("#kill")`)

	// The manual's picture waits for some history, and for a calm moment.
	p.click(row("queries", "fraud"))
	p.click(row("nodes", loaded))
	p.await(`one("#cost .trace")?.getAttribute("d").split("L").length > 6`)
	p.await(`one("#space .ideal") && !one("#queries .tag, #nodes .tag") && text("#decisions p").includes("saves")`)
	p.shoot("demo")
}
