package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/engine"
)

// kit runs an engine built on package engine beside each agent. Its sources number
// their events, and its sinks keep books on what arrives.
type kit struct {
	*sim

	mu      sync.Mutex
	random  *rand.Rand
	engines map[string]*engine.Engine
	stops   map[string]func()
	wires   map[[2]string]chan delivery
	// slow adds to the delay of some wires.
	slow map[[2]string]time.Duration
	// intercept, if set, sees each message as it arrives, and returns false to lose it.
	intercept func(to string, m engine.Message) bool
	// Each feed has an event for every eventEvery between opened and closed.
	opened, closed time.Time
	// flushing has every operator emit all that it holds.
	flushing bool
	results  map[string][]record // by sink
	// started holds each operator that has run, and warnings the engines' logs.
	started  map[string]bool
	warnings strings.Builder
	loads    int
}

const (
	// maxLag delays an agent's answers, so that nodes learn of a phase at different
	// moments, and maxDelay the messages between engines.
	maxLag, maxDelay = 300 * time.Millisecond, 400 * time.Millisecond

	eventEvery = 25 * time.Millisecond
	// windowEvents is a window's length, and keyCount the number of keys.
	windowEvents, keyCount = 120, 23
)

// record is an event: one from a source, or several merged.
type record struct {
	// N is the number of the first, which gives the key and the window.
	N int
	// Items names each, as FEED/N.
	Items []string
	// Passed lists the filters that it went through.
	Passed []string `json:",omitempty"`
	// Serial counts a key's results, which goes wrong if the state stays behind.
	Serial int `json:",omitempty"`
}

func (r record) key() []byte { return fmt.Append(nil, r.N%keyCount) }

func decodeRecord(event []byte) (r record) { return must(r, json.Unmarshal(event, &r)) }

type delivery struct {
	due     time.Time
	message []byte
}

// withKit starts an engine on every node, until the scenario ends.
func (s *sim) withKit(seed uint64) *kit {
	k := &kit{
		sim: s, random: rand.New(rand.NewPCG(seed, 9)),
		engines: map[string]*engine.Engine{}, stops: map[string]func(){}, wires: map[[2]string]chan delivery{},
		results: map[string][]record{}, started: map[string]bool{},
	}
	for _, name := range s.names {
		k.startEngine(name)
	}
	time.Sleep(3 * time.Second)
	return k
}

func (k *kit) locked(f func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f()
}

func (k *kit) upTo(limit time.Duration) (d time.Duration) {
	k.locked(func() { d = time.Duration(k.random.Int64N(int64(limit))) })
	return d
}

// Write takes the engines' logs.
func (k *kit) Write(line []byte) (int, error) {
	k.locked(func() { k.warnings.Write(line) })
	return len(line), nil
}

type laggard struct {
	*kit
	node string
}

func (l laggard) RoundTrip(r *http.Request) (*http.Response, error) {
	defer time.Sleep(l.upTo(maxLag))
	return l.nodes[l.node].RoundTrip(r)
}

func (k *kit) startEngine(node string) {
	e := must(engine.New(engine.Config{
		Agent: must(api.NewClient("127.0.0.1:1", api.WithHTTPClient(&http.Client{Transport: laggard{k, node}}))),
		Addr:  "engine://" + node,
		Start: k.startOperator,
		Key:   func(event []byte, _ string) []byte { return decodeRecord(event).key() },
		Send: func(to api.Peer, message []byte) error {
			ends, delay := [2]string{node, strings.TrimPrefix(to.EngineAddr, "engine://")}, k.upTo(maxDelay)
			k.locked(func() { delay += k.slow[ends] })
			k.wire(ends) <- delivery{time.Now().Add(delay), message}
			return nil
		},
		Write: func(_ api.Peer, reader string, events [][]byte) error {
			for _, event := range events {
				k.locked(func() { k.results[reader] = append(k.results[reader], decodeRecord(event)) })
			}
			return nil
		},
		MaxMessage: 400, // so that state travels in parts
		Logger:     slog.New(slog.NewTextHandler(k, nil)),
	}))
	ctx, stop := context.WithCancel(k.ctx)
	k.locked(func() { k.engines[node], k.stops[node] = e, stop })
	k.background.Go(func() { e.Run(ctx) })
	k.background.Go(func() { <-k.over; stop() })
}

