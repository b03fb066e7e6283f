package node

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

const crossing = `{name: q, operators: [
	{name: inp, node: p, rate: 10MB/s}, {name: x, inputs: [inp], selectivity: 0.1, demand: {cpu: 3}%s}, {name: outp, inputs: [x], node: p},
	{name: inr, node: r, rate: 10MB/s}, {name: y, inputs: [inr], selectivity: 0.1, demand: {cpu: 3}%s}, {name: outr, inputs: [y], node: r}]}`

// crossroads adds a and b, which each hold one operator of crossing, and c, which holds
// both. Node p is near a and r near b, until swap is called.
func (s *sim) crossroads(toC float64) (swap func()) {
	var swapped atomic.Bool
	s.net.SetRTT(func(from, to string) time.Duration {
		switch pair := min(from, to) + max(from, to); {
		case from == "c" || to == "c":
			return ms(toC)
		case !swapped.Load() && (pair == "ap" || pair == "br"), swapped.Load() && (pair == "ar" || pair == "bp"):
			return ms(10)
		}
		return ms(50)
	})
	for _, name := range []string{"a", "b", "c", "p", "r"} {
		s.add(name, cores(map[string]float64{"a": 4, "b": 4, "c": 8}[name]), func(n *simNode) { n.Labels = map[string]string{"at": name} })
	}
	s.meet()
	return func() { swapped.Store(true) }
}

// keepsItsWord submits queries, and checks that they end as their dry run said, at its
// cost and in as many moves.
func (s *sim) keepsItsWord(specs ...query.Query) api.DryRun {
	s.Helper()
	client := s.client(s.running()[0])
	run, err := client.Plan(s.ctx, specs, api.PlanOptions{})
	s.check(err)
	moves, cost := s.moves(), 0.0
	for i, spec := range specs {
		for j, op := range operators(s.place(spec)) {
			if planned := run.Queries[i].Operators[j]; !catalog.SameHosting(op, planned) {
				s.Errorf("%s/%s is on %v, not on %v as planned", spec.Name, op.Name, op.Shares, planned.Shares)
			}
		}
	}
	for _, spec := range specs {
		cost += s.query(spec.Name).Plan.Cost
	}
	if moves = s.moves() - moves; !near(cost, run.Cost) || (moves != len(run.Stages) && (moves > 1 || len(run.Stages) > 0)) {
		s.Errorf("the cost is %v after %d moves; planned were %v and %d stages\n%s", cost, moves, run.Cost, len(run.Stages), s.describe())
	}
	return run
}

func near(a, b float64) bool { return math.Abs(a-b) <= 0.01*b }

func TestGainIsJudgedByThePlanThatCanBeReached(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		swap := s.crossroads(150)
		s.place(parse(crossing, "", ""))
		swap()
		s.staysStill(20*time.Minute, "q")
	})
}

func TestOperatorsChangePlacesByWayOfAThirdNode(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		swap := s.crossroads(55)
		s.place(parse(crossing, "", ""))
		swap()
		s.within(5*time.Minute, "a first stage", func() bool { return s.query("q").Epoch > 1 })
		s.within(20*time.Second, "its gain", func() bool { return s.atRest("q") && s.query("q").Plan.Cost < 750 })
		s.within(time.Hour, "the swap", func() bool { return s.atRest("q") && s.hosts("q", "x")+s.hosts("q", "y") == "ba" })
		for _, d := range s.agent("a").catalog.History("q", 20) {
			claim := fmt.Sprintf("saves %.0f%% of its cost", 100*(1-d.CostAfter/d.CostBefore))
			if d.Action == api.ActionMove && d.Reason != claim && !strings.Contains(d.Reason, "a stage") {
				s.Errorf("%q took the cost from %v to %v", d.Reason, d.CostBefore, d.CostAfter)
			}
		}
	})
}

func TestLoosenedSpecStaysWhereItRuns(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.crossroads(150)
		s.place(parse(crossing, ", requires: {at: b}", ", requires: {at: a}"))
		if run := s.keepsItsWord(parse(crossing, "", "")); len(run.Changes) > 0 {
			s.Errorf("it changes %v", run.Changes)
		}
	})
}

func TestUpdateHasAnotherOperatorStepAside(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.crossroads(150)
		s.place(parse(crossing, "", ""))
		if run := s.keepsItsWord(parse(crossing, ", requires: {at: b}", "")); len(run.Stages) != 2 {
			s.Errorf("want y to leave b first: %+v", run.Stages)
		}
	})
}

