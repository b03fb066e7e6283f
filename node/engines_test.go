package node

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func (s *sim) member(name string) api.Node {
	nodes := must(s.client(s.running()[0]).Nodes(s.ctx)).Nodes
	return nodes[slices.IndexFunc(nodes, func(n api.Node) bool { return n.Name == name })]
}

func (s *sim) exports(node, series string) {
	s.Helper()
	if text := string(must(s.client(node).Metrics(s.ctx))); !strings.Contains(text, series) {
		s.Errorf("the metrics of %s lack %s", node, series)
	}
}

func TestSilentEngineIsNoTargetUntilForgotten(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		must(s.client("b").Assignments(s.ctx, api.Confirming()))
		time.Sleep(5 * time.Second)
		s.kill("b") // the silence outlasts a restart of the agent
		s.start("b")
		s.within(40*time.Second, "b is silent", func() bool { return s.member("b").Engine == api.EngineSilent })
		s.exports("b", `settle_engine{state="silent"} 1`)
		must(s.client("a").Drain(s.ctx, "a"))
		s.says(time.Minute, "q", "engine has gone silent")
		s.staysStill(5*time.Minute, "q")
		s.check(s.client("a").ForgetEngine(s.ctx, "b"))
		s.settlesOn(30*time.Second, "q", "work", "b")
	})
}

func TestRequiredEngineGatesWork(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a", func(n *simNode) { n.EngineRequired = true })
		must(s.client("a").Submit(s.ctx, parse("{name: q, operators: [{name: work, demand: {cpu: 1}}]}")))
		s.says(0, "q", "requires an engine")
		s.attachEngines()
		s.settlesOn(20*time.Second, "q", "work", "a")
	})
}

func TestWaitingMoveSaysForWhom(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		engines := s.attachEngines()
		engines.hold(api.Switch)
		must(s.client("a").Drain(s.ctx, "a"))
		time.Sleep(time.Minute)
		if wait := s.queryAt("c", "q").Wait; wait == nil || wait.String() != "the engine on a, b" || time.Since(wait.Since) < 55*time.Second {
			s.Errorf("the wait is %#v", wait)
		}
		s.exports("c", `settle_move_wait_seconds{coordinator="",host="b"} 5`)
		engines.hold("")
		if s.settlesOn(10*time.Second, "q", "work", "b"); s.query("q").Wait != nil {
			s.Error("a query at rest still waits")
		}
	})
}

func TestConfirmationCountsOnlyOnceStored(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		s.attachEngines().hold(api.Prepare)
		must(s.client("a").Drain(s.ctx, "a"))
		s.reaches(api.Prepare)
		s.nodes["b"].diskFull.Store(true)
		for try := range 2 {
			if s.client("b").Confirm(s.ctx, "q.work", api.Confirmation{Epoch: s.query("q").Epoch, Phase: api.Prepare}) == nil {
				s.Errorf("try %d succeeded on a full disk", try)
			}
		}
	})
}

// job returns q as the coordinator of "flink" would submit it, having offered the nodes.
func (s *sim) job(q query.Query, nodes ...string) query.Query {
	must(s.client("c").OfferNodes(s.ctx, "flink", nodes))
	q.Engine, q.OnMove = "flink", query.Restart
	return q
}

// answer confirms query q through node c once it is in a phase, or refuses.
func (s *sim) answer(phase api.Phase, refusal string) api.QueryAssignments {
	s.Helper()
	var list api.QueryAssignments
	s.within(10*time.Minute, "q in "+string(phase), func() bool {
		list = must(s.client("c").QueryAssignments(s.ctx, "q", api.After(list.Index, time.Second)))
		return list.Phase == phase
	})
	s.check(s.client("c").ConfirmQuery(s.ctx, "q", api.QueryConfirmation{Confirmation: api.Confirmation{Epoch: list.Epoch, Phase: phase}, Error: refusal}))
	return list
}

