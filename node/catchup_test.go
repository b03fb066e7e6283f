package node

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// startSeeded starts an agent with these seeds and no others.
func (s *sim) startSeeded(name string, on *netem.Transport, seeds ...string) {
	s.Helper()
	cfg := s.nodes[name].Config
	cfg.Transport, cfg.Join = on, seeds
	agent, err := start(cfg, machine{wallClock: time.Now, storage: ledger.Options{NoSync: true}})
	s.check(err)
	s.nodes[name].agent.Store(agent)
}

// wipe crashes nodes and takes their stores away.
func (s *sim) wipe(names ...string) {
	s.kill(names...)
	for _, name := range names {
		s.nodes[name].DataDir = s.TempDir()
	}
}

// neverDenies reads all that engines and coordinators read of query q at node b for a
// while, and fails on any answer but the truth and 503. It returns the last status.
func (s *sim) neverDenies(d time.Duration) (status int) {
	s.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		for route, truth := range map[string]string{
			"/v1/assignments": `"q.work"`, "/v1/queries": `"q"`, "/v1/queries/q": `"placed"`, "/v1/queries/q/assignments": `"q.work"`, "/readyz": "ok",
		} {
			answer := s.request("b", "GET "+route, "")
			if status = answer.Code; status != http.StatusServiceUnavailable && (status != http.StatusOK || !strings.Contains(answer.Body.String(), truth)) {
				s.Fatalf("%s gives %d %s", route, status, answer.Body)
			}
		}
	}
	return status
}

func TestEmptyStoreNeverDeniesRunningWork(t *testing.T) {
	for name, restart := range map[string]func(s *sim, a, b, c string){
		"with a seed":                           func(s *sim, a, _, _ string) { s.startSeeded("b", s.net.Reattach("b"), a) },
		"as the first node, which has no seeds": func(s *sim, _, _, _ string) { s.startSeeded("b", s.net.Reattach("b")) },
		"as its own seed, long after": func(s *sim, _, b, _ string) {
			time.Sleep(time.Minute)
			s.startSeeded("b", s.net.Reattach("b"), b)
		},
		"as the first node, under a client that retries": func(s *sim, _, _, _ string) {
			time.Sleep(time.Minute)
			s.startSeeded("b", s.net.Reattach("b"))
			must(s.client("b").Submit(s.ctx, parse("{name: other, operators: [{name: w}]}")))
		},
		"cut off": func(s *sim, a, _, _ string) {
			s.net.Partition("b")
			s.startSeeded("b", s.net.Reattach("b"), a)
			s.neverDenies(time.Minute)
			if _, err := s.client("b").Submit(s.ctx, parse("{name: other, operators: [{name: w}]}")); status(err) != http.StatusServiceUnavailable {
				s.Errorf("a submit gives %v", err)
			}
			if got := must(s.client("b").Status(s.ctx)); !got.CatchingUp || !strings.Contains(fmt.Sprint(got.Warnings), "no seed answers") {
				s.Errorf("the status is %+v", got)
			}
			s.exports("b", "settle_ready 0")
			s.kill("b") // A store that is no longer new may still be empty.
			s.startSeeded("b", s.net.Reattach("b"), a)
			s.neverDenies(time.Second)
			s.net.Heal()
		},
		"beside another empty node": func(s *sim, a, b, c string) {
			s.wipe("c")
			s.net.Partition("b", "c")
			s.startSeeded("b", s.net.Reattach("b"), a, b, c)
			s.startSeeded("c", s.net.Reattach("c"), a, b, c)
			s.neverDenies(time.Minute)
			s.net.Heal()
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(s *sim) {
				s.line(abc)
				s.place(parse("{name: q, operators: [{name: work, node: b, demand: {cpu: 3}}]}"))
				a, b, c := s.agent("a").Addr(), s.agent("b").Addr(), s.agent("c").Addr()
				s.wipe("b")
				if restart(s, a, b, c); s.neverDenies(20*time.Second) != http.StatusOK {
					s.Error("b has not caught up")
				}
				s.exports("b", "settle_ready 1")
			})
		})
	}
}

