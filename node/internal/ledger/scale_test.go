package ledger

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/query"
)

// placement returns about 3 kB of JSON, with as many digits as a plan has.
func placement(random *rand.Rand) (value []byte) {
	for len(value) < 3000 {
		value = fmt.Appendf(value, `{"from":"n%d","to":"n%d","share":%v},`, random.IntN(500), random.IntN(500), random.Float64())
	}
	return value
}

func scale(t *testing.T) int {
	n, err := strconv.Atoi(os.Getenv("SETTLE_GOSSIP_NODES"))
	if err != nil {
		t.Skip("set SETTLE_GOSSIP_NODES, or run make bench-gossip")
	}
	return n
}

// Each second one node writes 3 kB, and a fifth of the nodes change their metadata.
func TestScaleTrafficAndSpread(t *testing.T) {
	const seconds = 30
	n := scale(t)
	simulate(t, n, 1, func(c *cluster) {
		time.Sleep(15 * time.Second)
		random := rand.New(rand.NewPCG(1, 0))
		rates, most, all := make([]float64, n), make([]time.Duration, seconds), make([]time.Duration, seconds)
		for i, node := range c.nodes {
			rates[i] = -float64(c.net.Sent(node.name))
		}
		var writes sync.WaitGroup
		for second := range seconds {
			for i := second % 5; i < n; i += 5 {
				used := query.Resources{query.CPU: random.Float64(), query.Memory: random.Float64()}
				c.nodes[i].gossip.SetMetadata(gossip.Metadata{Node: query.Node{Load: used}, Committed: query.Usage{query.OtherPeriods: used}}, false)
			}
			writer, key, value := c.nodes[random.IntN(n)], fmt.Sprint("intent/query-", second), string(placement(random))
			writes.Go(func() {
				start := time.Now()
				c.commit(writer, key, value, 3)
				c.await(5*time.Second, (99*n+99)/100, holds(key, value))
				most[second] = time.Since(start)
				c.await(25*time.Second, n, holds(key, value))
				all[second] = time.Since(start)
			})
			time.Sleep(time.Second)
		}
		for i, node := range c.nodes {
			rates[i] = (rates[i] + float64(c.net.Sent(node.name))) / seconds / 1000
		}
		writes.Wait()
		slices.Sort(rates)
		c.Logf("%d nodes send %.1f kB/s at the median and %.1f at most; the slowest write reached 99%% in %v and all in %v",
			n, rates[n/2], rates[n-1], slices.Max(most), slices.Max(all))
		if rates[n-1] >= 20 {
			c.Error("a node sends 20 kB/s or more")
		}
	})
}

// It reports the CPU time of ten idle minutes; the figure depends on the machine.
func TestScaleIdle(t *testing.T) {
	scale(t)
	simulate(t, 5, 1, func(c *cluster) {
		random := rand.New(rand.NewPCG(1, 0))
		var last Record
		for i := range 2000 {
			last = Record{Key: fmt.Sprint("k", i), Version: Version{1, "x"}, Value: placement(random)}
			c.check(c.nodes[0].Merge(last))
		}
		time.Sleep(30 * time.Second)
		c.await(0, 5, func(n *node) bool { return replica{n.Ledger}.Hash() == replica{c.nodes[0].Ledger}.Hash() })
		cpu := func() float64 {
			var usage syscall.Rusage
			c.check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
			return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
		}
		before := cpu()
		time.Sleep(10 * time.Minute)
		c.Logf("an idle node with 2,000 registers uses %.3f%% of a core", 100*(cpu()-before)/600/5)
	})
}
