package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/assign"
	"github.com/settle/settle/node/internal/catalog"
)

// The ways in which an engine's request can be wrong.
var (
	ErrUnknown = errors.New("this node has no such assignment")
	ErrMovedOn = errors.New("the assignment has moved on")
)

// engineLease is how long an engine that confirms may be silent before moves stop
// waiting for it.
const engineLease = 30 * time.Second

// engineKey is present in the store while an engine that confirms is attached, so
// that a restarted agent waits for it to come back.
const engineKey = "engine"

// engine is what the host knows of the engine beside it.
type engine struct {
	readers   int // confirming reads in progress
	lastSeen  time.Time
	stored    bool
	confirmed map[string]api.Confirmation // by operator ID
}

func (e *engine) attachedAt(t time.Time) bool {
	return e.readers > 0 || t.Sub(e.lastSeen) < engineLease
}

func (h *Host) restoreEngine() error {
	h.engine.confirmed = map[string]api.Confirmation{}
	value, err := h.Store.Local(engineKey)
	if err != nil || value == nil {
		return err
	}
	h.engine.stored, h.engine.lastSeen = true, time.Now()
	if err := json.Unmarshal(value, &h.engine.confirmed); err != nil {
		return damaged(engineKey, err)
	}
	return nil
}

// storeEngine writes down whether an engine is attached, and what it has confirmed.
func (h *Host) storeEngine(always bool) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	h.mu.Lock()
	maps.DeleteFunc(h.engine.confirmed, func(id string, _ api.Confirmation) bool {
		_, granted := h.table.Claim(id)
		return always && !granted
	})
	attached, stored, confirmed := h.engine.attachedAt(time.Now()), h.engine.stored, maps.Clone(h.engine.confirmed)
	h.mu.Unlock()
	if attached == stored && !always {
		return nil
	}
	var value []byte
	var err error
	if attached {
		value, err = json.Marshal(confirmed)
	}
	if err = cmp.Or(err, h.Store.SetLocal(engineKey, value)); err != nil {
		h.StoreFailed(err)
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.engine.stored = attached
	return nil
}

// AttachEngine makes moves wait for the engine's confirmations, until a lease
// after detach is called.
func (h *Host) AttachEngine() (detach func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.engine.readers++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.engine.readers--
		h.engine.lastSeen = time.Now()
	}
}

// Assignments returns what the ledger wants here and the host has granted, by ID.
func (h *Host) Assignments() []api.Assignment {
	h.mu.Lock()
	var ids []string
	for _, claims := range h.table.Granted() {
		ids = slices.AppendSeq(ids, maps.Keys(claims))
	}
	h.mu.Unlock()
	slices.Sort(ids)
	return h.assignments(slices.Compact(ids))
}

func (h *Host) assignments(ids []string) []api.Assignment {
	view := assign.View{Node: h.Node.Name, Roster: h.gossip.Members()}
	assignments := make([]api.Assignment, 0, len(ids))
	// One phase with the routes of the next would have an engine send its marks early.
	h.Catalog.Read(func(still *catalog.Catalog) {
		view.Catalog = still
		for _, id := range ids {
			if a, ok := view.Assignment(id); ok {
				assignments = append(assignments, a)
			}
		}
	})
	return assignments
}

// Confirm records that the engine has finished a phase. Repeating one is harmless.
func (h *Host) Confirm(id string, c api.Confirmation) error {
	found := h.assignments([]string{id})
	h.mu.Lock()
	repeated := h.engine.confirmed[id] == c
	current := len(found) == 1 && found[0].Epoch == c.Epoch && found[0].Phase == c.Phase
	if current {
		h.engine.confirmed[id] = c
	}
	h.mu.Unlock()
	switch {
	case repeated:
		return nil
	case len(found) == 0:
		return fmt.Errorf("%w: %q", ErrUnknown, id)
	case !current:
		return fmt.Errorf("%w: it is in phase %s of epoch %d", ErrMovedOn, found[0].Phase, found[0].Epoch)
	}
	defer h.Changed.Raise()
	return h.storeEngine(true)
}

// ready reports whether the node is done with the phase that a query is in.
func (h *Host) ready(name string) (ready bool, refusal string) {
	e := h.Catalog.Entry(name)
	h.mu.Lock()
	defer h.mu.Unlock()
	if refusal := h.refusals[name]; refusal != "" {
		return false, refusal
	}
	// An engine that vanishes while preparing must undo the move, not wave it through.
	at := time.Now()
	if e.Stored.Phase == api.Prepare {
		at = e.PhaseSince
	}
	if !h.engine.attachedAt(at) {
		return true, ""
	}
	for _, a := range h.assignments(slices.Collect(maps.Keys(h.table.Granted()[name]))) {
		if a.Phase != api.Run && h.engine.confirmed[a.ID] != (api.Confirmation{Epoch: a.Epoch, Phase: a.Phase}) {
			return false, ""
		}
	}
	return true, ""
}
