package node

import (
	"math"
	"sync"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// fakeHost is a machine of 4 cores, whose use a test sets.
type fakeHost struct {
	mu    sync.Mutex
	cores float64
}

func (*fakeHost) Capacity() (query.Resources, error) { return query.Resources{query.CPU: 4}, nil }

func (h *fakeHost) Sample() (query.Resources, float64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return query.Resources{query.CPU: min(1, h.cores/4)}, 0, nil
}

func (h *fakeHost) use(cores float64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cores = cores
}

func measured(n *simNode) { n.Host, n.Headroom = &fakeHost{}, 0.15 }

// work has q's operator "work" use that many cores in all, on top of other, by
// node. With profile, an engine reports what each share gets.
func (s *sim) work(cores float64, other map[string]float64, profile bool) {
	s.every(time.Second, func() {
		for _, node := range s.running() {
			a := s.assignment(node, "q.work")
			use := min(4-other[node], cores*a.Share)
			s.nodes[node].Host.(*fakeHost).use(other[node] + use)
			if profile && a.Share > 0 {
				s.profile(node, api.Measurement{ID: a.ID, Use: query.Resources{query.CPU: use}})
			}
		}
	})
}

func (s *sim) profile(node string, m ...api.Measurement) {
	if err := s.client(node).ReportProfile(s.ctx, api.Profile{Assignments: m}); err != nil {
		s.Error(err)
	}
}

// demand returns the cores that q plans for its operator "work".
func (s *sim) demand() float64 {
	return s.operator("q", "work").Demand.Peak()[query.CPU]
}

var close5 = map[string]float64{"a": 0, "b": 1, "c": 2, "d": 3, "e": 4}

func TestMisdeclaredOperatorDoesNotFleeItsOwnLoad(t *testing.T) {
	for name, factor := range map[string]float64{"0.3 times": 0.3, "3 times": 3} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(close5, measured)
				s.place(pipeline("q", "a", "e", "demand: {cpu: 1.2}"))
				s.work(1.2*factor, nil, false)
				s.staysStill(30*time.Minute, "q")
				load := must(s.client("a").Status(s.ctx)).Load[query.CPU]
				if want := max(0, 1.2*(factor-1)/4); math.Abs(load-want) > 0.01 {
					s.Errorf("the host's other load is %v, want %v", load, want)
				}
			})
		})
	}
}

func TestWorkLeavesASaturatedHost(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5, measured)
		s.place(pipeline("q", "a", "e", "demand: {cpu: 1}"))
		s.work(1, map[string]float64{"a": 4}, false)
		s.settlesOn(15*time.Second, "q", "work", "b")
	})
}

func TestOversizedOperatorDoesNotTourTheCluster(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5, measured)
		s.place(pipeline("q", "a", "e", "demand: {cpu: 2}"))
		s.work(6, nil, false)
		s.says(2*time.Minute, "q", "the overload followed the query")
		if time.Sleep(2 * time.Hour); s.moves() > 6 {
			s.Errorf("it made %d moves\n%s", s.moves(), s.describe())
		}
		s.says(time.Minute, "q", "the overload followed the query")
	})
}

func TestProfileCorrectsDemand(t *testing.T) {
	for name, c := range map[string]struct {
		adapt      string
		uses, want float64
	}{
		"raised":                {"false", 3, 3},
		"not lowered":           {"false", 0.3, 1},
		"lowered where it may":  {"true", 0.3, 0.3},
		"left within the noise": {"true", 1.08, 1},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(close5, measured)
				s.place(pipeline("q", "a", "e", "demand: {cpu: 1}, adapt: "+c.adapt))
				s.work(c.uses, nil, true)
				time.Sleep(10 * time.Second)
				if s.staysStill(10*time.Minute, "q"); math.Abs(s.demand()-c.want) > 1e-9 || s.hosts("q", "work") != "a" {
					s.Errorf("the demand is %v, want %v on a\n%s", s.demand(), c.want, s.describe())
				}
			})
		})
	}
}

