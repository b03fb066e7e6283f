// Package engine runs a node's assignments, and moves them between nodes without
// losing or repeating an event.
//
// Its user says how to start an [Operator] and how to send a message to another
// node, and passes on the messages that arrive. The package follows the agent,
// routes events, sends marks, holds events back, hands state over, fences, confirms
// and reports profiles. docs/engines.md describes the protocol.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/api"
)

const (
	defaultTick = 100 * time.Millisecond
	// defaultMaxMessage fits the 1 MB that NATS and Kafka allow by default.
	defaultMaxMessage = 512 << 10
	// repeatEvery is the time between the repeats of a move's messages, which let a
	// peer that has restarted catch up, and between tries of whatever failed.
	repeatEvery = time.Second
	// parkFor keeps events for an assignment that never comes from piling up.
	parkFor = 30 * time.Second
	// patience limits a wait for the engines of another query, whose trouble must not
	// stop this one.
	patience = 10 * time.Second
	// quietFor keeps a lasting fault from flooding the log.
	quietFor = 10 * time.Second
)

// Config is what an engine's author supplies. The first five fields are required.
type Config struct {
	// Agent is this node's agent, and Addr what that was given as --engine-addr.
	Agent *api.Client
	Addr  string
	// Start starts an operator. After an error it is called again each second, and a
	// move that needs the operator is rolled back.
	Start func(a api.Assignment, emit Emit) (Operator, error)
	// Key returns an event's value of a key that the query file names.
	Key func(event []byte, key string) []byte
	// Send sends a message to [Engine.Receive] on another node, and may keep it.
	// Messages to one node must arrive in order. Events in a message that does not
	// arrive are lost; all else is sent again.
	Send func(to api.Peer, message []byte) error

	// Write delivers events to the operator named reader, which is pinned to an endpoint
	// at to.EngineAddr. Only queries with such an operator need it.
	Write func(to api.Peer, reader string, events [][]byte) error
	// Tick is the time between calls of [Ticker.Tick]; 100 ms by default.
	Tick time.Duration
	// MaxMessage limits the bytes of events or state in a message, though an event is
	// never split; 512 KiB by default. A header of a few names comes on top.
	MaxMessage int
	// Logger hears of failures and of dropped events; [slog.Default] by default.
	Logger *slog.Logger
}

// Engine runs one node's assignments.
type Engine struct {
	cfg Config

	// mail holds work for the goroutine of Run, which owns all the fields below it.
	// It has no limit, or two engines that send to each other could both block.
	mu   sync.Mutex
	mail []func()
	wake chan struct{}

	list   api.Assignments
	tasks  map[string]*task
	parked []parcel
	// complained holds when each fault was last logged.
	complained map[string]time.Time
	calls      sync.WaitGroup
}

// parcel is a message that came ahead of its assignment.
type parcel struct {
	Message
	arrived time.Time
}

// New returns an engine that does nothing until [Engine.Run].
func New(cfg Config) (*Engine, error) {
	if cfg.Agent == nil || cfg.Addr == "" || cfg.Start == nil || cfg.Key == nil || cfg.Send == nil {
		return nil, errors.New("an engine's Config needs Agent, Addr, Start, Key and Send")
	}
	if cfg.Tick < 0 || cfg.MaxMessage < 0 {
		return nil, errors.New("an engine's Tick and MaxMessage cannot be negative; leave them 0 for the defaults")
	}
	cfg.Tick, cfg.MaxMessage = cmp.Or(cfg.Tick, defaultTick), cmp.Or(cfg.MaxMessage, defaultMaxMessage)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Engine{cfg: cfg, wake: make(chan struct{}, 1), tasks: map[string]*task{}, complained: map[string]time.Time{}}, nil
}

// Receive takes a message that another node's [Config.Send] sent, and keeps it. It
// never blocks, and may be called from any goroutine, also before [Engine.Run].
func (e *Engine) Receive(message []byte) {
	m, err := Decode(message)
	e.post(func() {
		if !e.failed("read a message", err) {
			e.deliver(m)
		}
	})
}

