package node

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/query"
)

func (s *sim) seesDead(observer, node string) {
	s.Helper()
	s.within(2*time.Minute, fmt.Sprint(observer, " sees ", node, " dead"), func() bool {
		m, _ := s.agent(observer).gossip.Member(node)
		return m.State == gossip.Dead
	})
}

func TestCrashedHostIsReplacedAndQueriesSurviveACrashOfAll(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "c", "distribution: free, demand: {cpu: 6}"))
		s.kill("b")
		s.settlesOn(15*time.Second, "q", "work", "a c")
		epoch := s.query("q").Epoch

		s.kill("a", "c")
		s.start("c")
		if a := s.assignment("c", "q.work"); a.Epoch != epoch {
			s.Errorf("right after its start c runs %+v", a)
		}
		s.start("b", "a")
		if s.converges(); s.query("q").Epoch != epoch {
			s.Errorf("the restart moved something\n%s", s.describe())
		}
	})
}

func TestRollingRestartMovesNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5)
		s.load("a", 0.5)
		placed := s.place(pipeline("q", "a", "e", "distribution: free, demand: {cpu: 10}"))
		for i, node := range s.names {
			s.shutDown(node)
			time.Sleep(DefaultTuning().Grace - 3*time.Second)
			if i%2 == 0 {
				s.start(node)
			} else {
				s.check(s.startOn(node, s.net.Attach(node))) // on a new address
			}
			s.meet()
		}
		if time.Sleep(5 * time.Minute); s.query("q").Epoch != placed.Epoch {
			s.Fatalf("something moved\n%s", s.describe())
		}
		s.shutDown("b")
		if waited := s.settlesOn(time.Minute, "q", "work", "c d e"); waited < DefaultTuning().Grace-2*time.Second {
			s.Errorf("b was replaced after %v, within its grace", waited)
		}
	})
}

func TestCutOffSiteDisturbsNothingThatItDidNotHost(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		at := map[string]float64{}
		for i := range 36 {
			at[fmt.Sprintf("n%02d", i)] = float64(3 * i)
		}
		s.line(at)
		s.load("n35", 1)
		epochs := map[string]uint64{}
		for i := range 12 {
			name := fmt.Sprint("q", i)
			epochs[name] = s.place(parse("{name: %s, operators: [{name: w, demand: {cpu: 3}}]}", name)).Epoch
		}
		s.load("n35", 0)
		s.place(pipeline("hosted", "n35", "n34", "demand: {cpu: 1}"))

		s.net.Partition("n35")
		time.Sleep(3 * time.Minute)
		if s.assignment("n35", "hosted.work").Phase != api.Run || s.hosts("hosted", "work") == "n35" {
			s.Errorf("want n35 to run on, and the others to replace it\n%s", s.describe())
		}
		s.net.Heal()
		s.converges()
		for name, epoch := range epochs {
			if s.query(name).Epoch != epoch {
				s.Errorf("%s was disturbed\n%s", name, s.describe())
			}
		}
	})
}

func TestSmallerSideReplacesOnlyWhereTheQuerySaysSo(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.load("a", 1)
		s.place(parse("{name: holds, operators: [{name: w, demand: {cpu: 1}}]}"))
		s.place(parse("{name: replaces, on_partition: replace, operators: [{name: w, demand: {cpu: 1}}]}"))
		s.load("a", 0)
		s.kill("b")
		s.settlesOn(20*time.Second, "replaces", "w", "a")
		s.says(0, "holds", "this side sees 1 of 2 nodes")
		s.staysStill(time.Minute, "holds")

		if _, err := s.client("a").Forget(s.ctx, "a"); status(err) != http.StatusConflict {
			s.Errorf("forgetting a live node gives %v", err)
		}
		must(s.client("a").Forget(s.ctx, "b"))
		s.settlesOn(5*time.Second, "holds", "w", "a")
		s.kill("a")
		if s.start("a"); len(must(s.client("a").Nodes(s.ctx)).Nodes) != 1 {
			s.Error("the forgotten node is back after a restart")
		}
	})
}

