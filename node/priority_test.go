package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

func ranked(priority int, q query.Query) query.Query {
	q.Priority = priority
	return q
}

// stopped lists the queries that have been displaced at some time.
func (s *sim) stopped() string {
	var names []string
	for _, d := range s.agent(s.running()[0]).catalog.History("", 1000) {
		if d.Action == api.ActionDisplace {
			names = append(names, d.Query)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestADisplacedQueryNamesTheCauseAndReturns(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.attachEngines()
		s.place(lone("batch", 4))
		s.place(ranked(5, lone("peer", 4)))
		s.watchRoom("peer")
		urgent := ranked(5, lone("urgent", 3))
		if dry := must(s.client("a").Plan(s.ctx, []query.Query{urgent}, api.PlanOptions{})); !strings.Contains(strings.Join(dry.Warnings, ""), "batch would be displaced") {
			s.Errorf("the dry run warns %q", dry.Warnings)
		}
		s.place(urgent)
		time.Sleep(time.Minute)
		if s.says(0, "batch", "displaced by query urgent"); s.query("batch").State != api.Pending || s.stopped() != "batch" {
			s.Fatal(s.describe())
		}
		s.converges()
		must(s.client("a").Remove(s.ctx, "urgent"))
		s.within(20*time.Second, "batch returns", func() bool { return s.atRest("batch") })
		if reasons := s.query("batch").Reasons; reasons != nil {
			s.Errorf("it still says %q", reasons)
		}
	})
}

func TestAsLittleIsDisplacedAsWillDo(t *testing.T) {
	type tenant struct {
		node     string
		priority int
		cores    float64
	}
	for _, c := range []struct {
		name    string
		tenants []tenant
		cores   float64
		want    string
	}{
		{"one large before many small", []tenant{{"a", 0, 1}, {"a", 0, 1}, {"a", 0, 1}, {"a", 0, 1}, {"b", 0, 4}}, 4, "q4"},
		{"the smallest that does", []tenant{{"a", 0, 3}, {"a", 0, 1}, {"b", 0, 4}}, 1, "q1"},
		{"the lowest priority first", []tenant{{"a", -1, 2}, {"a", -2, 2}, {"b", 0, 4}}, 4, "q0 q1"},
		{"none that can shift", []tenant{{"a", 0, 2}, {"b", 0, 2}}, 4, ""},
		{"one of two can shift", []tenant{{"a", 0, 1}, {"a", 0, 3}, {"b", 9, 3}}, 4, "q1"},
		{"a higher one shifts into the room", []tenant{{"a", 9, 2}, {"a", 0, 1}, {"b", 9, 2}, {"b", 0, 1}}, 4, "q1 q3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(map[string]float64{"a": 0, "b": 10})
				for i, tenant := range c.tenants {
					s.placeOn(tenant.node, ranked(tenant.priority, lone(fmt.Sprint("q", i), tenant.cores)))
				}
				s.watchRoom()
				s.place(ranked(5, lone("urgent", c.cores)))
				if time.Sleep(time.Minute); s.stopped() != c.want {
					s.Errorf("%q were displaced, want %q\n%s", s.stopped(), c.want, s.describe())
				}
			})
		})
	}
}

func TestNothingIsDisplacedInVain(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		for _, node := range s.names {
			s.placeOn(node, ranked(5, lone("equal-"+node, 3)))
			s.placeOn(node, lone("low-"+node, 1))
		}
		s.watchRoom("equal-a", "equal-b", "low-a", "low-b")
		for _, q := range []query.Query{ranked(5, lone("wide", 2)), ranked(9, lone("huge", 5))} {
			if answer := must(s.client("a").Submit(s.ctx, q)); answer.State != api.Pending {
				s.Errorf("%s is %s", q.Name, answer.State)
			}
		}
		s.staysStill(3*time.Minute, "low-a")
	})
}

func TestTheHighestPriorityIsRepairedFirst(t *testing.T) {
	for seed := range seeds(3) {
		simulate(t, seed, func(s *sim) {
			s.line(map[string]float64{"a": 0, "b": 10, "c": 20, "lost": 30}, func(n *simNode) {
				n.Capacity[query.CPU] = map[string]float64{"a": 1, "b": 1, "c": 0.1, "lost": 4}[n.Name]
			})
			for i := range 4 {
				s.placeOn("lost", ranked(i, lone(fmt.Sprint("q", i), 1)))
			}
			s.kill("lost")
			s.within(time.Minute, "the two highest run", func() bool {
				return s.hosts("q3", "work") != "lost" && s.hosts("q2", "work") != "lost" && s.atRest("q3") && s.atRest("q2")
			})
			if s.stopped() != "" {
				s.Errorf("%s took the room first", s.stopped())
			}
		})
	}
}

func TestARepairDisplaces(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10, "lost": 30})
		s.placeOn("lost", ranked(1, lone("urgent", 4)))
		s.placeOn("a", ranked(1, lone("peer", 4)))
		s.place(lone("batch", 4))
		s.kill("lost")
		s.settlesOn(time.Minute, "urgent", "work", "b")
		s.says(time.Second, "batch", "displaced by query urgent")
	})
}

