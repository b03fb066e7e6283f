package node

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

func TestRunningVersionIsReviewedWhileAnUpdateIsPending(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 40}, func(n *simNode) {
			n.Capacity[query.CPU] = map[string]float64{"b": 4, "c": 4}[n.Name]
		})
		s.place(pipeline("q", "a", "d", "demand: {cpu: 1}"))
		must(s.client("a").Submit(s.ctx, pipeline("q", "a", "d", "demand: {cpu: 30}")))
		s.net.Cut("b", "a")
		s.within(5*time.Minute, "work leaves the cut link", func() bool { return s.hosts("q", "work") == "c" })
		s.net.Cut("c", "a")
		s.says(5*time.Minute, "q", "no move cures that")
		if s.says(0, "q", "30 cores"); s.query("q").State != api.Pending {
			s.Error("the update is no longer pending")
		}
	})
}

func TestProfileThatFitsNowhereIsReported(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		s.every(time.Second, func() { s.profile("a", api.Measurement{ID: "q.work", Use: query.Resources{query.CPU: 9}}) })
		s.says(time.Minute, "q", "the engine measures")
	})
}

// journal is a log that a test can read.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) count(text string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Count(j.text.String(), text)
}

func (s *sim) events(node string) (events []string) {
	for _, d := range slices.Backward(must(s.client(node).History(s.ctx, "")).Decisions) {
		if d.Action == api.ActionLose || d.Action == api.ActionDegrade || d.Action == api.ActionRecover {
			events = append(events, fmt.Sprint(d.Action, " ", d.Node, d.Query))
		}
	}
	slices.Sort(events)
	return events
}

func TestDeathAndDegradationReachLogAndHistory(t *testing.T) {
	for _, at := range []map[string]float64{abc, {"a": 0, "b": 10}} { // the survivor of two has no majority
		simulate(t, 1, func(s *sim) {
			log := &journal{}
			s.line(at, func(n *simNode) { n.Logger = slog.New(slog.NewTextHandler(log, nil)) })
			s.place(pipeline("q", "a", "b", "demand: {cpu: 1}"))
			s.kill("b")
			time.Sleep(time.Minute)
			s.start("b")
			time.Sleep(time.Minute)
			if got, want := s.events("b"), []string{"degrade q", "lose b", "recover b", "recover q"}; !slices.Equal(got, want) {
				s.Errorf("the history has %q, want %q", got, want)
			}
			for text, want := range map[string]int{
				`WARN msg="node b is dead"`: len(at) - 1, `msg="node b is back"`: len(at) - 1,
				`WARN msg="query q is degraded: node b is dead`: 1, `msg="query q runs in full again"`: 1,
			} {
				if got := log.count(text); got != want {
					s.Errorf("%s is logged %d times, want %d", text, got, want)
				}
			}
		})
	}
}

func TestDeathIsRecordedByAnAgentThatKnowsHow(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 20, "d": 30})
		ranked := ledger.Rank("events", s.running())
		older := s.agent(ranked[0])
		metadata := older.host.Metadata()
		metadata.Level = 0
		s.every(10*time.Millisecond, func() { older.gossip.SetMetadata(metadata, true) })
		s.kill(ranked[3])
		time.Sleep(time.Minute)
		if got := must(s.client(ranked[1]).History(s.ctx, "")).Decisions; len(got) != 1 || got[0].By != ranked[1] {
			s.Errorf("want one event by %s, got %+v", ranked[1], got)
		}
	})
}

func TestRollbackShowsTheCostOfNow(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		must(s.client("b").Assignments(s.ctx, api.Confirming())) // and confirms nothing
		s.load("a", 0.5)
		s.within(time.Minute, "a rollback", func() bool { return s.decisions("q", api.ActionRollBack) == 1 })
		var move, rollback api.Decision
		for _, d := range must(s.client("a").History(s.ctx, "q")).Decisions {
			switch d.Action {
			case api.ActionMove:
				move = d // the last seen is the earliest
			case api.ActionRollBack:
				rollback = d
			}
		}
		if move.CostBefore == 0 || rollback.CostAfter < 0.9*move.CostBefore {
			s.Errorf("the query cost %v before its move, and %v after the rollback", move.CostBefore, rollback.CostAfter)
		}
	})
}

