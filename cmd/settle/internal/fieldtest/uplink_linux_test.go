package fieldtest

import (
	"bufio"
	"context"
	"crypto/rand"
	wire "encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/engine"
)

func configFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "agent.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const (
	eventBytes, eventsASecond = 1000, 4000
	// The filter passes one event in so many.
	filterStep = 10
	enginePort = ":17952"
)

// TestNamespacesUplink sends 32 Mbit/s of events from a plant with an uplink of 8 Mbit/s.
// Their filter is cheaper to run in the cloud.
func TestNamespacesUplink(t *testing.T) {
	binary(t)
	unaware, aware := deliver(t, "{}"), deliver(t, "sites: {plant: {uplink: 8Mbit/s}}")
	if unaware > 0.5 || aware < 0.99 {
		t.Errorf("%.2f of the results arrive if the limit is unknown, and %.2f if it is known", unaware, aware)
	}
}

// deliver returns the part of the results of 20 s that has arrived a second later.
func deliver(t *testing.T, config string) (part float64) {
	t.Run(config, func(t *testing.T) {
		key, token, network := secretFile(t, run(t, binary(t), "keygen")), rand.Text(), newNetwork(t)
		flow := &flow{}
		add := func(name, ip string, host namespace, flags ...string) *agent {
			a := newAgent(t, name, append(flags,
				"--config", configFile(t, config), "--engine-addr", ip+enginePort, "--key-file", key, "--token-file", secretFile(t, []byte(token)))...)
			a.ip, a.prefix = ip, host.enter()
			a.Client = must(api.NewClient(ip+httpPort, api.WithToken(token), api.WithHTTPClient(host.httpClient())))
			return a
		}
		plantIP, plant := network.attach(5 * time.Millisecond)
		regionIP, region := network.attach(5 * time.Millisecond)
		gate := add("gate", plantIP, plant, "--site", "plant", "--capacity", "cpu=0.1")
		shed := add("shed", "192.0.2.100", plant, "--site", "plant", "--price", "1000")
		cloud := add("cloud", regionIP, region)
		plant.run("ip address add %s/24 dev eth0; tc qdisc add dev eth0 root tbf rate 8mbit burst 32k latency 50ms", shed.ip)
		startCluster(t, gate, shed, cloud)
		for a, host := range map[*agent]namespace{gate: plant, shed: plant, cloud: region} {
			flow.serve(t, a, host)
		}

		q := gate.place(parse(`{name: q, operators: [{name: in, node: gate, rate: %d},
			{name: filter, inputs: [in], selectivity: %v, demand: {cpu: 1}}, {name: out, inputs: [filter], node: cloud}]}`, eventBytes*eventsASecond, 1.0/filterStep))
		const period = 20 * time.Second
		time.Sleep(3 * time.Second) // for the engines to start their operators
		flow.open(period)
		time.Sleep(period + time.Second)
		flow.mu.Lock()
		defer flow.mu.Unlock()
		slices.Sort(flow.delays)
		part = float64(len(flow.delays)) / (period.Seconds() * eventsASecond / filterStep)
		t.Logf("with the filter on %v, %.1f%% of the results arrive, after a median of %v and at most %v",
			q.Plan.Queries[0].Operators[1].Shares, 100*part, flow.delays[len(flow.delays)/2], flow.delays[len(flow.delays)-1])
	})
	return part
}

// flow makes the events, each with its number and the time at which it is due, and times the results.
type flow struct {
	mu          sync.Mutex
	from, until time.Time
	sent        int
	delays      []time.Duration
}

func (f *flow) open(period time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.from, f.until = time.Now(), time.Now().Add(period)
}

func (f *flow) due(n int) time.Time {
	return f.from.Add(time.Duration(n) * time.Second / eventsASecond)
}

type source struct {
	engine.Func
	*flow
	emit engine.Emit
}

func (s source) Tick(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event := make([]byte, eventBytes)
	for ; s.due(s.sent).Before(now) && s.due(s.sent).Before(s.until); s.sent++ {
		wire.BigEndian.PutUint32(event, uint32(s.sent))
		s.emit(event)
	}
}

func (f *flow) start(a api.Assignment, emit engine.Emit) (engine.Operator, error) {
	if a.Operator == "in" {
		return source{flow: f, emit: emit}, nil
	}
	return engine.Func(func(_ string, event []byte) {
		switch n := int(wire.BigEndian.Uint32(event)); {
		case a.Operator == "out":
			f.mu.Lock()
			defer f.mu.Unlock()
			f.delays = append(f.delays, time.Since(f.due(n)))
		case n%filterStep == 0:
			emit(event)
		}
	}), nil
}

// serve runs an engine beside an agent. Its messages go over TCP, each after its length,
// and queue without bound where the network is too slow.
func (f *flow) serve(t *testing.T, a *agent, host namespace) {
	queues := map[string]chan []byte{}
	e := must(engine.New(engine.Config{
		Agent: a.Client, Addr: a.ip + enginePort, Start: f.start, Key: func([]byte, string) []byte { return nil }, Tick: 10 * time.Millisecond,
		Send: func(to api.Peer, message []byte) error {
			if queues[to.EngineAddr] == nil {
				conn, err := host.dial(t.Context(), "tcp", to.EngineAddr)
				if err != nil {
					return err
				}
				context.AfterFunc(t.Context(), func() { conn.Close() })
				queue := make(chan []byte, 1<<16)
				queues[to.EngineAddr] = queue
				go func() {
					for message := range queue {
						_, _ = conn.Write(append(wire.BigEndian.AppendUint32(nil, uint32(len(message))), message...))
					}
				}()
			}
			queues[to.EngineAddr] <- message
			return nil
		},
	}))
	listener := must(inside(host, func() (net.Listener, error) { return net.Listen("tcp", a.ip+enginePort) }))
	context.AfterFunc(t.Context(), func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				r := bufio.NewReader(conn)
				for size := uint32(0); wire.Read(r, wire.BigEndian, &size) == nil; {
					message := make([]byte, size)
					if _, err := io.ReadFull(r, message); err == nil {
						e.Receive(message)
					}
				}
			}()
		}
	}()
	go e.Run(t.Context())
}
