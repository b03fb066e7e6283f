package gossip

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/settle/settle/internal/netem"
)

// member starts a node on a host of its own, whatever its name.
func (c *cluster) member(name string, at *netem.Transport, seeds ...*Gossip) *Gossip {
	c.Helper()
	config := Config{Name: name, Transport: at, Seeds: []string{}, CaughtUp: true}
	for _, seed := range seeds {
		config.Seeds = append(config.Seeds, seed.Addr())
	}
	return c.start(config)
}

// used starts a cluster that has held queries. Its hosts are named by site and node.
func (c *cluster) used(site string, names ...string) (nodes []*Gossip) {
	c.Helper()
	for _, name := range names {
		nodes = append(nodes, c.member(name, c.net.Attach(site+name), nodes[:min(1, len(nodes))]...))
	}
	c.within(10*time.Second, site+" has met", func() bool { return allAlive(nodes, len(nodes)) })
	for _, g := range nodes {
		g.MarkUsed()
	}
	time.Sleep(3 * time.Second)
	return nodes
}

// restart runs a node again from what it saved.
func (c *cluster) restart(old *Gossip, host string, change func(*Config)) *Gossip {
	c.Helper()
	old.Shutdown()
	config := Config{Name: old.name, Transport: c.net.Reattach(host), Saved: old.Save(), Lineage: old.SaveLineage(), CaughtUp: true}
	if change != nil {
		change(&config)
	}
	return c.start(config)
}

// apart reports whether no node of one group takes one of the other for a member.
func apart(these, those []*Gossip) bool {
	sees := func(observers, others []*Gossip) bool {
		return slices.ContainsFunc(observers, func(g *Gossip) bool {
			return slices.ContainsFunc(others, func(other *Gossip) bool {
				m, _ := g.Member(other.name)
				return m.State == Alive && m.Addr == other.Addr()
			})
		})
	}
	return !sees(these, those) && !sees(those, these)
}

func TestClustersStayApartWhenAnAddressIsReused(t *testing.T) {
	for _, names := range [][]string{{"x", "y", "z"}, {"a", "b", "c"}} {
		for _, pause := range []time.Duration{0, 3 * time.Second, time.Minute} {
			t.Run(fmt.Sprint(names, pause), func(t *testing.T) {
				simulate(t, 0, wan, func(c *cluster) {
					prod, test := c.used("prod-", "a", "b", "c"), c.used("test-", names...)
					prod[0] = c.restart(prod[0], "prod-a", func(config *Config) { config.Seeds = []string{prod[2].Addr()} })
					time.Sleep(2 * time.Second)
					prod[2].Shutdown()
					time.Sleep(pause)
					test[2] = c.restart(test[2], "prod-c", nil)
					prod = prod[:2]
					// A restart makes memberlist gossip, to the reused address too.
					prod[1] = c.restart(prod[1], "prod-b", func(config *Config) { config.Seeds = []string{test[2].Addr()} })

					ctx, cancel := context.WithTimeout(c.Context(), 5*time.Second)
					defer cancel()
					if _, err := Call[int, int](ctx, prod[0], "c", "any", 0); !errors.Is(err, ErrNoAnswer) {
						c.Errorf("a call to the dead node gives %v", err)
					}
					time.Sleep(20 * time.Second)
					c.throughout(6*time.Minute, "apart and whole", func() bool { return apart(prod, test) && allAlive(prod, 2) && allAlive(test, 3) })
					if n := prod[0].listedCount.Load(); n != 2 {
						c.Errorf("memberlist has %d nodes, want 2", n)
					}
					if !warns(prod[0], "--merge-cluster") {
						c.Errorf("the warnings are %q", prod[0].Warnings())
					}
				})
			})
		}
	}
}

func TestEmptyNodeDoesNotLinkTwoClusters(t *testing.T) {
	simulate(t, 0, wan, func(c *cluster) {
		prod, test := c.used("", "a", "b"), c.used("", "x", "y")
		both := c.member("both", c.net.Attach("both"), prod[0], test[0])
		c.throughout(time.Minute, "apart", func() bool { return apart(prod, test) })
		if !allAlive(append(prod, both), 3) {
			prod, test = test, prod
		}
		if !allAlive(append(prod, both), 3) || len(test[0].Members()) != 2 {
			c.Errorf("it is with %q, and the other cluster has %d members", both.LivePeers(), len(test[0].Members()))
		}
	})
}