func TestOfTwoBlindWritesOneWinsAndTheHistoryNamesTheLoser(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(parse("{name: q, operators: [{name: w}]}"))
		s.net.Partition("c")
		s.seesDead("c", "a")
		s.seesDead("c", "b")
		s.seesDead("a", "c")
		if removed := must(s.client("a").Remove(s.ctx, "q")); removed.Copies != 2 {
			s.Errorf("the delete is on %d nodes, want 2", removed.Copies)
		}
		if submitted := must(s.client("c").Submit(s.ctx, parse("{name: q, operators: [{name: v}]}"))); submitted.Copies != 1 {
			s.Errorf("the submit is on %d nodes, want 1", submitted.Copies)
		}
		s.net.Heal()
		s.converges()
		for _, node := range s.names {
			if !slices.ContainsFunc(must(s.client(node).History(s.ctx, "q")).Decisions, func(d api.Decision) bool {
				return d.Action == api.ActionSupersede && strings.HasPrefix(d.Reason, "the delete at a (version 2) lost to the submit at c")
			}) {
				s.Errorf("%s does not name the loser\n%s", node, s.describe())
			}
		}
	})
}

func TestDeletedQueryDoesNotComeBackWithANodeThatWasLongAway(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "c", "c", "demand: {cpu: 1}"))
		s.kill("c")
		s.seesDead("a", "c")
		must(s.client("a").Remove(s.ctx, "q"))
		time.Sleep(time.Hour)
		s.start("c")
		if s.converges(); s.queryAt("c", "q").State != api.Removed || len(s.assignments("c")) > 0 {
			s.Errorf("the query is back\n%s", s.describe())
		}
	})
}

func TestFullDiskAcknowledgesNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		q := pipeline("q", "a", "c", "demand: {cpu: 1}")
		for _, full := range []string{"a", "b"} {
			s.nodes[full].diskFull.Store(true)
			if _, err := s.client("a").Submit(s.ctx, q); status(err) != http.StatusServiceUnavailable || !strings.Contains(err.Error(), "no space") {
				s.Errorf("with %s's disk full a submit gives %v", full, err)
			}
			if warnings := must(s.client(full).Status(s.ctx)).Warnings; len(warnings) != 1 {
				s.Errorf("%s warns %q", full, warnings)
			}
			s.nodes[full].diskFull.Store(false)
		}
		s.place(q)
		s.converges()
	})
}

func TestNodeWithAFullDiskHoldsNothingUp(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5)
		s.nodes["b"].diskFull.Store(true)
		for i := range 10 { // enough that b would own and host some
			name := fmt.Sprint("q", i)
			must(s.client("a").Submit(s.ctx, parse("{name: %s, operators: [{name: w, demand: {cpu: 1}}]}", name)))
			s.within(3*time.Second, name+" runs", func() bool { return s.atRest(name) && s.hosts(name, "w") != "b" })
			time.Sleep(2 * time.Second)
		}
		s.nodes["b"].diskFull.Store(false)
		s.converges()
	})
}

func TestStartRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		change func(s *sim, n *simNode)
		want   string
	}{
		"a name in use":           {func(_ *sim, n *simNode) { n.Name = "b" }, `"b"`},
		"another cluster's agent": {func(s *sim, n *simNode) { n.Cluster, n.DataDir = "other", s.TempDir() }, "cluster"},
		"another cluster's store": {func(_ *sim, n *simNode) { n.Cluster = "other" }, `belongs to cluster "settle"`},
		"a store in use":          {func(s *sim, n *simNode) { n.DataDir = s.nodes["a"].DataDir }, "in use"},
		"a damaged store": {func(s *sim, n *simNode) {
			path := must(filepath.Glob(filepath.Join(n.DataDir, "*")))[0]
			s.check(os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte("settle"), []byte("kettle")), 0o600))
		}, "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(abc)
				s.shutDown("c")
				c.change(s, s.nodes["c"])
				if err := s.startOn("c", s.net.Attach("c")); err == nil || !strings.Contains(err.Error(), c.want) {
					s.Errorf("got %v, want %q", err, c.want)
				}
			})
		})
	}
}

