package gossip

import (
	"bytes"
	"math/rand/v2"
	"net/netip"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// wireFormat changes when old and new agents would misread each other.
	wireFormat = 1
	// maxPacket leaves room in memberlist's 1,400 bytes for its framing and encryption.
	maxPacket = 1300
	// maxMessage is below what memberlist takes from a stream.
	maxMessage = 16 << 20
)

// kind says what follows a message's header.
type kind byte

const (
	kindEntry    kind = iota + 1 // a broadcast report
	kindNotice                   // a sender and its notice
	kindFragment                 // a part of a longer message
	kindAnswer                   // a request's id and its answer
	kindPing                     // this and the next two are requests
	kindDelta
	kindCall
	kindWorking // the id of a call that has arrived, and has no answer yet
)

// target is a node to send to.
type target struct {
	name string
	addr netip.AddrPort
}

func (p *peer) target() target { return target{p.name, p.addr} }

func targets(peers []*peer) []target {
	found := make([]target, len(peers))
	for i, p := range peers {
		found[i] = p.target()
	}
	return found
}

// request is the head of a message that wants an answer.
type request struct {
	id   uint64
	from target
}

// header starts a message. The cluster's tag keeps out what another cluster sends
// to an address that was once its own.
func (g *Gossip) header(k kind) wire.Writer {
	w := make(wire.Writer, 0, 128)
	w.Byte(wireFormat)
	w.Fixed32(g.clusterTag)
	w.Byte(byte(k))
	return w
}

// readHeader reports whether the message is one for this cluster.
func (g *Gossip) readHeader(r *wire.Reader) (kind, bool) {
	format, tag, k := r.Byte(), r.Fixed32(), kind(r.Byte())
	return k, r.Err() == nil && format == wireFormat && tag == g.clusterTag
}

// receive handles a message from a peer, without blocking or keeping the slice.
func (g *Gossip) receive(message []byte) {
	r := wire.NewReader(message)
	k, ok := g.readHeader(r)
	if !ok || g.list.Load() == nil {
		return
	}
	g.heard.Store(true)
	switch k {
	case kindEntry:
		g.mergeReports(r, true)
	case kindNotice:
		if from := r.Text(maxName); r.Err() == nil && g.replica != nil {
			g.replica.Noticed(from, r.Rest())
		}
	case kindFragment:
		if whole := g.fragments.add(r); whole != nil {
			g.receive(whole)
		}
	case kindAnswer, kindWorking:
		g.receiveAnswer(k, r)
	case kindPing, kindDelta, kindCall:
		g.receiveRequest(k, r)
	}
}

func (g *Gossip) receiveRequest(k kind, r *wire.Reader) {
	req := request{id: r.Fixed64(), from: target{r.Text(maxName), readAddr(r)}}
	if to := r.Bytes(maxName); r.Err() != nil || string(to) != g.name {
		return
	}
	g.soughtBy(req.from.addr)
	switch {
	case k == kindPing:
		g.pong(req, r)
	case !g.knowsSender(req.from):
	case k == kindDelta:
		g.send(req.from, g.answer(req, g.delta(r)))
	default:
		g.serve(req, r)
	}
}

// knowsSender reports whether a request is from a member, and not from another
// cluster that once had a node of this name here. If not, it asks for the sender's
// metadata, so that a newcomer's retry is served.
func (g *Gossip) knowsSender(from target) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.peers[from.name]
	known := p != nil && p.addr == from.addr && !p.forgotten
	if !known {
		g.unheard[identity{name: from.name}] = from.addr
	}
	return known
}

// answer is what has come back for a request.
type answer struct {
	id   uint64
	kind kind
	body []byte
}

func (g *Gossip) receiveAnswer(k kind, r *wire.Reader) {
	id := r.Fixed64()
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case g.asked[id] <- answer{id, k, bytes.Clone(r.Rest())}:
	default: // A duplicate, or nobody waits any more.
	}
}

func (g *Gossip) answer(req request, body []byte) []byte {
	w := g.header(kindAnswer)
	w.Fixed64(req.id)
	w.Raw(body)
	return w
}

// prepare returns a request, whose answers go to a channel until it is abandoned.
func (g *Gossip) prepare(to string, k kind, body []byte, answers chan<- answer) (message []byte, id uint64) {
	id = rand.Uint64()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.asked[id] = answers
	w := g.header(k)
	w.Fixed64(id)
	w.Text(g.name)
	writeAddr(&w, g.self.addr)
	w.Text(to)
	w.Raw(body)
	return w, id
}

func (g *Gossip) abandon(id uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.asked, id)
}
