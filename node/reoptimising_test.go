package node

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func TestOverloadMovesOnlyWhatItMust(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		for i := range 4 {
			s.place(pipeline(fmt.Sprint("q", i), "a", "a", "demand: {cpu: 1}"))
		}
		must(s.client("a").Pause(s.ctx, "")) // an overload overrides it
		s.load("a", 0.2)
		time.Sleep(2 * time.Second)
		if moved := s.decisions("", api.ActionMove); moved != 1 || len(s.assignments("b")) != 1 {
			s.Errorf("%d queries moved, want 1\n%s", moved, s.describe())
		}
	})
}

func TestSmallOverloadMovesFewSlots(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		first := s.place(pipeline("q", "a", "c", "distribution: keyed, key: k, demand: {cpu: 6}"))
		s.load("a", 0.1)
		s.within(2*time.Second, "a move", func() bool { return s.query("q").Epoch > first.Epoch && s.atRest("q") })
		moved := 0
		for _, node := range s.names {
			for _, stamp := range s.assignment(node, "q.work").SlotEpochs {
				if stamp.Epoch != first.Epoch {
					moved += stamp.Slots[1] - stamp.Slots[0] + 1
				}
			}
		}
		if want := query.Slots * 4 / 60; moved < want-2 || moved > want+2 {
			s.Errorf("%d slots changed hands, want the %d that 0.4 of 6 cores stand for", moved, want)
		}
	})
}

func TestLoadWithinTheHeadroomMovesNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Headroom = 0.25 })
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		s.load("a", 0.2)
		s.staysStill(10*time.Minute, "q")
	})
}

func TestOverloadWithoutCureIsReportedOnce(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		for _, node := range []string{"c", "b", "a"} {
			s.load(node, 0.5)
		}
		s.says(2*time.Second, "q", "node a is overloaded")
		if s.staysStill(10*time.Minute, "q"); s.decisions("q", api.ActionWait) != 1 {
			s.Errorf("want one decision to wait\n%s", s.describe())
		}
		s.load("c", 0)
		s.settlesOn(5*time.Second, "q", "work", "c")
		if reasons := s.query("q").Reasons; len(reasons) > 0 {
			s.Errorf("it still says %q", reasons)
		}
	})
}

func TestOptionalMoveNeedsALastingGain(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "c", "demand: {cpu: 0.1}"))
		time.Sleep(5 * time.Minute)
		for range 5 {
			s.load("a", 0.95)
			s.staysStill(20*time.Second, "q")
			s.load("a", 0)
			s.staysStill(40*time.Second, "q")
		}

		must(s.client("b").Pause(s.ctx, "q"))
		s.load("a", 0.95)
		s.staysStill(5*time.Minute, "q")
		must(s.client("b").Resume(s.ctx, "q"))
		s.settlesOn(20*time.Minute, "q", "work", "b") // the gains that vanished count against it

		s.load("a", 0)
		if waited := s.settlesOn(time.Hour, "q", "work", "a"); waited < DefaultTuning().CoolDown-time.Second {
			s.Errorf("it moved back after %v, within the cool-down", waited)
		}
	})
}

func TestWorkReturnsLaterEachTimeThatANodeFailsIt(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 2}"))
		spike := func() (away time.Duration) {
			s.load("a", 0.9)
			s.settlesOn(2*time.Second, "q", "work", "b")
			s.load("a", 0)
			for _, node := range s.names { // no agent remembers, but the placement does
				s.shutDown(node)
				s.start(node)
				s.meet()
			}
			return s.settlesOn(time.Hour, "q", "work", "a")
		}
		if first, second := spike(), spike(); first > 5*time.Minute || second < 10*time.Minute || second > 40*time.Minute {
			s.Errorf("it stayed away for %v, and then for %v", first, second)
		}
	})
}

func TestEvictedWorkAvoidsANodeThatHasJustFailedOtherWork(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("other", "b", "b", "demand: {cpu: 1}"))
		s.place(pipeline("q", "a", "a", "demand: {cpu: 2}"))
		s.load("b", 1)
		s.settlesOn(2*time.Second, "other", "work", "a")
		s.load("b", 0)
		time.Sleep(5 * time.Second)
		s.load("a", 0.5)
		s.within(2*time.Second, "work goes to c", func() bool { return len(s.assignments("c")) == 1 })
		why := must(s.client("a").Explain(s.ctx, "q", "work", "b")).Operators[0].Alternatives[0].Reason
		if !strings.Contains(why, "lately failed") {
			s.Errorf("it is not on b since %s", why)
		}
		s.load("c", 1) // now only a barred node has room, which is better than none
		s.within(2*time.Second, "work goes to b", func() bool { return len(s.assignments("b")) == 3 })
	})
}

