package gossip

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// defaultCallTime ends a call without a deadline. maxCallTime ends any, and so
	// bounds how long the answer has to be kept for retries.
	defaultCallTime = 10 * time.Second
	maxCallTime     = 2 * time.Minute
	// A retry waits for a round trip and retrySlack, and longer each time up to maxRetry.
	retrySlack = 100 * time.Millisecond
	maxRetry   = time.Second
	// silentTries is how many may bring no word before TCP is tried as well.
	silentTries = 2
	// assumedRTT stands in for one that has not been measured.
	assumedRTT = 200 * time.Millisecond
	// streamRetry gives a long message time to arrive before it is sent again.
	streamRetry = 3 * time.Second
)

// ErrNoAnswer means that a call may or may not have run.
var ErrNoAnswer = errors.New("no answer")

// RemoteError is the error that a handler returned.
type RemoteError struct{ Message string }

func (e *RemoteError) Error() string { return e.Message }

// Call runs a method on the named node, which may be this one. It retries until
// ctx ends, or for 10 s without a deadline, and one run of that node handles the
// request at most once. The error is a [*RemoteError] or wraps [ErrNoAnswer],
// unless a value cannot be encoded.
//
// Values travel as MessagePack: exported fields, named by their codec or json
// tags. JSON methods are not used, and a map has to hold structs by pointer.
func Call[Req, Resp any](ctx context.Context, g *Gossip, to, method string, req Req) (Resp, error) {
	body, err := encodeBody(req)
	if err == nil {
		body, err = g.call(ctx, to, method, body)
	}
	if err != nil {
		var none Resp
		return none, fmt.Errorf("%s on node %s: %w", method, to, err)
	}
	return decodeBody[Resp](body)
}

func (g *Gossip) call(ctx context.Context, to, method string, body []byte) ([]byte, error) {
	limit := defaultCallTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(time.Until(deadline), maxCallTime)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := errors.Join(ctx.Err(), g.ctx.Err()); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	if to == g.name {
		return g.dispatch(ctx, to, method, body), nil
	}
	var w wire.Writer
	w.Text(method)
	writeDuration(&w, limit)
	w.Raw(body)
	answers := make(chan answer, 4) // room for the answer behind news that it is coming
	message, id := g.prepare(to, kindCall, w, answers)
	defer g.abandon(id)
	for attempt, silent := 1, 0; ; attempt++ {
		peer, rtt, known := g.locate(to)
		if !known {
			return nil, fmt.Errorf("%w: it is not a member", ErrNoAnswer)
		}
		retry := min(time.Duration(attempt)*(rtt+rtt/4+retrySlack), maxRetry)
		switch g.send(peer, message); {
		case needsStream(message):
			retry = streamRetry
		case g.avoidsUDP(peer):
			retry = maxRetry
		case silent >= silentTries:
			g.stream(peer, message, maxStreams/2)
			g.suspectUDP(peer)
		}
		silent++
		for timeout := time.After(retry); timeout != nil; {
			select {
			case a := <-answers:
				if silent = 0; a.kind == kindAnswer {
					return a.body, nil
				}
			case <-timeout:
				timeout = nil
			case <-ctx.Done():
				return nil, fmt.Errorf("%w: %w", ErrNoAnswer, ctx.Err())
			case <-g.ctx.Done():
				return nil, fmt.Errorf("%w: this node has shut down", ErrNoAnswer)
			}
		}
	}
}

// locate returns where a member is now, and how far.
func (g *Gossip) locate(name string) (to target, rtt time.Duration, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.peers[name]
	if p == nil || p.forgotten {
		return target{}, 0, false
	}
	rtt = assumedRTT
	if p.path.Count() > 0 {
		rtt = time.Duration(p.path.Ms() * float64(time.Millisecond))
	}
	return p.target(), rtt, true
}
