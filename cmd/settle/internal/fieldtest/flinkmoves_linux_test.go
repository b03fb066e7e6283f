package fieldtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

const (
	placed    = "-d -t settle -Dexecution.checkpointing.interval=2s "
	roadHints = "-Dsettle.operator.cars.node=edge -Dsettle.operator.to-files.node=edge " +
		"-Dsettle.operator.jams.requires.role=worker -Dsettle.operator.count.requires.role=worker "
)

// interception stands in for the adapter's next request that matches, and may pass it on.
type interception struct {
	request *regexp.Regexp
	handle  func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

// testbed is three nodes, whose adapter reaches Flink and its agent through proxies.
type testbed struct {
	*flink
	edge, here, there *agent // here is the worker that has the job
	proxies           []string
	out               string // the folder of the results of roads
	next              atomic.Pointer[interception]
}

func newTestbed(t *testing.T) *testbed {
	needFlink(t)
	worker := []string{"--label", "role=worker", "--prepare-timeout", "15s", "--cool-down", "10s"}
	edge := slices.Concat(worker[2:], []string{"--config", configFile(t, brokerLinks)})
	b := &testbed{edge: newAgent(t, "edge", edge...), here: newAgent(t, "w1", worker...), there: newAgent(t, "w_2.eu", worker...)}
	startCluster(t, b.edge, b.here, b.there)
	b.flink = startFlink(t, http.DefaultClient, []*agent{b.edge, b.here, b.there}, "parallelism.default: 2", "settle.profile-window: 5s",
		// With these Flink notices a dead TaskManager in seconds, and the tests see its answers sooner.
		"heartbeat.interval: 1s", "web.refresh-interval: 500ms", "metrics.fetcher.update-interval: 1s", "cluster.registration.error-delay: 1s")
	_, port, _ := net.SplitHostPort(b.proxy(b.edge.ip + restPort))
	b.proxies = []string{"-Drest.address=127.0.0.1", "-Drest.port=" + port, "-Dsettle.addr=" + b.proxy(b.edge.ip+httpPort)}
	b.startAdapter(b.proxies...)
	return b
}

func (b *testbed) proxy(to string) string {
	next := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: to}) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the adapter may be killed half-way
		r.Body = io.NopCloser(bytes.NewReader(body))
		request := r.Method + " " + r.URL.Path + " " + string(body[:min(len(body), 100)])
		if ids, _ := b.live("roads"); strings.HasPrefix(request, "POST /v1/jobs ") && len(ids) > 0 {
			b.t.Errorf("a job was submitted while roads ran as %s", ids)
		}
		if i := b.next.Load(); i != nil && i.request.MatchString(request) {
			i.handle(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}))
	b.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.Listener.Addr().String()
}

// progresses waits until roads has committed more results, so it has a new checkpoint too.
func (b *testbed) progresses(t *testing.T) {
	t.Helper()
	before := len(committed(t, b.out))
	within(t, 2*time.Minute, "roads commits results", func() error {
		if len(committed(t, b.out)) == before {
			return fmt.Errorf("it has %d still", before)
		}
		return nil
	})
}

// moves expects that cause sends the pattern of roads to the other worker.
func (b *testbed) moves(t *testing.T, cause func(from *agent)) {
	t.Helper()
	b.settlesOn(t, "roads", "jams", b.here)
	must(b.edge.Undrain(t.Context(), b.there.name))
	b.progresses(t)
	cause(b.here)
	b.here, b.there = b.there, b.here
	b.settlesOn(t, "roads", "jams", b.here)
	b.drain(b.there) // or it might return unasked
}

func (b *testbed) drain(a *agent) { must(b.edge.Drain(b.t.Context(), a.name)) }