func TestClustersMergeWhenAsked(t *testing.T) {
	simulate(t, 0, wan, func(c *cluster) {
		prod, test := c.used("", "a", "b", "c"), c.used("", "x", "y")
		prod[0] = c.restart(prod[0], "a", func(config *Config) { config.Seeds = []string{test[0].Addr()} })
		time.Sleep(5 * time.Second)
		advice := regexp.MustCompile(`--merge-cluster (\w+)`).FindStringSubmatch(fmt.Sprint(prod[0].Warnings()))
		if advice == nil || !apart(prod, test) {
			c.Fatalf("want them apart, with advice, not %q", prod[0].Warnings())
		}
		prod[0] = c.restart(prod[0], "a", func(config *Config) { config.Seeds, config.Merge = []string{test[0].Addr()}, advice[1:] })
		c.within(20*time.Second, "merged", func() bool { return allAlive(slices.Concat(prod, test), 5) })
		if warns(test[0], `node "a"`) {
			c.Errorf("the warnings are still %q", test[0].Warnings())
		}
		prod[0] = c.restart(prod[0], "a", nil)
		time.Sleep(10 * time.Second)
		c.throughout(time.Minute, "merged for good", func() bool { return allAlive(slices.Concat(prod, test), 5) })
	})
}

func TestSplitHealsThoughTheFirstQueriesAndNewNodesCameDuringIt(t *testing.T) {
	simulate(t, 2, wan, func(c *cluster) {
		left, right := c.nodes[0], c.nodes[1]
		c.net.Partition("n1", "new1")
		c.nodes = append(c.nodes, c.member("new0", c.net.Attach("new0"), left), c.member("new1", c.net.Attach("new1"), right))
		for _, g := range c.nodes {
			g.MarkCaughtUp(true)
			g.MarkUsed()
		}
		time.Sleep(time.Minute)
		c.nodes[1] = c.restart(right, "n1", nil)
		c.net.Heal()
		c.within(30*time.Second, "healed", func() bool { return allAlive(c.nodes, 4) })
	})
}

func TestColdStartAwaitsTheLateNodes(t *testing.T) {
	simulate(t, 6, wan, func(c *cluster) {
		for _, g := range c.nodes {
			g.Leave(time.Second)
			g.Shutdown()
		}
		start := func(i int) { c.nodes[i] = c.restart(c.nodes[i], c.nodes[i].name, nil) }
		start(0)
		time.Sleep(10 * time.Minute) // It gives up on all the others.
		for i := 1; i < 5; i++ {
			start(i)
			time.Sleep(5 * time.Second)
			c.throughout(time.Minute, "n5 is awaited", func() bool { return allSee(c.nodes[:i+1], "n5", in(Restarting)) })
		}
		c.within(coldStartGrace-time.Minute, "n5 is given up", func() bool { return allSee(c.nodes[:5], "n5", in(Dead)) })
	})
}

func TestNodeThatRestartsAsAnotherDiesDoesNotTakeThatForAColdStart(t *testing.T) {
	for pause := time.Duration(0); pause < 8*time.Second; pause += time.Second {
		simulate(t, 4, wan, func(c *cluster) {
			c.nodes[3].Shutdown()
			time.Sleep(pause)
			c.nodes[2] = c.restart(c.nodes[2], "n2", nil)
			c.within(20*time.Second, "dead", func() bool { return allSee(c.nodes[:3], "n3", in(Dead)) })
		})
	}
}

func TestNodeThatRestartsAloneAwaitsNoDeadMember(t *testing.T) {
	simulate(t, 4, wan, func(c *cluster) {
		c.nodes[2].Shutdown()
		c.nodes[3].Shutdown()
		c.within(20*time.Second, "seen", func() bool { return allSee(c.nodes[:2], "n3", in(Dead)) })
		c.nodes[2] = c.restart(c.nodes[2], "n2", nil)
		time.Sleep(time.Second)
		c.throughout(time.Minute, "dead", func() bool { return allSee(c.nodes[:3], "n3", in(Dead)) })
	})
}
