// Package worker is a small CEP engine that runs what its settle agent assigns, and
// sends events to other workers through NATS. Package engine does the moves.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/settle/settle/api"
	"github.com/settle/settle/engine"
)

// Config says where a worker runs.
type Config struct {
	Agent *api.Client
	// Self is the agent's node, with the NATS server that it advertises.
	Self api.Peer
	// Source returns the events that are new since the last call.
	Source func() []Event
	// Sink takes results.
	Sink   func([]Event)
	Logger *slog.Logger
}

// Worker runs one node's assignments.
type Worker struct {
	// conns holds one connection to each node's NATS server, by engine address. One
	// connection delivers in order, which is all that the engine relies on.
	conns   map[string]*nats.Conn
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Subject returns the subject at which a node's worker listens. The name is escaped,
// since NATS gives dots, spaces, * and > a meaning.
func Subject(node string) string {
	return "settle." + strings.ReplaceAll(url.QueryEscape(node), ".", "%2E")
}

// Start starts a worker. Its NATS server must be up; its agent need not be.
func Start(cfg Config) (*Worker, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{conns: map[string]*nats.Conn{}, cancel: cancel}
	e, err := engine.New(engine.Config{
		Agent: cfg.Agent, Addr: cfg.Self.EngineAddr, Logger: cfg.Logger,
		Start: cfg.startOperator,
		Key:   func(event []byte, _ string) []byte { return event[:min(len(event), len(Event{}.Road))] },
		Send:  w.send,
	})
	if err == nil {
		err = w.listen(cfg.Self, e)
	}
	if err != nil {
		w.Stop()
		return nil, err
	}
	w.running.Go(func() { e.Run(ctx) })
	return w, nil
}

// Stop ends the worker and drops its state. Drain its node first to keep it.
func (w *Worker) Stop() {
	w.cancel()
	w.running.Wait()
	for _, conn := range w.conns {
		conn.Close()
	}
}

func (w *Worker) conn(addr string) (*nats.Conn, error) {
	if w.conns[addr] == nil {
		conn, err := nats.Connect(addr, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1))
		if err != nil {
			return nil, fmt.Errorf("engine address %q: %w", addr, err)
		}
		w.conns[addr] = conn
	}
	return w.conns[addr], nil
}

func (w *Worker) listen(self api.Peer, e *engine.Engine) error {
	conn, err := w.conn(self.EngineAddr)
	if err != nil {
		return err
	}
	if _, err := conn.Subscribe(Subject(self.Node), func(m *nats.Msg) { e.Receive(m.Data) }); err != nil {
		return err
	}
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("no NATS server answers at %s: %w", self.EngineAddr, err)
	}
	return nil
}

func (w *Worker) send(to api.Peer, message []byte) error {
	conn, err := w.conn(to.EngineAddr)
	if err != nil {
		return err
	}
	return conn.Publish(Subject(to.Node), message)
}
