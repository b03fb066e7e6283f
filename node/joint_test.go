package node

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// filtering has one operator of so many cores that reads a source and sends little back to it.
func filtering(name, source string, mbPerSecond, cores float64) query.Query {
	return parse(`
name: %s
operators:
  - {name: in, node: %[2]s, rate: %vMB/s}
  - {name: work, inputs: [in], selectivity: 0.1, demand: {cpu: %v}}
  - {name: out, inputs: [work], node: %[2]s}`, name, source, mbPerSecond, cores)
}

// lone is one operator that may run anywhere.
func lone(name string, cores float64) query.Query {
	return parse(`{name: %s, operators: [{name: work, demand: {cpu: %v}}]}`, name, cores)
}

// placeOn places a query's work on a node, by a pin that it then takes away.
func (s *sim) placeOn(node string, q query.Query) {
	s.Helper()
	free, i := q, slices.IndexFunc(q.Operators, func(op query.Operator) bool { return op.Name == "work" })
	q.Operators = slices.Clone(q.Operators)
	q.Operators[i].Node = node
	s.place(q)
	s.place(free)
}

func (s *sim) cost() float64 { return must(s.client(s.running()[0]).Status(s.ctx)).Cost }

func (s *sim) rebalance(dryRun bool) (api.Rebalance, error) {
	return s.client(s.running()[0]).Rebalance(s.ctx, api.RebalanceOptions{DryRun: dryRun})
}

// watchRoom fails if a node ever grants more than its capacity, or one of these queries stops.
func (s *sim) watchRoom(running ...string) {
	s.every(50*time.Millisecond, func() {
		s.defining.Lock()
		defer s.defining.Unlock()
		for _, node := range s.names {
			agent := s.agent(node)
			if agent == nil {
				continue
			}
			if m := agent.host.Metadata(); query.Exceeds(m.Committed.Peak()[query.CPU], m.Capacity[query.CPU]) {
				s.Errorf("%s has granted %v", node, m.Committed)
			}
			for _, name := range running {
				if e := agent.catalog.Entry(name); e.Stored.Epoch > 0 && e.Live().Current == nil {
					s.Errorf("%s has stopped, says %s", name, node)
				}
			}
		}
	})
}

// firstComer has a light query hold the node beside the source, which a heavy one wants. Both
// nodes are full, so a swap has to go by way of the far one.
func (s *sim) firstComer() {
	s.line(map[string]float64{"near": 0, "next": 40, "far": 150})
	s.place(filtering("light", "near", 0.1, 4))
	s.place(filtering("heavy", "near", 20, 4))
	s.settlesOn(time.Second, "heavy", "work", "next")
	s.watchRoom("light", "heavy")
}

func TestAHeavyQueryGetsTheRoomOfALightOne(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.firstComer()
		s.attachEngines()
		s.settlesOn(5*time.Minute, "heavy", "work", "near")
		s.settlesOn(time.Minute, "light", "work", "next")
		if reason := must(s.client("near").History(s.ctx, "heavy")).Decisions[0].Reason; !strings.Contains(reason, "2 queries that move together") {
			s.Errorf("the history says %q", reason)
		}
		s.staysStill(15*time.Minute, "light")
	})
}

func TestPauseHoldsJointMoves(t *testing.T) {
	for _, paused := range []string{"", "light", "heavy"} {
		simulate(t, 1, func(s *sim) {
			s.firstComer()
			must(s.client("near").Pause(s.ctx, paused))
			s.staysStill(6*time.Minute, "heavy")
			if paused == "" {
				if _, err := s.rebalance(false); status(err) != http.StatusConflict {
					s.Errorf("a rebalance gives %v", err)
				}
			} else {
				if answer := must(s.rebalance(true)); len(answer.Moves) > 0 || !strings.Contains(answer.Notes[0], "is paused: "+paused) {
					s.Errorf("a rebalance gives %+v", answer)
				}
			}
			must(s.client("near").Resume(s.ctx, paused))
			s.settlesOn(5*time.Minute, "heavy", "work", "near")
		})
	}
}

func TestARebalancePricesBothSidesAtTheSameRTTs(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.firstComer()
		want, a := must(s.rebalance(true)), s.agent(s.running()[0])
		heavy := a.catalog.Entry("heavy")
		s.check(a.writer.NoteMeasurement(heavy, heavy.Traffic()/2, heavy.DelayMs())) // as if RTTs had doubled since its review
		if got := must(s.rebalance(true)); math.Abs(got.CostBefore-want.CostBefore)+math.Abs(got.CostAfter-want.CostAfter) > 0.01*want.CostBefore {
			s.Errorf("got %v -> %v, want %v -> %v", got.CostBefore, got.CostAfter, want.CostBefore, want.CostAfter)
		}
	})
}

