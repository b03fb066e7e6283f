package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience is only spent by a failing test, or on a very busy machine.
const patience = 60 * time.Second

var (
	errNoChromium = errors.New("chromium is not on the PATH; install it, or set SETTLE_CHROMIUM to a browser")
	stopBrowser   = func() {}
	// startBrowser starts the one browser that all the tests share.
	startBrowser = sync.OnceValues(func() (context.Context, error) {
		for _, name := range []string{os.Getenv("SETTLE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
			path, err := exec.LookPath(name)
			if err != nil {
				continue
			}
			allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
				chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
				chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
				chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
				chromedp.Flag("disable-lcd-text", true),
				// Drawing animations without a GPU would take a whole core.
				chromedp.Flag("force-prefers-reduced-motion", true))...)
			browser, closeBrowser := chromedp.NewContext(allocator)
			stopBrowser = func() { closeBrowser(); stop() }
			return browser, chromedp.Do(browser)
		}
		return nil, errNoChromium
	})
)

func TestMain(m *testing.M) {
	defer func() { stopBrowser() }()
	m.Run()
}

// page is a tab. Any exception or breach of the security policy fails its test.
type page struct {
	t   *testing.T
	ctx context.Context
}

func newPage(t *testing.T) page {
	t.Helper()
	browser, err := startBrowser()
	if errors.Is(err, errNoChromium) && os.Getenv("SETTLE_REQUIRE_CHROMIUM") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, closeTab := chromedp.NewContext(browser)
	p := page{t, ctx}
	messages := chromedp.Console(ctx)
	var console sync.WaitGroup
	console.Go(func() {
		for message, err := range messages {
			// The browser also logs each failed request, which some tests mean to cause.
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == chromedp.ConsoleError) {
				t.Errorf("%s:%d: %s", message.URL, message.Line+1, message.Text)
			}
		}
	})
	t.Cleanup(func() { closeTab(); console.Wait() })
	p.do(chromedp.EmulateViewport(1440, 900))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, 2*patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// prelude shortens the expressions that tests evaluate.
const prelude = `const all = (s) => [...document.querySelectorAll(s)], one = (s) => all(s)[0], text = (s) => one(s)?.textContent ?? "";`

func evaluate[T any](p page, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](
		fmt.Sprintf("(async () => { %s return %s })()", prelude, expression), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// await waits until a JavaScript expression is true.
func (p page) await(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	_, err := chromedp.Run(p.ctx, chromedp.PollFunction[bool](fmt.Sprintf("() => { %s return Boolean(%s) }", prelude, condition),
		chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(patience)))
	if err != nil {
		p.t.Fatalf("waiting for %s: %v\nThe page says:\n%s", condition, err, evaluate[string](p, `document.body.innerText.replaceAll("\n", " ").slice(0, 3000)`))
	}
}

func (p page) awaitText(selector, want string) {
	p.t.Helper()
	p.await("text(%q).includes(%q)", selector, want)
}

func (p page) click(selector string) {
	p.t.Helper()
	p.await("one(%q)", selector)
	at := evaluate[[2]float64](p, fmt.Sprintf(`((element) => {
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(one(%q))`, selector))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press focuses an element, and types keys.
func (p page) press(selector, keys string) {
	p.t.Helper()
	p.await("one(%q)", selector)
	evaluate[bool](p, fmt.Sprintf("!one(%q).focus()", selector))
	p.do(chromedp.KeyEvent(keys))
}

// shoot saves a picture in the folder SETTLE_SCREENSHOTS, if that is set.
func (p page) shoot(name string) {
	p.t.Helper()
	folder := os.Getenv("SETTLE_SCREENSHOTS")
	if folder == "" {
		return
	}
	png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, name+".png"), png, 0o644)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
