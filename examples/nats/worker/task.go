package worker

import (
	"slices"
	"time"

	"github.com/settle/settle/api"
)

// maxBatch keeps a message under NATS's default limit of 1 MiB.
const maxBatch = 8192

// task runs one assignment. It does no I/O except through send.
type task struct {
	api.Assignment
	op    operator
	send  func(api.Peer, Message)
	meter meter

	// started is false for a new task until its first phase after prepare, so that
	// a source does not send to readers that are not ready.
	started bool
	// outputs holds the routes in use, which during a switch are still the old ones.
	outputs []output
	// held waits for the state of its slots.
	held []Event
	// got and sent hold the latest epoch of each signal.
	got, sent map[signal]uint64
}

type output struct {
	api.Output
	router *api.Router
}

func newTask(send func(api.Peer, Message)) *task {
	return &task{send: send, got: map[signal]uint64{}, sent: map[signal]uint64{}}
}

// assign brings the task up to date with its agent.
func (t *task) assign(now time.Time, a api.Assignment) error {
	if a.Phase != t.Phase || a.Share != t.Share {
		t.meter = meter{} // a rate must belong to one share
	}
	fresh := t.ID == ""
	t.Assignment = a
	t.started = t.started || a.Phase != api.Prepare
	if fresh { // it has no old routes to keep to
		if err := t.takeRoutes(); err != nil {
			return err
		}
	}
	return t.advance(now)
}

// receive handles a message. Any kind may arrive before this node has heard of
// the switch that caused it, so signals are only noted here.
func (t *task) receive(now time.Time, m Message) error {
	switch m.Kind {
	case Events:
		t.process(now, m.Events)
	case State:
		t.restore(m)
	case Mark, Released:
		s := signal{m.Kind, m.From, m.Node}
		t.got[s] = max(t.got[s], m.Epoch)
		return t.advance(now)
	}
	return nil
}

// tick lets a source read and a window close.
func (t *task) tick(now time.Time) {
	if t.started && t.Phase != api.Stop {
		t.process(now, nil)
	}
}

func (t *task) process(now time.Time, events []Event) {
	ready := events[:0]
	for _, e := range events {
		if t.awaitsState(e) {
			t.held = append(t.held, e)
		} else {
			ready = append(ready, e)
		}
	}
	t.emit(t.op.process(now, ready))
}

func (t *task) emit(events []Event) {
	t.meter.add(events)
	for _, out := range t.outputs {
		batches := make([][]Event, len(out.Routes))
		for _, e := range events {
			i := out.router.Pick(e.Road[:])
			batches[i] = append(batches[i], e)
		}
		for i, batch := range batches {
			t.sendBatches(out.Routes[i].Peer, Message{Kind: Events, To: out.ID}, batch)
		}
	}
}

func (t *task) sendBatches(to api.Peer, m Message, events []Event) {
	m.From = t.ID
	for m.Events = range slices.Chunk(events, maxBatch) {
		t.send(to, m)
	}
}

// takeRoutes starts to use the assignment's routes.
func (t *task) takeRoutes() error {
	var outputs []output
	for _, out := range t.Outputs {
		if len(out.Routes) == 0 {
			continue
		}
		router, err := api.NewRouter(out)
		if err != nil {
			return err
		}
		outputs = append(outputs, output{out, router})
	}
	t.outputs = outputs
	return nil
}
