package gossip

import (
	"fmt"

	"github.com/settle/settle/node/internal/gossip/wire"
)

// Save returns the roster and this node's coordinate, for [Config.Saved].
func (g *Gossip) Save() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.header(kindEntry)
	w.Uint(g.self.generation)
	g.self.position.write(&w)
	for _, p := range g.sorted {
		switch {
		case p.forgotten:
			w.Bool(true)
			w.Text(p.name)
		case p != g.self && p.hasMetadata():
			w.Bool(false)
			p.report(true).write(&w)
		}
	}
	return w
}

// restore takes in what Save returned. All of it can be learnt again, so what is
// unreadable costs only a warning.
func (g *Gossip) restore(saved []byte) {
	r := wire.NewReader(saved)
	_, ours := g.readHeader(r)
	generation, at := r.Uint(), readPosition(r)
	if r.Require(ours && generation < maxGeneration-1); r.Err() == nil {
		g.self.generation, g.self.position = generation+1, at
		g.vivaldi.moveTo(at)
	}
	for r.More() {
		if r.Bool() {
			if name := r.Text(maxName); r.Err() == nil && name != g.name {
				g.peer(name).forgotten = true
			}
		} else if e := readReport(r); r.Err() == nil && e.name != g.name {
			e.state, e.grace = Restarting, max(e.grace, coldStartGrace)
			if g.merge(&e, false); g.peers[e.name] != nil {
				g.peers[e.name].unseen = true
			}
		}
	}
	if r.Err() != nil {
		g.warnings.add(fmt.Sprintf("ignored the saved roster: it is damaged, or not of cluster %q in format %d", g.config.Cluster, wireFormat))
	}
}
