package node

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// twoWays places a query that may take 30 ms, by way of a cheap node or a dear one. The
// function that it returns sets the delay of each way.
func (s *sim) twoWays(cheapMs, dearMs float64) (set func(cheapMs, dearMs float64)) {
	s.line(map[string]float64{"a": 0, "cheap": 10, "dear": 10, "z": 20}, func(n *simNode) {
		n.Price = map[string]float64{"dear": 1000}[n.Name]
		n.Capacity[query.CPU] = map[string]float64{"cheap": 4, "dear": 4}[n.Name]
	})
	set = func(cheapMs, dearMs float64) {
		s.net.SetRTT(func(from, to string) time.Duration {
			via := map[string]float64{"cheap": cheapMs, "dear": dearMs}
			return ms(max(5, via[from], via[to]))
		})
	}
	set(cheapMs, dearMs)
	time.Sleep(time.Minute)
	q := pipeline("q", "a", "z", "demand: {cpu: 1}")
	q.MaxDelayMs = new(30.0)
	s.place(q)
	return set
}

func TestBrokenDelayIsRepaired(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		set := s.twoWays(20, 10)
		if s.hosts("q", "work") != "cheap" {
			s.Fatal(s.describe())
		}
		time.Sleep(5 * time.Minute)
		set(45, 10)
		s.settlesOn(3*time.Minute, "q", "work", "dear")
		set(29, 10) // within the limit, but too near it to return for
		s.staysStill(30*time.Minute, "q")
		set(20, 10)
		s.settlesOn(10*time.Minute, "q", "work", "cheap")
	})
}

func TestDelayWithNoCureIsReportedAndHoldsUpNoOtherRepair(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		set := s.twoWays(20, 40)
		set(45, 40)
		s.says(5*time.Minute, "q", "is over its max_delay of 30 ms, and no move cures that")
		if q := s.query("q"); q.State != api.Placed || !near(q.Plan.Queries[0].DelayMs, 45) {
			s.Errorf("it is %s, with a delay of %v ms", q.State, q.Plan.Queries[0].DelayMs)
		}
		s.kill("cheap")
		s.settlesOn(time.Minute, "q", "work", "dear")
		set(45, 25)
		s.within(5*time.Minute, "no more reasons", func() bool { return len(s.query("q").Reasons) == 0 })
	})
}

func TestNoiseAroundTheDelayLimitMovesLittle(t *testing.T) {
	for seed := range seeds(1) {
		for _, dearMs := range []float64{15, 30} {
			simulate(t, seed, func(s *sim) {
				set, r := s.twoWays(29, dearMs), rand.New(rand.NewPCG(seed, 0))
				s.every(10*time.Second, func() { set(30*(0.9+0.2*r.Float64()), dearMs*(0.9+0.2*r.Float64())) })
				if time.Sleep(2 * time.Hour); s.moves() > 1 {
					s.Errorf("%d moves\n%s", s.moves(), s.describe())
				}
			})
		}
	}
}

func TestAQueryOverItsDelayCanBeDrained(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		set := s.twoWays(20, 20)
		set(60, 50)
		time.Sleep(10 * time.Minute)
		from := s.hosts("q", "work")
		set(map[bool]float64{true: 60, false: 50}[from == "cheap"], map[bool]float64{true: 50, false: 60}[from == "cheap"])
		time.Sleep(3 * time.Minute)
		must(s.client("a").Drain(s.ctx, from))
		if time.Sleep(3 * time.Minute); s.hosts("q", "work") == from {
			s.Error(s.describe())
		}
	})
}

func TestASharedOperatorStaysWithinItsReadersMaxDelay(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		set := s.twoWays(40, 10)
		must(s.client("a").Remove(s.ctx, "q"))
		sharing := func(name string, maxDelayMs *float64) query.Query {
			q := pipeline(name, "a", "z", "demand: {cpu: 1}, signature: work")
			q.Operators[0].Signature, q.MaxDelayMs = "in", maxDelayMs
			return q
		}
		must(s.client("a").Drain(s.ctx, "cheap"))
		s.place(sharing("keeper", nil))
		s.place(sharing("hurried", new(30.0)))
		if s.operator("hurried", "work").Reuses != "keeper/work" {
			s.Fatal(s.describe())
		}
		must(s.client("a").Undrain(s.ctx, "cheap"))
		s.staysStill(10*time.Minute, "keeper")
		set(20, 10)
		s.settlesOn(10*time.Minute, "keeper", "work", "cheap")
	})
}
