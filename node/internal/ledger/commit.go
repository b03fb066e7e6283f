package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/gossip"
)

const (
	methodStore = "ledger.store"

	// wantedCopies survive the loss of any two disks.
	wantedCopies = 3
	// commitTime bounds a commit without a deadline. It outlasts the detection of a
	// crash, after which fewer copies may do.
	commitTime = 15 * time.Second
	// hedgeAfter is how long a silent node holds up a commit before the next is asked.
	hedgeAfter = time.Second
	// retryPause, at most and for each try, parts writers that keep outbidding each other.
	retryPause = 50 * time.Millisecond
)

// Commit writes a key above every version held here or by the key's rendezvous
// nodes. It returns once the record is on disk on three nodes, this one included,
// or on all that are alive, and says on how many. After an error the write may
// yet take effect.
func (l *Ledger) Commit(ctx context.Context, key string, value []byte) (rec Record, copies int, err error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, commitTime)
		defer cancel()
	}
	l.countCommit(key, 1)
	defer l.countCommit(key, -1)
	value = bytes.Clone(value)
	var later *Record
	for try := 1; ctx.Err() == nil; try++ {
		if rec, err = l.writeAbove(key, value, later); err != nil {
			return Record{}, 0, err
		}
		if copies, later, err = l.replicate(ctx, rec); err != nil {
			return Record{}, copies, err
		}
		if later == nil {
			return rec, copies, nil
		}
		select {
		case <-time.After(rand.N(time.Duration(try) * retryPause)):
		case <-ctx.Done():
		}
	}
	return Record{}, 0, fmt.Errorf("%s was not written in time; try again: %w", key, ctx.Err())
}

func (l *Ledger) countCommit(key string, change int) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.committing[key] += change; l.committing[key] == 0 {
		delete(l.committing, key)
	}
}

// writeAbove writes here, above the record held and a later one held elsewhere.
func (l *Ledger) writeAbove(key string, value []byte, later *Record) (Record, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	record := l.successor(key, value, later)
	_, err := l.apply([]Record{record})
	return record, err
}

// successor returns the record that replaces the one held, and later if that is given.
func (l *Ledger) successor(key string, value []byte, later *Record) Record {
	held, _ := l.Get(key)
	if later == nil {
		later = &held
	}
	version := Version{max(held.Version.Counter, later.Version.Counter) + 1, l.gossip.Name()}
	return Record{Key: key, Version: version, Value: value, Seen: mergeSeen([]Version{version}, held.Seen, later.Seen)}
}

// storeAnswer says that a record, or one that replaces it, is on disk; or else
// which later one is in its way.
type storeAnswer struct {
	Later *Record `codec:",omitempty"`
}

func (l *Ledger) serveStore(_ context.Context, _ string, record Record) (storeAnswer, error) {
	won, err := l.merge([]Record{record})
	if err != nil {
		return storeAnswer{}, err
	}
	if len(won) > 0 {
		l.gossip.Announce(won[0].stamp.encode())
		l.relay(won)
		return storeAnswer{}, nil
	}
	held, _ := l.Get(record.Key)
	if held.stamp() == record.stamp() {
		return storeAnswer{}, nil
	}
	held.Value = nil
	return storeAnswer{Later: &held}, nil
}

// storeResult is how one node took a record.
type storeResult struct {
	node  string
	later *Record
	err   error
}

// replicate sends a record down the key's rendezvous order, until enough nodes
// have it or one holds a later version.
func (l *Ledger) replicate(ctx context.Context, record Record) (copies int, later *Record, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan storeResult)
	hedge := time.NewTicker(hedgeAfter)
	defer hedge.Stop()
	var asked, stored []string
	var faults []error
	// prompt counts the calls that are neither answered nor overdue.
	for prompt := 0; ; {
		live := Rank(record.Key, l.gossip.LivePeers())
		missing := without(live, stored)
		needed := min(wantedCopies-1-len(stored), len(missing))
		if needed <= 0 {
			return 1 + len(stored), nil, nil
		}
		for _, node := range without(missing, asked) {
			if prompt < needed {
				asked, prompt = append(asked, node), prompt+1
				go l.storeAt(ctx, node, record, results)
			}
		}
		if len(asked) == len(stored)+len(faults) {
			return 1 + len(stored), nil, tooFewCopies(record, len(stored), needed, faults)
		}
		select {
		case result := <-results:
			switch prompt = max(prompt-1, 0); {
			case result.err != nil:
				faults = append(faults, fmt.Errorf("node %s: %w", result.node, result.err))
			case result.later != nil:
				return 0, result.later, nil
			default:
				stored = append(stored, result.node)
			}
		case <-hedge.C:
			prompt = 0
		case <-ctx.Done():
			faults = append(faults, fmt.Errorf("no answer in time: %w", ctx.Err()))
			return 1 + len(stored), nil, tooFewCopies(record, len(stored), needed, faults)
		case <-l.ctx.Done():
			return 1 + len(stored), nil, ErrClosed
		}
	}
}

func (l *Ledger) storeAt(ctx context.Context, node string, record Record, results chan<- storeResult) {
	answer, err := gossip.Call[Record, storeAnswer](ctx, l.gossip, node, methodStore, record)
	select {
	case results <- storeResult{node, answer.Later, err}:
	case <-ctx.Done():
	}
}

func tooFewCopies(record Record, stored, needed int, faults []error) error {
	return fmt.Errorf("%s is on disk on only %d of %d nodes; it may yet take effect, but try again: %w",
		record.Key, 1+stored, 1+stored+needed, errors.Join(faults...))
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
