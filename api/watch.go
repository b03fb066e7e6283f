package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// watchWait is half the time for which an agent remembers [Confirming], so that
	// a quiet spell does not let a move run ahead of the engine.
	watchWait = 15 * time.Second
	// watchSlack ends a read on a connection that died without a word.
	watchSlack = 10 * time.Second
	// minBackoff keeps a watch from spinning on an agent that is down. maxBackoff
	// has it back before a restarted agent gives up on its engine.
	minBackoff = 50 * time.Millisecond
	maxBackoff = 2 * time.Second
)

// Watch follows the local engine's assignments until ctx ends or the loop breaks.
// It yields the whole list at the start, after each change and after each
// reconnection; a slow loop gets the newest list, not a backlog.
//
// A failed read is yielded as an error with no list, and tried again with
// back-off. The engine should keep running what it has.
//
// Reads go on while the loop's body runs, so [Confirming] stays in force through
// a long handover.
func (c *Client) Watch(ctx context.Context, opts ...ReadOption) iter.Seq2[Assignments, error] {
	return func(yield func(Assignments, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var poller sync.WaitGroup
		defer poller.Wait()
		defer cancel()

		w := &watcher{client: c, opts: opts, lists: make(chan Assignments, 1), failures: make(chan error, 1)}
		poller.Go(func() { w.poll(ctx) })
		for more := true; more && ctx.Err() == nil; {
			select {
			case list := <-w.lists:
				more = yield(list, nil)
			case err := <-w.failures:
				more = yield(Assignments{}, err)
			case <-ctx.Done():
			}
		}
	}
}

// watcher polls for one [Client.Watch]. Each channel holds its newest value.
type watcher struct {
	client   *Client
	opts     []ReadOption
	lists    chan Assignments
	failures chan error

	// last is the latest list, encoded, and index its index. After a failure last
	// is nil: the agent may have restarted, and the old index would mean nothing.
	last  []byte
	index uint64
}

func (w *watcher) poll(ctx context.Context) {
	backoff := minBackoff
	for {
		err := w.read(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			backoff = minBackoff
			continue
		}
		w.last = nil
		replace(w.failures, err)
		pause(ctx, backoff/2+rand.N(backoff/2))
		backoff = min(2*backoff, maxBackoff)
	}
}

// read waits for one answer, and passes it on if it is news.
func (w *watcher) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, watchWait+watchSlack)
	defer cancel()
	opts := w.opts
	if w.last != nil {
		opts = append(slices.Clip(opts), After(w.index, watchWait))
	}
	list, err := w.client.Assignments(ctx, opts...)
	if err != nil {
		return err
	}
	if list.Assignments == nil {
		// Taking this for an empty list would make the engine stop everything.
		return fmt.Errorf("%s does not answer like a settle agent: it sent no list of assignments", w.client.base)
	}
	content, err := json.Marshal(list.Assignments)
	if err != nil {
		return err
	}
	// The content decides, since a restart between two reads can repeat an index.
	switch {
	case !bytes.Equal(content, w.last) || list.Index < w.index:
		drop(w.failures)
		replace(w.lists, list)
	case list.Index == w.index:
		pause(ctx, minBackoff) // a cache in between may not block at all
	}
	w.last, w.index = content, list.Index
	return nil
}

// replace puts v in a channel of capacity 1 that has no other sender.
func replace[T any](ch chan T, v T) {
	drop(ch)
	ch <- v
}

func drop[T any](ch chan T) {
	select {
	case <-ch:
	default:
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
