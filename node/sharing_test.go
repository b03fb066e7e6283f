package node

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// reader filters a signed stream from a, and sends the result to sink.
func reader(name, filter, sink string) query.Query {
	return parse(`
name: %s
operators:
  - {name: in, node: a, rate: 10MB/s, signature: feed}
  - {name: work, inputs: [in], selectivity: 0.1, demand: {cpu: 3}, signature: %s}
  - {name: out, inputs: [work], node: %s}`, name, filter, sink)
}

func (s *sim) committed(node string) float64 {
	return s.agent(node).host.Metadata().Committed.Peak()[query.CPU]
}

func TestSharedOperatorLastsAsLongAsAReader(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(reader("first", "slow", "b"))
		s.place(reader("second", "slow", "c"))
		if op := s.operator("second", "work"); op.Reuses != "first/work" || s.committed("a") != 3 {
			s.Fatalf("second reuses %q, and a has committed %v", op.Reuses, s.committed("a"))
		}
		if outputs := s.assignment("a", "first.work").Outputs; len(outputs) != 2 || outputs[1].Routes[0].Node != "c" {
			s.Errorf("the shared operator sends to %+v", outputs)
		}

		s.load("a", 0.5)
		s.settlesOn(3*time.Second, "second", "work", "b")
		s.converges()

		s.every(10*time.Millisecond, func() {
			if s.query("second").State == api.Placed && s.assignment("b", "first.work").Phase != api.Run {
				s.Errorf("the shared operator stopped under its reader; b runs %+v\n%s", s.assignments("b"), s.describe())
			}
		})
		must(s.client("c").Remove(s.ctx, "first"))
		s.within(3*time.Second, "second takes over", func() bool { return s.operator("second", "work").Reuses == "" })
		if a := s.assignment("b", "first.work"); a.Query != "second" || len(a.Outputs) != 1 || s.committed("b") != 3 {
			s.Errorf("b runs %+v, and has committed %v", a, s.committed("b"))
		}

		// The name is free again, although the ID is not.
		s.place(reader("first", "fast", "b"))
		s.converges()
	})
}

func TestSharedOperatorStillMovesAndStopsWithItsLastReader(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		for _, name := range []string{"first", "second", "third"} {
			s.place(reader(name, "slow", "c"))
		}
		must(s.client("a").Remove(s.ctx, "first"))
		time.Sleep(3 * time.Second)
		s.load("a", 0.5)
		s.settlesOn(3*time.Second, "third", "work", "b")
		if s.converges(); s.committed("b") != 3 || s.assignment("b", "first.work").Phase != api.Run {
			s.Errorf("b runs %+v", s.assignments("b"))
		}
		must(s.client("a").Remove(s.ctx, "second"))
		must(s.client("a").Remove(s.ctx, "third"))
		s.within(3*time.Second, "nothing runs", func() bool { return len(s.assignments("a"))+len(s.assignments("b")) == 0 })
	})
}

func TestChangingASharedOperatorLeavesItToItsReaders(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(reader("first", "slow", "b"))
		s.place(reader("second", "slow", "c"))
		s.place(reader("first", "fast", "b"))
		if s.converges(); s.assignment("a", "first.work").Query != "second" || s.hosts("first", "work") != "b" {
			s.Errorf("a runs %+v\n%s", s.assignments("a"), s.describe())
		}
	})
}

func TestKeepersPlanLeavesOutItsReadersStreams(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, price(1))
		s.place(reader("first", "slow", "b"))
		s.place(reader("second", "slow", "c"))
		s.load("a", 0.5)
		s.settlesOn(3*time.Second, "first", "work", "b")
		// 10 MB/s over the 11 ms from a to b, and those two nodes.
		if plan := s.query("first").Plan; math.Abs(plan.Cost-112) > 1 || plan.Cost != plan.Breakdown.Total() {
			s.Errorf("the plan costs %v, as %+v, want 112", plan.Cost, plan.Breakdown)
		}
	})
}

// tail reads the shared filter through a keyed operator of its own, which needs a GPU.
func tail(name string) query.Query {
	q := reader(name, "slow", "d")
	q.Operators[2] = parse(`{name: q, operators: [{name: work},
		{name: out, inputs: [work], distribution: keyed, key: k, demand: {gpu: 1}}]}`).Operators[1]
	return q
}

func (s *sim) lineWithGPUs() {
	s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40, "e": 50}, func(n *simNode) {
		if n.Name >= "c" {
			n.Capacity["gpu"] = 1
		}
	})
}

func TestReaderAwaitsMarksFromBothHomesOfAMovingSharedOperator(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWithGPUs()
		s.place(reader("first", "slow", "b"))
		s.place(tail("q"))
		s.attachEngines().hold(api.Switch)
		s.load("a", 0.5)
		must(s.client("a").Drain(s.ctx, "c"))
		s.reaches(api.Switch)
		if senders := s.assignment("c", "q.out").Inputs[0].Nodes; !slices.Equal(senders, []string{"a", "b"}) {
			s.Errorf("the reader gives up its slots after marks from %v\n%s", senders, s.describe())
		}
	})
}

func TestReaderIsLookedAfterWhileItsSharedSourceIsDead(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWithGPUs()
		s.place(reader("first", "slow", "b"))
		s.place(tail("q"))
		s.kill("a")
		s.within(time.Minute, "the reader follows", func() bool { return s.hosts("q", "work") != "a" })
		must(s.client("b").Drain(s.ctx, "c"))
		s.within(5*time.Second, "the reader leaves c", func() bool { return s.hosts("q", "out") == "d" })
	})
}

func TestSharedOperatorOutlivesItsKeeperThoughItsHeirDeclaresTooMuch(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(reader("first", "slow", "b"))
		greedy := reader("second", "slow", "c")
		greedy.Operators[1].Demand[query.CPU] = query.Amount{5}
		s.place(greedy)
		must(s.client("c").Remove(s.ctx, "first"))
		time.Sleep(30 * time.Second)
		if a := s.assignment("a", "first.work"); a.Query != "second" || a.Phase != api.Run || s.committed("a") != 3 {
			s.Fatalf("a runs %+v, and has committed %v", s.assignments("a"), s.committed("a"))
		}
		if len(s.query("second").Reasons) == 0 {
			s.Error("second does not say that its demand fits nowhere")
		}

		s.add("d", cores(8))
		s.settlesOn(time.Minute, "second", "work", "d")
		if s.converges(); s.committed("a") != 0 || s.committed("d") != 5 {
			s.Errorf("a and d have committed %v and %v", s.committed("a"), s.committed("d"))
		}
	})
}