// Run follows the agent until ctx ends, and then stops the operators and drops their
// state; drain the node first to keep it. While the agent is away, all runs on.
// Call it once, when messages can reach [Engine.Receive].
func (e *Engine) Run(ctx context.Context) {
	defer e.calls.Wait()
	defer e.assign(api.Assignments{})
	e.calls.Go(func() { e.watch(ctx) })
	ticks, repeats, reports := time.Tick(e.cfg.Tick), time.Tick(repeatEvery), time.Tick(reportEvery)
	for {
		select {
		case <-e.wake:
			e.readMail()
		case <-ticks:
			now := time.Now()
			for _, t := range e.tasks {
				t.tick(now)
			}
		case <-repeats:
			e.repeat()
		case <-reports:
			e.report(ctx)
		case <-ctx.Done():
			return
		}
		for _, t := range e.tasks {
			t.flush()
			e.confirm(ctx, t)
		}
	}
}

func (e *Engine) post(work func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mail = append(e.mail, work)
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

func (e *Engine) readMail() {
	e.mu.Lock()
	mail := e.mail
	e.mail = nil
	e.mu.Unlock()
	for _, work := range mail {
		work()
	}
}

// assign makes the tasks match a list.
func (e *Engine) assign(list api.Assignments) {
	e.list = list
	wanted := map[string]api.Assignment{}
	for _, a := range list.Assignments {
		wanted[a.ID] = a
	}
	for id, t := range e.tasks {
		// The engine may have missed the list in which an operator that returns was gone.
		if a, ok := wanted[id]; !ok || t.op == nil && a.Share > 0 {
			t.abandon()
			delete(e.tasks, id)
		}
	}
	for _, a := range list.Assignments {
		if e.tasks[a.ID] == nil {
			t, err := newTask(e, a)
			if e.failed("start "+a.ID, err) {
				continue
			}
			e.tasks[a.ID] = t
		}
		e.tasks[a.ID].assign(a)
	}
	e.parked = slices.DeleteFunc(e.parked, func(p parcel) bool {
		t, late := e.tasks[p.To], time.Since(p.arrived) > parkFor
		if t != nil {
			t.receive(p.Message)
		} else if late {
			e.dropped(p.To, "it does not run here")
		}
		return t != nil || late
	})
}

// repeat says again all that the moves under way ask for.
func (e *Engine) repeat() {
	maps.DeleteFunc(e.complained, func(_ string, at time.Time) bool { return time.Since(at) > quietFor })
	for _, t := range e.tasks {
		clear(t.said)
		t.confirmed, t.stalled = api.Confirmation{}, false
	}
	e.assign(e.list)
}

func (e *Engine) deliver(m Message) {
	switch t := e.tasks[m.To]; {
	case m.Kind == kindProbe:
		e.send(api.Peer{Node: m.Node, EngineAddr: m.ReplyTo}, Message{Kind: kindEcho, From: m.To, To: m.From, Query: m.Query, Epoch: m.Epoch})
	case t != nil:
		t.receive(m)
	case m.Kind == Events: // any other kind will be repeated
		e.parked = append(e.parked, parcel{m, time.Now()})
	}
}

func (e *Engine) send(to api.Peer, m Message) {
	if m.Node = e.list.Node; to.Node == m.Node {
		e.Receive(m.encode())
	} else {
		e.failed("send to "+to.Node, e.cfg.Send(to, m.encode()))
	}
}

func (e *Engine) dropped(id, why string) {
	e.failed("deliver to "+id, fmt.Errorf("events are dropped, since %s", why))
}

// failed reports whether err is set, and logs it unless it has just done so.
func (e *Engine) failed(doing string, err error) bool {
	if err != nil && e.complained[doing].IsZero() {
		e.complained[doing] = time.Now()
		e.cfg.Logger.Warn("cannot "+doing, "node", e.list.Node, "error", err)
	}
	return err != nil
}
