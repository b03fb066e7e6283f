package node

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// berlin has the clocks of all nodes start at a time there, with a day of the given hours.
func berlin(start string, from, to query.TimeOfDay) option {
	at := must(time.ParseInLocation(time.DateTime, start, must(time.LoadLocation("Europe/Berlin"))))
	skew := time.Until(at)
	return func(n *simNode) {
		n.skew, n.Price = skew, 10
		n.Topology.Calendar = query.Calendar{TimeZone: "Europe/Berlin", Hours: []query.Hours{{Period: "day", From: from, To: to}, {Period: "night"}}}
	}
}

func tills() query.Query {
	return parse(`
name: q
periods: [day, night]
operators:
  - {name: in, node: a, rate: [4kB/s, 1kB/s], config: {feed: x}}
  - {name: sum, inputs: [in], distribution: keyed, key: k, elastic: true, demand: {cpu: [10, 2]}, config: {sum: true}}
  - {name: out, inputs: [sum], node: a, config: {sink: q}}`)
}

// engaged counts the nodes whose engines are told to run the elastic operator.
func (s *sim) engaged() (n int) {
	for _, node := range s.running() {
		if s.assignment(node, "q.sum").ID != "" {
			n++
		}
	}
	return n
}

// scalesAt waits until an operator runs on that many nodes, and checks the time in Berlin.
func (s *sim) scalesAt(clock string, nodes int) {
	s.Helper()
	s.within(2*time.Hour, "it scales at "+clock, func() bool { return s.engaged() == nodes && s.atRest("q") })
	if got := s.agent("a").wallClock().In(must(time.LoadLocation("Europe/Berlin"))).Format("15:04"); got != clock {
		s.Fatalf("it is on %d nodes at %s, want %s\n%s", nodes, got, clock, s.describe())
	}
}

var fourNodes = map[string]float64{"a": 0, "b": 5, "c": 10, "d": 40}

func TestAnElasticOperatorScalesWithItsState(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(fourNodes, berlin("2027-01-11 07:53:00", 8*60, 8*60+2))
		time.Sleep(3 * time.Second)
		k := s.withKit(1)
		k.run(tills())
		if op := s.operator("q", "sum"); len(op.Shares) != 3 || len(op.SharesByPeriod["night"]) != 1 || s.engaged() != 1 {
			s.Fatalf("at night %d nodes run %+v", s.engaged(), op)
		}
		// Two of the three nodes are paid for two minutes a day.
		if want := 10 + 20*2.0/(24*60); math.Abs(s.query("q").Plan.Breakdown.Price-want) > 1e-6 {
			s.Errorf("the price is %v, want %v", s.query("q").Plan.Breakdown.Price, want)
		}
		if status := must(s.client("b").Status(s.ctx)); status.Period != "night" || status.PeriodUntil.UTC().Hour() != 7 || s.query("q").Period != "night" {
			s.Errorf("it is %s until %v, and the query has its shares for %s", status.Period, status.PeriodUntil, s.query("q").Period)
		}
		must(s.client("a").Pause(s.ctx, ""))
		k.open()
		s.scalesAt("07:55", 3)
		s.scalesAt("08:03", 1)
		k.close()
		k.gotEachOnce("q", "x")
		k.keptItsState("q")
	})
}

func TestScalingFollowsTheWallClockThroughARestart(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		// The clocks jump from 02:00 to 03:00, so the day begins 25 minutes after the start.
		s.line(fourNodes, berlin("2027-03-28 01:50:00", 3*60+15, 3*60+30))
		time.Sleep(3 * time.Second)
		s.place(tills())
		s.scalesAt("03:10", 3)
		s.kill(s.names...)
		s.start(s.names...)
		s.staysStill(10*time.Minute, "q")
		s.scalesAt("03:31", 1)
	})
}

func TestRoomIsKeptForAHeavierPeriod(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 5, "c": 10}, berlin("2027-01-11 03:00:00", 8*60, 20*60))
		time.Sleep(3 * time.Second)
		s.place(tills())
		if q := must(s.client("a").Submit(s.ctx, lone("steady", 3))); q.State != api.Pending {
			s.Errorf("a query that would not fit by day is %s", q.State)
		}
		s.place(parse(`{name: nightly, periods: [day, night], operators: [{name: work, demand: {cpu: [0, 4]}}]}`))
	})
}

func TestANodeMayBeOffUntilItsPeriod(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(fourNodes, berlin("2027-01-11 07:50:00", 8*60, 20*60))
		time.Sleep(3 * time.Second)
		s.place(tills())
		s.kill("c")
		if s.staysStill(4*time.Minute, "q"); !s.atRest("q") {
			s.Fatal(s.describe())
		}
		s.scalesAt("07:55", 3)
		s.settlesOn(0, "q", "sum", "a b d")
	})
}

func TestWithoutACalendarAnElasticOperatorStaysAtItsPeak(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(fourNodes, price(10))
		if q := s.place(tills()); s.engaged() != 3 || !strings.Contains(strings.Join(q.Reasons, ""), "no calendar") {
			s.Errorf("it is on %d nodes, and says %q", s.engaged(), q.Reasons)
		}
	})
}

func TestScalingOutMakesRoomWhereANodeIsLost(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(fourNodes, berlin("2027-01-11 07:50:00", 8*60, 20*60))
		time.Sleep(3 * time.Second)
		s.place(ranked(9, tills()))
		s.placeOn("d", lone("batch", 4))
		s.kill("c")
		if time.Sleep(7 * time.Minute); s.engaged() != 3 {
			s.Error(s.engaged(), s.describe())
		}
	})
}
