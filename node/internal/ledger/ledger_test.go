package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestPutComparesAndSpreadsAtOnce(t *testing.T) {
	simulate(t, 8, 1, func(c *cluster) {
		_, err := c.nodes[3].Put("k", Version{}, []byte("a"))
		c.check(err)
		c.await(300*time.Millisecond, 8, holds("k", "a"))
		if _, err := c.nodes[4].Put("k", Version{}, []byte("b")); !errors.Is(err, ErrStale) {
			c.Errorf("Put after an old version = %v", err)
		}
		large := strings.Repeat("0123456789", 300_000)
		c.commit(c.nodes[4], "k", large, 3)
		c.await(3*time.Second, 8, holds("k", large))
	})
}

func TestCommitPassesOverCrashedNodesButNeverLies(t *testing.T) {
	simulate(t, 5, 1, func(c *cluster) {
		first := Rank("k", c.nodes[0].gossip.LivePeers())[0]
		c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == first })].stop()
		c.commit(c.nodes[0], "k", "a", 3)
		for _, n := range c.nodes[1:] {
			n.full.Store(true)
		}
		if _, _, err := c.nodes[0].Commit(c.Context(), "k", []byte("b")); err == nil || !strings.Contains(err.Error(), "no space") {
			c.Errorf("Commit with full disks around = %v", err)
		}
		c.nodes[0].full.Store(true)
		if _, _, err := c.nodes[0].Commit(c.Context(), "k", []byte("c")); !errors.Is(err, syscall.ENOSPC) || holds("k", "c")(c.nodes[0]) {
			c.Errorf("Commit on a full disk = %v", err)
		}
		for _, n := range c.nodes {
			n.full.Store(false)
		}
		c.await(20*time.Second, 4, holds("k", "b"))
	})
}

func TestCommitRisesAboveWhatItsNodeMissed(t *testing.T) {
	simulate(t, 4, 1, func(c *cluster) {
		c.nodes[0].full.Store(true)
		for _, value := range []string{"a", "b", "c"} {
			c.commit(c.nodes[1], "k", value, 3)
		}
		c.nodes[0].full.Store(false)
		c.commit(c.nodes[0], "k", "d", 3)
		c.await(time.Second, 4, holds("k", "d"))
		c.lost.Range(func(pair, _ any) bool {
			c.Errorf("%s reported of writes in sequence", pair)
			return true
		})
	})
}

func TestCommitsAcrossAPartitionNameTheLoser(t *testing.T) {
	simulate(t, 5, 1, func(c *cluster) {
		c.net.Partition("n3", "n4")
		time.Sleep(30 * time.Second)
		c.commit(c.nodes[4], "k", "minor", 2)
		c.commit(c.nodes[0], "k", "first", 3)
		c.commit(c.nodes[0], "k", "major", 3)
		c.net.Heal()
		c.await(15*time.Second, 5, holds("k", "major"))
		if _, told := c.lost.Load("major>minor"); !told {
			c.Error("the loser was not named")
		}
	})
}

func TestEqualVersionsConverge(t *testing.T) {
	simulate(t, 3, 1, func(c *cluster) {
		for _, n := range c.nodes {
			c.check(n.Merge(Record{Key: "k", Version: Version{1, "wiped"}, Value: []byte(n.name)}))
		}
		time.Sleep(5 * time.Second)
		record, _ := c.nodes[0].Get("k")
		c.await(0, 3, holds("k", string(record.Value)))
	})
}

func TestConvergesThroughLossPartitionsAndRestarts(t *testing.T) {
	seeds := uint64(1)
	if os.Getenv("SETTLE_GOSSIP_NODES") != "" {
		seeds = 20
	}
	for seed := range seeds {
		simulate(t, 7, seed, func(c *cluster) {
			random := rand.New(rand.NewPCG(seed, 0))
			newest := map[string]Record{}
			c.net.SetLoss(0.1)
			for i := range 80 {
				n, key := c.nodes[random.IntN(7)], fmt.Sprint("k", random.IntN(20))
				switch random.IntN(12) {
				case 0:
					c.net.Partition(n.name, c.nodes[random.IntN(7)].name)
				case 1:
					c.net.Heal()
				case 2:
					n.stop()
					c.start(n, n.gossip.Save())
				default:
					held, _ := n.Get(key)
					record, err := n.Put(key, held.Version, fmt.Append(nil, i))
					if err == nil && record.Version.Compare(newest[key].Version) > 0 {
						newest[key] = record
					}
				}
				time.Sleep(time.Second)
			}
			c.net.Heal()
			for key, record := range newest {
				c.await(time.Minute, 7, holds(key, string(record.Value)))
			}
		})
	}
}

func TestSyncCostFollowsTheDifference(t *testing.T) {
	simulate(t, 2, 1, func(c *cluster) {
		a, b := c.nodes[0], c.nodes[1]
		var records []Record
		for i := range 2000 {
			records = append(records, Record{Key: fmt.Sprint("k", i), Version: Version{1, "x"}, Value: []byte("v")})
		}
		_, err := a.merge(records)
		c.check(err)
		time.Sleep(20 * time.Second)
		c.await(0, 2, func(n *node) bool { return n.Synced() && replica{n.Ledger}.Hash() == replica{a.Ledger}.Hash() })
		_, err = a.merge([]Record{{Key: "k7", Version: Version{2, "x"}, Value: []byte("w")}})
		c.check(err)
		before := c.net.Sent(a.name)
		c.check(b.sync(a.name))
		if sent := c.net.Sent(a.name) - before; sent > 3000 || !holds("k7", "w")(b) {
			c.Errorf("one difference in 2,000 took %d bytes, or was missed", sent)
		}
	})
}

func TestRankKeepsItsOrderAsNamesGo(t *testing.T) {
	names, firsts := []string{"a", "b", "c", "d"}, map[string]int{}
	for i := range 1000 {
		all := Rank(fmt.Sprint(i), names)
		firsts[all[0]]++
		if got := Rank(fmt.Sprint(i), names[1:]); !slices.Equal(got, without(all, names[:1])) {
			t.Fatalf("%v without a is %v", all, got)
		}
	}
	for _, name := range names {
		if firsts[name] < 200 {
			t.Errorf("uneven: %v", firsts)
		}
	}
}
