package catalog

import (
	"slices"
	"time"
)

// Flight is a move under way, as it concerns one node.
type Flight struct {
	// Arrives and Leaves say whether it brings work to the node, and takes work from it.
	Arrives, Leaves bool
	Since           time.Time
}

// InFlight returns, by query, the moves under way that change what a node runs.
func (c *Catalog) InFlight(node string) map[string]Flight {
	c.mu.RLock()
	defer c.mu.RUnlock()
	flights := map[string]Flight{}
	for name := range c.moving {
		e := c.entries[name]
		if f := (Flight{slices.Contains(e.Stored.Gainers(), node), slices.Contains(e.Stored.Losers(), node), e.MovedSince}); f.Arrives || f.Leaves {
			flights[name] = f
		}
	}
	return flights
}

// MovesEnded counts the moves whose end this agent has seen.
func (c *Catalog) MovesEnded() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.movesEnded
}