func TestUpdateMakesRoomForANewOperator(t *testing.T) {
	const spec = `{name: q, operators: [{name: src, node: a, rate: 50MB/s}, %s
		{name: win, inputs: [%s], selectivity: 0.01, distribution: keyed, key: m, demand: {cpu: 6}}, {name: sink, inputs: [win], node: a}]}`
	simulate(t, 1, func(s *sim) {
		s.line(abc, price(1))
		s.keepsItsWord(parse(spec, "", "src"))
		run := s.keepsItsWord(parse(spec, "{name: pre, inputs: [src], demand: {cpu: 1}},", "pre"))
		if len(run.Stages) != 2 || s.hosts("q", "pre") != "a" {
			s.Errorf("want pre on a, in two stages: %+v", run.Stages)
		}
	})
}

// packTightly runs x on a, y on b and z on c, and returns the spec's format. Only b could
// also hold x, beside z, and for that y and z would have to swap.
func (s *sim) packTightly() string {
	for name, capacity := range map[string]float64{"a": 2, "b": 4, "c": 3} {
		s.add(name, cores(capacity), func(n *simNode) { n.Labels = map[string]string{"at": name} })
	}
	s.meet()
	const spec = `{name: q, operators: [{name: x, demand: {cpu: 2}%s}, {name: y, demand: {cpu: 3}%s}, {name: z, demand: {cpu: 2}%s}]}`
	s.place(parse(spec, ", requires: {at: a}", ", requires: {at: b}", ", requires: {at: c}"))
	s.place(parse(spec, "", "", ""))
	return spec
}

func TestRepairThatNoStagesReachIsReported(t *testing.T) {
	for trouble, cause := range map[string]func(*sim){
		"draining": func(s *sim) { must(s.client("b").Drain(s.ctx, "a")) },
		"dead":     func(s *sim) { s.kill("a") },
	} {
		simulate(t, 1, func(s *sim) {
			s.packTightly()
			cause(s)
			s.says(time.Minute, "q", "node a is "+trouble+", and no move cures that")
			s.says(0, "q", "beside the old one")
			s.staysStill(5*time.Minute, "q")
		})
	}
}

func TestDryRunRefusesWhatASubmitCannotReach(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		s.place(parse("{name: q, operators: [{name: old, demand: {cpu: 3}}]}"))
		_, err := s.client("a").Plan(s.ctx, []query.Query{parse("{name: q, operators: [{name: new, demand: {cpu: 3}}]}")}, api.PlanOptions{})
		if status(err) != http.StatusConflict || !strings.Contains(err.Error(), "node a is short of cpu by 2 cores") {
			s.Errorf("got %v", err)
		}
	})
}

func TestDryRunOfTheSameSpecMovesNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		spec := pipeline("q", "a", "a", "demand: {cpu: 3}, config: {b: 1,  a: '<'}")
		s.load("a", 0.5)
		s.place(spec)
		s.load("a", 0)
		s.keepsItsWord(spec)
	})
}

func TestDryRunTakesQueriesInTheOrderOfASubmit(t *testing.T) {
	const spec = `{name: %s, operators: [{name: in, node: a, rate: %dMB/s, signature: %s},
		{name: work, inputs: [in], selectivity: 0.1, demand: {cpu: 3}, signature: w}, {name: out, inputs: [work], node: a}]}`
	simulate(t, 1, func(s *sim) {
		s.line(abc, price(10))
		// Planned together, the heavy query would have node a.
		s.keepsItsWord(parse(spec, "light", 1, "one"), parse(spec, "heavy", 20, "two"), parse(spec, "reader", 20, "two"))
		if s.hosts("heavy", "work") != "b" || s.operator("reader", "work").Reuses == "" {
			s.Error(s.describe())
		}
	})
}

func TestRestartMovesInOneStage(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.crossroads(150)
		restarting := func(x, y string) query.Query {
			return s.job(parse(crossing, x, y), s.names...)
		}
		s.place(restarting("", ""))
		s.every(100*time.Millisecond, func() {
			if q := s.query("q"); q.Phase != api.Run { // one that comes too late is refused
				_ = s.client("a").ConfirmQuery(s.ctx, "q", api.QueryConfirmation{Confirmation: api.Confirmation{Epoch: q.Epoch, Phase: q.Phase}})
			}
		})
		if run := s.keepsItsWord(restarting(", requires: {at: b}", "")); len(run.Stages) > 0 || s.hosts("q", "y") != "a" {
			s.Errorf("want one swap: %+v", run)
		}
	})
}

func TestUpdateThatWhatRunsSatisfiesLandsOnADrainingNode(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		spec := s.packTightly()
		must(s.client("b").Drain(s.ctx, "a")) // which no stages can carry out
		time.Sleep(20 * time.Second)
		s.place(parse(spec, "", ", config: {n: 2}", ""))
	})
}
