package httpapi

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	defaultWait = 30 * time.Second
	maxWait     = 10 * time.Minute
	// recheck is how often a blocked read looks at what changes without a signal,
	// such as the load that gossip brings.
	recheck = time.Second
)

// feed numbers the versions of a list, so that reads can block until it changes.
type feed[T any] struct {
	server *Server
	render func() T
	// steady, if set, drops the parts of a list that change all the time. Such a list
	// is rendered for every read, and every recheck.
	steady func(T) T

	mu      sync.Mutex
	list    T
	digest  uint64
	index   uint64
	changed <-chan struct{} // closed once list may be out of date
}

func newFeed[T any](s *Server, render func() T, steady func(T) T) *feed[T] {
	// Starting from the clock keeps an index from before a restart from matching.
	return &feed[T]{server: s, render: render, steady: steady, index: uint64(max(0, s.Started.UnixMicro()))}
}

// latest returns the list, its index, and a channel that is closed when it may have changed.
func (f *feed[T]) latest() (T, uint64, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if next := f.server.Changed.Next(); next != f.changed || f.steady != nil {
		f.list, f.changed = f.render(), next
		compared, hash := f.list, xxhash.New()
		if f.steady != nil {
			compared = f.steady(compared)
		}
		_ = encode(hash, compared) // sending the list reports what does not encode
		if hash.Sum64() != f.digest {
			f.digest = hash.Sum64()
			f.index++
		}
	}
	return f.list, f.index, f.changed
}

// outdate has the list rendered again for the next read or recheck.
func (f *feed[T]) outdate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changed = nil
}

func (f *feed[T]) read(w http.ResponseWriter, r *http.Request) (list T, index uint64, err error) {
	return await(f.server, w, r, f.latest)
}

// await returns the latest list once its index is not the request's, or the wait is over.
func await[T any](s *Server, w http.ResponseWriter, r *http.Request, latest func() (T, uint64, <-chan struct{})) (list T, index uint64, err error) {
	wait, err := duration(r, "wait", defaultWait)
	if err != nil {
		return list, 0, err
	}
	text := r.URL.Query().Get("index")
	seen, err := strconv.ParseUint(text, 10, 64)
	if text != "" && err != nil {
		return list, 0, fail(http.StatusBadRequest, "index=%q is not a number; pass the index of the last answer", text)
	}
	list, index, changed := latest()
	if index != seen {
		return list, index, nil
	}
	err = limit(s.waiting, func(http.ResponseWriter, *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), min(wait, maxWait))
		defer cancel()
		for index == seen && ctx.Err() == nil {
			select {
			case <-changed:
			case <-time.After(recheck):
			case <-ctx.Done():
			case <-s.Stopping:
				return errStopping
			}
			list, index, changed = latest()
		}
		return nil
	})(w, r)
	return list, index, err
}
