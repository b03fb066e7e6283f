package engine

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/query"
)

// Package node runs whole moves against real agents. Here a script plays the agent and
// the peers, for what those do only when something has gone wrong.

type rig struct {
	*testing.T
	engine *Engine

	mu        sync.Mutex
	list      api.Assignments
	confirmed []api.Confirmation
	profile   api.Profile
	sent      []Message
	log       strings.Builder
	// counts is the operator's state: how often it has seen each event, which is its key.
	counts map[string]int
	// broken makes Save and Load fail, and burst is emitted every two seconds.
	broken bool
	burst  []byte
	emit   Emit
}

func script(t *testing.T, play func(*rig)) {
	bubble.Test(t, func(t *testing.T) {
		r := &rig{T: t, counts: map[string]int{}, list: api.Assignments{Node: "here", Assignments: []api.Assignment{}}}
		agent, _ := api.NewClient("127.0.0.1:1", api.WithHTTPClient(&http.Client{Transport: r}))
		var err error
		r.engine, err = New(Config{
			Agent: agent, Addr: "here", Logger: slog.New(slog.NewTextHandler(r, nil)),
			Start: func(_ api.Assignment, emit Emit) (Operator, error) { r.emit = emit; return r, nil },
			Key:   func(event []byte, _ string) []byte { return event },
			Send: func(_ api.Peer, data []byte) error {
				m, err := Decode(data)
				r.with(func() { r.sent = append(r.sent, m) })
				return err
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.engine.Run(ctx) })
		defer running.Wait()
		defer stop()
		play(r)
	})
}

// with runs f while the engine cannot touch the rig.
func (r *rig) with(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) Write(line []byte) (n int, err error) {
	r.with(func() { n, err = r.log.Write(line) })
	return n, err
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer := httptest.NewRecorder()
	var err error
	switch request.Method {
	case http.MethodGet:
		err = json.NewEncoder(answer).Encode(r.list)
	case http.MethodPut:
		err = json.NewDecoder(request.Body).Decode(&r.profile)
	default:
		r.confirmed = append(r.confirmed, api.Confirmation{})
		err = json.NewDecoder(request.Body).Decode(&r.confirmed[len(r.confirmed)-1])
	}
	return answer.Result(), err
}

func (r *rig) Process(_ string, event []byte) { r.with(func() { r.counts[string(event)]++ }) }
func (r *rig) Stop()                          { r.emit([]byte("flushed")) }
func (r *rig) Use() query.Resources           { return query.Resources{query.CPU: 1.5} }

func (r *rig) Tick(now time.Time) {
	if r.mu.Lock(); r.burst != nil && now.UnixMilli()%2000 == 0 {
		r.emit(r.burst)
	}
	r.mu.Unlock()
}

var errBroken = errors.New("broken on purpose")

func (r *rig) Save(slots Slots) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken {
		return nil, errBroken
	}
	saved := maps.Clone(r.counts)
	maps.DeleteFunc(saved, func(key string, _ int) bool { return !slots.Has([]byte(key)) })
	maps.DeleteFunc(r.counts, func(key string, _ int) bool { return slots.Has([]byte(key)) })
	return json.Marshal(saved)
}

func (r *rig) Load(state []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken {
		return errBroken
	}
	return json.Unmarshal(state, &r.counts)
}

// The key "abc" has a low slot, and "" a high one.
var (
	low, high = []query.SlotRange{{0, 8191}}, []query.SlotRange{{8192, 16383}}
	all       = []query.SlotRange{{0, 16383}}
	there     = api.Peer{Node: "there", EngineAddr: "there"}
)

func holding(slots []query.SlotRange, epoch uint64, phase api.Phase) api.Assignment {
	return api.Assignment{
		ID: "op", Query: "q", Share: 0.5, Key: "k", Slots: slots, Epoch: epoch, Phase: phase,
		Outputs: []api.Output{{ID: "out", Query: "q", Epoch: epoch, Routes: []api.Route{{Peer: there, Share: 1}}}},
	}
}

func (r *rig) assign(list ...api.Assignment) {
	r.with(func() { r.list.Assignments = append([]api.Assignment{}, list...) })
	time.Sleep(2 * repeatEvery)
}

func (r *rig) receive(kind Kind, epoch uint64, offset int, parts ...string) {
	m := Message{Kind: kind, Node: there.Node, From: "op", To: "op", Query: "q", Epoch: epoch, Offset: offset}
	for _, part := range parts {
		m.Parts = append(m.Parts, []byte(part))
	}
	r.engine.Receive(m.encode())
	time.Sleep(time.Millisecond)
}

func (r *rig) handOver(epoch uint64, state string) {
	r.receive(State, epoch, 0, state)
	r.receive(Saved, epoch, len(state))
}

func (r *rig) expect(counts map[string]int, confirmed bool, logged string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !maps.Equal(r.counts, counts) || confirmed != (len(r.confirmed) > 0) || !strings.Contains(r.log.String(), logged) {
		r.Errorf("counts %v, confirmed %v and log %q; want %v, %t and %q", r.counts, r.confirmed, r.log.String(), counts, confirmed, logged)
	}
}

func TestSlotsThatWentElsewhereAreFenced(t *testing.T) {
	script(t, func(r *rig) {
		r.assign(holding(all, 1, api.Run))
		r.receive(Events, 1, 0, "abc", "")
		r.assign(holding(low, 5, api.Run))
		r.receive(Events, 1, 0, "abc", "")
		r.expect(map[string]int{"abc": 2}, false, "another node holds their slots")
	})
}

