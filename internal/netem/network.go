// Package netem emulates a network for memberlist, in memory: delay, jitter,
// loss, cuts and partitions. It runs in real time and under testing/synctest.
package netem

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// port is the port of every emulated address.
const port = 7946

// Network joins named hosts. Its methods are safe for concurrent use, and take
// effect at once.
type Network struct {
	mu      sync.Mutex
	random  *rand.Rand
	rtt     func(from, to string) time.Duration
	jitter  float64
	loss    float64
	udpLoss func(from, to string, bytes int) float64
	cuts    map[link]bool
	// sides numbers the side of a partition that a host is on; 0 is the rest.
	sides    map[string]int
	lastSide int
	lastIP   netip.Addr
	addrs    map[string]netip.AddrPort // each host's latest address
	attached map[netip.AddrPort]*Transport
	sent     map[string]int64
}

type link struct{ from, to string }

// New returns a perfect network with an RTT of 1 ms. The seed decides jitter and
// loss.
func New(seed uint64) *Network {
	return &Network{
		random:   rand.New(rand.NewPCG(seed, 0)),
		rtt:      func(string, string) time.Duration { return time.Millisecond },
		cuts:     map[link]bool{},
		sides:    map[string]int{},
		lastIP:   netip.AddrFrom4([4]byte{127, 1, 0, 0}),
		addrs:    map[string]netip.AddrPort{},
		attached: map[netip.AddrPort]*Transport{},
		sent:     map[string]int64{},
	}
}

// SetRTT sets the round-trip times, by host name; a packet takes half. rtt must
// not call the network.
func (n *Network) SetRTT(rtt func(from, to string) time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rtt = rtt
}

// SetJitter varies each delay evenly by up to this part of it, either way.
func (n *Network) SetJitter(part float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.jitter = part
}

// SetLoss drops this part of all packets. Streams lose nothing, but stall for a
// retransmission as often.
func (n *Network) SetLoss(part float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.loss = part
}

// SetUDPLoss drops a further part of the packets, by their hosts and size, and
// leaves streams alone. loss may be nil, and must not call the network.
func (n *Network) SetUDPLoss(loss func(from, to string, bytes int) float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.udpLoss = loss
}

func (n *Network) dropsUDP(l link, bytes int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.udpLoss != nil && n.random.Float64() < n.udpLoss(l.from, l.to, bytes)
}

// Cut blocks what one host sends to another, in that direction only.
func (n *Network) Cut(from, to string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cuts[link{from, to}] = true
}

// Partition puts the hosts on a side of their own, cut off from all others.
func (n *Network) Partition(hosts ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lastSide++
	for _, host := range hosts {
		n.sides[host] = n.lastSide
	}
}

// Heal undoes every cut and partition. Stalled streams go on.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cuts)
	clear(n.sides)
}

// Sent returns the bytes that a host has sent, over all its attachments, with
// the IP, UDP and TCP headers that a real network would add.
func (n *Network) Sent(host string) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.sent[host]
}

// Attach gives the host a transport on a fresh address.
func (n *Network) Attach(name string) *Transport {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lastIP = n.lastIP.Next()
	n.addrs[name] = netip.AddrPortFrom(n.lastIP, port)
	return n.attach(name)
}

// Reattach gives the host a transport on its latest address, and shuts down the
// one that was there. A new host gets a fresh address.
func (n *Network) Reattach(name string) *Transport {
	n.mu.Lock()
	addr, known := n.addrs[name]
	if !known {
		n.mu.Unlock()
		return n.Attach(name)
	}
	previous := n.attached[addr]
	next := n.attach(name)
	n.mu.Unlock()
	if previous != nil {
		_ = previous.Shutdown() // It never fails.
	}
	return next
}

func (n *Network) attach(name string) *Transport {
	t := newTransport(n, name, n.addrs[name])
	n.attached[t.addr] = t
	return t
}

// listener returns the latest transport on an address, running or not, or nil.
func (n *Network) listener(addr string) *Transport {
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.attached[parsed]
}

// blocked reports whether a cut or partition is in the way of any of the links.
func (n *Network) blocked(links ...link) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.ContainsFunc(links, func(l link) bool {
		return n.cuts[l] || n.sides[l.from] != n.sides[l.to]
	})
}

// transmit counts bytes as sent, and draws their fate.
func (n *Network) transmit(l link, bytes int) (delay time.Duration, lost bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sent[l.from] += int64(bytes)
	scale := 1 + n.jitter*(2*n.random.Float64()-1)
	return time.Duration(scale * float64(n.rtt(l.from, l.to)) / 2), n.random.Float64() < n.loss
}
