package host

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/peer"
)

// engineLease is how long an engine that confirms may go without a read before it
// counts as silent.
const engineLease = 30 * time.Second

// engineKey holds the confirmations, from when a confirming engine first attaches
// until it is forgotten. So a restarted agent knows that it has one to wait for.
const engineKey = "engine"

// engine is what the host knows of the engine beside it.
type engine struct {
	readers  int       // confirming reads in progress
	lastSeen time.Time // zero if there has been none
	awaited  time.Time // see [Host.awaitsEngine]
	// confirmed is by operator ID, as it is on disk. It is nil until engineKey is.
	confirmed map[string]api.Confirmation
}

// engineState returns the engine's standing. The lock is held.
func (h *Host) engineState(now time.Time) api.EngineState {
	switch e := h.engine; {
	case e.readers > 0 || now.Sub(e.lastSeen) < engineLease:
		return api.EngineAttached
	case !e.lastSeen.IsZero():
		return api.EngineSilent
	case h.EngineRequired:
		return api.EngineMissing
	}
	return api.EngineNone
}

// restoreEngine gives an engine from before the restart a lease in which to come back.
func (h *Host) restoreEngine() error {
	value, err := h.Store.Local(engineKey)
	if err != nil || value == nil {
		return err
	}
	h.engine.lastSeen = time.Now()
	if err := json.Unmarshal(value, &h.engine.confirmed); err != nil {
		return damaged(engineKey, err)
	}
	return nil
}

// storeEngine replaces the confirmations, on disk first; nil forgets the engine.
// The writing lock is held.
func (h *Host) storeEngine(confirmed map[string]api.Confirmation) (err error) {
	var value []byte
	if confirmed != nil {
		value, err = json.Marshal(confirmed)
	}
	if err = cmp.Or(err, h.Store.SetLocal(engineKey, value)); err != nil {
		h.StoreFailed(err)
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.engine.confirmed = confirmed
	h.Changed.Raise()
	return nil
}

// rememberEngine writes down that an engine has attached, if that is news.
func (h *Host) rememberEngine() {
	h.writing.Lock()
	defer h.writing.Unlock()
	h.mu.Lock()
	news := h.engine.confirmed == nil && !h.engine.lastSeen.IsZero()
	h.mu.Unlock()
	if news {
		_ = h.storeEngine(map[string]api.Confirmation{}) // already reported, and tried again on the next tick
	}
}

// AttachEngine makes moves wait for the engine's confirmations. The engine counts as
// attached until a lease after detach is called.
func (h *Host) AttachEngine() (detach func()) {
	count := func(change int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.engine.readers += change
		h.engine.lastSeen = time.Now()
	}
	count(1)
	return func() { count(-1) }
}

func (h *Host) forgetEngine(context.Context, string, peer.Empty) (refusal string, err error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	h.mu.Lock()
	attached, lastSeen := h.engineState(time.Now()) == api.EngineAttached, h.engine.lastSeen
	h.mu.Unlock()
	if attached {
		return "is attached; stop it, and wait " + engineLease.String() + " until it counts as silent", nil
	}
	if err := h.storeEngine(nil); err != nil {
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.engine.lastSeen.Equal(lastSeen) { // else one has just attached
		h.engine.lastSeen = time.Time{}
	}
	return "", nil
}
