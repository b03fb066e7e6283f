package gossip

import (
	"maps"
	"slices"
	"time"
)

const (
	// witnesses is how many live peers are probed along with one that is said to be
	// dead. If a quarter of them are silent too, the network has split.
	witnesses = 16
	// absentProbes is how many absent members each search tries.
	absentProbes = 2
	// unheardProbes is how many nodes are asked for their metadata at a time.
	unheardProbes = 8
)

// watch decides when a peer is dead. memberlist's word alone is not enough: a node
// that was cut off comes back with news that everyone else has died.
func (g *Gossip) watch() {
	for {
		select {
		case <-g.doubts:
			g.checkDoubted()
		case <-g.ctx.Done():
			return
		}
	}
}

// doubted reports whether we hold a peer alive and memberlist does not. It needs g.mu.
func (g *Gossip) doubted(p *peer) bool { return p.state == Alive && !g.listed[p.identity] }

// checkDoubted buries the doubted peers that do not answer. In a split it buries
// the whole far side at once. memberlist would take minutes over them, one by
// one, and all that time a cut-off node would think itself in the majority.
func (g *Gossip) checkDoubted() {
	began := time.Now()
	g.mu.Lock()
	doubted := targets(g.others(g.doubted))
	trusted := targets(g.others(func(p *peer) bool { return p.state == Alive && !g.doubted(p) }))
	g.mu.Unlock()
	if len(doubted) == 0 {
		return
	}
	// The witnesses are troubled only if the first ping brings no answer.
	panel, absent := sample(trusted, witnesses), make(chan []target, 1)
	hearing := time.AfterFunc(pingGap, func() { absent <- g.probeAll(panel) })
	silent := g.probeAll(doubted)
	if hearing.Stop() { // A namesake in another cluster answers at once, and counts as silent.
		absent <- nil
	}
	if len(silent) == 0 {
		return
	}
	split := false
	if n := len(<-absent); n > 0 && 4*n >= len(panel) {
		split, silent = true, g.probeAll(append(trusted, silent...))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, node := range silent {
		p := g.peers[node.name]
		unchanged := p.addr == node.addr && p.path.answered.Before(began) && !p.since.After(began)
		if unchanged && (split || g.doubted(p)) && g.ctx.Err() == nil {
			g.setUp(p, false)
		}
	}
}

// searchAbsent probes a few members that are away. If one answers, a split has
// healed or the cluster is restarting, and it probes them all.
func (g *Gossip) searchAbsent() {
	g.mu.Lock()
	absent := targets(g.others(func(p *peer) bool { return p.state != Alive }))
	g.mu.Unlock()
	few := sample(absent, absentProbes)
	if len(g.probeAll(few)) < len(few) {
		g.probeAll(absent[len(few):])
	}
}

// askUnheard asks nodes for their metadata, where the broadcast was lost or too short.
func (g *Gossip) askUnheard() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, id := range sample(slices.Collect(maps.Keys(g.unheard)), unheardProbes) {
		to := target{id.name, g.unheard[id]}
		delete(g.unheard, id) // If this fails, an ack or a delta brings it.
		g.spawn(func() { g.probe(to) })
	}
}