func TestCutOffNodeRecordsNoDeathsOfOthers(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5)
		s.place(pipeline("q", "a", "b", "demand: {cpu: 1}"))
		s.net.Partition("e")
		time.Sleep(2 * time.Minute)
		s.net.Heal()
		s.meet()
		time.Sleep(time.Minute)
		if got, want := s.events("a"), []string{"lose e", "recover e"}; !slices.Equal(got, want) {
			s.Errorf("the history has %q, want %q", got, want)
		}
	})
}

func TestCostIsCurrentAndAddsUp(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 9}, price(100))
		must(s.client("a").Pause(s.ctx, ""))
		s.place(pipeline("q", "a", "b", "demand: {cpu: 1}"))
		s.place(pipeline("local", "a", "a", "demand: {cpu: 1}"))
		expect := func(q, local float64) {
			s.Helper()
			for _, node := range s.names {
				client := s.client(node)
				costs, list := must(client.History(s.ctx, "")).Costs, must(client.Queries(s.ctx)).Queries
				sum := list[0].Plan.Cost + list[1].Plan.Cost
				for what, pair := range map[string][2]float64{
					"q's cost":          {s.queryAt(node, "q").Plan.Cost, list[1].Plan.Cost},
					"q's explained one": {must(client.Explain(s.ctx, "q", "", "")).Cost, list[1].Plan.Cost},
					"the total":         {must(client.Status(s.ctx)).Cost, sum},
					"the last sample":   {costs[len(costs)-1].Cost, sum},
				} {
					if pair[0] != pair[1] {
						s.Errorf("at %s, %s is %v, but the list makes it %v", node, what, pair[0], pair[1])
					}
				}
				if !near(list[1].Plan.Cost, q) || !near(list[0].Plan.Cost, local) {
					s.Errorf("at %s, the costs are %v and %v, want %v and %v", node, list[1].Plan.Cost, list[0].Plan.Cost, q, local)
				}
			}
		}
		expect(150+10, 50) // half of a, all of b, and 1 MB/s over 10 ms

		s.net.SetRTT(func(string, string) time.Duration { return ms(80) })
		time.Sleep(5 * time.Minute)
		expect(150+80, 50)

		s.load("a", 0.4)
		time.Sleep(3 * time.Second)
		penalty := 10 * query.DefaultObjective().Penalty(query.Resources{query.CPU: 0.4})
		expect(150+80+penalty, 50+penalty)
	})
}

func TestEditThatDiscardsStateWarns(t *testing.T) {
	const spec = "{name: q, %s operators: [{name: src, node: a, rate: 1MB/s}, {inputs: [src], %s}]}"
	const keyed = "name: win, distribution: keyed, key: m"
	for _, c := range []struct{ engine, before, after, want string }{
		{"", keyed, "name: win, distribution: keyed, key: line", `q/win loses its state, since its key changes from "m" to "line"`},
		{"", keyed, "name: window, distribution: keyed, key: m", "q/win loses its state, since it is removed or renamed"},
		{"", keyed, "name: win", "from keyed to single"},
		{"", "name: win, state: 1GB", keyed, "from single to keyed"},
		{"", "name: win, state: 1GB", "name: win, state: 1GB, distribution: per_input", "from single to per_input"},
		{"", "name: sum, kind: aggregate", "name: total, kind: aggregate", "q/sum loses its state"},
		{"", keyed, "name: window, demand: {cpu: 99}", "removed or renamed"}, // which stays pending
		{"", keyed, keyed + ", demand: {cpu: 1}, config: {size: 2}", ""},
		{"", "name: map", "name: renamed", ""},
		{"engine: flink, on_move: restart,", keyed, "name: window, distribution: keyed, key: line", ""},
	} {
		simulate(t, 1, func(s *sim) {
			s.add("a")
			must(s.client("a").OfferNodes(s.ctx, "flink", s.names))
			s.place(parse(spec, c.engine, c.before))
			edit := parse(spec, c.engine, c.after)
			run, refusal := s.client("a").Plan(s.ctx, []query.Query{edit}, api.PlanOptions{})
			got := strings.Join(must(s.client("a").Submit(s.ctx, edit)).Warnings, "\n")
			if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				s.Errorf("from {%s} to {%s}, the submit warns %q, want %q", c.before, c.after, got, c.want)
			}
			if refusal == nil && (strings.Join(run.Warnings, "\n") != got || !strings.Contains(s.describe(), got)) {
				s.Errorf("the submit warns %q, the dry run %q, and the history:\n%s", got, run.Warnings, s.describe())
			}
		})
	}
}