func TestARebalanceDoesWhatItsDryRunShows(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.firstComer()
		dry := must(s.rebalance(true))
		s.staysStill(10*time.Second, "light")
		var route []string
		for _, m := range dry.Moves {
			route = append(route, fmt.Sprintf("%s/%s %s>%s %v", m.Query, m.Operator, m.From, m.To, m.Share))
		}
		if want := "light/work near>far 1, heavy/work next>near 1, light/work far>next 1"; strings.Join(route, ", ") != want {
			s.Errorf("the moves are %q, want %s", route, want)
		}
		if answer := must(s.rebalance(false)); !slices.Equal(answer.Moves, dry.Moves) {
			s.Errorf("it makes the moves %v", answer.Moves)
		}
		if _, err := s.rebalance(false); err == nil || !strings.Contains(err.Error(), "other moves") {
			s.Errorf("a second one at once gives %v", err)
		}
		s.settlesOn(20*time.Second, "heavy", "work", "near")
		s.settlesOn(20*time.Second, "light", "work", "next")
		if math.Abs(s.cost()-dry.CostAfter) > 0.01*dry.CostBefore {
			s.Errorf("the cost is %v, and the dry run said %v", s.cost(), dry.CostAfter)
		}
		if again := must(s.rebalance(false)); len(again.Moves) > 0 {
			s.Errorf("the next one gives %v", again.Moves)
		}
	})
}

func TestASwapWithNowhereToStepAsideIsNotMade(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"near": 0, "next": 40})
		s.place(filtering("light", "near", 0.1, 4))
		s.place(filtering("heavy", "near", 20, 4))
		if answer := must(s.rebalance(false)); len(answer.Moves) > 0 || !strings.Contains(strings.Join(answer.Notes, ""), "no room to step aside: heavy, light") {
			s.Errorf("a rebalance gives %+v", answer)
		}
		s.staysStill(5*time.Minute, "light")
	})
}

func TestAScheduleThatIsCutShortLeavesAllRunning(t *testing.T) {
	faults := map[string]func(*sim){
		"crash":     func(s *sim) { s.kill("planner"); time.Sleep(20 * time.Second); s.start("planner") },
		"partition": func(s *sim) { s.net.Partition("planner"); time.Sleep(20 * time.Second); s.net.Heal() },
	}
	for name, fault := range faults {
		for _, after := range []float64{300, 900, 1600, 2400} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				simulate(t, 1, func(s *sim) {
					s.firstComer()
					s.add("planner", cores(0.1))
					s.meet()
					must(s.client("planner").Rebalance(s.ctx, api.RebalanceOptions{}))
					time.Sleep(ms(after))
					fault(s)
					s.converges()
					s.settlesOn(10*time.Minute, "heavy", "work", "near")
					s.settlesOn(10*time.Minute, "light", "work", "next")
				})
			})
		}
	}
}

// fragmented has work for two servers on three. The query on c fits nowhere else until one
// on a has gone to b, which gains that one nothing.
func (s *sim) fragmented() {
	var names []string
	for i, sizes := range [][]float64{{1.2, 1.2, 1.2}, {1.4, 1.4}, {1.5}} {
		s.add(string(rune('a'+i)), price(10))
		s.meet()
		for _, cores := range sizes {
			names = append(names, fmt.Sprint("q", len(names)))
			s.place(lone(names[len(names)-1], cores))
		}
	}
	s.watchRoom(names...)
}

func TestAFragmentedPoolIsPacked(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.fragmented()
		s.within(10*time.Minute, "two servers do", func() bool { return math.Abs(s.cost()-20) < 1e-6 })
	})
}

func TestOthersShiftForAQueryThatFitsNoOtherWay(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.fragmented()
		dry := must(s.client("a").Plan(s.ctx, []query.Query{lone("wide", 3)}, api.PlanOptions{}))
		if len(dry.Changes) != 3 || len(dry.Warnings) > 0 {
			s.Errorf("the dry run changes %+v, and warns %q", dry.Changes, dry.Warnings)
		}
		before := s.moves()
		s.place(lone("wide", 3))
		if moves := s.moves() - before; moves != 2 {
			s.Errorf("%d moves made room\n%s", moves, s.describe())
		}
	})
}

func TestQueriesChangePlacesOnALink(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		// Only one stream fits the link to the nearer node.
		thin := query.Topology{Links: query.Links{{"source", "near"}: {Bandwidth: new(10.5e6)}}}
		s.line(map[string]float64{"source": 0, "near": 10, "far": 100}, func(n *simNode) {
			if n.Topology = thin; n.Name == "source" {
				n.Capacity[query.CPU] = 0.1
			}
		})
		s.place(filtering("light", "source", 1, 1))
		s.place(filtering("heavy", "source", 10, 1))
		s.settlesOn(time.Second, "heavy", "work", "far")
		s.settlesOn(5*time.Minute, "heavy", "work", "near")
		s.settlesOn(time.Second, "light", "work", "far")
	})
}

