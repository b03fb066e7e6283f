package node

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

const megabyte = 1e6

// plant has two small nodes behind an uplink, whose cores are dear, and two nodes in the cloud.
func (s *sim) plant(uplinkMB float64) {
	s.line(map[string]float64{"gate": 0, "shed": 1, "x": 20, "y": 21}, func(n *simNode) {
		n.Topology.Sites = map[string]query.Site{"plant": {Uplink: new(uplinkMB * megabyte)}}
		if n.Name == "gate" || n.Name == "shed" {
			n.Site, n.Price = "plant", 1000
		}
		if n.Name == "gate" {
			n.Capacity[query.CPU] = 0
		}
	})
	time.Sleep(3 * time.Second)
}

// sensors is cheapest with its filter in the cloud, where it takes 10 MB/s of the uplink and not 1.
func sensors(name string) query.Query { return pipeline(name, "gate", "x", "demand: {cpu: 0.2}") }

func (s *sim) uplinkMB(node string) float64 {
	for _, link := range must(s.client(node).Status(s.ctx)).Links {
		if link.Kind == query.Uplink {
			return link.Rate / megabyte
		}
	}
	return 0
}

func TestUplinkHoldsOverAllQueries(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(12.5)
		for i, want := range []float64{10, 11, 12} {
			if s.place(sensors(fmt.Sprint("q", i))); !near(s.uplinkMB("y"), want) {
				s.Fatalf("the uplink carries %v MB/s, want %v\n%s", s.uplinkMB("y"), want, s.describe())
			}
		}
		if links := s.query("q2").Plan.Links; len(links) != 1 || !near(links[0].Utilisation, 0.96) {
			s.Errorf("the plan shows %+v", links)
		}
		if text := string(must(s.client("x").Metrics(s.ctx))); !strings.Contains(text, `settle_link_capacity_bytes{from="plant",kind="uplink",to=""} 1.25e+07`) {
			s.Error("the metrics do not have the uplink")
		}
		must(s.client("x").Pause(s.ctx, ""))
		q := must(s.client("x").Submit(s.ctx, sensors("late")))
		if reasons := strings.Join(q.Reasons, ""); q.State != api.Pending || !strings.Contains(reasons, "uplink of plant") || !strings.Contains(reasons, "short by 500 kB/s") {
			s.Errorf("it is %s: %q", q.State, reasons)
		}
		must(s.client("x").Resume(s.ctx, ""))
		s.within(20*time.Second, "q0 makes room", func() bool { return s.query("late").State == api.Placed })
	})
}

func TestOwnersThatPlanAtOnceNeverOverbook(t *testing.T) {
	for seed := range seeds(2) {
		simulate(t, seed, func(s *sim) {
			s.plant(35)
			s.net.SetJitter(0.5)
			s.every(5*time.Millisecond, func() {
				for _, node := range s.names {
					if got := s.uplinkMB(node); got > 35.001 {
						s.Errorf("%s sees %v MB/s on the uplink", node, got)
					}
				}
			})
			var submits sync.WaitGroup
			for i := range 12 {
				submits.Go(func() {
					must(s.client(s.names[i%4]).Submit(s.ctx, parse(
						"{name: q%d, operators: [{name: in, node: %s, rate: 10MB/s}, {name: out, inputs: [in], node: %s}]}", i, s.names[i%2], s.names[2+i/2%2])))
				})
			}
			submits.Wait()
			s.within(time.Second, "three run", func() bool { return near(s.uplinkMB("x"), 30) })
		})
	}
}

func TestDryRunCountsTheBandwidthOfEarlierQueries(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(12.5)
		run := s.keepsItsWord(sensors("p"), sensors("q"))
		if len(run.Links) != 1 || !near(run.Links[0].Rate, 11*megabyte) {
			s.Errorf("the dry run shows %+v", run.Links)
		}
	})
}

func TestStreamThatOutgrowsALinkIsAnOverload(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(25)
		s.place(sensors("p"))
		s.place(sensors("q"))
		s.every(time.Second, func() {
			_ = s.client("gate").ReportProfile(s.ctx, api.Profile{Assignments: []api.Measurement{{ID: "q.in", Rate: new(19.0 * megabyte)}}})
		})
		s.within(2*time.Minute, "one filter comes inside", func() bool { return s.decisions("", api.ActionMove) > 0 })
		time.Sleep(10 * time.Minute)
		history := must(s.client("x").History(s.ctx, "")).Decisions
		told := slices.ContainsFunc(history, func(d api.Decision) bool {
			return strings.Contains(d.Reason, "the uplink of plant is overloaded by 4 MB/s")
		})
		if !told || s.uplinkMB("x") > 25 {
			s.Errorf("the uplink carries %v MB/s\n%s", s.uplinkMB("x"), s.describe())
		}
	})
}

func TestLoweredLimitIsMetByQueriesTogether(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(100)
		for i := range 5 {
			s.place(sensors(fmt.Sprint("q", i)))
		}
		s.shutDown("y")
		s.nodes["y"].TopologyVersion, s.nodes["y"].Topology.Sites = 1, map[string]query.Site{"plant": {Uplink: new(6.0 * megabyte)}}
		s.start("y")
		s.within(2*time.Minute, "every filter is inside", func() bool { return near(s.uplinkMB("x"), 5) })
	})
}

