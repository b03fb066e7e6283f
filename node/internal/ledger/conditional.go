package ledger

import (
	"cmp"
	"context"

	"github.com/settle/settle/node/internal/gossip"
)

const methodCommitIf = "ledger.commit-if"

type conditionalWrite struct {
	// Held is the record that the write replaces. The arbiter may not have it yet.
	Held  Record
	Value []byte
}

type conditionalAnswer struct {
	// Record is the one written or, if Stale, the one that is in its way.
	Record Record
	Copies int
	Stale  bool
}

// CommitIf is [Ledger.Commit] if the key's version is still after, and otherwise returns
// [ErrStale]. The arbiter makes the write, so of several that name the same arbiter and
// version only one succeeds. Writes at other nodes are ordered as any others.
func (l *Ledger) CommitIf(ctx context.Context, arbiter, key string, after Version, value []byte) (rec Record, copies int, err error) {
	held, _ := l.Get(key)
	if held.Key = key; held.Version != after {
		return Record{}, 0, ErrStale
	}
	// An error's type does not survive the call.
	if err := (Record{Key: key, Version: Version{Counter: 1}, Value: value}).validate(); err != nil {
		return Record{}, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	answer, err := gossip.Call[conditionalWrite, conditionalAnswer](ctx, l.gossip, arbiter, methodCommitIf, conditionalWrite{held, value})
	if err == nil && answer.Record.Value != nil {
		err = l.Merge(answer.Record)
	}
	if answer.Stale {
		return Record{}, 0, cmp.Or(err, ErrStale)
	}
	return answer.Record, answer.Copies, err
}

func (l *Ledger) serveCommitIf(ctx context.Context, _ string, w conditionalWrite) (conditionalAnswer, error) {
	answer, err := l.writeIf(w)
	if err != nil || answer.Stale {
		return answer, err
	}
	copies, later, err := l.replicate(ctx, answer.Record)
	// What is in the way may be the next write, which this one has already led to.
	if later != nil && !later.saw(answer.Record) {
		return conditionalAnswer{Stale: true}, err
	}
	answer.Copies = max(1, copies)
	return answer, err
}

func (l *Ledger) writeIf(w conditionalWrite) (conditionalAnswer, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if held, _ := l.Get(w.Held.Key); held.Version.Compare(w.Held.Version) > 0 {
		return conditionalAnswer{Record: held, Stale: true}, nil
	}
	record := l.successor(w.Held.Key, w.Value, &w.Held)
	_, err := l.apply([]Record{record})
	return conditionalAnswer{Record: record}, err
}
