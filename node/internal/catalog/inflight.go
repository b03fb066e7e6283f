package catalog

import (
	"slices"
	"time"
)

// Move is a move under way, as it concerns one node.
type Move struct {
	// Arrives and Leaves say whether it brings work to the node, and takes work from it.
	Arrives, Leaves bool
	Since           time.Time
}

// InFlight returns, by query, the moves under way that change what a node runs.
func (c *Catalog) InFlight(node string) map[string]Move {
	c.mu.RLock()
	defer c.mu.RUnlock()
	moves := map[string]Move{}
	for name := range c.moving {
		e := c.entries[name]
		if f := (Move{slices.Contains(e.Stored.Gainers(), node), slices.Contains(e.Stored.Losers(), node), e.MovedSince}); f.Arrives || f.Leaves {
			moves[name] = f
		}
	}
	return moves
}

// MovesEnded counts the moves whose end this agent has seen.
func (c *Catalog) MovesEnded() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.movesEnded
}