// crash ends an engine with all that it holds. Messages to it are lost.
func (k *kit) crash(node string) {
	k.locked(func() {
		k.stops[node]()
		delete(k.engines, node)
	})
}

// wire returns the ordered channel from one node to another.
func (k *kit) wire(ends [2]string) chan<- delivery {
	k.mu.Lock()
	defer k.mu.Unlock()
	if wire := k.wires[ends]; wire != nil {
		return wire
	}
	wire := make(chan delivery, 1<<14)
	k.wires[ends] = wire
	go func() {
		for {
			select {
			case d := <-wire:
				time.Sleep(time.Until(d.due))
				k.arrive(ends[1], d.message)
			case <-k.over:
				return
			}
		}
	}()
	return wire
}

func (k *kit) arrive(node string, message []byte) {
	k.mu.Lock()
	e, intercept := k.engines[node], k.intercept
	k.mu.Unlock()
	if e != nil && (intercept == nil || intercept(node, must(engine.Decode(message)))) {
		e.Receive(message)
	}
}

// due returns how many events each feed has had.
func (k *kit) due(now time.Time) (n int) {
	k.locked(func() {
		if !k.opened.IsZero() {
			n = int(cmp.Or(k.closed, now).Sub(k.opened) / eventEvery)
		}
	})
	return n
}

func (k *kit) startOperator(a api.Assignment, emit engine.Emit) (engine.Operator, error) {
	var config struct {
		Feed, Filter, Sink string
		Sum                bool
		Join               int
	}
	if err := json.Unmarshal(a.Config, &config); err != nil {
		return nil, err
	}
	k.locked(func() { k.started[a.ID] = true })
	send := func(r record) { emit(must(json.Marshal(r))) }
	switch {
	case config.Feed != "":
		return &feedReader{kit: k, feed: config.Feed, send: send, next: k.due(time.Now())}, nil
	case config.Filter != "":
		return engine.Func(func(_ string, event []byte) {
			r := decodeRecord(event)
			r.Passed = append(r.Passed, config.Filter)
			send(r)
		}), nil
	case config.Sink != "":
		return engine.Func(func(_ string, event []byte) {
			k.locked(func() { k.results[config.Sink] = append(k.results[config.Sink], decodeRecord(event)) })
		}), nil
	case config.Sum:
		return &summer{table{k, send, map[int]record{}}}, nil
	case config.Join > 0 && a.StepOf != "":
		return &joiner{table{k, send, map[int]record{}}, len(a.Covers), true}, nil
	case config.Join > 0:
		return &joiner{table{k, send, map[int]record{}}, config.Join, false}, nil
	}
	return nil, fmt.Errorf("no such operator: %s", a.Config)
}

// feedReader is a source, whose state is its position.
type feedReader struct {
	engine.Func
	kit  *kit
	feed string
	send func(record)
	next int
}

func (f *feedReader) Tick(now time.Time) {
	for due := f.kit.due(now); f.next < due; f.next++ {
		f.send(record{N: f.next, Items: []string{fmt.Sprint(f.feed, "/", f.next)}})
	}
}

func (f *feedReader) Save(engine.Slots) ([]byte, error) { return json.Marshal(f.next) }
func (f *feedReader) Load(state []byte) error           { return json.Unmarshal(state, &f.next) }

// table is the state of a sum or a join.
type table struct {
	kit  *kit
	send func(record)
	rows map[int]record
}

func (t table) Save(slots engine.Slots) ([]byte, error) {
	saved := maps.Clone(t.rows)
	maps.DeleteFunc(saved, func(_ int, r record) bool { return !slots.Has(r.key()) })
	maps.DeleteFunc(t.rows, func(_ int, r record) bool { return slots.Has(r.key()) })
	return json.Marshal(saved)
}

func (t table) Load(state []byte) error {
	var rows map[int]record
	err := json.Unmarshal(state, &rows)
	for i, r := range rows {
		r.Items = append(r.Items, t.rows[i].Items...)
		t.rows[i] = r
	}
	t.kit.locked(func() { t.kit.loads += len(rows) })
	return err
}

// summer merges each key's events, and emits them when one of a later window comes.
type summer struct{ table }

func (s *summer) Process(_ string, event []byte) {
	r := decodeRecord(event)
	key := r.N % keyCount
	if r.N/windowEvents > s.rows[key].N/windowEvents {
		s.close(key)
	}
	row := s.rows[key]
	row.N, row.Items = max(row.N, r.N), append(row.Items, r.Items...)
	s.rows[key] = row
}

