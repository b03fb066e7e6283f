package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
)

// Each node admits MaxMoves moves that bring it work, and as many that take work from it
// and can wait. Hosts count, since owners that each counted for themselves would all
// start at once.

// errQueued puts a job off until a move has ended.
var errQueued = errors.New("a node has too many moves under way")

// throttled reports whether a cause's moves count against the limit of their targets. A
// user waits for a submit, and work on a dead host has no state to carry.
func throttled(cause catalog.Cause) bool {
	return cause != catalog.Submit && cause != catalog.Return && cause != catalog.Failure
}

// canWait reports whether they count against the limit of the nodes that they leave, too.
func canWait(cause catalog.Cause) bool {
	return slices.Contains([]catalog.Cause{catalog.Drain, catalog.Gain, catalog.Joint, catalog.Rebalance}, cause)
}

// queuesToLeave reports whether every node of a need has its fill of moves leaving it
// already. It spares the queries of a drain a plan that the hosts would refuse.
func (c *Controller) queuesToLeave(n need) bool {
	return canWait(n.cause) && !slices.ContainsFunc(n.nodes, func(node string) bool {
		moves := c.Catalog.InFlight(node)
		maps.DeleteFunc(moves, func(_ string, f catalog.Move) bool { return !f.Leaves })
		return len(moves) < c.MaxMoves
	})
}

// wakeQueued ends the wait of the n tasks that have queued longest. The lock is held.
func (c *Controller) wakeQueued(n int) {
	if n == 0 {
		return
	}
	type waiter struct {
		task  *task
		cause catalog.Cause
		backoff
	}
	var queue []waiter
	now := time.Now()
	for _, t := range c.tasks {
		for cause, b := range t.backoffs {
			if !b.queuedAt.IsZero() && !t.busy && b.until.After(now) {
				queue = append(queue, waiter{t, cause, b})
			}
		}
	}
	slices.SortFunc(queue, func(a, b waiter) int { return a.queuedAt.Compare(b.queuedAt) })
	for _, w := range queue[:min(n, len(queue))] {
		w.until = now
		w.task.backoffs[w.cause] = w.backoff
	}
}

// turnLife covers the time until a move that was given its turn shows in the ledger.
const turnLife = 5 * time.Second

// giveTurn answers an owner of the first release, which limits the moves of the whole cluster.
func (c *Controller) giveTurn(_ context.Context, _, name string) (bool, error) {
	underWay := c.Catalog.Moving()
	c.mu.Lock()
	defer c.mu.Unlock()
	for starting, given := range c.turns {
		if time.Since(given) > turnLife || c.Catalog.Entry(starting).MovedSince.After(given) {
			delete(c.turns, starting)
		} else {
			underWay[starting] = true
		}
	}
	if delete(underWay, name); len(underWay) >= c.MaxMoves {
		return false, nil
	}
	c.turns[name] = time.Now()
	return true, nil
}
