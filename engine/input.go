package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
)

// noSlot is the slot of an event for an operator without a key.
const noSlot = -1

// sender is one node's share of an input.
type sender struct{ id, node string }

// channel holds a sender's messages, in order, from the first that has to wait.
type channel struct {
	queue []Message
	// mark is the latest that has left the queue.
	mark move
}

// changeover is how far an [api.Changeover] has come here.
type changeover struct {
	since  time.Time
	passed bool
}

func (t *task) enqueue(m Message) {
	from := sender{m.From, m.Node}
	if t.channels[from] == nil {
		t.channels[from] = &channel{}
	}
	t.channels[from].queue = append(t.channels[from].queue, m)
}

// read takes from each channel all that need not wait.
func (t *task) read() {
	for from, c := range t.channels {
		for len(c.queue) > 0 && !t.holdsBack(c.queue[0]) {
			m := c.queue[0]
			c.queue[0], c.queue = Message{}, c.queue[1:]
			if m.Kind == Mark {
				c.mark = m.move()
			}
			for _, event := range m.Parts {
				t.process(cmp.Or(t.inputNames[from.id], from.id), event)
			}
		}
	}
}

// holdsBack reports whether a message is ahead of this task. An event that came by a
// new route must leave by one: the new plan may put the operators in another order.
func (t *task) holdsBack(m Message) bool {
	switch {
	case m.Kind == kindChangeover:
		return !t.changeover(m.move()).passed
	case m.Kind != Events || m.Query != t.Query:
		return false
	case t.Phase == api.Prepare || t.awaitsMarks():
		return m.Epoch >= t.Epoch
	}
	return m.Epoch > t.Epoch
}

func (t *task) process(from string, event []byte) {
	slot := noSlot
	if t.started.Key != "" {
		slot = api.Slot(t.engine.cfg.Key(event, t.started.Key))
	}
	switch {
	case t.op == nil:
		t.engine.dropped(t.ID, "it has left this node")
	case slot != noSlot && t.adopted.Key == t.started.Key && !Slots(t.adopted.Slots).holds(slot):
		t.engine.dropped(t.ID, "another node holds their slots; check that all engines agree on Key")
	case t.awaits(slot):
		t.waiting = append(t.waiting, waiter{from, event})
	default:
		t.op.Process(from, event)
	}
}

// allOf reports whether the channel from each node of inputs meets a condition.
func (t *task) allOf(inputs []api.Input, meets func(*channel) bool) bool {
	for _, in := range inputs {
		for _, node := range in.Nodes {
			if c := t.channels[sender{in.ID, node}]; c == nil || !meets(c) {
				return false
			}
		}
	}
	return true
}

// marked reports whether a channel has no more events by the old routes. An event by
// the new ones says so too: after a restart, the repeated mark waits behind it.
func (t *task) marked(c *channel) bool {
	return c.mark == t.move() || len(c.queue) > 0 && c.queue[0].Kind == Events && c.queue[0].move() == t.move()
}

func (t *task) changeover(m move) *changeover {
	if t.changeovers[m] == nil {
		maps.DeleteFunc(t.changeovers, func(old move, c *changeover) bool {
			return c.passed && old.query == m.query && old.epoch < m.epoch || time.Since(c.since) > time.Hour
		})
		t.changeovers[m] = &changeover{since: time.Now()}
	}
	return t.changeovers[m]
}

// changeOver passes one changeover whose marks are all in, and reports whether it did.
func (t *task) changeOver() bool {
	for _, listed := range t.Changeovers {
		m := move{listed.Query, listed.Epoch}
		atMark := func(c *channel) bool {
			return len(c.queue) > 0 && c.queue[0].Kind == kindChangeover && c.queue[0].move() == m
		}
		if c := t.changeover(m); !c.passed && t.allOf(listed.Inputs, atMark) {
			c.passed = true
			return true
		}
	}
	for m, c := range t.changeovers {
		if !c.passed && time.Since(c.since) > patience {
			t.engine.failed("align "+t.ID, fmt.Errorf("marks are missing after %v, so query %s may miss or repeat events", patience, m.query))
			c.passed = true
			return true
		}
	}
	return false
}

// awaitsChangeover reports whether a query's changeover has yet to pass this task.
func (t *task) awaitsChangeover(query string) bool {
	return slices.ContainsFunc(t.Changeovers, func(c api.Changeover) bool {
		return c.Query == query && !t.changeover(move{c.Query, c.Epoch}).passed
	})
}