func TestOverloadWithNoCureIsReportedAndStopsNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Capacity[query.NetOut] = 20 * megabyte })
		s.place(parse("{name: q, operators: [{name: in, node: a, rate: 10MB/s}, {name: out, inputs: [in], node: b}]}"))
		must(s.client("a").ReportLoad(s.ctx, query.Resources{query.NetOut: 0.9}, time.Hour))
		s.says(30*time.Second, "q", "the net_out of a is overloaded by 8 MB/s")
		s.staysStill(5*time.Minute, "q")
		must(s.client("a").ReportLoad(s.ctx, query.Resources{query.NetOut: 0}, time.Hour))
		s.within(30*time.Second, "no more reasons", func() bool { return len(s.query("q").Reasons) == 0 })
	})
}

// port is a host whose port is as busy as a test says.
type port struct{ used func() float64 }

func (port) Capacity() (query.Resources, error) { return nil, nil }
func (p port) Sample() (query.Resources, float64, error) {
	return query.Resources{query.NetOut: p.used()}, 0, nil
}

func TestOwnStreamsAreNotLoadOnAPort(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		busyFrom := time.Now().Add(time.Minute)
		s.line(abc, func(n *simNode) {
			n.Capacity[query.NetOut] = 20 * megabyte
			n.Host = port{func() float64 { return map[bool]float64{true: 0.7}[n.Name == "a" && time.Now().After(busyFrom)] }}
		})
		s.place(parse("{name: q, operators: [{name: in, node: a, rate: 10MB/s}, {name: out, inputs: [in], node: b}]}"))
		time.Sleep(3 * time.Minute)
		if got := must(s.client("a").Status(s.ctx)).Load[query.NetOut]; !near(got, 0.2) {
			s.Errorf("the load is %v, want 0.2", got)
		}
	})
}

func TestEgressIsPricedAndShown(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) {
			n.Topology.Sites = map[string]query.Site{"a": {Egress: 0.1}, "b": {Egress: 0.1}}
			n.Topology.Links = map[[2]string]query.Link{{"a", "c"}: {Egress: new(100.0)}}
		})
		time.Sleep(3 * time.Second)
		// A detour by way of b costs 1 ms more, and saves the dear link.
		q := s.place(parse("{name: q, operators: [{name: in, node: a, rate: 1MB/s}, {name: work, inputs: [in]}, {name: out, inputs: [work], node: c}]}"))
		status := must(s.client("c").Status(s.ctx))
		if s.hosts("q", "work") != "b" || !near(q.Plan.Breakdown.Egress, 0.72) || !near(status.Egress, 0.72) || !near(status.Cost, 32.72) {
			s.Errorf("the plan costs %+v, and the cluster %v\n%s", q.Plan.Breakdown, status.Cost, s.describe())
		}
	})
}

func TestMeasuredJitterCountsAsDistance(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(map[string]float64{"a": 0, "shaky": 20, "steady": 26}, func(n *simNode) {
			n.Spaces = map[string]query.Objective{query.DefaultSpace: {Traffic: 1, Jitter: 4}}
			n.Labels = map[string]string{"gpu": fmt.Sprint(n.Name != "a")}
		})
		s.net.SetRTT(func(from, to string) time.Duration {
			if from == "shaky" || to == "shaky" {
				return ms(10) + time.Duration(time.Now().UnixNano()*7919%20_000_003)
			}
			return ms(27)
		})
		time.Sleep(2 * time.Minute)
		s.place(parse("{name: q, operators: [{name: in, node: a, rate: 1MB/s}, {name: work, inputs: [in], requires: {gpu: 'true'}}]}"))
		if s.hosts("q", "work") != "steady" {
			s.Error(s.describe())
		}
	})
}

func TestSnapshotKeepsTheNetwork(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(12.5)
		s.addBroker()
		cluster := must(query.ReadClusterFS(fstest.MapFS{"c.json": {Data: must(s.client("x").Snapshot(s.ctx))}}, "c.json"))
		between, _ := cluster.Latency.Between("plant", "x")
		within, _ := cluster.Latency.Between("plant", "plant")
		if uplink := cluster.Topology.Sites["plant"].Uplink; uplink == nil || len(cluster.Endpoints) != 1 || !near(between, 20.5) || !near(within, 2) {
			s.Errorf("got %+v", cluster)
		}
	})
}

func TestOlderAgentBarsWhatItWouldMisread(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.plant(5)
		s.passForFirstRelease("y")
		_, delayErr := s.client("x").Submit(s.ctx, parse("{name: q, max_delay: 5, operators: [{name: work}]}"))
		_, endpointErr := s.client("x").PutEndpoint(s.ctx, api.Endpoint{Name: "kafka", Address: "kafka:9092"})
		_, priorityErr := s.client("x").Submit(s.ctx, ranked(1, lone("q", 1)))
		_, periodsErr := s.client("x").Submit(s.ctx, tills())
		for _, err := range []error{delayErr, endpointErr, priorityErr, periodsErr} {
			if status(err) != http.StatusConflict || !strings.Contains(err.Error(), "agent on y") {
				s.Errorf("got %v", err)
			}
		}
		if got := must(s.client("x").Status(s.ctx)).Warnings; len(got) != 1 || !strings.Contains(got[0], "agent on y is too old for sites and links") {
			s.Errorf("it warns %q", got)
		}
	})
}

func TestRivalDefinitionsOfASiteAreReported(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.line(abc, func(n *simNode) { n.Topology.Sites = map[string]query.Site{"a": {Egress: abc[n.Name]}} })
		s.within(5*time.Second, "the warning", func() bool {
			return slices.ContainsFunc(must(s.client("c").Status(s.ctx)).Warnings, func(w string) bool {
				return strings.HasPrefix(w, `nodes a and b define version 0 of site "a" differently`)
			})
		})
	})
}
