package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/bubble"
)

// condition is how a fake agent answers.
type condition int

const (
	healthy condition = iota
	down              // refuses connections
	loading           // answers 503
	silent            // never answers
	foreign           // some other service has the port
	cached            // never blocks
)

type agentState struct {
	condition    condition
	index, epoch uint64
}

// fakeAgent serves one assignment as an http.RoundTripper, in virtual time.
type fakeAgent struct {
	mu      sync.Mutex
	state   agentState
	changed chan struct{}
	// confirming holds the time of each read that asked for confirmations.
	confirming []time.Time
}

func (a *fakeAgent) set(state agentState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.state, a.changed = state, make(chan struct{})
}

func (a *fakeAgent) get() (agentState, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state, a.changed
}

func (a *fakeAgent) reads() []time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.confirming)
}

func (a *fakeAgent) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.FormValue("confirm") == "true" {
		a.mu.Lock()
		a.confirming = append(a.confirming, time.Now())
		a.mu.Unlock()
	}
	state, changed := a.get()
	if state.condition == healthy && r.FormValue("index") == strconv.FormatUint(state.index, 10) {
		wait, _ := time.ParseDuration(r.FormValue("wait"))
		select {
		case <-changed:
		case <-time.After(wait):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
		state, _ = a.get()
	}
	w := httptest.NewRecorder()
	switch state.condition {
	case down:
		return nil, errors.New("connection refused")
	case silent:
		<-r.Context().Done()
		return nil, r.Context().Err()
	case loading:
		w.WriteHeader(http.StatusServiceUnavailable)
	case foreign:
		_, _ = w.WriteString("{}")
	default:
		_ = json.NewEncoder(w).Encode(api.Assignments{Index: state.index, Assignments: []api.Assignment{{Epoch: state.epoch}}})
	}
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func newFakeAgent(t *testing.T) (*fakeAgent, *api.Client) {
	agent := &fakeAgent{state: agentState{index: 5, epoch: 1}, changed: make(chan struct{})}
	client, err := api.NewClient("", api.WithHTTPClient(&http.Client{Transport: agent}))
	if err != nil {
		t.Fatal(err)
	}
	return agent, client
}

func TestWatch(t *testing.T) {
	const moment = 3 * time.Second
	for name, test := range map[string]struct {
		states []agentState // each lasts for hold
		hold   time.Duration
		want   []uint64
		fails  bool
	}{
		"changes":                 {[]agentState{{healthy, 6, 2}, {healthy, 7, 3}}, time.Millisecond, []uint64{1, 2, 3}, false},
		"quiet, or index alone":   {[]agentState{{healthy, 5, 1}, {healthy, 6, 1}}, time.Hour, []uint64{1}, false},
		"restart on equal index":  {[]agentState{{down, 0, 0}, {loading, 0, 0}, {healthy, 5, 2}}, moment, []uint64{1, 2}, true},
		"restart with no change":  {[]agentState{{down, 0, 0}, {healthy, 5, 1}}, moment, []uint64{1, 1}, true},
		"unseen restart":          {[]agentState{{healthy, 5, 2}, {healthy, 1, 2}}, moment, []uint64{1, 2, 2}, false},
		"connection goes silent":  {[]agentState{{silent, 0, 0}, {healthy, 5, 2}}, 30 * time.Second, []uint64{1, 2}, true},
		"no list is not an empty": {[]agentState{{foreign, 0, 0}}, moment, []uint64{1}, true},
		"reads that never block":  {[]agentState{{cached, 5, 1}}, moment, []uint64{1}, false},
	} {
		t.Run(name, func(t *testing.T) {
			bubble.Test(t, func(t *testing.T) {
				agent, client := newFakeAgent(t)
				ctx, cancel := context.WithCancel(t.Context())
				go func() {
					defer cancel()
					synctest.Wait()
					for _, state := range test.states {
						agent.set(state)
						time.Sleep(test.hold)
					}
				}()
				var epochs []uint64
				failed := false
				for list, err := range client.Watch(ctx) {
					if err != nil {
						failed = true
						continue
					}
					epochs = append(epochs, list.Assignments[0].Epoch)
				}
				if !slices.Equal(epochs, test.want) || failed != test.fails {
					t.Errorf("saw epochs %v and failures %t, want %v and %t", epochs, failed, test.want, test.fails)
				}
			})
		})
	}
}

func TestWatchBacksOff(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		agent, client := newFakeAgent(t)
		agent.set(agentState{condition: down})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, err := range client.Watch(ctx, api.Confirming()) {
			if err == nil {
				t.Fatal("got a list from an agent that is down")
			}
		}
		if reads := len(agent.reads()); reads < 30 || reads > 70 {
			t.Errorf("%d reads in a minute, want one every 1 to 2 s", reads)
		}
	})
}

func TestWatchKeepsConfirmingUnderASlowLoop(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		agent, client := newFakeAgent(t)
		var epochs []uint64
		for list := range client.Watch(t.Context(), api.Confirming()) {
			if epochs = append(epochs, list.Assignments[0].Epoch); len(epochs) == 2 {
				break
			}
			for epoch := uint64(2); epoch <= 4; epoch++ {
				agent.set(agentState{index: 10 + epoch, epoch: epoch})
				time.Sleep(2 * time.Minute)
			}
		}
		if want := []uint64{1, 4}; !slices.Equal(epochs, want) {
			t.Errorf("saw epochs %v, want %v", epochs, want)
		}
		reads := append(agent.reads(), time.Now())
		for i := 1; i < len(reads); i++ {
			if gap := reads[i].Sub(reads[i-1]); gap >= 30*time.Second {
				t.Fatalf("the agent heard nothing for %v", gap)
			}
		}
	})
}
