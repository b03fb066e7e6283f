package gossip

import (
	"fmt"
	"testing"
	"time"

	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/query"
)

// cluster is a set of nodes n0, n1, ... on an emulated network.
type cluster struct {
	*testing.T
	net   *netem.Network
	nodes []*Gossip
}

// simulate runs a test in virtual time, on n nodes that have met.
func simulate(t *testing.T, n int, rtt time.Duration, test func(*cluster)) {
	bubble.Test(t, func(t *testing.T) {
		c := &cluster{T: t, net: netem.New(1)}
		t.Cleanup(func() { time.Sleep(15 * time.Second) })
		c.net.SetRTT(func(_, _ string) time.Duration { return rtt })
		for i := range n {
			c.nodes = append(c.nodes, c.start(Config{Name: fmt.Sprint("n", i)}))
		}
		c.within(10*time.Second, "all have met", func() bool { return allAlive(c.nodes, n) })
		test(c)
	})
}

// try starts a node, by default on a fresh address and with the first as its seed.
func (c *cluster) try(config Config) (*Gossip, error) {
	if config.Transport == nil {
		config.Transport = c.net.Attach(config.Name)
	}
	if config.Seeds == nil && config.Saved == nil && len(c.nodes) > 0 {
		config.Seeds = []string{c.nodes[0].Addr()}
	}
	config.Metadata.Capacity = query.Resources{query.CPU: 4}
	g, err := New(config)
	if err != nil {
		return nil, err
	}
	c.Cleanup(g.Shutdown)
	return g, g.Start()
}

func (c *cluster) start(config Config) *Gossip {
	c.Helper()
	g, err := c.try(config)
	if err != nil {
		c.Fatal(err)
	}
	return g
}

const step = 50 * time.Millisecond

func (c *cluster) within(limit time.Duration, what string, holds func() bool) {
	c.Helper()
	start := time.Now()
	for ; !holds(); time.Sleep(step) {
		if time.Since(start) > limit {
			c.Fatalf("not within %v: %s", limit, what)
		}
	}
	c.Logf("%s after %v", what, time.Since(start))
}

func (c *cluster) throughout(d time.Duration, what string, holds func() bool) {
	c.Helper()
	for start := time.Now(); time.Since(start) < d; time.Sleep(step) {
		if !holds() {
			c.Fatalf("broken after %v: %s", time.Since(start), what)
		}
	}
}

func allAlive(nodes []*Gossip, n int) bool {
	for _, g := range nodes {
		if len(g.LivePeers()) != n-1 {
			return false
		}
	}
	return true
}

func allSee(nodes []*Gossip, name string, test func(Member) bool) bool {
	for _, g := range nodes {
		if m, known := g.Member(name); !known || !test(m) {
			return false
		}
	}
	return true
}

func in(state State) func(Member) bool { return func(m Member) bool { return m.State == state } }
