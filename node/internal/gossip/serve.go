package gossip

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// maxRunning and maxKeptBytes bound the handlers at work and the answers kept.
	// Past them requests are dropped, and their callers try again.
	maxRunning   = 4096
	maxKeptBytes = 64 << 20
	// lateRetry is how long after its caller has given up a request may still arrive.
	lateRetry = 2 * time.Second
)

type handler func(ctx context.Context, from string, body []byte) ([]byte, error)

// Handle makes fn answer a method; call it before [Gossip.Start]. Each request
// runs on a goroutine of its own, and ctx ends when the caller gives up or this
// node shuts down. It panics on types that [Call] cannot carry.
func Handle[Req, Resp any](g *Gossip, method string, fn func(ctx context.Context, from string, req Req) (Resp, error)) {
	if t := mapOfStructs(map[reflect.Type]bool{}, reflect.TypeFor[Req](), reflect.TypeFor[Resp]()); t != nil {
		panic(fmt.Sprintf("gossip: method %s cannot carry %v; use a slice, or a map of pointers", method, t))
	}
	g.handlers[method] = func(ctx context.Context, from string, body []byte) ([]byte, error) {
		req, err := decodeBody[Req](body)
		if err != nil {
			return nil, fmt.Errorf("node %s cannot read the %s request: %w", g.name, method, err)
		}
		resp, err := fn(ctx, from, req)
		if err != nil {
			return nil, err
		}
		return encodeBody(resp)
	}
}

// dispatch runs a handler, and returns the body of the answer.
func (g *Gossip) dispatch(ctx context.Context, from, method string, body []byte) []byte {
	handle := g.handlers[method]
	if handle == nil {
		return errorBody(fmt.Errorf("node %s has no method %q; it may run another version", g.name, method))
	}
	body, err := handle(ctx, from, body)
	if err != nil {
		return errorBody(err)
	}
	return body
}

// serve handles a call in the background, or repeats the answer to a retry.
func (g *Gossip) serve(req request, r *wire.Reader) {
	method, limit := r.Text(maxName), readDuration(r, maxCallTime)
	if r.Err() != nil {
		return
	}
	switch repeat, state := g.served.begin(req.id, limit); state {
	case callNew:
	case callRunning:
		w := g.header(kindWorking)
		w.Fixed64(req.id)
		g.send(req.from, w)
		return
	case callAnswered:
		// The answer was lost, and packets may be lost again.
		if g.stream(req.from, repeat, maxStreams); !needsStream(repeat) {
			g.sendPackets(req.from, repeat)
			g.suspectUDP(req.from)
		}
		return
	case callIgnored:
		return
	}
	body := bytes.Clone(r.Rest())
	g.spawn(func() {
		ctx, cancel := context.WithTimeout(g.ctx, limit)
		defer cancel()
		answer := g.answer(req, g.dispatch(ctx, req.from.name, method, body))
		g.served.finish(req.id, answer)
		g.send(req.from, answer)
	})
}

// served remembers calls for as long as they may be retried.
type served struct {
	mu             sync.Mutex
	calls          map[uint64]*servedCall
	running, bytes int
}

type servedCall struct {
	answer        []byte // nil while the handler runs
	sent, expires time.Time
}

// callState says what to do with a request.
type callState int

const (
	callNew callState = iota
	callRunning
	callAnswered
	callIgnored
)

// begin notes a request, and returns the answer if it has one already.
func (s *served) begin(id uint64, limit time.Duration) (repeat []byte, state callState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch call := s.calls[id]; {
	case call == nil:
	case call.answer == nil:
		return nil, callRunning
	case needsStream(call.answer) && time.Since(call.sent) < streamRetry:
		return nil, callIgnored
	default:
		call.sent = time.Now()
		return call.answer, callAnswered
	}
	if s.running >= maxRunning || s.bytes >= maxKeptBytes {
		return nil, callIgnored
	}
	s.running++
	s.calls[id] = &servedCall{expires: time.Now().Add(limit + lateRetry)}
	return nil, callNew
}

func (s *served) finish(id uint64, answer []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[id].answer, s.calls[id].sent = answer, time.Now()
	s.running--
	s.bytes += len(answer)
}

func (s *served) expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, call := range s.calls {
		if call.answer != nil && now.After(call.expires) {
			s.bytes -= len(call.answer)
			delete(s.calls, id)
		}
	}
}