// TestFlink takes one FlinkCEP job through every kind of move and crash. The steps build on each other.
func TestFlink(t *testing.T) {
	b := newTestbed(t)
	b.out = t.TempDir()
	step := func(name string, test func(t *testing.T)) {
		if !t.Run(name, test) {
			t.FailNow()
		}
	}
	step("placed", func(t *testing.T) {
		b.drain(b.there)
		b.submit(t, placed+roadHints, "roads --out "+b.out)
		where := b.settlesOn(t, "roads", "jams", b.here)
		if where["Source: cars -> read -> time"]["edge"] != 1 || where["alerts: Writer -> alerts: Committer"]["edge"] != 1 {
			t.Errorf("the source and the sink should be on edge: %v", where)
		}
	})
	step("drain", func(t *testing.T) { b.moves(t, b.drain) })
	step("overload", func(t *testing.T) {
		b.moves(t, func(a *agent) { a.reportLoad(1, 5*time.Minute) })
		b.there.reportLoad(0, time.Hour)
	})
	step("displaced", b.displace)
	step("failed savepoint", b.failSavepoint)
	step("failed start", b.failStart)
	for _, request := range []string{"POST .*/stop", "POST /v1/jobs ", `/confirm .*"switch"`} {
		for _, arrives := range []bool{false, true} {
			step(fmt.Sprintf("adapter killed at %s arrives %t", request, arrives), func(t *testing.T) {
				b.moves(t, func(a *agent) { b.killAdapterAt(t, request, arrives, func() { b.drain(a) }) })
			})
		}
	}
	step("killed TaskManager and adapter", func(t *testing.T) {
		b.moves(t, func(a *agent) {
			b.killAdapterAt(t, "PATCH", true, func() { b.taskManagers[a].end(syscall.SIGKILL) })
		})
		b.startTaskManager(b.there)
		b.awaitTaskManagers()
	})
	step("killed node", func(t *testing.T) {
		b.moves(t, func(a *agent) { a.kill(); b.taskManagers[a].end(syscall.SIGKILL) })
		b.there.start(b.edge)
		b.startTaskManager(b.there)
	})
	step("killed JobManager and agent", func(t *testing.T) {
		b.progresses(t)
		b.jobManager.end(syscall.SIGKILL)
		b.says(t, "roads", "a request to Flink failed")
		b.edge.kill()
		b.startJobManager()
		b.awaitTaskManagers()
		within(t, 3*time.Minute, "roads runs again", func() error { _, _, err := b.running("roads"); return err })
		b.edge.start(b.here)
		b.settlesOn(t, "roads", "jams", b.here)
	})
	step("submitted again from its savepoint", func(t *testing.T) {
		b.progresses(t)
		b.remove(t, "roads")
		savepoint := regexp.MustCompile(`its last state is (\S+)`).FindStringSubmatch(b.logged("adapter"))[1]
		b.submit(t, placed+roadHints+"--fromSavepoint "+savepoint, "roads --out "+b.out)
		b.progresses(t)
	})
	step("results", func(t *testing.T) {
		b.remove(t, "roads")
		b.expectUndisturbed(t, committed(t, b.out))
		must(b.edge.Undrain(t.Context(), b.there.name))
	})
	t.Run("cheaper", b.cheaper)
	t.Run("endpoint", b.endpoint)
	t.Run("large vertex", b.largeVertex)
	t.Run("SQL", b.sql)
	t.Run("misplaced", b.misplaced)
	t.Run("refusals", b.refusals)
}

// displace has a query of a higher priority take the only worker for a while.
func (b *testbed) displace(t *testing.T) {
	b.progresses(t)
	b.edge.place(parse("{name: urgent, priority: 1, operators: [{name: work, node: %s, demand: {cpu: 3.4}}]}", b.here.name))
	within(t, 2*time.Minute, "roads stops", func() error {
		if ids, err := b.live("roads"); err != nil || len(ids) > 0 {
			return fmt.Errorf("it runs as %s: %w", ids, err)
		}
		return nil
	})
	must(b.edge.Remove(t.Context(), "urgent"))
	b.settlesOn(t, "roads", "jams", b.here)
}

