package gossip

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/internal/netem"
)

// startEchoing adds nodes that answer the method "echo".
func (c *cluster) startEchoing(n int) {
	for i := range n {
		config := Config{Name: fmt.Sprint("n", i), Transport: c.net.Attach(fmt.Sprint("n", i))}
		if i > 0 {
			config.Seeds = []string{c.nodes[0].Addr()}
		}
		g, err := New(config)
		if err != nil {
			c.Fatal(err)
		}
		Handle(g, "echo", func(_ context.Context, _ string, e echo) (echo, error) { return e, nil })
		Handle(g, "slow", func(_ context.Context, _ string, e echo) (echo, error) {
			time.Sleep(5 * time.Second)
			return e, nil
		})
		c.Cleanup(g.Shutdown)
		if err := g.Start(); err != nil {
			c.Fatal(err)
		}
		c.nodes = append(c.nodes, g)
	}
	c.within(20*time.Second, "all have met", func() bool { return allAlive(c.nodes, n) })
}

// echoes makes calls of several sizes between two nodes, both ways.
func (c *cluster) echoes(a, b *Gossip, limit time.Duration) {
	c.Helper()
	for _, size := range []int{10, 1000, 10_000} {
		for from, to := range map[*Gossip]string{a: b.name, b: a.name} {
			sent := echo{Data: make([]byte, size)}
			_, _ = rand.Read(sent.Data)
			ctx, cancel := context.WithTimeout(c.Context(), limit)
			got, err := Call[echo, echo](ctx, from, to, "echo", sent)
			if cancel(); err != nil || !bytes.Equal(got.Data, sent.Data) {
				c.Fatalf("%d bytes from %s: %v", size, from.name, err)
			}
		}
	}
}

func warns(g *Gossip, text string) bool { return strings.Contains(fmt.Sprint(g.Warnings()), text) }

func TestCallsGetThroughBadUDP(t *testing.T) {
	for name, fault := range map[string]struct {
		in, out float64 // the loss to and from n3
		above   int     // in packets of more bytes than this
		warning string  // at n0
	}{
		"deaf":        {in: 1, warning: "UDP from this node does not reach n3;"},
		"mute":        {out: 1, warning: "UDP from n3 does not reach this node"},
		"no UDP":      {in: 1, out: 1, warning: "no UDP passes between this node and n3;"},
		"a small MTU": {in: 1, out: 1, above: 900, warning: "large UDP packets are lost between this node and n3;"},
		"one-way MTU": {out: 1, above: 1250, warning: "large UDP packets are lost between this node and n3;"},
		"heavy loss":  {in: 0.6, out: 0.6, warning: "many UDP packets are lost between this node and n3;"},
	} {
		for _, fromStart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " from the start ", fromStart), func(t *testing.T) {
				simulate(t, 0, wan, func(c *cluster) {
					loss := func(from, to string, size int) float64 {
						switch {
						case size > fault.above && to == "n3":
							return fault.in
						case size > fault.above && from == "n3":
							return fault.out
						}
						return 0
					}
					if fromStart {
						c.net.SetUDPLoss(loss)
					}
					c.startEchoing(4)
					c.net.SetUDPLoss(loss)
					near, far := c.nodes[0], c.nodes[3]
					c.echoes(near, far, 3*time.Second) // before any diagnosis
					c.within(2*time.Minute, "a warning", func() bool { c.echoes(near, far, 3*time.Second); return warns(near, fault.warning) })
					c.throughout(time.Minute, "all alive", func() bool { return allAlive(c.nodes, 4) })
					c.echoes(near, far, 1500*time.Millisecond)
					if ms := near.MeasureRTTs(c.Context(), []string{"n3"})["n3"]; math.Abs(ms-80) > 1 {
						c.Errorf("RTT = %v ms, want 80", ms)
					}

					c.net.SetUDPLoss(nil)
					c.within(time.Minute, "no warning", func() bool { return len(near.Warnings())+len(far.Warnings()) == 0 })
					c.echoes(near, far, wan+step)

					c.net.SetUDPLoss(loss)
					far.Shutdown()
					c.within(20*time.Second, "a crash is still seen", func() bool { return allSee(c.nodes[:3], "n3", in(Dead)) })
				})
			})
		}
	}
}

