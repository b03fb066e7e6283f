package engine

import (
	"slices"

	"github.com/settle/settle/api"
)

// handover is the state that comes and goes in one move, by the peer's node. A sender
// keeps its copy until the receiver has loaded it, so the receiver may restart.
type handover struct {
	outgoing, incoming map[string]*transfer
	// waiting holds the events whose slots' state has yet to be loaded.
	// pending counts the fetches that were outstanding when they were last looked at.
	waiting []waiter
	pending int
	// stalled says that a save or a load has failed since the last repeat.
	// Trying again for every message would leave no time for anything else.
	stalled bool
}

type transfer struct {
	state []byte
	// try numbers the sender's attempts.
	try int
	// whole says that all parts have been sent, or have arrived.
	whole, loaded bool
}

type waiter struct {
	from  string
	event []byte
}

// peer returns the share of the operator on another node.
func (t *task) peer(h api.Handover) api.Reader { return api.Reader{ID: t.ID, Peer: h.Peer} }

// saveReleased takes out the state that leaves, and reports whether it has it all.
func (t *task) saveReleased() bool {
	for _, h := range t.Release {
		if h.Lost || t.outgoing[h.Node] != nil {
			continue
		}
		if t.stalled {
			return false
		}
		state, err := save(t.op, slotsOf(h))
		if t.stalled = t.engine.failed("save "+t.ID, err); t.stalled {
			return false
		}
		t.outgoing[h.Node] = &transfer{state: state}
	}
	return true
}

func slotsOf(h api.Handover) Slots {
	if len(h.Slots) == 0 {
		return nil
	}
	return h.Slots
}

// fence discards the state of slots that went elsewhere without it, as in a partition.
// It would be stale if they came back.
func (t *task) fence() {
	if t.adopted.Key != t.Key {
		return
	}
	kept := Slots(t.Slots)
	for _, h := range t.Fetch {
		kept = kept.without(h.Slots)
	}
	stale := Slots(t.adopted.Slots).without(kept)
	for _, h := range t.Release {
		if t.outgoing[h.Node] != nil {
			stale = stale.without(h.Slots)
		}
	}
	if len(stale) > 0 {
		_, err := save(t.op, stale)
		t.engine.failed("discard stale state of "+t.ID, err)
	}
}

// exchangeState sends and loads state, once the task has cut over.
func (t *task) exchangeState() {
	if t.Phase == api.Switch && !t.awaitsMarks() {
		for _, h := range t.Release {
			if out := t.outgoing[h.Node]; out != nil && !h.Lost {
				t.sendState(t.peer(h), out)
			}
		}
		t.loadFetched()
	}
	// An event is looked at again only when a fetch has ended, or a long wait would take
	// quadratic time.
	if pending := t.pendingFetches(); pending != t.pending {
		waiting := t.waiting
		t.waiting, t.pending = nil, pending
		for _, w := range waiting {
			t.process(w.from, w.event)
		}
	}
}

func (t *task) sendState(to api.Reader, out *transfer) {
	if !out.whole {
		offset := 0
		for part := range slices.Chunk(out.state, t.engine.cfg.MaxMessage) {
			t.send(to, t.move(), Message{Kind: State, Offset: offset, Parts: [][]byte{part}})
			offset += len(part)
		}
		out.whole = true
	}
	t.say(to, t.move(), Message{Kind: Saved, Offset: len(out.state), Try: out.try})
}

func (t *task) loadFetched() {
	for _, h := range t.Fetch {
		in := t.incoming[h.Node]
		if in == nil || !in.whole {
			continue
		}
		if !in.loaded && !t.stalled {
			if t.stalled = t.engine.failed("load "+t.ID, load(t.op, in.state)); !t.stalled {
				in.state, in.loaded = nil, true
			}
		}
		if in.loaded {
			t.say(t.peer(h), t.move(), Message{Kind: kindLoaded})
		}
	}
}

// hear takes a message of the handover. One about another move is from a former host
// or for a move still to come, and is ignored.
func (t *task) hear(m Message) {
	if m.move() != t.move() {
		return
	}
	if out := t.outgoing[m.Node]; out != nil && m.Kind == kindLoaded {
		out.state, out.loaded = nil, true
	} else if out != nil && m.Kind == kindResend && m.Try == out.try {
		out.try, out.whole = out.try+1, false
	}
	i := slices.IndexFunc(t.Fetch, func(h api.Handover) bool { return h.Node == m.Node && !h.Lost })
	if i < 0 || m.Kind != State && m.Kind != Saved {
		return
	}
	in := t.incoming[m.Node]
	if in == nil || !in.whole && m.Offset == 0 {
		in = &transfer{}
		t.incoming[m.Node] = in
	}
	switch inOrder := m.Offset == len(in.state); {
	case in.whole:
	case m.Kind == State && inOrder:
		for _, part := range m.Parts {
			in.state = append(in.state, part...)
		}
	case m.Kind == Saved && inOrder:
		in.whole = true
	case m.Kind == Saved:
		t.send(t.peer(t.Fetch[i]), t.move(), Message{Kind: kindResend, Try: m.Try})
	}
}

// outstanding reports whether a fetch holds events back. Before the cut-over none does:
// all events by the new routes wait then.
func (t *task) outstanding(h api.Handover) bool {
	in := t.incoming[h.Node]
	return t.Phase == api.Switch && !t.awaitsMarks() && !h.Lost && (in == nil || !in.loaded)
}

func (t *task) pendingFetches() (n int) {
	for _, h := range t.Fetch {
		if t.outstanding(h) {
			n++
		}
	}
	return n
}

// awaits reports whether state for a slot has yet to be loaded. With noSlot, only a
// fetch of all state counts.
func (t *task) awaits(slot int) bool {
	return slices.ContainsFunc(t.Fetch, func(h api.Handover) bool {
		return t.outstanding(h) && (len(h.Slots) == 0 || Slots(h.Slots).holds(slot))
	})
}

func (t *task) handedOver() bool {
	return t.pendingFetches() == 0 && !slices.ContainsFunc(t.Release, func(h api.Handover) bool {
		out := t.outgoing[h.Node]
		return !h.Lost && (out == nil || !out.loaded)
	})
}

// endHandover closes a move, even one that went on without this task.
func (t *task) endHandover() {
	t.loadFetched()
	t.outgoing, t.incoming = map[string]*transfer{}, map[string]*transfer{}
}