func TestEmptyStoreDoesNotTakeItsOwnWorkForOthersLoad(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, measured)
		placed := s.place(pipeline("q", "b", "b", "demand: {cpu: 3}"))
		s.wipe("b")
		s.nodes["b"].Host = &fakeHost{cores: 3}
		s.start("b")
		if s.neverDenies(time.Minute); s.query("q").Epoch != placed.Epoch {
			s.Errorf("the work has moved\n%s", s.describe())
		}
	})
}

func TestOldStoreDoesNotDenyAQueryThatCameMeanwhile(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		must(s.client("c").Queries(s.ctx))
		s.shutDown("c")
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		if s.start("c"); s.queryAt("c", "q").State != api.Placed {
			s.Error("c denies the query")
		}
	})
}

func TestOldStoreThatIsAloneIsNotReady(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("old", "c", "c", "demand: {cpu: 1}"))
		s.shutDown("c")
		s.place(pipeline("q", "a", "a", "demand: {cpu: 1}"))
		s.net.Partition("c")
		s.start("c")
		expect := func(codes map[string]int) {
			s.Helper()
			for route, want := range codes {
				if answer := s.request("c", "GET "+route, ""); answer.Code != want {
					s.Errorf("%s gives %d %s, want %d", route, answer.Code, answer.Body, want)
				}
			}
		}
		expect(map[string]int{"/readyz": 503, "/v1/queries/q/assignments": 503, "/healthz": 200, "/v1/assignments": 200, "/v1/queries/old/assignments": 200})
		must(s.client("c").Forget(s.ctx, "a"))
		must(s.client("c").Forget(s.ctx, "b"))
		expect(map[string]int{"/readyz": 200, "/v1/queries/q/assignments": 404})
	})
}

func TestStoreLostInAMoveKeepsTheHandover(t *testing.T) {
	for _, lost := range []string{"a", "b"} { // the source, and the target
		simulate(t, 1, func(s *sim) {
			s.line(abc)
			s.place(parse("{name: q, operators: [{name: work, node: a, state: 1GB, demand: {cpu: 3}}]}"))
			engines := s.attachEngines()
			engines.hold(api.Switch)
			s.background.Go(func() {
				_, _ = s.client("c").Submit(s.ctx, parse("{name: q, operators: [{name: work, node: b, state: 1GB, demand: {cpu: 3}}]}"))
			})
			s.reaches(api.Switch)
			before := s.assignments(lost)
			s.wipe(lost)
			s.start(lost)
			if after := s.assignments(lost); len(before) != 1 || !reflect.DeepEqual(before, after) {
				s.Errorf("%s had %+v, and now has %+v", lost, before, after)
			}
			engines.hold("")
			s.settlesOn(20*time.Second, "q", "work", "b")
		})
	}
}

func TestMoveWaitsForTheEngineOfALostStore(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc)
		s.place(pipeline("q", "a", "a", "demand: {cpu: 3}"))
		must(s.client("b").Assignments(s.ctx, api.Confirming()))
		must(s.client("a").Drain(s.ctx, "a"))
		s.reaches(api.Prepare)
		s.wipe("b")
		s.start("b")
		time.Sleep(5 * time.Second)
		must(s.client("b").Assignments(s.ctx, api.Confirming()))
		if time.Sleep(10 * time.Second); s.query("q").Phase != api.Prepare {
			s.Errorf("the move went on without the engine\n%s", s.describe())
		}
	})
}

func TestNewClusterBecomesReady(t *testing.T) {
	ready := func(s *sim) bool {
		return !slices.ContainsFunc(s.running(), func(node string) bool { return s.request(node, "GET /readyz", "").Code != http.StatusOK })
	}
	simulate(t, 1, func(s *sim) {
		if s.add("alone", func(n *simNode) { n.Token = "secret" }); !ready(s) {
			s.Error("an agent without seeds is not ready")
		}
	})
	for up := 1; up <= 3; up++ {
		simulate(t, 1, func(s *sim) {
			var sockets []*netem.Transport
			var seeds []string
			for i, name := range []string{"a", "b", "c"} {
				s.define(name)
				sockets = append(sockets, s.net.Attach(name))
				seeds = append(seeds, sockets[i].Addr())
				s.check(sockets[i].Shutdown())
			}
			for _, name := range s.names[:up] {
				s.startSeeded(name, s.net.Reattach(name), seeds...)
			}
			if time.Sleep(5 * time.Second); ready(s) != (up == 3) {
				s.Errorf("with %d of 3 seeds up, ready is %v", up, ready(s))
			}
			s.place(parse("{name: q, operators: [{name: w}]}"))
			s.within(time.Second, "ready after a submit", func() bool { return ready(s) })
		})
	}
}