func TestWorkReturnsAfterASaturationThatWasNotItsOwn(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, measured)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		hog := s.nodes["a"].Host.(*fakeHost)
		hog.use(4)
		s.settlesOn(15*time.Second, "q", "work", "b")
		hog.use(0)
		s.settlesOn(5*time.Minute, "q", "work", "a")
	})
}

func TestWorkDoesNotMoveIntoADipInLoad(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		const crest, dip = 0.55, 0.45 // the work fits on a only in a dip
		ripple := func(wait func(time.Duration)) {
			s.load("a", dip)
			wait(100 * time.Second) // long enough for the gain, but not for the room
			s.load("a", crest)
			wait(20 * time.Second)
		}
		for range 3 {
			ripple(time.Sleep)
		}
		s.place(pipeline("q", "a", "a", "demand: {cpu: 2}"))
		s.settlesOn(0, "q", "work", "b")
		for range 10 {
			ripple(func(d time.Duration) { s.staysStill(d, "q") })
		}
		s.load("a", dip)
		s.settlesOn(15*time.Minute, "q", "work", "a")
	})
}

func TestLatencyDriftAndJoinsMoveWork(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		at := map[string]float64{"a": 0, "b": 20, "c": 40, "d": 2}
		rtt := func(slow string) {
			s.net.SetRTT(func(from, to string) time.Duration {
				if from == slow || to == slow {
					return ms(120)
				}
				return ms(1 + max(at[from]-at[to], at[to]-at[from]))
			})
		}
		rtt("")
		s.add("a", cores(0))
		s.add("b")
		s.add("c")
		s.meet()
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		s.settlesOn(0, "q", "work", "b")
		rtt("b")
		s.settlesOn(4*time.Minute, "q", "work", "c")
		time.Sleep(DefaultTuning().CoolDown)
		s.add("d")
		s.settlesOn(time.Minute, "q", "work", "d")
	})
}

func TestUnderUsedPricedNodesAreEmptied(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, price(10))
		// Fillers force two small queries onto each node, and then leave.
		for i := range 3 {
			s.place(parse("{name: filler%d, operators: [{name: w, demand: {cpu: 3}}]}", i))
		}
		for i := range 6 {
			s.place(parse("{name: q%d, operators: [{name: w, demand: {cpu: 0.5}}]}", i))
		}
		for i := range 3 {
			must(s.client("a").Remove(s.ctx, fmt.Sprint("filler", i)))
		}
		s.within(20*time.Minute, "one node runs all", func() bool {
			return max(len(s.assignments("a")), len(s.assignments("b")), len(s.assignments("c"))) == 6
		})
		time.Sleep(30 * time.Minute)
		if moves := s.decisions("", api.ActionMove); moves > 6 {
			s.Errorf("that took %d moves\n%s", moves, s.describe())
		}
	})
}

func TestDrain(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "c", "demand: {cpu: 3}"))
		drain := must(s.client("c").Drain(s.ctx, "a"))
		if fmt.Sprint(drain.Pins, drain.Moving) != "[q/in] [q/work]" {
			s.Errorf("the drain lists %v and %v", drain.Pins, drain.Moving)
		}
		s.settlesOn(3*time.Second, "q", "work", "b")

		must(s.client("c").Drain(s.ctx, "c"))
		must(s.client("c").Drain(s.ctx, "b"))
		s.says(3*time.Second, "q", "node b is draining")
		if s.assignment("b", "q.work").Phase != api.Run {
			s.Error("a drain with nowhere to go stopped the work")
		}
		must(s.client("c").Undrain(s.ctx, "a"))
		s.settlesOn(5*time.Second, "q", "work", "a")
	})
}

func TestLostPinDegradesUntilItIsBack(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40})
		s.place(pipeline("q", "a", "d", "demand: {cpu: 3}"))
		s.kill("d")
		s.says(20*time.Second, "q", "operator out is pinned")
		if state := s.query("q").State; state != api.Degraded || s.assignment("a", "q.work").Phase != api.Run {
			s.Errorf("the query is %s, and a runs %+v", state, s.assignments("a"))
		}
		s.load("a", 0.5) // the rest is still looked after
		s.within(2*time.Second, "work leaves a", func() bool { return s.assignment("b", "q.work").Phase == api.Run })
		if other := must(s.client("a").Submit(s.ctx, pipeline("new", "a", "d", "demand: {cpu: 1}"))); other.State != api.Pending {
			s.Errorf("a new query on the dead node is %s", other.State)
		}
		s.start("d")
		s.within(10*time.Second, "both run", func() bool { return s.atRest("q") && s.atRest("new") && len(s.assignments("d")) == 2 })
	})
}

