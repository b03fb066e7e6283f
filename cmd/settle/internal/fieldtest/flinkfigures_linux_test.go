package fieldtest

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/settle/settle/api"
)

// serve handles each connection to a listener until the test ends.
func serve(t *testing.T, listener net.Listener, handle func(net.Conn)) string {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { defer conn.Close(); handle(conn) }()
		}
	}()
	return listener.Addr().String()
}

// result is a line from a job: a number, the rest, and when it came.
type result struct {
	number int64
	rest   string
	at     time.Time
}

// collector keeps the results that jobs send it.
type collector struct {
	mu      sync.Mutex
	results []result
}

func (c *collector) read(conn net.Conn) {
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		first, rest, _ := strings.Cut(lines.Text(), ",")
		number, _ := strconv.ParseInt(first, 10, 64) // a line that a stop cut short does no harm
		c.mu.Lock()
		c.results = append(c.results, result{number, rest, time.Now()})
		c.mu.Unlock()
	}
}

// take returns the results since it was last called.
func (c *collector) take() (results []result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	results, c.results = c.results, nil
	return results
}

func quantile(times []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(q*float64(len(times)-1)+0.5)].Round(time.Millisecond)
}

// TestFlinkFigurePause measures the longest gap in a job's output through each of several drains.
func TestFlinkFigurePause(t *testing.T) {
	needFlink(t)
	edge, here, there := newAgent(t, "edge"), newAgent(t, "w1", "--label", "role=worker"), newAgent(t, "w2", "--label", "role=worker")
	startCluster(t, edge, here, there)
	f := startFlink(t, http.DefaultClient, []*agent{edge, here, there})
	f.startAdapter()
	var out collector
	to := serve(t, must(net.Listen("tcp", edge.ip+":0")), out.read)
	for _, c := range []struct {
		name, options      string
		keys, bytes, moves int
	}{
		{"small", "", 100, 8, 11},
		{"rocksdb-1GB", "-Dstate.backend.type=rocksdb -Dexecution.checkpointing.incremental=true", 100_000, 10_000, 5},
	} {
		must(edge.Drain(t.Context(), there.name))
		f.submit(t, "-d -t settle -Dexecution.checkpointing.interval=10s "+
			"-Dsettle.operator.numbers.node=edge -Dsettle.operator.out.node=edge -Dsettle.operator.tally.requires.role=worker "+c.options,
			fmt.Sprintf("tally --name %s --rate 2000 --keys %d --bytes %d --to %s", c.name, c.keys, c.bytes, to))
		within(t, 10*time.Minute, "every key has state", func() error {
			if !slices.ContainsFunc(out.take(), func(r result) bool { return r.rest == "true" }) {
				return errors.New("no key has come twice")
			}
			return nil
		})
		var pauses []time.Duration
		for range c.moves {
			must(edge.Undrain(t.Context(), there.name))
			time.Sleep(8 * time.Second)
			out.take()
			time.Sleep(2 * time.Second)
			must(edge.Drain(t.Context(), here.name))
			here, there = there, here
			f.settlesOn(t, c.name, "tally", here)
			time.Sleep(2 * time.Second)
			results, pause := out.take(), time.Duration(0)
			for i, r := range results[1:] {
				if pause = max(pause, r.at.Sub(results[i].at)); r.rest != "true" || r.number != results[i].number+1 {
					t.Fatalf("state or an event was lost: %v follows %v", r, results[i])
				}
			}
			pauses = append(pauses, pause)
		}
		t.Logf("FIGURE %s: the median pause of %d moves is %v, from %v to %v", c.name, c.moves, quantile(pauses, 0.5), quantile(pauses, 0), quantile(pauses, 1))
		f.remove(t, c.name)
		out.take()
	}
}

const (
	// steadyRate is the events a second from each feed, well within what a link carries.
	steadyRate = 2000
	linkRate   = "10mbit"
)

// sites is three namespaces, with a feed of events at two and a collector at the third.
type sites struct {
	*flink
	hosts []namespace
	flags string
	out   collector
	// flood lifts the feeds' limit, and sent counts the events that each has got rid of.
	flood atomic.Bool
	sent  [2]atomic.Int64
}

// feed writes events of about 100 bytes, stamped with the time.
func (s *sites) feed(conn net.Conn, sent *atomic.Int64) {
	const tick = 10 * time.Millisecond
	const batch = int(steadyRate * tick / time.Second)
	_ = conn.(*net.TCPConn).SetWriteBuffer(128 << 10) // a larger buffer would count as throughput
	random, ticks := rand.New(rand.NewPCG(1, 2)), time.NewTicker(tick)
	defer ticks.Stop()
	for {
		if !s.flood.Load() {
			<-ticks.C
		}
		var lines []byte
		for range batch {
			lines = fmt.Appendf(lines, "%d,%d,%d,%080d\n", time.Now().UnixMilli(), random.IntN(100), random.IntN(130), 0)
		}
		if _, err := conn.Write(lines); err != nil {
			return
		}
		sent.Add(int64(batch))
	}
}