func TestCoordinatorFollowsAWholeQuery(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.EngineRequired = true })
		s.place(s.job(pipeline("q", "a", "a", "demand: {cpu: 3}"), "a", "c"))
		if len(s.assignments("a")) != 0 {
			s.Error("the node's own engine is told to run a coordinator's query")
		}
		must(s.client("a").Drain(s.ctx, "a"))
		s.answer(api.Prepare, "")
		s.answer(api.Switch, "the savepoint failed")
		s.settlesOn(5*time.Second, "q", "work", "a")
		s.staysStill(20*time.Second, "q")

		s.answer(api.Prepare, "")
		time.Sleep(time.Hour) // a dead coordinator is never passed over
		if q := s.query("q"); q.Phase != api.Switch || q.Wait.Coordinator != "flink" {
			s.Fatalf("in %s, waiting for %v", q.Phase, q.Wait)
		}
		if list := s.answer(api.Switch, ""); list.Nodes["c"][0].Share != 1 || len(list.Nodes["b"]) > 0 {
			s.Errorf("want work on c, the other node that is offered: %+v", list.Nodes)
		}
		s.answer(api.Stop, "")
		s.answer(api.Run, "work runs on x")
		if s.says(5*time.Second, "q", "work runs on x"); s.query("q").State != api.Degraded {
			s.Error("not degraded")
		}

		must(s.client("c").OfferNodes(s.ctx, "flink", []string{"a", "b"}))
		for _, phase := range []api.Phase{api.Prepare, api.Switch, api.Stop} {
			s.answer(phase, "")
		}
		s.settlesOn(5*time.Second, "q", "work", "b")
		must(s.client("a").Remove(s.ctx, "q"))
		if list := must(s.client("c").QueryAssignments(s.ctx, "q")); list.State != api.Removed || len(list.Nodes) > 0 {
			s.Errorf("after a delete: %+v", list)
		}
	})
}

func TestRestartNeedsRoomForOnePlacementAtATime(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(s.job(parse("{name: q, operators: [{name: whole, demand: {cpu: 3}}]}"), "a"))
		s.background.Go(func() {
			halves := parse("{name: q, operators: [{name: one, demand: {cpu: 2}}, {name: two, demand: {cpu: 1.5}}]}")
			must(s.client("a").Submit(s.ctx, s.job(halves, "a")))
		})
		s.answer(api.Prepare, "")
		if got := s.member("a").Committed[query.CPU]; got != 3.5 {
			s.Errorf("%v cores are committed in the move, want 3.5", got)
		}
		s.answer(api.Switch, "")
		s.answer(api.Stop, "")
		s.settlesOn(5*time.Second, "q", "two", "a")
	})
}

// The state that keeps the query still is the sink's, which would not itself move.
func TestRestartIsPricedWithAllStateAndProfilesReachTheHosts(t *testing.T) {
	for state, moves := range map[float64]bool{1e6: true, 500e9: false} {
		simulate(t, 1, func(s *sim) {
			s.line(abc)
			s.place(s.job(parse(`{name: q, operators: [{name: in, node: a, rate: 10MB/s},
				{name: work, inputs: [{from: in, rate: 1kB/s}], rate: 1MB/s}, {name: out, inputs: [work], node: c}]}`), "a", "c"))
			s.every(2*time.Second, func() {
				s.check(s.client("b").ReportQueryProfile(s.ctx, "q", api.QueryProfile{Nodes: map[string][]api.Measurement{"c": {
					{ID: "q.work", Inputs: map[string]float64{"in": 9e6}}, {ID: "q.out", State: &state},
				}}}))
			})
			time.Sleep(10 * time.Minute)
			if moved := s.decisions("q", api.ActionMove) > 0; moved != moves {
				s.Errorf("with %g bytes of state, moved is %t\n%s", state, moved, s.describe())
			}
		})
	}
}

func TestOlderAgentBarsCoordinators(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.passForFirstRelease("b")
		_, err := s.client("a").Submit(s.ctx, parse("{name: q, engine: flink, operators: [{name: work}]}"))
		if status(err) != http.StatusConflict || !strings.Contains(err.Error(), "agent on b") {
			s.Errorf("got %v", err)
		}
	})
}
