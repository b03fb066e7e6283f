package gossip

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/query"
)

const wan = 80 * time.Millisecond

func TestCrashIsSeenByAllAndByNewcomers(t *testing.T) {
	for _, n := range []int{3, 20} {
		simulate(t, n, wan, func(c *cluster) {
			time.Sleep(10 * time.Second)
			crashed, rest := c.nodes[n-1], c.nodes[:n-1]
			crashed.Shutdown()
			c.within(15*time.Second, fmt.Sprint("crash seen among ", n), func() bool { return allSee(rest, crashed.name, in(Dead)) })
			if !allSee([]*Gossip{c.start(Config{Name: "new"})}, crashed.name, in(Dead)) {
				c.Error("a newcomer does not know of the dead node")
			}
		})
	}
}

func TestSlowLossyPathsGiveSamplesAndNoDeaths(t *testing.T) {
	simulate(t, 5, 450*time.Millisecond, func(c *cluster) {
		c.net.SetJitter(0.1)
		c.net.SetLoss(0.05)
		c.throughout(2*time.Minute, "all alive", func() bool { return allAlive(c.nodes, 5) })
		if ms, _ := c.nodes[1].RTT("n2"); math.Abs(ms-450) > 45 {
			c.Errorf("RTT = %v ms, want about 450", ms)
		}
	})
}

func TestCutOffNodeSeesAllDieAtOnceAndDisturbsNobody(t *testing.T) {
	for _, cut := range []time.Duration{4 * time.Second, 9 * time.Second, time.Minute} {
		simulate(t, 12, wan, func(c *cluster) {
			time.Sleep(5 * time.Second)
			lone, rest := c.nodes[11], c.nodes[:11]
			steady := func() bool {
				return !slices.ContainsFunc(rest, func(g *Gossip) bool { return !allSee(rest, g.name, in(Alive)) })
			}
			c.net.Partition(lone.name)
			c.throughout(cut, "the lone node sees all or none", func() bool { return steady() && len(lone.LivePeers())%11 == 0 })
			if cut == time.Minute && len(lone.LivePeers()) > 0 {
				c.Error("the lone node still sees peers")
			}
			c.net.Heal()
			c.throughout(25*time.Second, "the majority is steady", steady)
			if !allAlive(c.nodes, 12) {
				c.Error("the cut has not healed")
			}
		})
	}
}

func TestOneWayCutMakesAPairUnreachable(t *testing.T) {
	simulate(t, 5, wan, func(c *cluster) {
		rtt := func() float64 { return c.nodes[1].MeasureRTTs(c.Context(), []string{"n2"})["n2"] }
		c.net.Cut("n2", "n1")
		c.within(30*time.Second, "unreachable", func() bool { return math.IsInf(rtt(), 1) })
		c.throughout(30*time.Second, "all alive", func() bool { return allAlive(c.nodes, 5) })
		c.net.Heal()
		c.within(15*time.Second, "reachable", func() bool { return rtt() == 80 })
	})
}

func TestLeaveIsAwaitedForItsGrace(t *testing.T) {
	simulate(t, 4, wan, func(c *cluster) {
		rest := c.nodes[:3]
		c.nodes[3].Leave(20 * time.Second)
		c.nodes[3].Shutdown()
		c.throughout(18*time.Second, "restarting", func() bool { return allSee(rest, "n3", in(Restarting)) })
		c.within(4*time.Second, "dead", func() bool { return allSee(rest, "n3", in(Dead)) })

		rest[0].Forget("n3")
		c.throughout(20*time.Second, "forgotten", func() bool { return len(rest[0].Members()) == 3 })
		c.start(Config{Name: "n3", Saved: c.nodes[3].Save()})
		c.within(3*time.Second, "back", func() bool { return allSee(rest, "n3", in(Alive)) })
	})
}

func TestWipedNodeReturnsOnANewAddressRightAfterACrash(t *testing.T) {
	simulate(t, 4, wan, func(c *cluster) {
		for price := 1.0; price < 5; price++ {
			c.nodes[3].Shutdown()
			c.nodes[3] = c.start(Config{Name: "n3", Metadata: Metadata{Node: query.Node{Price: price}}})
			current := func(m Member) bool {
				return m.State == Alive && m.Addr == c.nodes[3].Addr() && m.Metadata.Price == price
			}
			c.within(5*time.Second, "the new metadata wins", func() bool { return allSee(c.nodes, "n3", current) })
			c.throughout(15*time.Second, "it stays", func() bool { return allSee(c.nodes, "n3", current) })
		}
	})
}

func TestWholeClusterRestartBuriesOnlyTheMissing(t *testing.T) {
	simulate(t, 4, wan, func(c *cluster) {
		time.Sleep(10 * time.Second)
		for _, g := range c.nodes {
			g.Shutdown()
		}
		for i, old := range c.nodes[:3] {
			c.nodes[i] = c.start(Config{Name: old.name, Saved: old.Save(), Transport: c.net.Reattach(old.name)})
			if slices.ContainsFunc(c.nodes[0].Members(), in(Dead)) {
				c.Fatal("a saved member is dead at once")
			}
		}
		c.within(coldStartGrace+5*time.Second, "settled", func() bool { return allAlive(c.nodes[:3], 3) && allSee(c.nodes[:3], "n3", in(Dead)) })
	})
}