// crossed returns the bytes that have left any site: events, Flink's own traffic and gossip.
func (s *sites) crossed() (bytes int64) {
	for _, host := range s.hosts {
		_, counters, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/net/dev", host.pid)))), "eth0:")
		bytes += must(strconv.ParseInt(strings.Fields(counters)[8], 10, 64))
	}
	return bytes
}

func (s *sites) measure(t *testing.T, job, how string) {
	const window = 10 * time.Second
	_, where, err := s.running(job)
	check(t, err)
	s.out.take()
	before := s.crossed()
	time.Sleep(window)
	bytes := s.crossed() - before
	var delays []time.Duration
	for _, r := range s.out.take() {
		delays = append(delays, r.at.Sub(time.UnixMilli(r.number)))
	}
	s.flood.Store(true)
	time.Sleep(window) // until the buffers are full
	west, east := s.sent[0].Load(), s.sent[1].Load()
	time.Sleep(window)
	west, east = s.sent[0].Load()-west, s.sent[1].Load()-east
	s.flood.Store(false)
	t.Logf("FIGURE %s, %s: %.0f kB/s between sites; delay %v, and %v at the 99th percentile; %.0f events/s sustained from west and %.0f from east; %v",
		job, how, float64(bytes)/window.Seconds()/1e3, quantile(delays, 0.5), quantile(delays, 0.99),
		float64(west)/window.Seconds(), float64(east)/window.Seconds(), where)
}

// TestFlinkFigureSites compares three ways to place three jobs.
func TestFlinkFigureSites(t *testing.T) {
	needFlink(t)
	network, s := newNetwork(t), &sites{}
	var agents []*agent
	for _, site := range []struct {
		name, flag string
		delay      time.Duration
		handle     func(net.Conn)
	}{
		{"centre", "to", 5 * time.Millisecond, s.out.read},
		{"west", "west", 15 * time.Millisecond, func(c net.Conn) { s.feed(c, &s.sent[0]) }},
		{"east", "east", 25 * time.Millisecond, func(c net.Conn) { s.feed(c, &s.sent[1]) }},
	} {
		// The gain window and the cool-down are short only so that the run is.
		a := newAgent(t, site.name, "--insecure", "--gain-window", "5s", "--cool-down", "10s")
		ip, host := network.attach(site.delay)
		host.run("tc qdisc add dev eth0 root tbf rate %s burst 32kb latency 100ms", linkRate)
		network.hub.run("tc qdisc add dev link%d root tbf rate %s burst 32kb latency 100ms", len(network.hosts), linkRate)
		a.ip, a.prefix = ip, host.enter()
		a.Client = must(api.NewClient(ip+httpPort, api.WithHTTPClient(host.httpClient())))
		s.flags += fmt.Sprintf(" --%s %s", site.flag, serve(t, must(inside(host, func() (net.Listener, error) { return net.Listen("tcp", ip+":0") })), site.handle))
		agents, s.hosts = append(agents, a), append(s.hosts, host)
	}
	startCluster(t, agents...)
	s.flink = startFlink(t, s.hosts[0].httpClient(), agents, "parallelism.default: 3", "execution.checkpointing.interval: 10s", "settle.profile-window: 10s")
	s.startAdapter()
	for _, job := range []struct{ name, sources, others string }{
		{"pattern", "west", "jams"}, {"fan-in", "west east", "west-slowest east-slowest slowest"}, {"join", "west east", "compare"},
	} {
		t.Run(job.name, func(t *testing.T) {
			pins := "-d -t settle -Dsettle.operator.out.node=centre"
			for _, source := range strings.Fields(job.sources) {
				pins += fmt.Sprintf(" -Dsettle.operator.%[1]s.node=%[1]s", source)
			}
			atSink := pins
			for _, operator := range strings.Fields(job.others) {
				atSink += fmt.Sprintf(" -Dsettle.operator.%s.node=centre", operator)
			}
			for _, way := range []struct {
				name, options string
				warmUp        time.Duration // settle needs time to learn the rates, and to move
			}{{"settle", pins, time.Minute}, {"all at the sink", atSink, 15 * time.Second}} {
				s.submit(t, way.options, job.name+s.flags)
				time.Sleep(way.warmUp)
				within(t, time.Minute, "it is at rest", func() error { _, err := s.asPlanned(job.name); return err })
				s.measure(t, job.name, way.name)

				s.cancel(t, job.name)
			}
			s.byFlink(t, job.name)
		})
	}
}

// byFlink measures each choice that Flink's scheduler can make. It packs a job onto the
// first TaskManager with room, so an idle job on that one brings it to the next.
func (s *sites) byFlink(t *testing.T, job string) {
	idle := "tally --rate 1 --to " + serve(t, must(inside(s.hosts[0], func() (net.Listener, error) { return net.Listen("tcp", s.agents[0].ip+":0") })), new(collector).read)
	for i := range s.agents {
		s.submit(t, "-d", job+s.flags)
		time.Sleep(15 * time.Second)
		s.measure(t, job, "Flink")
		s.cancel(t, job)
		if i < len(s.agents)-1 {
			s.submit(t, "-d", idle)
		}
	}
	s.cancel(t, "tally")
}
