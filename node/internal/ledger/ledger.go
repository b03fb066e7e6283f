// Package ledger keeps last-writer-wins registers on every node, on disk.
//
// A write spreads as a short notice; a node that lacks the record fetches it from
// the sender, and passes the notice on. Whatever that misses is found by the hash
// of the whole ledger, which every ack carries. Registers are never deleted.
package ledger

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/settle/settle/node/internal/gossip"
)

var (
	// ErrStale means that the register has moved on since the caller read it.
	ErrStale = errors.New("the register has another version by now")
	// ErrTooLarge means that a value is over [MaxValue].
	ErrTooLarge = errors.New("too large for the ledger")
	// ErrClosed means that the ledger takes no more writes.
	ErrClosed = errors.New("the ledger is closed")
)

// Hooks tell of what happens to the ledger; any may be nil. They run one at a
// time, within the write that causes them, so they may read the ledger but must
// neither block nor write to it.
type Hooks struct {
	// Changed gets each stored record at New, then each winning record once it is on disk.
	Changed func(Record)
	// Lost tells that a committed record held here has given way to one that never saw it.
	Lost func(winner, loser Record)
	// Failed tells that a write to disk failed.
	Failed func(error)
}

// Ledger is one node's copy of the registers. It is safe for concurrent use.
type Ledger struct {
	store  *Store
	gossip *gossip.Gossip
	hooks  Hooks

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
	synced  atomic.Bool
	// differing passes a peer with another hash to the goroutine that syncs.
	differing chan string
	syncing   chan struct{} // holds a token during a sync, so that two do not fetch the same
	wanted    wanted

	// writing is held from the reading of a version until its hooks have run. Readers
	// take only mu, and so never wait for the disk.
	writing sync.Mutex
	// committing counts the Commits under way, by key. It needs writing.
	committing map[string]int

	mu   sync.RWMutex
	tree *tree
}

// New returns the ledger in a store that was just opened. Call it before g starts.
func New(s *Store, g *gossip.Gossip, hooks Hooks) *Ledger {
	l := &Ledger{
		store: s, gossip: g, hooks: hooks, tree: newTree(),
		differing:  make(chan string, 1),
		syncing:    make(chan struct{}, 1),
		committing: map[string]int{},
		wanted:     wanted{stamps: map[string]stamp{}, queues: map[string][]stamp{}},
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	for _, record := range s.loaded {
		l.tree.set(&register{record, record.stamp()})
	}
	for _, record := range s.loaded {
		if hooks.Changed != nil {
			hooks.Changed(record)
		}
	}
	s.loaded = nil
	gossip.Handle(g, methodStore, l.serveStore)
	gossip.Handle(g, methodCommitIf, l.serveCommitIf)
	gossip.Handle(g, methodFetch, l.serveFetch)
	gossip.Handle(g, methodCompare, l.serveCompare)
	g.Replicate(replica{l})
	l.workers.Go(l.syncLoop)
	return l
}

// Close stops replication. No write or hook follows it.
func (l *Ledger) Close() {
	l.writing.Lock()
	l.wanted.mu.Lock()
	l.cancel()
	l.wanted.mu.Unlock()
	l.writing.Unlock()
	l.workers.Wait()
}

// Get returns the record that a key holds here.
func (l *Ledger) Get(key string) (Record, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if held := l.tree.registers[key]; held != nil {
		return held.Record, true
	}
	return Record{}, false
}

// Put writes a key here, if its version is still after, and spreads the record in
// the background. Otherwise it returns [ErrStale].
func (l *Ledger) Put(key string, after Version, value []byte) (Record, error) {
	return l.PutAt(key, after, after.Counter+1, value)
}

// PutAt is Put at a counter of the caller's choice, or the next if that is higher.
func (l *Ledger) PutAt(key string, after Version, counter uint64, value []byte) (Record, error) {
	record := Record{Key: key, Version: Version{max(counter, after.Counter+1), l.gossip.Name()}, Value: bytes.Clone(value)}
	l.writing.Lock()
	defer l.writing.Unlock()
	if held, _ := l.Get(key); held.Version != after {
		return Record{}, ErrStale
	}
	won, err := l.apply([]Record{record})
	if err != nil {
		return Record{}, err
	}
	l.gossip.Announce(won[0].stamp.encode())
	return record, nil
}

// Merge keeps those of the records that are newer than the ones held, and passes
// them on.
func (l *Ledger) Merge(records ...Record) error {
	won, err := l.merge(records)
	l.relay(won)
	return err
}

func (l *Ledger) merge(records []Record) ([]*register, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.apply(records)
}

// apply puts the winners among the records on disk, then in memory, and returns
// them. It needs l.writing, under which the tree may be read.
func (l *Ledger) apply(records []Record) ([]*register, error) {
	if l.ctx.Err() != nil {
		return nil, ErrClosed
	}
	won, err := l.winners(records)
	if err != nil || len(won) == 0 {
		return nil, err
	}
	encoded := make(map[string][]byte, len(won))
	for _, r := range won {
		encoded[r.Key] = r.encode() // Of several for one key, the last is the newest.
	}
	if err := l.store.write(recordsBucket, encoded); err != nil {
		if l.hooks.Failed != nil {
			l.hooks.Failed(err)
		}
		return nil, err
	}
	for _, r := range won {
		previous, _ := l.Get(r.Key)
		l.mu.Lock()
		l.tree.set(r)
		l.mu.Unlock()
		// A commit that is still under way here has not lost: it writes again, higher up.
		retried := l.committing[r.Key] > 0 && previous.Version.Writer == l.gossip.Name()
		if l.hooks.Lost != nil && !retried && !r.saw(previous) {
			l.hooks.Lost(r.Record, previous)
		}
		if l.hooks.Changed != nil {
			l.hooks.Changed(r.Record)
		}
	}
	return won, nil
}

// winners returns each record that is newer than what is held and what precedes it.
func (l *Ledger) winners(records []Record) ([]*register, error) {
	var won []*register
	ahead := map[string]stamp{}
	for _, record := range records {
		if err := record.validate(); err != nil {
			return nil, err
		}
		if s := record.stamp(); s.after(l.tree.stamp(s.key)) && s.after(ahead[s.key]) {
			won, ahead[s.key] = append(won, &register{record, s}), s
		}
	}
	return won, nil
}

// lacks reports whether a stamp is newer than the record held.
func (l *Ledger) lacks(s stamp) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return s.after(l.tree.stamp(s.key))
}