func TestEventsWaitOnlyForTheirOwnSlotsAndNotForAFormerHost(t *testing.T) {
	script(t, func(r *rig) {
		r.assign(holding(low, 1, api.Run))
		a := holding(all, 5, api.Switch)
		a.Fetch = []api.Handover{{Peer: there, Slots: high}}
		r.assign(a)
		r.receive(Events, 5, 0, "abc", "")
		r.handOver(4, `{"": 100}`)
		r.expect(map[string]int{"abc": 1}, false, "")
		r.handOver(5, `{"": 10}`)
		r.handOver(5, `{"": 10}`)
		r.expect(map[string]int{"abc": 1, "": 11}, true, "")
	})
}

func TestAFetchThatIsLostOrGivenUpStopsHoldingEventsBack(t *testing.T) {
	lost := holding(all, 5, api.Switch)
	lost.Fetch = []api.Handover{{Peer: there, Slots: high, Lost: true}}
	for _, next := range []api.Assignment{lost, holding(all, 5, api.Run)} {
		script(t, func(r *rig) {
			a := holding(all, 5, api.Switch)
			a.Fetch = []api.Handover{{Peer: there, Slots: high}}
			r.assign(a)
			r.receive(Events, 5, 0, "")
			r.assign(next)
			r.expect(map[string]int{"": 1}, next.Phase == api.Switch, "")
		})
	}
}

func TestASaveOrALoadThatFailsIsTriedAgain(t *testing.T) {
	script(t, func(r *rig) {
		r.assign(holding(low, 1, api.Run))
		r.receive(Events, 1, 0, "abc")
		r.with(func() { r.broken = true })
		a := holding(high, 2, api.Switch)
		a.Fetch, a.Release = []api.Handover{{Peer: there, Slots: high}}, []api.Handover{{Peer: there, Slots: low}}
		r.assign(a)
		r.expect(map[string]int{"abc": 1}, false, "cannot save op")
		r.with(func() { r.broken = false })
		r.assign(a)
		r.with(func() { r.broken = true })
		r.receive(kindLoaded, 2, 0)
		r.handOver(2, `{"": 10}`)
		r.expect(map[string]int{}, false, "cannot load op")
		r.with(func() { r.broken = false })
		r.receive(kindLoaded, 2, 0)
		r.expect(map[string]int{}, false, "") // each second, and not for each message
		r.assign(a)
		r.expect(map[string]int{"": 10}, true, "")
	})
}

func TestEventsAheadOfTheirAssignmentAreKeptForAWhile(t *testing.T) {
	script(t, func(r *rig) {
		r.receive(Events, 1, 0, "old")
		time.Sleep(2 * parkFor)
		r.receive(Events, 1, 0, "new")
		r.assign(holding(all, 1, api.Run))
		r.expect(map[string]int{"new": 1}, false, "it does not run here")
	})
}

func TestAnOperatorWhoseAssignmentVanishesGetsNothingOut(t *testing.T) {
	script(t, func(r *rig) {
		r.assign(holding(all, 1, api.Run))
		r.assign()
		r.with(func() {
			if len(r.sent) > 0 {
				r.Errorf("it sent %+v", r.sent)
			}
		})
	})
}

func TestAChangeoverThatLacksMarksHoldsASharedOperatorUpOnlyBriefly(t *testing.T) {
	script(t, func(r *rig) {
		r.assign(holding(all, 1, api.Run))
		r.receive(kindChangeover, 7, 0)
		r.receive(Events, 1, 0, "abc")
		r.expect(map[string]int{}, false, "")
		time.Sleep(patience + 2*repeatEvery)
		r.expect(map[string]int{"abc": 1}, false, "may miss or repeat events")
	})
}

func TestTheProfileOfAnOperatorThatEmitsInBursts(t *testing.T) {
	script(t, func(r *rig) {
		r.with(func() { r.burst = make([]byte, 500) })
		r.assign(holding(all, 1, api.Run))
		for _, want := range []float64{250, 250, 0} {
			time.Sleep(41 * time.Second)
			r.with(func() {
				got := r.profile.Assignments
				if len(got) != 1 || got[0].Rate == nil || math.Abs(*got[0].Rate-want) > 1e-6 || got[0].Use[query.CPU] != 1.5 {
					r.Fatalf("got %+v, want a rate of %v", got, want)
				}
				if time.Now().Minute() > 0 {
					r.burst = nil
				}
			})
		}
	})
}

func TestNewSaysWhatIsMissing(t *testing.T) {
	if _, err := New(Config{}); err == nil || !strings.Contains(err.Error(), "Send") {
		t.Errorf("got %v", err)
	}
}

func TestMessagesSurviveTheWireAndDamageIsAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := Message{
			Kind: Events, Node: rapid.String().Draw(t, "node"), To: "q.op\n", Epoch: rapid.Uint64().Draw(t, "epoch"),
			Parts: rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 300), 1, 4).Draw(t, "parts"),
		}
		data := m.encode()
		if got, err := Decode(data); err != nil || !cmp.Equal(got, m) {
			t.Fatalf("got %+v, %v", got, err)
		}
		// A cut between two parts leaves a shorter message that is sound.
		cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut")
		if got, err := Decode(data[:cut]); err == nil && !slices.Equal(got.encode(), data[:cut]) {
			t.Fatalf("%d bytes read as %+v", cut, got)
		}
	})
}

func TestWithoutAgreesWithSlotBySlot(t *testing.T) {
	ranges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) query.SlotRange {
		first := rapid.IntRange(0, 20).Draw(t, "first")
		return query.SlotRange{first, rapid.IntRange(first, 20).Draw(t, "last")}
	}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		a, b := Slots(ranges.Draw(t, "a")), Slots(ranges.Draw(t, "b"))
		for slot := range 21 {
			if a.without(b).holds(slot) != (a.holds(slot) && !b.holds(slot)) {
				t.Fatalf("%v is wrong about slot %d", a.without(b), slot)
			}
		}
	})
}
