package ledger

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node/internal/gossip"
)

// node is a ledger with what it runs on.
type node struct {
	*Ledger
	name, dir string
	full      atomic.Bool
}

type cluster struct {
	*testing.T
	net   *netem.Network
	nodes []*node
	seed  []string
	lost  sync.Map // "winner>loser", by value
}

// simulate runs a test in virtual time, on n nodes up to 150 ms apart that have met.
func simulate(t *testing.T, n int, seed uint64, test func(*cluster)) {
	bubble.Test(t, func(t *testing.T) {
		c := &cluster{T: t, net: netem.New(seed)}
		c.net.SetRTT(func(a, b string) time.Duration {
			apart := math.Abs(float64(xxhash.Sum64String(a)%146) - float64(xxhash.Sum64String(b)%146))
			return time.Duration(5+apart) * time.Millisecond
		})
		defer func() {
			for _, n := range c.nodes {
				n.stop()
			}
			time.Sleep(15 * time.Second)
		}()
		for i := range n {
			c.nodes = append(c.nodes, &node{name: fmt.Sprint("n", i), dir: t.TempDir()})
		}
		c.start(c.nodes[0], nil)
		c.seed = []string{c.nodes[0].gossip.Addr()}
		var starts sync.WaitGroup
		for _, n := range c.nodes[1:] {
			starts.Go(func() { c.start(n, nil) })
			time.Sleep(20 * time.Millisecond)
		}
		starts.Wait()
		c.await(2*time.Minute, n, func(m *node) bool { return len(m.gossip.LivePeers()) == n-1 })
		test(c)
	})
}

func (c *cluster) start(n *node, saved []byte) {
	store, err := Open(n.dir, Options{NoSync: true, BeforeWrite: func() error {
		if n.full.Load() {
			return syscall.ENOSPC
		}
		return nil
	}})
	c.check(err)
	g, err := gossip.New(gossip.Config{
		Name: n.name, Transport: c.net.Reattach(n.name), Seeds: c.seed, Saved: saved, Keys: [][]byte{make([]byte, 32)},
	})
	c.check(err)
	n.Ledger = New(store, g, Hooks{Lost: func(winner, loser Record) {
		c.lost.Store(fmt.Sprintf("%s>%s", winner.Value, loser.Value), true)
	}})
	c.check(g.Start())
}

func (n *node) stop() {
	n.gossip.Shutdown()
	n.Close()
	_ = n.store.Close()
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) count(test func(*node) bool) (count int) {
	for _, n := range c.nodes {
		if test(n) {
			count++
		}
	}
	return count
}

// await waits for enough nodes to pass a test.
func (c *cluster) await(limit time.Duration, enough int, test func(*node) bool) {
	c.Helper()
	start := time.Now()
	for ; c.count(test) < enough; time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > limit {
			c.Errorf("after %v, %d nodes of %d are there", limit, c.count(test), enough)
			break
		}
	}
}

func holds(key, value string) func(*node) bool {
	return func(n *node) bool {
		record, _ := n.Get(key)
		return string(record.Value) == value
	}
}

func (c *cluster) commit(n *node, key, value string, wantCopies int) {
	c.Helper()
	_, copies, err := n.Commit(c.Context(), key, []byte(value))
	if have := c.count(holds(key, value)); err != nil || copies != wantCopies || have < copies {
		c.Errorf("Commit = %d copies, %v, and %d nodes have it; want %d", copies, err, have, wantCopies)
	}
}