func TestADryRunFollowsItsOwnShifts(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.placeOn("a", lone("x", 2))
		s.placeOn("b", lone("y", 2))
		for _, name := range []string{"x", "y"} {
			if run, err := s.client("a").Plan(s.ctx, []query.Query{lone("big", 4), lone(name, 3)}, api.PlanOptions{}); err == nil {
				s.Errorf("9 cores on 8: %+v", run.Nodes)
			}
		}
	})
}

func TestARebalanceMovesEveryKindOfQuery(t *testing.T) {
	for name, text := range map[string]string{
		"keyed":   `{name: heavy, operators: [{name: in, node: near, rate: 20MB/s}, {name: work, inputs: [in], selectivity: 0.1, distribution: keyed, key: k, demand: {cpu: 6}}, {name: out, inputs: [work], node: near}]}`,
		"two":     `{name: heavy, operators: [{name: in, node: near, rate: 20MB/s}, {name: work, inputs: [in], selectivity: 0.1, demand: {cpu: 2}}, {name: w2, inputs: [work], demand: {cpu: 2}}, {name: out, inputs: [w2], node: near}]}`,
		"elastic": `{name: heavy, periods: [day, night], operators: [{name: in, node: near, rate: [20MB/s, 5MB/s]}, {name: work, inputs: [in], selectivity: 0.1, distribution: keyed, key: k, elastic: true, demand: {cpu: [6, 2]}}, {name: out, inputs: [work], node: near}]}`,
		"signed":  `{name: heavy, operators: [{name: in, node: near, rate: 20MB/s, signature: s}, {name: work, signature: w, inputs: [in], selectivity: 0.1, demand: {cpu: 4}}, {name: out, inputs: [work], node: near}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(map[string]float64{"near": 0, "next": 40, "far": 150, "far2": 160}, berlin("2027-01-11 03:00:00", 8*60, 20*60))
				time.Sleep(3 * time.Second)
				s.place(filtering("light", "near", 0.1, 4))
				s.place(parse("%s", text))
				s.attachEngines()
				s.watchRoom("light", "heavy")
				a, err := s.rebalance(false)
				time.Sleep(45 * time.Second)
				if err != nil || len(a.Moves) == 0 || !near(s.cost(), a.CostAfter) {
					s.Errorf("%+v %v cost %v\n%s", a, err, s.cost(), s.describe())
				}
			})
		})
	}
}

func TestARebalanceLeavesAQueryWhoseEndpointIsOutOfReach(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWith(abc)
		b := s.addBroker()
		s.place(pipeline("q", "kafka", "a", "demand: {cpu: 1}"))
		must(s.client("a").PutEndpoint(s.ctx, api.Endpoint{Name: "kafka", Address: b.Addr(), Site: "a"}))
		s.net.Partition("kafka")
		s.kill(s.names...)
		s.start(s.names...)
		time.Sleep(2 * time.Minute)
		if a, err := s.rebalance(true); err != nil || len(a.Moves) > 0 {
			s.Errorf("%+v %v\n%s", a, err, s.describe())
		}
	})
}

func TestAStuckScheduleDoesNotHoldUpItsNewcomer(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "c": 20}, withCores(map[string]float64{"a": 4, "b": 4}))
		must(s.client("c").OfferNodes(s.ctx, "flink", []string{"a", "b"}))
		time.Sleep(3 * time.Second)
		s.placeOn("a", s.job(lone("q", 2), "a", "b"))
		s.placeOn("b", ranked(9, parse(`{name: fixed, operators: [{name: work, demand: {cpu: 1}}, {name: p, node: b, demand: {cpu: 1}}]}`)))
		must(s.client("a").Submit(s.ctx, s.job(ranked(5, lone("urgent", 4)), "a", "b")))
		s.answer(api.Prepare, "") // and then the coordinator is gone
		time.Sleep(time.Minute)
		s.add("new")
		must(s.client("c").OfferNodes(s.ctx, "flink", []string{"a", "b", "new"}))
		must(s.client("a").Submit(s.ctx, ranked(5, lone("urgent", 1))))
		if time.Sleep(time.Minute); s.query("urgent").State != api.Placed {
			s.Error(s.describe())
		}
	})
}

func TestAQueryMayStopDuringAJointSolve(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"near": 0, "next": 40, "far": 150})
		must(s.client("near").OfferNodes(s.ctx, "flink", []string{"far"}))
		s.place(filtering("light", "near", 0.1, 4))
		job := lone("job", 1)
		job.Engine = "flink"
		s.place(job)
		// The second engine's queries are read before the first's are measured.
		time.AfterFunc(10*time.Millisecond, func() {
			a := s.agent("far")
			s.check(a.writer.Place(a.catalog.Entry("job"), catalog.Placement{Epoch: a.catalog.Entry("job").Stored.Epoch}))
		})
		if _, err := s.rebalance(true); status(err) != http.StatusConflict || !strings.Contains(err.Error(), "removed") {
			s.Errorf("a rebalance gives %v", err)
		}
	})
}
