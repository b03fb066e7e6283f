package node

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/network"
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
	a.diskFailing.Store(true)
	a.metrics.StoreFailed()
	if a.trouble.noteStoreErr(err) {
		a.cfg.Logger.Error("cannot write to the store", "error", err)
	}
}

// probeKey is written and deleted to learn whether a failing disk has recovered.
const probeKey = "probe"

// probeBytes is enough that a page which the store happens to have free does not pass for room.
const probeBytes = 256 << 10

func (a *Agent) probeDisk() {
	if !a.diskFailing.Load() {
		return
	}
	if err := cmp.Or(a.store.SetLocal(probeKey, make([]byte, probeBytes)), a.store.SetLocal(probeKey, nil)); err != nil {
		a.storeFailed(err)
		return
	}
	a.diskFailing.Store(false)
	a.cfg.Logger.Info("the store takes writes again")
}

func (a *Agent) warnings() []string {
	warnings := slices.Concat(a.trouble.warnings(), a.readiness.warnings(), a.gossip.Warnings(), a.configWarnings())
	unreached := a.host.Unreached()
	for _, name := range slices.Sorted(maps.Keys(unreached)) {
		warnings = append(warnings, fmt.Sprintf("this node cannot reach endpoint %s: %s", name, unreached[name]))
	}
	return warnings
}

// configWarnings says what of the agents' configs does not hold.
func (a *Agent) configWarnings() []string {
	_, conflicts := a.catalog.Spaces()
	return append(conflicts, network.Of(a.gossip.Members(), a.catalog).Warnings()...)
}
