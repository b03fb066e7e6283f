package gossip

import (
	"cmp"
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
	// maxAck keeps large metadata from making memberlist's acks too long for a packet.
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

// route says how a ping and its answer travel. The first release reads none, and
// answers by UDP.
type route byte

const (
	outByTCP route = 1 << iota
	backByTCP
	// viaLargeUDP fills both packets.
	viaLargeUDP

	viaUDP route = 0
	viaTCP       = outByTCP | backByTCP
)

// sendBy sends a ping or its answer; leg is the part of the route that it travels.
func (g *Gossip) sendBy(r, leg route, to target, message []byte) {
	if r == viaLargeUDP {
		message = append(message, make([]byte, max(0, maxPacket-len(message)))...)
	}
	if r&leg != 0 || needsStream(message) {
		// Pings to the far side of a split must leave streams for calls.
		g.stream(to, message, maxStreams/2)
	} else {
		g.sendPackets(to, message)
	}
}

// pong answers a ping of our own kind, which says what its sender holds of us.
// memberlist's Ping would bring back only the time.
func (g *Gossip) pong(req request, r *wire.Reader) {
	key, seq, by := r.Fixed32(), r.Uint(), route(r.Byte())
	g.mu.Lock()
	lacksProfile := key != g.self.digestKey() || seq < g.self.profileSeq
	g.mu.Unlock()
	g.sendBy(by, backByTCP, req.from, g.answer(req, g.ack(lacksProfile, maxMessage)))
	if by == outByTCP { // The peer has found a fault, which concerns both.
		g.suspectUDP(req.from)
	}
}

// ackHead is what comes before the entry in an ack.
type ackHead struct {
	run, hash uint64
	at        position
}

func (g *Gossip) readAck(r *wire.Reader) (head ackHead, ours bool) {
	_, ours = g.readHeader(r)
	head = ackHead{r.Fixed64(), r.Fixed64(), readPosition(r)}
	return head, ours && r.Err() == nil
}

// acked takes in the answer to a direct ping, of either kind. It reports whether
// that came from this cluster, and not from a namesake in another.
func (g *Gossip) acked(name string, rtt time.Duration, ack []byte) bool {
	r := wire.NewReader(ack)
	head, ours := g.readAck(r)
	if !ours {
		return false
	}
	if g.mergeReports(r, false); g.isForeign(identity{name, head.run}.String()) {
		return false
	}
	g.mu.Lock()
	p := g.peers[name]
	current := p != nil && p != g.self && p.run == head.run
	if current {
		p.path.add(rtt)
		g.vivaldi.observe(head.at, p.path.Ms())
		g.setUp(p, true)
	}
	g.mu.Unlock()
	if current && g.replica != nil {
		g.replica.Acked(name, head.hash)
	}
	return true
}

// pinger sends pings to one node. Each has its own id, so that a late answer is
// timed from the right one.
type pinger struct {
	g       *Gossip
	to      target
	held    wire.Writer
	answers chan answer
	sent    map[uint64]ping
}

type ping struct {
	route route
	sent  time.Time
	ack   []byte
}

func (g *Gossip) pinger(to target) *pinger {
	p := &pinger{g: g, to: to, answers: make(chan answer, 2*samplePings), sent: map[uint64]ping{}}
	g.mu.Lock()
	defer g.mu.Unlock()
	held := cmp.Or(g.peers[to.name], &peer{})
	p.held.Fixed32(held.digestKey())
	p.held.Uint(held.seq)
	return p
}

func (p *pinger) send(by route) {
	message, id := p.g.prepare(p.to.name, kindPing, append(p.held, byte(by)), p.answers)
	p.sent[id] = ping{route: by, sent: time.Now()}
	p.g.sendBy(by, outByTCP, p.to, message)
}

// await returns the next ping to be answered, if one is in time.
func (p *pinger) await(wait time.Duration) (ping, bool) {
	select {
	case a := <-p.answers:
		answered := p.sent[a.id]
		answered.ack = a.body
		return answered, true
	case <-time.After(wait):
	case <-p.g.ctx.Done():
	}
	return ping{}, false
}

func (p *pinger) close() {
	for id := range p.sent {
		p.g.abandon(id)
	}
}

// reach pings a node until it answers, by UDP or by TCP.
func (g *Gossip) reach(to target) (ping, bool) {
	routes := [probePings]route{viaUDP, viaUDP, viaTCP, viaUDP}
	if g.avoidsUDP(to) {
		routes = [probePings]route{viaTCP, viaUDP, viaUDP, viaUDP}
	}
	pings := g.pinger(to)
	defer pings.close()
	for i, by := range routes {
		wait := pingGap
		if pings.send(by); i == probePings-1 {
			wait = probeTime - (probePings-1)*pingGap
		}
		if answered, ok := pings.await(wait); ok {
			return answered, true
		}
	}
	return ping{}, false
}

// probe pings a node, takes in its answer, and reports whether there was one.
func (g *Gossip) probe(to target) bool {
	began := time.Now()
	answered, ok := g.reach(to)
	rtt := time.Since(answered.sent)
	if answered.route == viaTCP { // It took three round trips.
		g.withPath(to, func(p *path) { rtt = min(rtt, cmp.Or(p.handshake, rtt)) })
	}
	if ok = ok && g.acked(to.name, rtt, answered.ack); !ok {
		g.withPath(to, func(p *path) {
			if p.answered.Before(began) {
				p.miss()
			}
		})
	}
	if !ok || answered.route == viaTCP {
		g.suspectUDP(to)
	}
	return ok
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
