package engine

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/settle/settle/api"
)

// task runs one assignment. It acts on the latest assignment and the messages so
// far, never on a step between two, so their order does not matter.
type task struct {
	api.Assignment
	engine *Engine

	// op is nil once the operator has left this node. started is the assignment that
	// it was started with.
	op      Operator
	started api.Assignment
	// adopted is the assignment in effect, which lags in a move. It is zero until the
	// operator may emit by itself.
	adopted api.Assignment
	// switched is the latest move whose marks have all come.
	switched move

	channels    map[sender]*channel
	inputNames  map[string]string // by ID
	changeovers map[move]*changeover
	outputs     []*output
	// muted discards what the operator emits.
	muted bool

	handover
	// unechoed holds the readers that may still have events under way from an operator
	// that left at leftAt.
	unechoed []api.Reader
	leftAt   time.Time

	// said and confirmed hold what has been sent since the last repeat.
	said      map[signal]bool
	confirmed api.Confirmation

	meter meter
	// emitted counts the bytes that the meter has yet to hear of.
	emitted int
}

// signal identifies a message that is repeated.
type signal struct {
	kind     Kind
	id, node string
	move
}

func newTask(e *Engine, a api.Assignment) (*task, error) {
	t := &task{
		engine: e, started: a, said: map[signal]bool{},
		channels: map[sender]*channel{}, inputNames: map[string]string{}, changeovers: map[move]*changeover{},
	}
	if a.Phase == api.Stop {
		return t, nil
	}
	var err error
	t.op, err = e.cfg.Start(a, t.emit)
	return t, err
}

func (t *task) move() move { return move{t.Query, t.Epoch} }

// assign brings the task up to date with its agent.
func (t *task) assign(a api.Assignment) {
	if a.Phase != t.Phase || a.Share != t.Share {
		t.meter = meter{} // a rate must belong to one share
	}
	if a.Phase == api.Run || (move{a.Query, a.Epoch}) != t.move() {
		t.endHandover()
	}
	t.Assignment = a
	for _, in := range a.Inputs {
		t.inputNames[in.ID] = in.From
	}
	if a.Phase == api.Run || a.Phase == api.Stop {
		t.adopt()
	}
	t.advance()
}

func (t *task) receive(m Message) {
	switch m.Kind {
	case Events, Mark, kindChangeover:
		t.enqueue(m)
	case kindEcho:
		t.unechoed = slices.DeleteFunc(t.unechoed, func(r api.Reader) bool { return r.ID == m.From && r.Node == m.Node })
	default:
		t.hear(m)
	}
	t.advance()
}

// advance does whatever is possible now. It is safe to repeat.
func (t *task) advance() {
	for more := true; more; {
		t.route()
		t.sendMarks()
		t.exchangeState()
		t.read()
		more = t.cutOver() || t.changeOver()
	}
}

// awaitsMarks reports whether the task is in a switch, and still on the old routes.
func (t *task) awaitsMarks() bool { return t.Phase == api.Switch && t.switched != t.move() }

// cutOver leaves the old placement once the last event by the old routes has been
// processed, and reports whether it did.
func (t *task) cutOver() bool {
	if !t.awaitsMarks() || !t.allOf(t.Inputs, t.marked) || !t.saveReleased() {
		return false
	}
	t.adopt()
	t.switched = t.move()
	return true
}

// adopt puts the assignment into effect for the operator.
func (t *task) adopt() {
	switch {
	case t.op == nil:
		return
	case t.Share == 0:
		t.leave()
		return
	}
	t.fence()
	if !bytes.Equal(t.Config, t.started.Config) || t.Key != t.started.Key {
		t.engine.failed("restart "+t.ID, t.restart())
	}
	changed := !reflect.DeepEqual(t.adopted, t.Assignment)
	t.adopted = t.Assignment
	if updater, ok := t.op.(Updater); ok && changed {
		updater.Update(t.Assignment)
	}
}

// restart replaces an operator whose query was edited. The new one gets its state,
// unless that is by another key or will not load, and then the old one flushes it.
func (t *task) restart() error {
	next, err := t.engine.cfg.Start(t.Assignment, t.emit)
	if err != nil {
		return err
	}
	if t.Key == t.started.Key {
		var state []byte
		if state, err = save(t.op, nil); err == nil {
			if err = load(next, state); err != nil {
				err = errors.Join(fmt.Errorf("it starts without its state: %w", err), load(t.op, state))
			}
		}
	}
	t.op.Stop()
	t.op, t.started, t.adopted = next, t.Assignment, api.Assignment{}
	return err
}

// leave ends an operator that a move takes off this node.
func (t *task) leave() {
	t.muted = t.ReplacedBy != ""
	t.op.Stop()
	t.op, t.leftAt = nil, time.Now()
	// Once this move ends, the readers of other queries no longer wait for this node.
	await := func(out api.Output, peer api.Peer) {
		if out.Query != t.Query && !peer.Endpoint {
			t.unechoed = append(t.unechoed, api.Reader{ID: out.ID, Peer: peer})
		}
	}
	for _, out := range t.outputs {
		for _, route := range out.Routes {
			await(out.Output, route.Peer)
		}
	}
	for _, out := range t.Outputs {
		for _, peer := range out.Ended {
			await(out, peer)
		}
	}
}

// abandon ends an operator that has no assignment any more. Another may be running in
// its place, so nothing of it must get out.
func (t *task) abandon() {
	if t.muted = true; t.op != nil {
		t.op.Stop()
	}
}

func (t *task) tick(now time.Time) {
	if ticker, ok := t.op.(Ticker); ok && t.adopted.ID != "" && !t.awaits(noSlot) {
		ticker.Tick(now)
	}
}

// finished reports whether the current phase can be confirmed.
func (t *task) finished() bool {
	if t.Phase != api.Switch {
		return t.Phase != api.Run
	}
	return !t.awaitsMarks() && t.handedOver() && !t.awaitsChangeover(t.Query) &&
		(len(t.unechoed) == 0 || time.Since(t.leftAt) > patience)
}

// say sends a message without parts, once between two repeats.
func (t *task) say(to api.Reader, about move, m Message) {
	if s := (signal{m.Kind, to.ID, to.Node, about}); !t.said[s] {
		t.said[s] = true
		t.flush()
		t.send(to, about, m)
	}
}

func (t *task) send(to api.Reader, about move, m Message) {
	m.From, m.To, m.Query, m.Epoch = t.ID, to.ID, about.query, about.epoch
	t.engine.send(to.Peer, m)
}