func TestJoinIsPlannedAgainWhenRatesChange(t *testing.T) {
	const spec = `
name: q
operators:
  - {name: x, node: a, rate: 1MB/s}
  - {name: y, node: b, rate: 1MB/s}
  - {name: z, node: c, rate: 1MB/s}
  - name: join
    kind: join
    node: d
    inputs: [x, y, z]
    predicates: [{between: [x, y], selectivity: %v}, {between: [y, z], selectivity: %v}]`
	covered := func(s *sim) (steps string) {
		for _, op := range operators(s.query("q")) {
			if op.StepOf != "" {
				steps += fmt.Sprint(op.Covers)
			}
		}
		return steps
	}
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 20, "d": 200})
		s.place(parse(spec, 0.01, 1))
		if steps := covered(s); steps != "[x y]" {
			s.Fatalf("the steps cover %s", steps)
		}
		engines := s.attachEngines()
		s.place(parse(spec, 1, 0.01))
		if steps := covered(s); steps != "[y z]" {
			s.Errorf("the steps now cover %s", steps)
		}
		if first, second := engines.first("prepare"), engines.first("stop"); first < 0 || second < first {
			s.Errorf("the new step was not started before the old was stopped: %q", engines.log)
		}
	})
}

func TestTroubleWithoutCureDoesNotHoldUpOtherRepairs(t *testing.T) {
	overload := func(s *sim, node string) { s.load(node, 0.9) }
	drain := func(s *sim, node string) { must(s.client(node).Drain(s.ctx, node)) }
	troubles := map[string]func(*sim, string){"overload": overload, "drain": drain}
	for first, incurable := range troubles {
		for second, curable := range troubles {
			t.Run(first+" then "+second, func(t *testing.T) {
				simulate(t, 1, func(s *sim) {
					s.line(abc, func(n *simNode) { n.Labels = map[string]string{"is": n.Name} })
					s.place(parse(`{name: q, operators: [
						{name: stuck, rate: 1MB/s, demand: {cpu: 3}, requires: {is: a}}, {name: work, inputs: [stuck], demand: {cpu: 3}}]}`))
					incurable(s, "a")
					s.says(3*time.Second, "q", "no move cures")
					curable(s, "b")
					s.settlesOn(5*time.Second, "q", "work", "c")
					s.says(10*time.Second, "q", "node a is")
					s.staysStill(5*time.Minute, "q")
				})
			})
		}
	}
}

func TestOperatorSplitsIntoStepsToRelieveItsNodeAndMergesAgain(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(parse(`
name: q
operators:
  - {name: x, node: a, rate: 1MB/s}
  - {name: y, node: a, rate: 1MB/s}
  - {name: z, node: a, rate: 1MB/s}
  - {name: sum, kind: aggregate, node: a, inputs: [x, y, z], rate: 10kB/s, demand: {cpu: 3}}`))
		whole := func() bool { return s.atRest("q") && len(operators(s.query("q"))) == 4 }
		s.within(0, "one step", whole)
		s.load("a", 0.6)
		s.within(3*time.Second, "a step on b", func() bool { return s.atRest("q") && len(s.assignments("b")) > 0 })
		if step := s.assignments("b")[0]; step.StepOf != "sum" || s.committed("a") > 1.6 {
			s.Errorf("b runs %+v, and a has committed %v", step, s.committed("a"))
		}
		s.load("a", 0)
		s.within(5*time.Minute, "one step again", whole)
	})
}

func TestOverloadedHostAsksAnotherQueryWhenOneDoesNotLeave(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Labels = map[string]string{"is": n.Name} })
		s.place(pipeline("stuck", "a", "a", "demand: {cpu: 1}, requires: {is: a}"))
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		// What its owner reports is the update that does not fit, and not the overload.
		must(s.client("a").Submit(s.ctx, pipeline("stuck", "a", "a", "demand: {cpu: 99}")))
		s.load("a", 0.2)
		s.settlesOn(20*time.Second, "q", "work", "b")
	})
}

func TestLossWithoutCureDoesNotHoldUpOtherRepairs(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Labels = map[string]string{"is": n.Name} })
		s.place(parse(`{name: q, operators: [
			{name: lost, rate: 1MB/s, demand: {cpu: 3}, requires: {is: a}}, {name: work, inputs: [lost], demand: {cpu: 3}}]}`))
		s.kill("a")
		s.says(20*time.Second, "q", "no move cures")
		s.load("b", 0.9)
		s.within(5*time.Second, "work leaves b", func() bool { return s.assignment("c", "q.work").Phase == api.Run })
		s.staysStill(5*time.Minute, "q")
	})
}