func TestARepairMovesTheOperatorsThatCanLeave(t *testing.T) {
	troubles := map[string]func(*sim){
		"dead":       func(s *sim) { s.kill("large") },
		"draining":   func(s *sim) { must(s.client("a").Drain(s.ctx, "large")) },
		"overloaded": func(s *sim) { s.load("large", 0.5) },
	}
	for name, trouble := range troubles {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(map[string]float64{"a": 0, "b": 10, "large": 30}, func(n *simNode) {
					if n.Name == "large" {
						n.Capacity[query.CPU] = 8
					}
				})
				s.place(parse(`{name: q, operators: [{name: wide, rate: 1MB/s, demand: {cpu: 6}}, {name: slim, inputs: [wide], demand: {cpu: 1}}]}`))
				trouble(s)
				s.within(time.Minute, "slim leaves", func() bool { return s.hosts("q", "slim") != "large" && s.query("q").Phase == api.Run })
				s.says(time.Minute, "q", "no move cures that")
				s.staysStill(5*time.Minute, "q")
			})
		})
	}
}

// withCores gives each node the cores named, or none.
func withCores(cpu map[string]float64) option {
	return func(n *simNode) { n.Capacity[query.CPU] = cpu[n.Name] }
}

func TestAllReadersOfASharedOperatorAreDisplaced(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10}, withCores(map[string]float64{"b": 4}))
		s.place(reader("p", "f", "a"))
		s.place(reader("q", "f", "a"))
		must(s.client("a").Submit(s.ctx, ranked(5, lone("urgent", 3))))
		if time.Sleep(5 * time.Minute); !s.atRest("urgent") {
			s.Error(s.describe())
		}
	})
}

func TestADisplacedQueryReturnsAsItRanIfItsUpdateDoesNotFit(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10}, withCores(map[string]float64{"b": 4}))
		s.place(lone("batch", 4))
		must(s.client("a").Submit(s.ctx, lone("batch", 40)))
		s.place(ranked(5, lone("urgent", 3)))
		must(s.client("a").Remove(s.ctx, "urgent"))
		if time.Sleep(5 * time.Minute); s.query("batch").Plan == nil {
			s.Error(s.describe())
		}
	})
}

func TestAMiddlePriorityShiftsIntoTheRoomOfALowOne(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.placeOn("a", ranked(3, lone("mid", 4)))
		s.placeOn("b", lone("low", 4))
		must(s.client("a").Submit(s.ctx, parse(`{name: urgent, priority: 5, operators: [{name: work, node: a, demand: {cpu: 4}}]}`)))
		if time.Sleep(2 * time.Minute); s.stopped() != "low" {
			s.Error(s.describe())
		}
	})
}

func TestADryRunFollowsItsOwnDisplacements(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10}, withCores(map[string]float64{"b": 4}))
		if _, err := s.client("a").Plan(s.ctx, []query.Query{lone("batch", 4), ranked(5, lone("urgent", 3))}, api.PlanOptions{}); err != nil {
			s.Errorf("low then high: %v", err)
		}
		s.place(lone("batch", 4))
		for _, cores := range []float64{4, 3.5} {
			if run, err := s.client("a").Plan(s.ctx, []query.Query{ranked(5, lone("urgent", 3)), lone("batch", cores)}, api.PlanOptions{}); err == nil {
				s.Errorf("batch of %v: nodes %+v, warnings %q", cores, run.Nodes, run.Warnings)
			}
		}
	})
}

func TestNothingIsDisplacedOnceTheNewcomerNeedsNoRoom(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10})
		s.placeOn("a", lone("q0", 1))
		s.placeOn("a", lone("q1", 3))
		s.placeOn("b", ranked(9, lone("q2", 3)))
		e := s.attachEngines()
		time.Sleep(3 * time.Second)
		e.hold(api.Prepare)
		must(s.client("a").Submit(s.ctx, ranked(5, lone("urgent", 4))))
		must(s.client("a").Submit(s.ctx, ranked(5, lone("urgent", 0))))
		e.hold("")
		if time.Sleep(time.Minute); s.stopped() != "" {
			s.Error(s.describe())
		}
	})
}

func TestFreedBandwidthGoesToTheNewcomer(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(12)
		pipe := func(name string, p int) query.Query {
			return parse("{name: %s, priority: %d, operators: [{name: in, node: gate, rate: 10MB/s}, {name: out, inputs: [in], node: x}]}", name, p)
		}
		s.place(pipe("low0", 0))
		for i := 1; i < 6; i++ {
			must(s.client("x").Submit(s.ctx, pipe(fmt.Sprint("low", i), 0)))
		}
		must(s.client("x").Submit(s.ctx, pipe("urgent", 5)))
		d := s.within(30*time.Minute, "urgent runs", func() bool { return s.atRest("urgent") })
		if s.stopped() != "low0" {
			s.Error(d, s.describe())
		}
	})
}

func TestTheHighestPriorityReturnsFirst(t *testing.T) {
	for seed := range uint64(4) {
		simulate(t, seed, func(s *sim) {
			s.line(map[string]float64{"a": 0, "b": 10}, withCores(map[string]float64{"b": 4}))
			s.place(lone("low", 4))
			s.place(ranked(3, lone("mid", 4)))
			time.Sleep(5 * time.Second)
			s.place(ranked(5, lone("top", 4)))
			time.Sleep(2 * time.Minute)
			must(s.client("a").Remove(s.ctx, "top"))
			d := s.within(10*time.Minute, "mid returns", func() bool { return s.atRest("mid") })
			if s.stopped() != "low mid" {
				s.Error(seed, d, s.stopped())
			}
		})
	}
}