func TestCutsAndSlowHandlersAreNotBlamedOnUDP(t *testing.T) {
	simulate(t, 0, wan, func(c *cluster) {
		c.startEchoing(4)
		if _, err := Call[echo, echo](c.Context(), c.nodes[0], "n1", "slow", echo{}); err != nil {
			c.Fatal(err)
		}
		c.nodes[0].withPath(c.nodes[1].self.target(), func(p *path) {
			if p.handshake > 0 {
				c.Error("a slow handler made its caller open a stream")
			}
		})
		for cut := time.Second; cut < 12*time.Second; cut += 700 * time.Millisecond {
			c.net.Partition("n3")
			time.Sleep(cut)
			c.net.Heal()
			c.throughout(15*time.Second, "no warning", func() bool { return !warns(c.nodes[0], "UDP") && !warns(c.nodes[3], "UDP") })
		}
	})
}

// stalling is a transport whose streams to one address are never read.
type stalling struct {
	*netem.Transport
	stalled string
}

func (s stalling) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	if addr != s.stalled {
		return s.Transport.DialTimeout(addr, timeout)
	}
	near, _ := net.Pipe()
	return near, nil
}

func TestStalledPeerHoldsFewStreamsAndNotForLong(t *testing.T) {
	simulate(t, 0, wan, func(c *cluster) {
		c.startEchoing(2)
		g := c.start(Config{Name: "sender", Transport: stalling{c.net.Attach("sender"), c.nodes[1].Addr()}})
		time.Sleep(time.Second)
		stalled, _, _ := g.locate("n1")
		for range 2 * maxStreams {
			g.send(stalled, make([]byte, 100_000))
		}
		sent := echo{Data: make([]byte, 100_000)}
		_, _ = rand.Read(sent.Data)
		ctx, cancel := context.WithTimeout(c.Context(), time.Second)
		defer cancel()
		if _, err := Call[echo, echo](ctx, g, "n0", "echo", sent); err != nil {
			c.Errorf("a call to another peer: %v", err)
		}
		c.within(streamTime, "the streams are closed", func() bool {
			g.streams.mu.Lock()
			defer g.streams.mu.Unlock()
			return g.streams.total == 0
		})
	})
}

// misadvertising is a transport that tells peers an address where nothing listens.
type misadvertising struct{ *netem.Transport }

func (misadvertising) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return net.IPv4(127, 9, 9, 9), 1, nil
}

func TestWrongAdvertisedAddressIsNamedOnBothSides(t *testing.T) {
	simulate(t, 2, wan, func(c *cluster) {
		g := c.start(Config{Name: "lost", Transport: misadvertising{c.net.Attach("lost")}})
		c.within(20*time.Second, "both warn", func() bool {
			return warns(g, "127.9.9.9:1") && warns(g, "--advertise") && warns(c.nodes[0], `"lost"`) && warns(c.nodes[0], "--advertise")
		})
		c.throughout(time.Minute, "the firewall's UDP rule is not blamed", func() bool { return !warns(g, "for UDP") && !warns(c.nodes[0], "for UDP") })
	})
}

func TestUnreachableAddressesAreNotAdvertised(t *testing.T) {
	for _, address := range []string{"0.0.0.0", "0.0.0.0:1", "[::]:1", "::", "[::ffff:0.0.0.0]:1", ":1", "127.0.0.1:0", "224.0.0.1:1", "255.255.255.255:1"} {
		g, err := New(Config{Name: "a", Bind: "127.0.0.1:0", Advertise: address})
		if err == nil {
			err = g.Start()
			g.Shutdown()
		}
		if err == nil || !strings.Contains(err.Error(), "cannot advertise") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
