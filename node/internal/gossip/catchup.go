package gossip

import (
	"net/netip"
	"slices"
	"time"
)

// soughtFor is how long a node waits for a cluster that has shown that it knows it.
const soughtFor = 10 * time.Second

// Sources says where a node with an empty store could catch up.
type Sources struct {
	// Live names the peers that it can ask now.
	Live []string
	// Away names the members that have held queries and cannot be asked.
	Away []string
	// Unmet lists the seeds that have yet to answer.
	Unmet []string
	// Isolated says that the node has seeds, is none of them, and has met nobody.
	Isolated bool
	// Sought says that a cluster has lately called for this node by name.
	Sought bool
}

// Sources returns them as they stand.
func (g *Gossip) Sources() Sources {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := Sources{Unmet: slices.Clone(g.unmet), Sought: time.Since(g.sought) < soughtFor}
	members := g.others((*peer).hasMetadata)
	for _, p := range members {
		l := p.metadata.lineage
		switch used := l == nil || l.used; {
		case l != nil && !l.caughtUp:
		case p.state == Alive && (used || !g.lineage.used):
			s.Live = append(s.Live, p.name)
		case used:
			s.Away = append(s.Away, p.name)
		}
	}
	s.Isolated = len(members) == 0 && len(s.Unmet) > 0 && len(s.Unmet) == len(g.config.Seeds)
	return s
}

// MarkCaughtUp tells peers that they may catch up from this node. For the first
// node of a cluster that is urgent, as all others wait for it.
func (g *Gossip) MarkCaughtUp(first bool) {
	g.mu.Lock()
	if g.lineage.caughtUp = true; g.holdsQueries {
		g.pool(nil, true)
	}
	g.publishLineage(first)
	message, live := g.entryMessage(g.self), targets(g.others(isAlive))
	g.mu.Unlock()
	g.tellSmallCluster(live, message)
}

// soughtBy joins a cluster that calls for this node while it is empty and alone. A
// node that has lost its store may have no seeds, if it was the first.
func (g *Gossip) soughtBy(addr netip.AddrPort) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.started.Load() && !g.lineage.caughtUp && len(g.sorted) == 1 && time.Since(g.sought) > probeInterval {
		g.sought = time.Now()
		go func() {
			if g.join(addr) == nil {
				g.mu.Lock()
				defer g.mu.Unlock()
				g.sought = time.Time{} // The members' metadata now tells the rest.
			}
		}()
	}
}
