package gossip

import (
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

// When a whole cluster starts again, nobody has seen the late nodes die. They are
// unseen: known only from disk. They count as restarting for as long as others keep
// coming back. A node that restarts alone learns from its peers that it is otherwise.

const (
	// coldStartGrace is how long an unseen member is awaited, after this node's start
	// and after the return of any other.
	coldStartGrace = 90 * time.Second
	// answerGrace is how long it is awaited once a peer has said that it is alive.
	answerGrace = 10 * time.Second
)

// The methods below need g.mu.

// awaitUnseen starts the wait afresh, even for members that were given up: their
// work has not moved if the nodes that are back are a majority only now.
func (g *Gossip) awaitUnseen() {
	for _, p := range g.others(func(p *peer) bool { return p.unseen }) {
		if until := time.Now().Add(coldStartGrace); p.awaited.Before(until) {
			p.awaited = until
		}
		g.restate(p)
	}
}

// writeUnseen ends a roster with the names of its unseen members. The first release
// stops at the empty name before them.
func (g *Gossip) writeUnseen(w *wire.Writer) {
	w.Text("")
	for _, p := range g.others(func(p *peer) bool { return p.unseen }) {
		w.Text(p.name)
	}
}

// mergeRoster takes in the roster of a join. Of a member that this node has not seen
// itself, the peer's word holds.
func (g *Gossip) mergeRoster(r *wire.Reader) {
	var absent []report
	for r.More() && !r.Skip(0) {
		e := readReport(r)
		if r.Err() != nil {
			return
		}
		if p := g.peers[e.name]; p == nil || p.unseen {
			if e.state == Alive {
				e.grace = answerGrace
			}
			absent = append(absent, e)
		}
		g.merge(&e, false)
	}
	unseen := map[string]bool{}
	for r.More() {
		unseen[r.Text(maxName)] = true
	}
	for _, e := range absent {
		if p := g.peers[e.name]; p != nil && p.state != Alive && p.run == e.run {
			if p.unseen = unseen[e.name]; !p.unseen {
				p.awaited = time.Now().Add(e.grace)
				g.restate(p)
			}
		}
	}
}