func (b *testbed) failSavepoint(t *testing.T) {
	before := must(b.live("roads"))
	b.next.Store(&interception{regexp.MustCompile("POST .*/stop"), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := bytes.Replace(must(io.ReadAll(r.Body)), []byte("file://"), []byte("file:///dev/null"), 1)
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		next.ServeHTTP(w, r)
	}})
	b.moves(t, func(a *agent) {
		b.drain(a)
		b.rollsBack(t, "the savepoint failed")
		if _, where, err := b.running("roads"); where["jams"][a.name] != 2 || !slices.Equal(must(b.live("roads")), before) {
			t.Errorf("the same job should run on: %v, %v", where, err)
		}
		b.next.Store(nil)
	})
}

// failStart hides the savepoint from the first attempt to start from it.
func (b *testbed) failStart(t *testing.T) {
	metadata := filepath.Join(b.checkpoints, must(b.live("roads"))[0], "savepoint-*", "_metadata")
	b.next.Store(&interception{regexp.MustCompile("POST /v1/jobs "), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		b.next.Store(nil)
		file := must(filepath.Glob(metadata))[0]
		must(0, os.Rename(file, file+".hidden"))
		next.ServeHTTP(w, r)
		for len(must(b.live("roads"))) > 0 || !strings.Contains(b.logged("jobmanager"), "Cannot find meta data file") {
			time.Sleep(100 * time.Millisecond)
		}
		must(0, os.Rename(file+".hidden", file))
	}})
	b.moves(t, func(a *agent) {
		b.drain(a)
		b.rollsBack(t, "Cannot find meta data file")
	})
}

func (b *testbed) rollsBack(t *testing.T, cause string) {
	within(t, 2*time.Minute, "the move is rolled back", func() error {
		if history := fmt.Sprint(must(b.edge.History(t.Context(), "roads")).Decisions); !strings.Contains(history, cause) {
			return errors.New(history)
		}
		return nil
	})
}

// says waits until settle shows a job as degraded, for that reason.
func (b *testbed) says(t *testing.T, name, reason string) {
	within(t, 2*time.Minute, "settle shows it", func() error {
		if q := b.edge.queries()[name]; q.State != api.Degraded || !strings.Contains(fmt.Sprint(q.Reasons), reason) {
			return fmt.Errorf("%s is %s: %q", name, q.State, q.Reasons)
		}
		return nil
	})
}

// killAdapterAt kills the adapter as it makes a request, and starts it again.
func (b *testbed) killAdapterAt(t *testing.T, request string, arrives bool, cause func()) {
	adapter := b.adapter
	b.next.Store(&interception{regexp.MustCompile(request), func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
		if b.next.Store(nil); arrives {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		adapter.end(syscall.SIGKILL)
	}})
	cause()
	select {
	case <-adapter.done:
	case <-time.After(3 * time.Minute):
		t.Fatalf("the adapter made no request %s", request)
	}
	b.startAdapter(b.proxies...)
}

// committed returns the sorted lines that a file sink has made final.
func committed(t *testing.T, dir string) (lines []string) {
	for _, pattern := range []string{"part-*", "*/part-*"} {
		for _, file := range must(filepath.Glob(filepath.Join(dir, pattern))) {
			text, err := os.ReadFile(file)
			check(t, err)
			lines = append(lines, strings.Fields(string(text))...)
		}
	}
	slices.Sort(lines)
	return lines
}

// expectUndisturbed compares the results of roads with those of plain Flink, up to the same event.
func (b *testbed) expectUndisturbed(t *testing.T, got []string) {
	last := 0
	for _, line := range got {
		event, _, _ := strings.Cut(line, ",")
		last = max(last, must(strconv.Atoi(event)))
	}
	out := t.TempDir()
	b.submit(t, "-Dexecution.checkpointing.interval=2s", fmt.Sprintf("roads --rate 1000000 --events %d --out %s", last+1, out))
	want := committed(t, out)
	if t.Logf("%d results from %d events", len(got), last+1); len(want) < 100 || !slices.Equal(got, want) {
		t.Errorf("the results differ from the %d of an undisturbed run", len(want))
	}
}
