// Package worker is a small CEP engine that runs what its settle agent assigns,
// and sends events to other workers through NATS. One goroutine owns all state.
package worker

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/api"
)

const (
	// tickEvery batches a source's events, so that each does not cost a message.
	tickEvery = 100 * time.Millisecond
	// reportEvery is the time between profiles, and between tries to confirm.
	reportEvery = time.Second
	// parkFor keeps messages for an assignment that never comes from piling up.
	parkFor = 30 * time.Second
)

// Config says where a worker runs.
type Config struct {
	Agent *api.Client
	// Self is the agent's node, with the NATS server that it advertises.
	Self api.Peer
	// Source returns the events that are new since the last call.
	Source func() []Event
	// Sink takes results, of which there may be none.
	Sink   func([]Event)
	Logger *slog.Logger
}

// Worker runs one node's assignments.
type Worker struct {
	cfg     Config
	bus     bus
	publish func(api.Peer, Message) error
	tasks   map[string]*task
	// parked holds messages that came ahead of their assignment, oldest first.
	parked []parcel
	// confirmed holds the assignments of the latest list that have been confirmed.
	confirmed map[string]bool

	cancel  context.CancelFunc
	running sync.WaitGroup
}

type parcel struct {
	Message
	arrived time.Time
}

// Start starts a worker. Its NATS server must be up; its agent need not be.
func Start(cfg Config) (*Worker, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{cfg: cfg, bus: bus{}, cancel: cancel}
	w.publish = w.bus.publish

	// Listen before watching, so that nothing is confirmed that cannot be reached.
	inbox, lists := make(chan []byte), make(chan api.Assignments)
	if err := w.bus.listen(cfg.Self, func(data []byte) { offer(ctx, inbox, data) }); err != nil {
		w.Stop()
		return nil, err
	}
	w.running.Go(func() {
		for list, err := range cfg.Agent.Watch(ctx, api.Confirming()) {
			if !w.failed("watch", err) {
				offer(ctx, lists, list)
			}
		}
	})
	w.running.Go(func() { w.loop(ctx, lists, inbox) })
	return w, nil
}

// Stop ends the worker and drops its state. Drain its node first to keep it.
func (w *Worker) Stop() {
	w.cancel()
	w.running.Wait()
	w.bus.close()
}

func (w *Worker) loop(ctx context.Context, lists <-chan api.Assignments, inbox <-chan []byte) {
	ticks, reports := time.Tick(tickEvery), time.Tick(reportEvery)
	for {
		select {
		case list := <-lists:
			w.assign(time.Now(), list.Assignments)
		case data := <-inbox:
			if m, err := Decode(data); !w.failed("receive", err) {
				w.deliver(time.Now(), m)
			}
		case <-ticks:
			for _, t := range w.tasks {
				t.tick(time.Now())
			}
		case <-reports:
			w.report(ctx)
			w.parked = slices.DeleteFunc(w.parked, func(p parcel) bool { return time.Since(p.arrived) > parkFor })
		case <-ctx.Done():
			return
		}
		w.confirm(ctx)
	}
}

// assign makes the tasks match the list.
func (w *Worker) assign(now time.Time, list []api.Assignment) {
	before := w.tasks
	w.tasks, w.confirmed = map[string]*task{}, map[string]bool{}
	for _, a := range list {
		t := before[a.ID]
		if t == nil || t.Phase == api.Stop {
			t = newTask(w.send)
		}
		if t.op == nil || !bytes.Equal(t.Config, a.Config) {
			var err error
			if t.op, err = newOperator(a, w.cfg); w.failed("start "+a.ID, err) {
				continue // and never confirm, so that settle rolls the move back
			}
		}
		w.tasks[a.ID] = t
		w.failed("assign "+a.ID, t.assign(now, a))
	}
	w.parked = slices.DeleteFunc(w.parked, func(p parcel) bool {
		if w.tasks[p.To] == nil {
			return false
		}
		w.deliver(now, p.Message)
		return true
	})
}

func (w *Worker) deliver(now time.Time, m Message) {
	if t := w.tasks[m.To]; t != nil {
		w.failed("receive for "+m.To, t.receive(now, m))
	} else {
		w.parked = append(w.parked, parcel{m, now})
	}
}

func (w *Worker) send(to api.Peer, m Message) {
	m.Node = w.cfg.Self.Node
	w.failed("send to "+to.Node, w.publish(to, m))
}

// failed reports whether err is set, and logs it unless the worker is stopping.
func (w *Worker) failed(doing string, err error) bool {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.cfg.Logger.Warn("cannot "+doing, "node", w.cfg.Self.Node, "error", err)
	}
	return err != nil
}

func offer[T any](ctx context.Context, ch chan<- T, v T) {
	select {
	case ch <- v:
	case <-ctx.Done():
	}
}