func TestStrangersAreRefused(t *testing.T) {
	simulate(t, 3, wan, func(c *cluster) {
		for want, config := range map[string]Config{
			`"n2" is taken`:      {Name: "n2"},
			`"n0" is taken`:      {Name: "n0"},
			"belongs to cluster": {Name: "x", Cluster: "other"},
		} {
			if _, err := c.try(config); err == nil || !strings.Contains(err.Error(), want) {
				c.Errorf("Start = %v, want %q", err, want)
			}
		}
		keyed := c.start(Config{Name: "y", Keys: [][]byte{make([]byte, 32)}})
		if got := fmt.Sprint(keyed.Warnings()); !strings.Contains(got, keyAdvice) {
			c.Errorf("warnings with a wrong key = %s", got)
		}
		c.throughout(15*time.Second, "undisturbed", func() bool {
			return allAlive(c.nodes, 3) && allSee(c.nodes, "n2", func(m Member) bool { return m.Addr == c.nodes[2].Addr() })
		})
		if got := c.nodes[0].Warnings(); len(got) != 4 {
			c.Errorf("the seed's warnings = %q, want 4", got)
		}
	})
}

func TestKeysRotateWithoutDowntime(t *testing.T) {
	simulate(t, 0, wan, func(c *cluster) {
		old, next := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
		for i := range 3 {
			c.nodes = append(c.nodes, c.start(Config{Name: fmt.Sprint("n", i), Keys: [][]byte{old}}))
		}
		time.Sleep(3 * time.Second)
		for _, keys := range [][][]byte{{old, next}, {next, old}, {next}} {
			for _, g := range c.nodes {
				if err := g.SetKeys(keys); err != nil {
					c.Fatal(err)
				}
				c.throughout(3*time.Second, "no fault", func() bool { return allAlive(c.nodes, 3) && len(g.Warnings()) == 0 })
			}
		}
		if late := c.start(Config{Name: "late", Keys: [][]byte{old}}); len(late.Members()) != 1 {
			c.Error("the old key still joins")
		}
	})
}

func TestMetadataSpreads(t *testing.T) {
	simulate(t, 12, wan, func(c *cluster) {
		metadata := Metadata{Node: query.Node{Labels: map[string]string{"long": strings.Repeat("x", 5000)}}}
		for i, limit := range []time.Duration{10 * time.Second, 2 * time.Second, 10 * time.Second} {
			metadata.Load = query.Resources{query.CPU: float64(i + 1)}
			c.nodes[5].SetMetadata(metadata, i == 1)
			c.within(limit, "metadata known", func() bool {
				return allSee(c.nodes, "n5", func(m Member) bool { return m.Metadata.Load[query.CPU] == float64(i+1) && len(m.Metadata.Labels) == 1 })
			})
		}
		c.nodes[5].SetMetadata(Metadata{Node: query.Node{Price: math.NaN()}}, true)
		c.throughout(3*time.Second, "no NaN", func() bool { return allSee(c.nodes, "n5", func(m Member) bool { return m.Metadata.Price == 0 }) })
	})
}

func TestCoordinatesAreUsefulWithinSeconds(t *testing.T) {
	simulate(t, 0, 0, func(c *cluster) {
		// The nodes stand on a grid of 5 by 4, 40 ms apart.
		truth := func(a, b string) float64 {
			i, j := int(a[0]-'a'), int(b[0]-'a')
			return 4 + 40*math.Hypot(float64(i%5-j%5), float64(i/5-j/5))
		}
		c.net.SetRTT(func(a, b string) time.Duration { return time.Duration(truth(a, b) * 1e6) })
		for i := range 20 {
			c.nodes = append(c.nodes, c.start(Config{Name: string(rune('a' + i))}))
		}
		time.Sleep(10 * time.Second)
		var errs []float64
		members := c.nodes[0].Members()
		for i, a := range members {
			for _, b := range members[:i] {
				errs = append(errs, math.Abs(a.Coordinate.RTT(b.Coordinate)/truth(a.Name, b.Name)-1))
			}
		}
		slices.Sort(errs)
		c.Logf("median error %.3f", errs[len(errs)/2])
		if errs[len(errs)/2] > 0.15 {
			c.Fail()
		}
	})
}

func TestSpikesAndAbsurdCoordinatesAreIgnored(t *testing.T) {
	var p path
	for _, rtt := range []time.Duration{900, 20, 21, 800, 22} {
		p.add(rtt * time.Millisecond)
	}
	if got := p.Ms(); got != 22 {
		t.Errorf("the RTT is %v, want 22", got)
	}
	v, err := newVivaldi()
	if err != nil {
		t.Fatal(err)
	}
	before, far := v.current, position{}
	far.Vec[0] = 4000
	if v.observe(far, 10); v.current != before {
		t.Errorf("moved to %v", v.current)
	}
}