func TestKeysRotateWithoutDowntimeAndKeepStrangersOut(t *testing.T) {
	old, next := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Keys = [][]byte{old} })
		for i, keys := range [][][]byte{{old, next}, {next, old}, {next}} {
			for _, node := range s.names {
				s.check(s.agent(node).SetKeys(keys))
				time.Sleep(20 * time.Second)
				s.place(parse("{name: q, operators: [{name: w, rate: %d}]}", i))
			}
		}
		s.add("stranger", func(n *simNode) { n.Keys = [][]byte{old} })
		time.Sleep(time.Minute)
		if members := must(s.client("a").Status(s.ctx)).Members; members[api.Alive] != 3 || s.agent("stranger").catalog.Len() > 0 {
			s.Errorf("the members are %v", members)
		}
	})
}

func TestGossipBeyondLoopbackNeedsAKey(t *testing.T) {
	for bind, refused := range map[string]bool{"127.0.0.1:1": false, "[::1]:1": false, "localhost:1": false, "0.0.0.0:1": true, ":1": true, "example.com:1": true} {
		cfg := Config{Bind: bind, Capacity: query.Resources{}}
		if _, err := cfg.resolved(); strings.Contains(err.Error(), "has no key") != refused {
			t.Errorf("%s gives %v", bind, err)
		}
		cfg.Insecure = true
		if _, err := cfg.resolved(); strings.Contains(err.Error(), "has no key") {
			t.Errorf("%s gives %v although insecure", bind, err)
		}
	}
}

func TestSubmitRightAfterADeleteStartsAfresh(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		first := s.place(parse("{name: q, operators: [{name: old, demand: {cpu: 3}}]}"))
		// Both are written before the owner has cleared the first placement away.
		a, next := s.agent("a"), parse("{name: q, operators: [{name: new, demand: {cpu: 3}}]}")
		must(a.writer.Submit(s.ctx, a.catalog.Entry("q"), nil))
		must(a.writer.Submit(s.ctx, a.catalog.Entry("q"), &next))
		if s.settlesOn(time.Second, "q", "new", "a"); s.query("q").Epoch <= first.Epoch || s.decisions("q", api.ActionMove) > 0 {
			s.Errorf("want a new epoch and no move\n%s", s.describe())
		}
	})
}

func TestPlacementThatAHostCannotGrantIsMadeAgain(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "c", "demand: {cpu: 3}"))
		s.shutDown("a")
		s.nodes["a"].DataDir, s.nodes["a"].Capacity[query.CPU] = s.TempDir(), 1
		s.start("a")
		s.settlesOn(5*time.Second, "q", "work", "b")
		s.converges()
	})
}

func TestLargerSidesRepairOutlastsABusySmallerSide(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(parse("{name: q, operators: [{name: w, distribution: keyed, key: k, demand: {cpu: 1}}]}"))
		cut := s.hosts("q", "w")
		other := s.names[(slices.Index(s.names, cut)+1)%3]
		s.net.Partition(cut)
		for range 5 { // each round is two writes on the smaller side
			s.load(cut, 1)
			time.Sleep(10 * time.Second)
			s.load(cut, 0)
			time.Sleep(20 * time.Second)
		}
		repaired := s.queryAt(other, "q")
		s.net.Heal()
		if s.converges(); s.query("q").Epoch != repaired.Epoch || s.hosts("q", "w") == cut {
			s.Errorf("the repair at epoch %d was undone\n%s", repaired.Epoch, s.describe())
		}
	})
}

func TestSmallerSideMayStartAQueryAfresh(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.place(pipeline("q", "a", "b", "demand: {cpu: 1}"))
		s.kill("b")
		s.says(20*time.Second, "q", "node b is dead")
		must(s.client("a").Remove(s.ctx, "q"))
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
	})
}

func TestDeadNodeShowsNoCommitments(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.load("a", 1)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		time.Sleep(5 * time.Second)
		s.kill("b")
		s.settlesOn(20*time.Second, "q", "work", "c")
		if b := must(s.client("a").Nodes(s.ctx)).Nodes[1]; b.Committed[query.CPU] != 0 {
			s.Errorf("the dead node has committed %v", b.Committed)
		}
	})
}
