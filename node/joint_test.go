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
