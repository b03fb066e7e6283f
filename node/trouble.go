package node

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/ledger"
)

// storeWarningLife is how long after a failed write the status warns of it.
const storeWarningLife = time.Minute

// trouble collects what has gone wrong, from places that may not block.
type trouble struct {
	mu         sync.Mutex
	storeErr   error
	storeErrAt time.Time
	losses     []loss
}

// loss is a write that gave way to one that had not seen it.
type loss struct{ winner, loser ledger.Record }

func (t *trouble) addLoss(winner, loser ledger.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.losses = append(t.losses, loss{winner, loser})
}

func (t *trouble) takeLosses() []loss {
	t.mu.Lock()
	defer t.mu.Unlock()
	losses := t.losses
	t.losses = nil
	return losses
}

// noteStoreErr records a failed write, and reports whether it is the first in a while.
func (t *trouble) noteStoreErr(err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := time.Since(t.storeErrAt) > storeWarningLife
	t.storeErr, t.storeErrAt = err, time.Now()
	return first
}

func (t *trouble) warnings() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.storeErrAt) > storeWarningLife {
		return nil
	}
	return []string{fmt.Sprintf("this node acknowledges and grants nothing while its disk fails: %v", t.storeErr)}
}

func (a *Agent) storeFailed(err error) {
	a.metrics.StoreFailed()
	if a.trouble.noteStoreErr(err) {
		a.cfg.Logger.Error("cannot write to the store", "error", err)
	}
}

func (a *Agent) warnings() []string {
	_, conflicts := a.catalog.Spaces()
	return slices.Concat(a.trouble.warnings(), a.gossip.Warnings(), conflicts)
}
