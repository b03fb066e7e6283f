package node

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/query"
)

// engines stand in for an engine on every node. They confirm each phase that is
// not held, and log it.
type engines struct {
	mu   sync.Mutex
	held api.Phase
	log  []string
}

func (s *sim) attachEngines() *engines {
	e := &engines{}
	for _, node := range s.names {
		client := s.client(node)
		follow := func() {
			list, _ := client.Assignments(s.ctx, api.Confirming()) // empty while the agent is down
			for _, a := range list.Assignments {
				if a.Phase != api.Run && e.note(fmt.Sprintf("%s %s on %s", a.Phase, a.ID, node), a.Phase) {
					_ = client.Confirm(s.ctx, a.ID, api.Confirmation{Epoch: a.Epoch, Phase: a.Phase}) // tried again in a moment
				}
			}
		}
		follow()
		s.every(100*time.Millisecond, follow)
	}
	return e
}

func (e *engines) note(entry string, phase api.Phase) (confirm bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.log, entry) {
		e.log = append(e.log, entry)
	}
	return phase != e.held
}

func (e *engines) hold(phase api.Phase) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held = phase
}

func (e *engines) first(prefix string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.IndexFunc(e.log, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

// reaches waits until all nodes see query q in a phase.
func (s *sim) reaches(phase api.Phase) {
	s.Helper()
	s.within(5*time.Second, "q in "+string(phase), func() bool { return s.query("q").Phase == phase })
	time.Sleep(time.Second)
}

func TestMoveMakesBeforeItBreaks(t *testing.T) {
	all := []query.SlotRange{{0, query.Slots - 1}}
	peer := func(node string) api.Peer { return api.Peer{Node: node, EngineAddr: "engine://" + node} }
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "c", "distribution: keyed, key: k, demand: {cpu: 3}"))
		expect := func(what string, got, want any) {
			s.Helper()
			if diff := cmp.Diff(want, got); diff != "" {
				s.Errorf("%s: %s", what, diff)
			}
		}
		route := func() string { return s.assignment("a", "q.in").Outputs[0].Routes[0].Node }
		engines := s.attachEngines()
		engines.hold(api.Prepare)
		must(s.client("a").Drain(s.ctx, "a"))

		s.reaches(api.Prepare)
		expect("the source in prepare", s.assignment("a", "q.work").Phase, api.Run)
		expect("the target in prepare", s.assignment("b", "q.work").Phase, api.Prepare)
		expect("the route in prepare", route(), "a")

		engines.hold(api.Switch)
		s.reaches(api.Switch)
		expect("the route in switch", route(), "b")
		expect("the marks owed", s.assignment("a", "q.in").Outputs[0].Ended, []api.Peer{peer("a")})
		expect("the marks awaited", s.assignment("a", "q.work").Inputs[0].Nodes, []string{"a"})
		expect("the sink's marks", s.assignment("c", "q.out").Inputs[0].Nodes, []string{"a"})
		expect("the release", s.assignment("a", "q.work").Release, []api.Handover{{Peer: peer("b"), Slots: all}})
		expect("the fetch", s.assignment("b", "q.work").Fetch, []api.Handover{{Peer: peer("a"), Slots: all}})

		engines.hold(api.Stop)
		s.reaches(api.Stop)
		expect("the source in stop", s.assignment("a", "q.work").Phase, api.Stop)
		expect("the target in stop", s.assignment("b", "q.work").Phase, api.Run)
		expect("the fence", s.assignment("b", "q.work").SlotEpochs, []api.SlotEpoch{{Slots: all[0], Epoch: s.query("q").Epoch}})

		engines.hold("")
		s.reaches(api.Run)
		expect("what the source runs at last", len(s.assignments("a")), 1)
	})
}

func TestUnpreparedMoveIsRolledBackAndTriedElsewhere(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		must(s.client("b").Assignments(s.ctx, api.Confirming())) // and is never heard of again
		s.load("a", 0.5)
		s.reaches(api.Prepare)
		s.settlesOn(40*time.Second, "q", "work", "c")
		if s.decisions("q", api.ActionRollBack) != 1 || len(s.assignments("b")) != 0 {
			s.Errorf("want one rollback, and b empty\n%s", s.describe())
		}
	})
}

func TestNextOwnerFinishesOrUndoesAMove(t *testing.T) {
	for _, phase := range []api.Phase{api.Prepare, api.Switch, api.Stop} {
		for _, victim := range []string{"owner", "target"} {
			t.Run(string(phase)+"/"+victim, func(t *testing.T) {
				simulate(t, 1, func(s *sim) {
					s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40, "e": 50})
					s.place(parse("{name: q, operators: [{name: work, demand: {cpu: 3}}]}"))
					engines := s.attachEngines()
					engines.hold(phase)
					source := s.hosts("q", "work")
					s.load(source, 0.5)
					s.reaches(phase)
					dead := map[string]string{"owner": s.query("q").Owner, "target": s.hosts("q", "work")}[victim]
					s.kill(dead)
					engines.hold("")
					s.within(time.Minute, "one healthy host", func() bool {
						host := s.hosts("q", "work")
						return s.atRest("q") && host != dead && host != source && s.assignment(host, "q.work").Phase == api.Run
					})
					s.converges()
				})
			})
		}
	}
}

