package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	methodFetch = "ledger.fetch"

	// fetchKeys and fetchBytes bound one answer, short of its last record.
	fetchKeys  = 512
	fetchBytes = 1 << 20
	// noticeTime is how long the sender of a notice has to deliver, while other
	// notices of that record are ignored. A sync, with more time, makes up for it.
	noticeTime = 3 * time.Second
	// maxWanted bounds the notices that wait.
	maxWanted = 4096
)

// replica takes gossip's callbacks.
type replica struct{ *Ledger }

func (l replica) Hash() uint64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.tree.hashes[0]
}

func (l replica) Acked(peer string, hash uint64) {
	if hash == l.Hash() {
		l.synced.Store(true)
		return
	}
	select {
	case l.differing <- peer:
	default:
	}
}

// Noticed queues the record for fetching from the peer, unless it is on its way.
func (l replica) Noticed(peer string, notice []byte) {
	r := wire.NewReader(notice)
	s := readStamp(r)
	if r.Err() != nil || !l.lacks(s) {
		return
	}
	w := &l.wanted
	w.mu.Lock()
	defer w.mu.Unlock()
	if !s.after(w.stamps[s.key]) || len(w.stamps) >= maxWanted || l.ctx.Err() != nil {
		return
	}
	queue, fetching := w.queues[peer]
	w.stamps[s.key], w.queues[peer] = s, append(queue, s)
	if !fetching {
		l.workers.Go(func() { l.fetchNoticed(peer) })
	}
}

// wanted holds the records that notices have told of.
type wanted struct {
	mu     sync.Mutex
	stamps map[string]stamp // the newest queued or on its way, by key
	// queues has an entry for each peer that is being fetched from, so that a burst
	// of notices takes few calls and few writes.
	queues map[string][]stamp
}

// next forgets the batch that is done, and returns the peer's next one.
func (w *wanted) next(peer string, done []stamp) []stamp {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range done {
		if w.stamps[s.key] == s {
			delete(w.stamps, s.key)
		}
	}
	batch := w.queues[peer]
	if w.queues[peer] = nil; len(batch) == 0 {
		delete(w.queues, peer)
	}
	return batch
}

func (l *Ledger) fetchNoticed(peer string) {
	for batch := l.wanted.next(peer, nil); len(batch) > 0; batch = l.wanted.next(peer, batch) {
		ctx, cancel := context.WithTimeout(l.ctx, noticeTime)
		won, _ := l.fetch(ctx, peer, batch) // A sync brings what this misses.
		cancel()
		l.relay(won)
	}
}

func (l *Ledger) relay(won []*register) {
	for _, r := range won {
		l.gossip.Relay(r.Key, r.stamp.encode())
	}
}

// fetch merges those of a peer's records that are newer, and returns them.
func (l *Ledger) fetch(ctx context.Context, peer string, stamps []stamp) (won []*register, err error) {
	var keys []string
	for _, s := range stamps {
		if l.lacks(s) {
			keys = append(keys, s.key)
		}
	}
	for len(keys) > 0 {
		records, err := gossip.Call[[]string, []Record](ctx, l.gossip, peer, methodFetch, keys[:min(len(keys), fetchKeys)])
		if err != nil {
			return won, err
		}
		if len(records) == 0 || len(records) > len(keys) {
			return won, wire.ErrMalformed
		}
		merged, err := l.merge(records)
		if err != nil {
			return won, err
		}
		won, keys = append(won, merged...), keys[len(records):]
	}
	return won, nil
}

// serveFetch returns the records of as many of the keys as fit, in order.
func (l *Ledger) serveFetch(_ context.Context, _ string, keys []string) ([]Record, error) {
	var records []Record
	for size := 0; len(records) < min(len(keys), fetchKeys) && size < fetchBytes; {
		record, held := l.Get(keys[len(records)])
		if !held {
			break
		}
		records, size = append(records, record), size+len(record.Value)
	}
	return records, nil
}
