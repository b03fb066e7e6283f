package main

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/settle/settle/examples/nats/worker"
	"github.com/settle/settle/query"
)

// measuredSeconds is how long traffic is measured after each step: whole windows.
const measuredSeconds = 4

func startCluster(t *testing.T, names ...string) *cluster {
	c := &cluster{
		roads:      newRoads(),
		logger:     slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		workerHTTP: &http.Client{Transport: laggard{}},
	}
	dir := t.TempDir()
	t.Cleanup(c.stop)
	if err := c.start(dir, names...); err != nil {
		t.Fatal(err)
	}
	return c
}

// As subjects, these names would be invalid or would match one another.
func TestAnyValidNodeName(t *testing.T) {
	c := startCluster(t, "frankfurt", "eu.west", "eu.*", ">", "São Paulo.")
	q, err := query.ParseQuery(queryName, []byte(`operators:
  - {name: cars, node: "eu.*", config: {op: source}}
  - {name: slow, inputs: [cars], node: eu.west, config: {op: filter, below_kmh: 80}}
  - {name: jams, inputs: [slow], node: "São Paulo.", config: {op: count, window_ms: 500}}
  - {name: alerts, inputs: [jams], node: ">", config: {op: sink}}`))
	if err == nil {
		err = c.submitWhenMet(t.Context(), q)
	}
	if err == nil {
		err = until(t.Context(), func() (bool, error) { return c.roads.audit().counted > 0, nil })
	}
	if err == nil {
		_, err = c.finish(t.Context())
	}
	if err != nil {
		t.Error(err)
	}
}

func TestTour(t *testing.T) {
	c := startCluster(t, tourNodes...)
	wire := tapInto(t, c)

	var steps int
	err := c.tour(t.Context(), func(step string, p query.Placement) {
		t.Logf("%s\n%s", step, describe(p))
		if steps++; steps == 1 {
			return // the plan still has the wrong rate
		}
		compareTraffic(t, p, wire.measure(t, p))
	})
	if err == nil {
		err = until(t.Context(), func() (bool, error) { return c.roads.audit().cars >= 100_000, nil })
	}
	if err != nil {
		t.Error(err)
	}
	history, err := c.client().History(t.Context(), queryName)
	if err != nil {
		t.Error(err)
	}
	for _, d := range slices.Backward(history.Decisions) {
		t.Logf("%s %s: %s", d.At.Format(time.TimeOnly), d.Action, d.Reason)
	}
	b, err := c.finish(t.Context())
	t.Logf("%+v; %d open windows changed hands", b, wire.handed.Load())
	if err != nil || b.counted != b.slow || wire.handed.Load() == 0 {
		t.Errorf("want each slow car counted once, and state handed over; error %v", err)
	}
}

// compareTraffic adds up the errors of all links, so that they cannot cancel.
func compareTraffic(t *testing.T, p query.Placement, measured map[link]float64) {
	var planned, off float64
	for _, s := range p.Streams {
		for _, f := range s.Flows {
			if f.From != f.To {
				planned += s.Rate * f.Share
				measured[link{f.From, f.To}] -= s.Rate * f.Share
			}
		}
	}
	for _, excess := range measured {
		off += math.Abs(excess)
	}
	t.Logf("the plan has %.0f B/s between nodes, and the wire differs by %.2f%%", planned, 100*off/planned)
	if !(off <= 0.05*planned) || planned == 0 {
		t.Errorf("bytes per second over the plan, by link: %v", measured)
	}
}

// laggard delays each answer, so that nodes learn of a phase at different moments.
type laggard struct{}

func (laggard) RoundTrip(r *http.Request) (*http.Response, error) {
	defer time.Sleep(rand.N(300 * time.Millisecond))
	return http.DefaultTransport.RoundTrip(r)
}

type link struct{ from, to string }

type flow struct {
	link
	reader string
}

// tap listens at every NATS server, apart from the workers and their own meters.
type tap struct {
	mu sync.Mutex
	// bytes holds the events between nodes by their own second, which a stall of
	// this machine does not change.
	bytes map[int64]map[link]float64
	// reached holds the newest such second of each stream on each link.
	reached map[flow]int64
	handed  atomic.Int64
}

func tapInto(t *testing.T, c *cluster) *tap {
	wire := &tap{bytes: map[int64]map[link]float64{}, reached: map[flow]int64{}}
	for name, s := range c.sites {
		conn, err := nats.Connect(s.EngineAddr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		_, err = conn.Subscribe(worker.Subject(name), func(raw *nats.Msg) {
			m, err := worker.Decode(raw.Data)
			if err != nil {
				t.Error(err)
			}
			wire.note(name, m)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return wire
}

func (w *tap) note(to string, m worker.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.Kind == worker.State {
		w.handed.Add(int64(len(m.Events)))
		return
	}
	l := link{m.Node, to}
	for _, event := range m.Events {
		second := event.TimeMs / 1000
		if w.bytes[second] == nil {
			w.bytes[second] = map[link]float64{}
		}
		w.bytes[second][l] += worker.EventBytes
		w.reached[flow{l, m.To}] = second
	}
}

// measure returns each link's bytes per second over the next few whole seconds.
func (w *tap) measure(t *testing.T, p query.Placement) map[link]float64 {
	first, flows := time.Now().Unix()+1, 0
	for _, s := range p.Streams {
		flows += len(slices.DeleteFunc(slices.Clone(s.Flows), func(f query.Flow) bool { return f.From == f.To }))
	}
	err := until(t.Context(), func() (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		done := 0
		for _, second := range w.reached {
			if second >= first+measuredSeconds {
				done++
			}
		}
		return done >= flows, nil
	})
	if err != nil {
		t.Fatalf("some planned flow carries no events: %v", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	rates := map[link]float64{}
	for second := first; second < first+measuredSeconds; second++ {
		for l, bytes := range w.bytes[second] {
			rates[l] += bytes / measuredSeconds
		}
	}
	return rates
}
