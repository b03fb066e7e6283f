package gossip

import (
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// maxStreams bounds the sockets that messages to slow peers hold, and
	// maxPeerStreams keeps one such peer from taking them all.
	maxStreams     = 256
	maxPeerStreams = 32
)

// send tries once, without blocking: in a packet or a few, or over a stream if the
// message is long or UDP to that peer is bad.
func (g *Gossip) send(to target, message []byte) {
	if needsStream(message) || g.avoidsUDP(to) {
		g.stream(to, message, maxStreams)
	} else {
		g.sendPackets(to, message)
	}
}

func (g *Gossip) sendPackets(to target, message []byte) {
	list := g.list.Load()
	switch {
	case list == nil || g.ctx.Err() != nil:
	case len(message) <= maxPacket:
		g.logUnsent(to, list.SendToAddress(memberlist.Address{Addr: to.addr.String(), Name: to.name}, message))
	default:
		for _, fragment := range g.split(message) {
			g.sendPackets(to, fragment)
		}
	}
}

var errNoStream = errors.New("too many streams are open already")

// stream sends in the background, unless limit streams are open already.
func (g *Gossip) stream(to target, message []byte, limit int) {
	list := g.list.Load()
	if list == nil || g.ctx.Err() != nil {
		return
	}
	if !g.streams.open(to.addr, limit) {
		g.logUnsent(to, errNoStream)
		return
	}
	go func() {
		defer g.streams.close(to.addr)
		began := time.Now()
		err := list.SendReliable(&memberlist.Node{Name: to.name, Addr: to.addr.Addr().AsSlice(), Port: to.addr.Port()}, message)
		if g.logUnsent(to, err); err == nil && len(message) <= maxPacket {
			g.withPath(to, func(p *path) { p.handshake = time.Since(began) })
		}
	}()
}

func (g *Gossip) logUnsent(to target, err error) {
	if err != nil {
		g.log.Debug("cannot send", "to", to.name, "error", err)
	}
}

// streams counts those that this node has open.
type streams struct {
	mu     sync.Mutex
	total  int
	byPeer map[netip.AddrPort]int
}

func (s *streams) open(to netip.AddrPort, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total >= limit || s.byPeer[to] >= maxPeerStreams {
		return false
	}
	s.total++
	s.byPeer[to]++
	return true
}

func (s *streams) close(to netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	if s.byPeer[to]--; s.byPeer[to] == 0 {
		delete(s.byPeer, to)
	}
}