func TestEditThatLeavesASharedOperatorWarns(t *testing.T) {
	const spec = `{name: %s, operators: [{name: src, node: a, rate: 1MB/s, signature: s},
		{name: win, inputs: [src], state: 1MB, demand: {cpu: 3}, signature: w, config: {size: %d}}, {name: out, inputs: [win], node: a}]}`
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(parse(spec, "q", 1))
		s.place(parse(spec, "reader", 1))
		if got := s.place(parse(spec, "q", 2)).Warnings; len(got) != 1 || !strings.Contains(got[0], "other queries share") {
			s.Errorf("it warns %q", got)
		}
	})
}

func TestUnaskedChangeoverSaysWhatItDiscards(t *testing.T) {
	const spec = `{name: %s, operators: [{name: src, node: a, rate: 10MB/s, signature: s},
		{name: win, inputs: [src], selectivity: 2, state: 1MB, demand: {cpu: 1}, signature: w}, {name: out, inputs: [win], node: %s}]}`
	simulate(t, 1, func(s *sim) {
		at := map[string]float64{"b": 0, "a": 100, "c": 200}
		s.line(at)
		s.place(parse(spec, "p", "b"))
		s.place(parse(spec, "q", "c"))
		// With the two sinks side by side, one window will do.
		s.net.SetRTT(func(x, y string) time.Duration { return ms(1 + math.Abs(math.Mod(at[x], 200)-math.Mod(at[y], 200))) })
		s.within(10*time.Minute, "the history tells of the lost state", func() bool {
			return slices.ContainsFunc(must(s.client("a").History(s.ctx, "")).Decisions, func(d api.Decision) bool {
				return strings.HasPrefix(d.Reason, "saves") && strings.Contains(d.Reason, "/win loses its state")
			})
		})
	})
}

func TestRefusalThatNothingCuresIsAnEvent(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(parse("{name: q, operators: [{name: work, node: a, demand: {cpu: 1}}]}"))
		// An owner whose reservation ran out publishes a pin on b, which has no room by now.
		s.load("b", 1)
		agent := s.agent("a")
		e := agent.catalog.Entry("q")
		next := must(copyOf(e.Stored.Current))
		next.Epoch++
		next.Spec.Operators[0].Node, next.Placed().Operators[0].Shares = "b", map[string]float64{"b": 1}
		s.check(agent.writer.Place(e, catalog.Placement{Current: next, Epoch: next.Epoch}))
		s.within(time.Minute, "the event", func() bool { return slices.Equal(s.events("b"), []string{"degrade q"}) })
	})
}

func TestSmallReportedStateIsWorthAWarning(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		const spec = `{name: q, operators: [{name: src, node: a, rate: 1MB/s}, {name: %s, inputs: [src]}]}`
		s.place(parse(spec, "dedupe"))
		for range 120 {
			s.profile("a", api.Measurement{ID: "q.dedupe", State: new(5e3)})
			time.Sleep(time.Second)
		}
		if warnings := s.place(parse(spec, "other")).Warnings; len(warnings) != 1 {
			s.Errorf("the warnings are %q", warnings)
		}
	})
}
