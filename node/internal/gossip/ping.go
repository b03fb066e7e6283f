package gossip

import (
	"sync"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// A probe sends up to probePings pings, pingGap apart, and waits probeTime in all:
	// enough for some loss on the slowest path.
	probePings = 4
	pingGap    = 350 * time.Millisecond
	probeTime  = 1750 * time.Millisecond
	// maxAck keeps a large card from making memberlist's acks too long for a packet.
	maxAck = 900
)

// ack returns what this node says in answer to a ping: the replica's hash, its
// very latest coordinate, and its entry as far as that fits into limit bytes.
func (g *Gossip) ack(withProfile bool, limit int) []byte {
	var hash uint64
	if g.replica != nil {
		hash = g.replica.Hash()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.header(kindAnswer)
	w.Fixed64(g.self.run)
	w.Fixed64(hash)
	g.vivaldi.current.write(&w)
	if len(g.self.status) < limit {
		g.self.report(withProfile).write(&w)
	}
	return w
}

// pong answers a ping of our own kind, which says what its sender holds of us.
// memberlist's Ping would bring back only the time.
func (g *Gossip) pong(r *wire.Reader) []byte {
	key, seq := r.Fixed32(), r.Uint()
	g.mu.Lock()
	lacksProfile := key != g.self.digestKey() || seq < g.self.profileSeq
	g.mu.Unlock()
	return g.ack(lacksProfile, maxMessage)
}

// acked takes in the answer to a direct ping, of either kind.
func (g *Gossip) acked(name string, rtt time.Duration, ack []byte) {
	r := wire.NewReader(ack)
	_, ours := g.readHeader(r)
	run, hash, at := r.Fixed64(), r.Fixed64(), readPosition(r)
	if !ours || r.Err() != nil {
		return
	}
	g.mergeReports(r, false)
	g.mu.Lock()
	p := g.peers[name]
	current := p != nil && p != g.self && p.run == run
	if current {
		p.path.add(rtt)
		g.vivaldi.observe(at, milliseconds(p.path.filtered()))
		g.setUp(p, true)
	}
	g.mu.Unlock()
	if current && g.replica != nil {
		g.replica.Acked(name, hash)
	}
}

// probe pings a node until it answers, and reports whether it did.
func (g *Gossip) probe(to target) bool {
	var held wire.Writer
	g.mu.Lock()
	if p := g.peers[to.name]; p != nil {
		held.Fixed32(p.digestKey())
		held.Uint(p.seq)
	}
	g.mu.Unlock()

	// Each ping has its own id, so that a late answer is timed from the right one.
	var answers [probePings]<-chan []byte
	var sent [probePings]time.Time
	for i := range probePings {
		sent[i] = time.Now()
		answer, done := g.ask(to, kindPing, held)
		defer done()
		answers[i] = answer
		wait := pingGap
		if i == probePings-1 {
			wait = probeTime - (probePings-1)*pingGap
		}
		if which, ack := g.firstAnswer(answers, wait); which >= 0 {
			g.acked(to.name, time.Since(sent[which]), ack)
			return true
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.peers[to.name]; p != nil && p.addr == to.addr && p.path.answered.Before(sent[0]) {
		p.path.miss()
	}
	return false
}

// firstAnswer returns which of the pings was answered in time, or -1.
func (g *Gossip) firstAnswer(answers [probePings]<-chan []byte, wait time.Duration) (which int, ack []byte) {
	select {
	case ack = <-answers[0]:
		return 0, ack
	case ack = <-answers[1]:
		return 1, ack
	case ack = <-answers[2]:
		return 2, ack
	case ack = <-answers[3]:
		return 3, ack
	case <-time.After(wait):
	case <-g.ctx.Done():
	}
	return -1, nil
}

// probeAll probes in parallel, and returns the nodes that did not answer.
func (g *Gossip) probeAll(nodes []target) (silent []target) {
	answered := make([]bool, len(nodes))
	var probes sync.WaitGroup
	for i, node := range nodes {
		probes.Go(func() { answered[i] = g.probe(node) })
	}
	probes.Wait()
	for i, node := range nodes {
		if !answered[i] {
			silent = append(silent, node)
		}
	}
	return silent
}