func TestMovesThatCanWaitTakeTurns(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40}, func(n *simNode) { n.Tuning.MaxMoves = 2 })
		for i := range 8 {
			s.place(pipeline(fmt.Sprint("q", i), "a", s.names[1+i%3], "demand: {cpu: 0.25}"))
		}
		engines := s.attachEngines()
		engines.hold(api.Switch)
		must(s.client("a").Drain(s.ctx, "a"))
		if time.Sleep(time.Minute); s.decisions("", api.ActionMove) != 2 {
			s.Errorf("want two moves under way\n%s", s.describe())
		}
		for i := range 8 {
			q := s.query(fmt.Sprint("q", i))
			if says := strings.Contains(strings.Join(q.Reasons, ""), "queues behind the moves of q"); says != (q.Phase == api.Run) {
				s.Errorf("%s in phase %q gives the reasons %q", q.Name, q.Phase, q.Reasons)
			}
		}
		engines.hold("")
		s.within(time.Minute, "a holds only its pins", func() bool { return len(s.assignments("a")) == 8 })
	})
}

func TestOlderOwnersThatAskAtOnceAreThrottled(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Tuning.MaxMoves = 2 })
		ask := func(name string) bool { return must(peer.Turn.Call(s.ctx, s.agent("a").gossip, "b", name)) }
		if got := []bool{ask("p"), ask("q"), ask("r"), ask("p")}; !slices.Equal(got, []bool{true, true, false, true}) {
			s.Errorf("the answers are %v", got)
		}
		if time.Sleep(10 * time.Second); !ask("r") {
			s.Error("turns that were never used still count")
		}
	})
}

func TestDrainGoesAsFastAsItsMovesEnd(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		for i := range 60 {
			s.place(parse("{name: q%d, operators: [{name: w, demand: {cpu: 0.01}}]}", i))
		}
		s.net.SetRTT(func(string, string) time.Duration { return ms(2) })
		s.add("b")
		time.Sleep(5 * time.Second)
		must(s.client("a").Drain(s.ctx, "a"))
		s.within(time.Second, "a is empty", func() bool { return len(s.assignments("a")) == 0 })
	})
}

func TestStuckMovesHoldUpOnlyTheirOwnNodes(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "y": 100, "z": 110}, func(n *simNode) { n.Tuning.MaxMoves = 1 })
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		s.place(pipeline("far", "z", "z", "demand: {cpu: 1}"))
		must(s.client("b").Assignments(s.ctx, api.Confirming())) // and confirms nothing
		must(s.client("a").Drain(s.ctx, "a"))
		s.reaches(api.Prepare)
		must(s.client("a").Drain(s.ctx, "z"))
		s.settlesOn(5*time.Second, "far", "work", "y")
	})
}

func TestOverloadSpreadsSlowTransfersOverIdleNodes(t *testing.T) {
	const queries = 22
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 20, "d": 30, "e": 40, "f": 50})
		for i := range queries {
			s.place(pipeline(fmt.Sprint("q", i), "a", "a", "state: 1GB, demand: {cpu: 0.1}"))
		}
		engines := s.attachEngines()
		engines.hold(api.Switch)
		s.load("a", 1)
		time.Sleep(10 * time.Second)
		for _, node := range s.names[1:] {
			if n := len(s.assignments(node)); n != DefaultTuning().MaxMoves {
				s.Errorf("%d transfers go into %s", n, node)
			}
		}
		if waits := s.decisions("", api.ActionWait); waits > 0 {
			s.Errorf("a queue is reported as an overload with no cure\n%s", s.describe())
		}
		engines.hold("")
		s.within(3*time.Second, "a holds only its pins", func() bool { return len(s.assignments("a")) == 2*queries })
	})
}

func TestMoveThatDoesNotFitAtOnceGoesInStages(t *testing.T) {
	label := func(values ...string) option {
		return func(n *simNode) {
			n.Labels = map[string]string{}
			for _, v := range values {
				n.Labels[v] = "yes"
			}
		}
	}
	simulate(t, 1, func(s *sim) {
		s.add("a", label("x"))
		s.add("b", label("x", "y"))
		s.meet()
		s.place(parse(`{name: q, operators: [
			{name: x, demand: {cpu: 3}, requires: {x: "yes"}}, {name: y, demand: {cpu: 3}, requires: {y: "yes"}}]}`))
		s.add("c", label("y"))
		s.meet()
		// x can only go to b, and only once y has left for c.
		must(s.client("a").Drain(s.ctx, "a"))
		s.settlesOn(5*time.Second, "q", "x", "b")
		if moves := s.decisions("q", api.ActionMove); moves != 2 {
			s.Errorf("want two stages\n%s", s.describe())
		}
	})
}

func TestUpdateThatCannotRunBesideTheOldSaysSo(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		s.place(parse("{name: q, operators: [{name: old, demand: {cpu: 3}}]}"))
		must(s.client("a").Submit(s.ctx, parse("{name: q, operators: [{name: new, demand: {cpu: 3}}]}")))
		s.says(0, "q", "node a is short of cpu by 2 cores")
	})
}

func TestHostThatRefusesToGrowKeepsWhatItRuns(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "distribution: keyed, key: k, demand: {cpu: 6}"))
		// An owner whose reservation ran out publishes a move, for which b has no room by now.
		s.load("b", 0.5)
		agent := s.agent("a")
		e := agent.catalog.Entry("q")
		next := must(copyOf(e.Stored.Current))
		next.Epoch++
		next.Placed().Operators[1].Shares = map[string]float64{"a": 0.5, "b": 0.5}
		s.every(time.Millisecond, func() {
			if s.assignment("b", "q.work").Share == 0 {
				s.Error("b stopped its share")
			}
		})
		s.check(agent.writer.Place(e, catalog.Placement{Current: next, Previous: e.Stored.Current, Phase: api.Prepare, Epoch: next.Epoch}))
		s.within(time.Second, "a rollback", func() bool { return s.decisions("q", api.ActionRollBack) == 1 })
	})
}

func copyOf(d *catalog.Deployment) (c *catalog.Deployment, err error) {
	err = json.Unmarshal(must(json.Marshal(d)), &c)
	return c, err
}
