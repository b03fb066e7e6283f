package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// Operator is one node's share of an operator. It may also be [Stateful], a
// [Ticker], an [Updater] or a [Profiler].
//
// An engine calls all its operators from one goroutine, so they need no locks and
// must not block for long.
type Operator interface {
	// Process takes an event from the operator named from. It may keep the event.
	Process(from string, event []byte)
	// Stop emits whatever the operator still holds, and ends it. The engine discards
	// that where it would be a repeat or has nowhere to go.
	Stop()
}

// Emit sends an event to all of an operator's readers. It copies the event, and
// may be called only from within the operator's methods.
type Emit func(event []byte)

// Func is an [Operator] that holds nothing.
type Func func(from string, event []byte)

// Process calls f.
func (f Func) Process(from string, event []byte) { f(from, event) }

// Stop does nothing.
func (Func) Stop() {}

// Stateful is an [Operator] whose state moves with its slots. A call that fails
// must leave the state as it was; the engine tries again.
type Stateful interface {
	// Save removes the state of some slots from the operator, and returns it.
	Save(Slots) ([]byte, error)
	// Load adds what another share has saved, which is never empty, to the state.
	Load(state []byte) error
}

// Ticker is an [Operator] that acts by itself: a source reads, and a window closes.
type Ticker interface {
	// Tick is called every [Config.Tick] while the operator may emit.
	Tick(now time.Time)
}

// Updater is an [Operator] that needs to know its slots, their epochs or its inputs.
type Updater interface {
	// Update is called with each assignment as it takes effect: in a move, after the
	// last event by the old routes and before the first by the new.
	Update(api.Assignment)
}

// Profiler is an [Operator] that measures itself.
type Profiler interface {
	// Use returns the cores and bytes that it uses now.
	Use() query.Resources
}

// Slots is a set of key slots. Nil stands for all state, with or without a key.
type Slots []query.SlotRange

// Has reports whether a key's slot is in the set.
func (s Slots) Has(key []byte) bool { return s == nil || s.holds(api.Slot(key)) }

func (s Slots) holds(slot int) bool {
	return slices.ContainsFunc(s, func(r query.SlotRange) bool { return r[0] <= slot && slot <= r[1] })
}

// without returns the slots that are not in other. It takes nil for none.
func (s Slots) without(other Slots) Slots {
	for _, cut := range other {
		var rest Slots
		for _, r := range s {
			if r[0] < cut[0] {
				rest = append(rest, query.SlotRange{r[0], min(r[1], cut[0]-1)})
			}
			if r[1] > cut[1] {
				rest = append(rest, query.SlotRange{max(r[0], cut[1]+1), r[1]})
			}
		}
		s = rest
	}
	return s
}

// save is [Stateful.Save] for any operator.
func save(op Operator, slots Slots) ([]byte, error) {
	if stateful, ok := op.(Stateful); ok {
		return stateful.Save(slots)
	}
	return nil, nil
}

// load is [Stateful.Load] for any operator.
func load(op Operator, state []byte) error {
	stateful, ok := op.(Stateful)
	switch {
	case len(state) == 0:
		return nil
	case !ok:
		return errors.New("the operator has no Load method")
	}
	return stateful.Load(state)
}