func TestClustersThatHeldQueriesApartMergeOnlyWhenAsked(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		for _, name := range []string{"prod", "test"} {
			s.define(name)
			s.startSeeded(name, s.net.Attach(name))
			must(s.client(name).Submit(s.ctx, parse("{name: billing, operators: [{name: %s}]}", name)))
			must(s.client(name).Submit(s.ctx, parse("{name: %s, operators: [{name: w}]}", name)))
		}
		s.kill("test")
		s.start("test") // with prod as its seed
		time.Sleep(5 * time.Minute)
		for _, name := range s.names {
			if q := s.queryAt(name, "billing"); q.Spec.Operators[0].Name != name || len(s.agent(name).gossip.Members()) != 1 {
				s.Fatalf("%s has merged", name)
			}
		}
		warnings := must(s.client("test").Status(s.ctx)).Warnings
		s.nodes["test"].MergeClusters = regexp.MustCompile(`--merge-cluster (\w+)`).FindStringSubmatch(fmt.Sprint(warnings))[1:]
		s.shutDown("test")
		s.start("test")
		s.meet()
		if s.converges(); s.queryAt("prod", "test").State != api.Placed || s.queryAt("test", "prod").State != api.Placed {
			s.Errorf("a query is missing\n%s", s.describe())
		}
	})
}

func TestStaggeredColdStartMovesNothing(t *testing.T) {
	for _, cleanly := range []bool{true, false} {
		simulate(t, 1, func(s *sim) {
			s.line(close5)
			placed := s.place(pipeline("q", "e", "e", "demand: {cpu: 1}"))
			time.Sleep(5 * time.Second)
			for _, name := range s.names {
				if cleanly {
					s.shutDown(name)
				}
			}
			s.kill(s.names...)
			for _, name := range s.names {
				time.Sleep(time.Minute)
				s.start(name)
			}
			if s.converges(); s.query("q").Epoch != placed.Epoch {
				s.Errorf("the late node's work was replaced\n%s", s.describe())
			}
		})
	}
}

func TestNodeWithoutUDPOwnsAndHostsQueries(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(close5)
		s.net.SetUDPLoss(func(_, to string, _ int) float64 { return map[string]float64{"e": 1}[to] })
		for i := range 12 { // enough that e owns some
			s.place(parse("{name: q%d, operators: [{name: w, node: %s, demand: {cpu: 0.1}}]}", i, s.names[i%5]))
		}
		s.within(time.Minute, "a warning", func() bool {
			return strings.Contains(fmt.Sprint(must(s.client("a").Status(s.ctx)).Warnings), "UDP from this node does not reach e;")
		})
		s.converges()
	})
}

func TestLoweredLimitIsFollowed(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		var lowered atomic.Bool
		s.line(abc, func(n *simNode) {
			if n.Name == "a" {
				n.Capacity = query.Resources{query.CPU: 4}
				n.FindCapacity = func() (query.Resources, error) {
					if lowered.Load() {
						return query.Resources{query.CPU: 1, query.Memory: 1 << 30}, nil
					}
					return query.Resources{query.CPU: 2, query.Memory: 8 << 30}, nil
				}
			}
		})
		s.place(pipeline("q", "a", "a", "demand: {memory: 5GiB}"))
		s.settlesOn(0, "q", "work", "a")
		lowered.Store(true)
		s.settlesOn(5*time.Second, "q", "work", "b")
		if got := must(s.client("c").Nodes(s.ctx)).Nodes[0].Capacity; got[query.Memory] != 1<<30 || got[query.CPU] != 4 {
			s.Errorf("a has %v, want the lowered memory and the stated CPU", got)
		}
	})
}