func TestProfileSpreadsAnOperatorThatOutgrowsItsHost(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5, measured)
		s.place(pipeline("q", "a", "e", "distribution: free, demand: {cpu: 3}"))
		s.work(9, nil, true)
		s.within(3*time.Minute, "about the true demand", func() bool { return s.demand() > 9*0.85 && s.atRest("q") })
		time.Sleep(5 * time.Minute)
		s.staysStill(20*time.Minute, "q")
		for _, n := range must(s.client("a").Nodes(s.ctx)).Nodes {
			if n.Overloaded {
				s.Errorf("%s is still overloaded\n%s", n.Name, s.describe())
			}
		}
	})
}

func TestSaturatedHostsProfileLowersNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a", measured)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 2}, adapt: true"))
		s.work(2, map[string]float64{"a": 3.5}, true)
		if time.Sleep(10 * time.Minute); s.demand() != 2 {
			s.Errorf("the demand became %v", s.demand())
		}
	})
}

func TestProfileCorrectsRatesAndSoThePlacement(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "c", "demand: {cpu: 1}"))
		// The filter is declared to shrink its input, but triples it.
		s.every(time.Second, func() {
			for _, node := range s.names {
				s.profile(node, api.Measurement{ID: "q.in", Rate: new(2e6)}, api.Measurement{ID: "q.work", Rate: new(6e6)})
			}
		})
		s.within(10*time.Second, "the measured rates", func() bool {
			streams := s.query("q").Plan.Queries[0].Streams
			return math.Abs(streams[0].Rate-2e6) < 1 && math.Abs(streams[1].Rate-6e6) < 1
		})
		s.settlesOn(4*time.Minute, "q", "work", "c")
	})
}

func TestSkewedSharesAreCorrectedOnce(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 60})
		s.net.SetJitter(0.3)
		s.place(pipeline("q", "a", "a", "distribution: keyed, key: k, demand: {cpu: 8}"))
		for node, rate := range map[string]float64{"a": 3e6, "b": 0.5e6} {
			s.every(time.Second, func() { s.profile(node, api.Measurement{ID: "q.work", Rate: &rate}) })
		}
		time.Sleep(6 * time.Minute)
		s.staysStill(5*time.Minute, "q")
		if rate := s.query("q").Plan.Queries[0].Streams[1].Rate; math.Abs(rate-3.5e6) > 0.15*rate {
			s.Errorf("the output is planned at %v, want 3.5 MB/s", rate)
		}
	})
}

func TestHostThatUsesLessOffsetsOneThatUsesMore(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "b": 10}, cores(8), func(n *simNode) { n.Headroom = 0.5 })
		s.place(pipeline("q", "a", "a", "distribution: keyed, key: k, demand: {cpu: 8}"))
		for node, use := range map[string]float64{"a": 6, "b": 1} {
			s.every(time.Second, func() { s.profile(node, api.Measurement{ID: "q.work", Use: query.Resources{query.CPU: use}}) })
		}
		time.Sleep(time.Minute)
		if s.staysStill(5*time.Minute, "q"); s.demand() != 8 {
			s.Errorf("the demand is %v, although the hosts use 7 of the 8 declared", s.demand())
		}
	})
}

func TestSubmittingTheSameSpecKeepsItsCorrections(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5, measured)
		spec := pipeline("q", "a", "e", "demand: {cpu: 1}")
		s.place(spec)
		s.work(3, nil, true)
		time.Sleep(30 * time.Second)
		if before := s.query("q").Epoch; s.place(spec).Epoch != before || s.demand() != 3 {
			s.Errorf("the submit changed the query\n%s", s.describe())
		}
	})
}

func TestProfileEndsWithItsOperator(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		s.profile("a", api.Measurement{ID: "q.work", Use: query.Resources{query.CPU: 3}})
		s.within(5*time.Second, "a correction", func() bool { return s.demand() == 3 })
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}, config: {lighter: true}"))
		if time.Sleep(10 * time.Second); s.demand() != 1 {
			s.Errorf("the new operator inherits a demand of %v", s.demand())
		}
	})
}
