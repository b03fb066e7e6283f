package worker

import (
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// signal is a [Mark] or a [Released], with the assignment and node at its other end.
type signal struct {
	kind     Kind
	id, node string
}

// advance does whatever the assignment and the signals so far allow. It is safe
// to repeat, so it does not matter in which order they came.
func (t *task) advance(now time.Time) error {
	if held := t.held; len(held) > 0 {
		t.held = nil
		t.process(now, held)
	}
	if t.Phase == api.Switch && !t.marksAreIn() {
		return nil
	}
	if err := t.takeRoutes(); err != nil {
		return err
	}
	for _, out := range t.Outputs {
		for _, peer := range out.Ended {
			t.signalOnce(Mark, out.ID, peer, out.Epoch)
		}
	}
	if t.Phase == api.Switch {
		for _, h := range t.Release {
			t.release(h)
		}
	}
	return nil
}

// finished reports whether the current phase can be confirmed.
func (t *task) finished() bool {
	if t.Phase == api.Switch {
		return t.marksAreIn() && !slices.ContainsFunc(t.Fetch, t.outstanding)
	}
	return t.Phase == api.Prepare || t.Phase == api.Stop
}

// marksAreIn reports whether every event sent by an old route has arrived.
func (t *task) marksAreIn() bool {
	for _, in := range t.Inputs {
		for _, node := range in.Nodes {
			if t.got[signal{Mark, in.ID, node}] < t.Epoch {
				return false
			}
		}
	}
	return true
}

func (t *task) signalOnce(kind Kind, id string, to api.Peer, epoch uint64) {
	if s := (signal{kind, id, to.Node}); t.sent[s] < epoch {
		t.sent[s] = epoch
		t.send(to, Message{Kind: kind, From: t.ID, To: id, Epoch: epoch})
	}
}

func (t *task) release(h api.Handover) {
	if c, stateful := t.op.(*counter); stateful {
		windows := c.take(func(e Event) bool { return covers(h, e) })
		t.sendBatches(h.Peer, Message{Kind: State, To: t.ID, Epoch: t.Epoch}, windows)
	}
	t.signalOnce(Released, t.ID, h.Peer, t.Epoch)
}

// restore takes in state, except for slots that have changed hands since it was sent.
func (t *task) restore(m Message) {
	if c, stateful := t.op.(*counter); stateful {
		c.restore(slices.DeleteFunc(m.Events, func(e Event) bool {
			return slices.ContainsFunc(t.SlotEpochs, func(s api.SlotEpoch) bool { return s.Epoch > m.Epoch && within(s.Slots, e) })
		}))
	}
}

func (t *task) awaitsState(e Event) bool {
	return slices.ContainsFunc(t.Fetch, func(h api.Handover) bool { return t.outstanding(h) && covers(h, e) })
}

func (t *task) outstanding(h api.Handover) bool {
	return !h.Lost && t.got[signal{Released, t.ID, h.Node}] < t.Epoch
}

func covers(h api.Handover, e Event) bool {
	return len(h.Slots) == 0 || slices.ContainsFunc(h.Slots, func(r query.SlotRange) bool { return within(r, e) })
}

func within(r query.SlotRange, e Event) bool {
	slot := api.Slot(e.Road[:])
	return r[0] <= slot && slot <= r[1]
}
