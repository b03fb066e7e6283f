package node

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node/internal/endpoint"
)

// broker is a host without an agent, which counts the connections to it.
type broker struct {
	*netem.Transport
	connects atomic.Int32
}

// addBroker starts a broker, and makes it the endpoint kafka.
func (s *sim) addBroker() *broker {
	b := &broker{Transport: s.net.Attach("kafka")}
	s.background.Go(func() {
		for {
			select {
			case conn := <-b.StreamCh():
				b.connects.Add(1)
				if sent, _ := io.ReadAll(conn); len(sent) > 0 {
					s.Errorf("an agent sent %q", sent)
				}
			case <-s.over:
				return
			}
		}
	})
	must(s.client(s.running()[0]).PutEndpoint(s.ctx, api.Endpoint{Name: "kafka", Address: b.Addr()}))
	return b
}

// lineWith is line, with the broker at 32 ms.
func (s *sim) lineWith(at map[string]float64) {
	s.line(at)
	place := func(name string) float64 { return map[bool]float64{true: 32, false: at[name]}[name == "kafka"] }
	s.net.SetRTT(func(from, to string) time.Duration { return ms(1 + max(place(from)-place(to), place(to)-place(from))) })
}

func TestWorkGoesNearItsEndpointAndIsToldTheAddress(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWith(abc)
		b := s.addBroker()
		s.place(pipeline("q", "kafka", "a", "demand: {cpu: 1}"))
		s.place(parse("{name: out, operators: [{name: in, node: a, rate: 1MB/s}, {name: store, inputs: [in], node: kafka}]}"))
		if in := s.assignment("c", "q.work").Inputs; len(in) != 1 || in[0].EngineAddr != b.Addr() {
			s.Errorf("want work on c, reading from %s; its inputs are %+v\n%s", b.Addr(), in, s.describe())
		}
		if got := s.assignment("a", "out.in").Outputs[0].Routes[0].Peer; got != (api.Peer{Node: "kafka", EngineAddr: b.Addr(), Endpoint: true}) {
			s.Errorf("the route leads to %+v", got)
		}
		// 10 MB/s over 3 ms, and 1 MB/s over 31 ms.
		if q := s.query("q"); q.State != api.Placed || len(q.Reasons) > 0 || !near(q.Plan.Cost, 61) {
			s.Errorf("it is %s at a cost of %v: %q", q.State, q.Plan.Cost, q.Reasons)
		}

		s.attachEngines()
		must(s.client("a").Drain(s.ctx, "c"))
		s.settlesOn(5*time.Second, "q", "work", "b")
		if _, err := s.client("b").RemoveEndpoint(s.ctx, "kafka"); status(err) != http.StatusConflict || !strings.Contains(err.Error(), "out, q") {
			s.Errorf("removing an endpoint in use: %v", err)
		}
	})
}

func TestEndpointIsMeasuredByFewAgentsAtABoundedRate(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWith(abc)
		b := s.addBroker()
		if time.Sleep(10 * time.Minute); b.connects.Load() != 1 {
			s.Errorf("%d connects to an endpoint that no query names", b.connects.Load())
		}
		for i := range 10 {
			s.place(pipeline(fmt.Sprint("q", i), "kafka", "a", "demand: {cpu: 0.1}"))
		}
		time.Sleep(10 * time.Minute)
		if most := int32(len(abc)) * int32(2+10*time.Minute/endpoint.Interval); b.connects.Load() > most {
			s.Errorf("%d connects, want %d at most", b.connects.Load(), most)
		}
	})
}

func TestEndpointOutOfReachIsReportedAndStopsNothing(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWith(map[string]float64{"a": 0, "b": 10, "c": 30, "d": 25})
		s.addBroker()
		s.place(pipeline("q", "kafka", "a", "demand: {cpu: 1}"))
		s.net.Partition("kafka")
		s.says(time.Minute, "q", "node c cannot reach endpoint kafka")
		if got := must(s.client("a").Endpoint(s.ctx, "kafka")); !slices.Contains(got.UnreachableFrom, "c") {
			s.Errorf("the endpoint is %+v", got)
		}
		// A restart loses all that was measured.
		s.kill(s.names...)
		s.start(s.names...)
		s.staysStill(10*time.Minute, "q")
		s.kill("c")
		s.within(time.Minute, "the repair", func() bool { return s.atRest("q") && s.hosts("q", "work") != "c" })

		q := must(s.client("a").Submit(s.ctx, pipeline("new", "kafka", "a", "demand: {cpu: 1}")))
		if q.State != api.Pending || !strings.Contains(strings.Join(q.Reasons, ""), "which no node has reached") {
			s.Errorf("a new query is %s: %q", q.State, q.Reasons)
		}
		s.net.Heal()
		s.settlesOn(time.Minute, "new", "work", "d")
		s.within(time.Minute, "no more reasons", func() bool { return len(s.query("q").Reasons) == 0 })
	})
}

func TestNodeThatCannotReachAnEndpointGetsNoStreamOfIt(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.lineWith(abc)
		s.addBroker()
		s.net.Cut("c", "kafka")
		for _, node := range s.names { // the time-out of a first connect outlasts a survey
			s.agent(node).host.Prober.Measure(s.ctx, s.agent(node).catalog.Endpoints()["kafka"].Address)
		}
		if s.place(pipeline("q", "kafka", "a", "demand: {cpu: 1}")); s.hosts("q", "work") != "b" {
			s.Error(s.describe())
		}
	})
}

func TestBadEndpointsAreRefused(t *testing.T) {
	simulate(t, 1, func(s *sim) {
		s.add("a")
		for _, address := range []string{"", "kafka", "kafka:0", "kafka:65536", ":9092", "0.0.0.0:1", "[fe80::1]:1", "a b:1", "http://kafka:9092", "a:1,b:2"} {
			if _, err := s.client("a").PutEndpoint(s.ctx, api.Endpoint{Name: "e", Address: address}); status(err) != http.StatusBadRequest {
				s.Errorf("%q: %v", address, err)
			}
		}
		s.addBroker()
		_, err := s.client("a").Submit(s.ctx, parse("{name: q, operators: [{name: w, node: kafka, demand: {cpu: 1}}]}"))
		if status(err) != http.StatusBadRequest || !strings.Contains(err.Error(), "endpoint") {
			s.Errorf("a demand on an endpoint: %v", err)
		}
	})
}

func TestKitReadsAndWritesAnEndpointThroughMoves(t *testing.T) {
	onKit(t, func(k *kit) {
		k.addBroker()
		k.run(parse(`{name: q, operators: [{name: topic, node: kafka, rate: 4kB/s},
			{name: in, inputs: [topic], demand: {cpu: 1}, config: {feed: x}}, {name: q, inputs: [in], node: kafka}]}`))
		k.open()
		k.evict("q", "in")
		k.evict("q", "in")
		k.close()
		k.gotEachOnce("q", "x")
	})
}