func (s *summer) close(key int) {
	if row := s.rows[key]; len(row.Items) > 0 {
		row.Serial++
		s.send(row)
		s.rows[key] = record{N: row.N, Serial: row.Serial}
	}
}

func (s *summer) Stop() {
	for key := range s.rows {
		s.close(key)
	}
}

func (s *summer) Tick(time.Time) {
	var flushing bool
	if s.kit.locked(func() { flushing = s.kit.flushing }); flushing {
		s.Stop()
	}
}

// joiner matches the events of one number from several feeds. A step passes on what it
// cannot match, since after a new split the partner may be further on.
type joiner struct {
	table
	width int
	step  bool
}

func (j *joiner) Process(_ string, event []byte) {
	r := decodeRecord(event)
	r.Items = append(r.Items, j.rows[r.N].Items...)
	if j.rows[r.N] = r; len(r.Items) >= j.width {
		j.send(r)
		delete(j.rows, r.N)
	}
}

func (j *joiner) Tick(now time.Time) {
	due, flushing := j.kit.due(now), false
	j.kit.locked(func() { flushing = j.kit.flushing })
	j.passOn(func(n int) bool { return flushing || n < due-windowEvents })
}

func (j *joiner) Stop() { j.passOn(func(int) bool { return true }) }

func (j *joiner) passOn(expired func(n int) bool) {
	for n, r := range j.rows {
		if j.step && expired(n) {
			j.send(r)
			delete(j.rows, n)
		}
	}
}

// open starts the feeds, once the queries run.
func (k *kit) open() {
	time.Sleep(2 * time.Second)
	k.locked(func() { k.opened = time.Now() })
	k.flow()
}

func (k *kit) flow() { time.Sleep(2*time.Second + k.upTo(3*time.Second)) }

// close ends the feeds, and waits for the last results.
func (k *kit) close() {
	k.flow()
	k.locked(func() { k.closed, k.flushing = time.Now(), true })
	time.Sleep(8 * time.Second)
}

// audit returns how many of the feeds' events a sink has missed, and how many it has repeated.
func (k *kit) audit(sink string, feeds ...string) (missed, repeated int) {
	seen := map[string]int{}
	for _, r := range k.resultsOf(sink) {
		for _, item := range r.Items {
			seen[item]++
		}
	}
	due := k.due(time.Now())
	for _, feed := range feeds {
		for n := range due {
			times := seen[fmt.Sprint(feed, "/", n)]
			missed, repeated = missed+max(0, 1-times), repeated+max(0, times-1)
		}
	}
	k.Logf("%s: %d events, %d missed, %d repeated", sink, due*len(feeds), missed, repeated)
	return missed, repeated
}

func (k *kit) resultsOf(sink string) (results []record) {
	k.locked(func() { results = slices.Clone(k.results[sink]) })
	return results
}

// gotEachOnce fails unless each event reached a sink once, and no engine complained.
func (k *kit) gotEachOnce(sink string, feeds ...string) {
	k.Helper()
	missed, repeated := k.audit(sink, feeds...)
	if warnings := k.logged(); missed > 0 || repeated > 0 || warnings != "" || k.due(time.Now()) == 0 {
		k.Errorf("%s missed %d events and repeated %d\n%s%s", sink, missed, repeated, warnings, k.describe())
	}
}

func (k *kit) logged() (warnings string) {
	k.locked(func() { warnings = k.warnings.String() })
	return warnings
}

// keptItsState fails if a key's serial started again, or no state ever moved.
func (k *kit) keptItsState(sink string) {
	k.Helper()
	seen := map[[2]int]bool{}
	for _, r := range k.resultsOf(sink) {
		result := [2]int{r.N % keyCount, r.Serial}
		if seen[result] {
			k.Fatalf("%s has result %d of key %d twice\n%s", sink, result[1], result[0], k.describe())
		}
		seen[result] = true
	}
	var loads int
	if k.locked(func() { loads = k.loads }); loads == 0 {
		k.Errorf("no state moved\n%s", k.describe())
	}
}

// ran returns the IDs of the operators that have run and contain text.
func (k *kit) ran(text string) (ids []string) {
	k.locked(func() { ids = slices.Sorted(maps.Keys(k.started)) })
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.Contains(id, text) })
}
