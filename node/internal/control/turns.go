package control

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/peer"
)

// turns limits the optional moves of a whole cluster. One node hands out the turns,
// since owners that each counted for themselves would all start at once.
type turns struct {
	mu    sync.Mutex
	given map[string]time.Time // by query
}

// turnLife covers the time until a move shows in the ledger.
const turnLife = 5 * time.Second

func (c *Controller) giveTurn(_ context.Context, _, name string) (bool, error) {
	underWay := c.Catalog.Moving()
	c.turns.mu.Lock()
	defer c.turns.mu.Unlock()
	maps.DeleteFunc(c.turns.given, func(name string, at time.Time) bool {
		return time.Since(at) > turnLife || c.Catalog.Entry(name).MovedSince.After(at)
	})
	for starting := range c.turns.given {
		underWay[starting] = true
	}
	if delete(underWay, name); len(underWay) >= c.MaxMoves {
		return false, nil
	}
	c.turns.given[name] = time.Now()
	return true, nil
}

// takeTurn returns an error unless a query may start a move that can wait.
func (c *Controller) takeTurn(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	given, err := peer.Turn.Call(ctx, c.gossip, c.roster().First("turns", nil), name)
	if err == nil && !given {
		return errLater
	}
	return err
}
