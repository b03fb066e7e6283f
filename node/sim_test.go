package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// sim is a cluster of real agents on an emulated network, in virtual time.
type sim struct {
	*testing.T
	net   *netem.Network
	nodes map[string]*simNode
	names []string // in the order added
	// defining guards both against a watcher that runs while nodes are added.
	defining sync.Mutex

	background sync.WaitGroup
	over       chan struct{}
	ctx        context.Context
}

// simNode is a host, whose agent may be stopped and started.
type simNode struct {
	Config
	client   *api.Client
	agent    atomic.Pointer[Agent]
	diskFull atomic.Bool
	skew     time.Duration
}

// RoundTrip serves a request from the node's agent, without a socket.
func (n *simNode) RoundTrip(r *http.Request) (*http.Response, error) {
	agent := n.agent.Load()
	if agent == nil {
		return nil, syscall.ECONNREFUSED
	}
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	agent.Handler().ServeHTTP(answer, r)
	return answer.Result(), nil
}

// simulate runs a scenario, and then stops all that it started.
func simulate(t *testing.T, seed uint64, scenario func(*sim)) {
	t.Helper()
	bubble.Test(t, func(t *testing.T) {
		s := &sim{T: t, net: netem.New(seed), nodes: map[string]*simNode{}, ctx: t.Context(), over: make(chan struct{})}
		defer func() {
			close(s.over)
			s.background.Wait()
			s.kill(s.names...)
			time.Sleep(time.Minute) // memberlist's timers outlive its shutdown
		}()
		scenario(s)
	})
}

// seeds returns how many seeds to try: a few, or as many as SETTLE_SEEDS says.
func seeds(few uint64) uint64 {
	if n, err := strconv.ParseUint(os.Getenv("SETTLE_SEEDS"), 10, 64); err == nil {
		return n
	}
	return few
}

// option changes a node before its first start.
type option func(*simNode)

func cores(n float64) option { return func(node *simNode) { node.Capacity[query.CPU] = n } }
func price(p float64) option { return func(node *simNode) { node.Price = p } }

// add starts a node with 4 cores, no headroom and no price.
func (s *sim) add(name string, options ...option) *simNode {
	s.Helper()
	n := s.define(name, options...)
	s.start(name)
	return n
}

func (s *sim) define(name string, options ...option) *simNode {
	n := &simNode{Config: Config{
		Name: name, DataDir: s.TempDir(), EngineAddr: "engine://" + name,
		Capacity: query.Resources{query.CPU: 4, query.Memory: 16 << 30},
		Solver:   allocate.Builtin{}, SolverName: "builtin", Tuning: Tuning{SolveTime: 40 * time.Millisecond},
	}}
	if os.Getenv("SETTLE_TEST_LOG") != "" {
		n.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	for _, change := range options {
		change(n)
	}
	n.client = must(api.NewClient("127.0.0.1:1", api.WithToken(n.Token), api.WithHTTPClient(&http.Client{Transport: n})))
	s.defining.Lock()
	defer s.defining.Unlock()
	s.nodes[name], s.names = n, append(s.names, name)
	return n
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// line adds nodes that lie on a line, at the given ms, and lets them meet.
func (s *sim) line(at map[string]float64, options ...option) {
	s.Helper()
	s.net.SetRTT(func(from, to string) time.Duration { return ms(1 + max(at[from]-at[to], at[to]-at[from])) })
	for _, name := range slices.Sorted(maps.Keys(at)) {
		s.add(name, options...)
	}
	s.meet()
}

func ms(n float64) time.Duration { return time.Duration(n * float64(time.Millisecond)) }

// meet waits until the running agents all know each other's metadata.
func (s *sim) meet() {
	s.Helper()
	s.within(2*time.Minute, "the agents meet", func() bool {
		running := s.running()
		for _, name := range running {
			agent := s.agent(name)
			for _, other := range running {
				if m, known := agent.gossip.Member(other); !known || m.State.String() != "alive" {
					return false
				}
			}
		}
		return true
	})
}

func (s *sim) agent(name string) *Agent       { return s.nodes[name].agent.Load() }
func (s *sim) client(name string) *api.Client { return s.nodes[name].client }

func (s *sim) running() []string {
	return slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return s.agent(name) == nil })
}

// start starts agents on the addresses that they had.
func (s *sim) start(names ...string) {
	s.Helper()
	for _, name := range names {
		if err := s.startOn(name, s.net.Reattach(name)); err != nil {
			s.Fatalf("starting %s: %v", name, err)
		}
	}
}

func (s *sim) startOn(name string, transport *netem.Transport) error {
	n := s.nodes[name]
	cfg := n.Config
	cfg.Transport, cfg.Connect = transport, transport.Connect
	if running := s.running(); len(running) > 0 {
		cfg.Join = []string{s.agent(running[0]).Addr()}
	}
	agent, err := start(cfg, machine{
		wallClock: func() time.Time { return time.Now().Add(n.skew) },
		storage: ledger.Options{NoSync: true, BeforeWrite: func() error {
			if n.diskFull.Load() {
				return syscall.ENOSPC
			}
			return nil
		}},
	})
	n.agent.Store(agent)
	return err
}

func (s *sim) kill(names ...string) {
	var kills sync.WaitGroup
	for _, name := range names {
		if agent := s.nodes[name].agent.Swap(nil); agent != nil {
			kills.Go(agent.Kill)
		}
	}
	kills.Wait()
}

func (s *sim) shutDown(name string) {
	s.Helper()
	s.check(s.nodes[name].agent.Swap(nil).Close())
}

func (s *sim) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// within waits for something to hold, and returns how long that took.
func (s *sim) within(limit time.Duration, what string, holds func() bool) time.Duration {
	s.Helper()
	started := time.Now()
	for !holds() {
		if time.Since(started) > limit {
			s.Fatalf("not within %v: %s\n%s", limit, what, s.describe())
		}
		time.Sleep(min(max(10*time.Millisecond, time.Since(started)/50), time.Second))
	}
	return time.Since(started)
}

// describe shows what the first running agent knows.
func (s *sim) describe() string {
	var b strings.Builder
	for _, name := range s.running()[:min(1, len(s.running()))] {
		for _, q := range must(s.client(name).Queries(s.ctx)).Queries {
			fmt.Fprintf(&b, "%s: %s %s at epoch %d, owner %s, %q\n", q.Name, q.State, q.Phase, q.Epoch, q.Owner, q.Reasons)
			for _, op := range operators(q) {
				fmt.Fprintf(&b, "  %s %v %s\n", op.Name, op.Shares, op.Reuses)
			}
		}
		for _, d := range s.agent(name).catalog.History("", 20) {
			fmt.Fprintf(&b, "%s %s %s by %s: %s\n", d.At.Format(time.TimeOnly), d.Query, d.Action, d.By, d.Reason)
		}
	}
	return b.String()
}

func operators(q api.Query) []query.PlacedOperator {
	if q.Plan == nil {
		return nil
	}
	return q.Plan.Queries[0].Operators
}

func parse(format string, args ...any) query.Query {
	return must(query.ParseQueries("test", fmt.Appendf(nil, format, args...)))[0]
}

// place submits a query at the first running agent, and expects it to be placed.
func (s *sim) place(q query.Query) api.Query {
	s.Helper()
	answer, err := s.client(s.running()[0]).Submit(s.ctx, q)
	if s.check(err); answer.State != api.Placed {
		s.Fatalf("%s is %s: %q", q.Name, answer.State, answer.Reasons)
	}
	return answer
}

// query returns a query as the first running agent has it.
func (s *sim) query(name string) api.Query { return s.queryAt(s.running()[0], name) }

func (s *sim) queryAt(node, name string) api.Query {
	q, err := s.client(node).Query(s.ctx, name)
	if status(err) == http.StatusNotFound {
		return api.Query{Name: name, State: api.Removed}
	}
	return must(q, err)
}

func status(err error) int {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return failure.Status
	}
	return 0
}

func (s *sim) operator(name, operator string) query.PlacedOperator {
	for _, op := range operators(s.query(name)) {
		if op.Name == operator {
			return op
		}
	}
	return query.PlacedOperator{}
}

// hosts lists an operator's nodes, sorted and separated by spaces.
func (s *sim) hosts(name, operator string) string {
	return strings.Join(slices.Sorted(maps.Keys(s.operator(name, operator).Shares)), " ")
}

func (s *sim) atRest(name string) bool {
	q := s.query(name)
	return q.State == api.Placed && q.Phase == api.Run
}

// settlesOn waits until an operator is at rest on these hosts.
func (s *sim) settlesOn(limit time.Duration, name, operator, hosts string) time.Duration {
	s.Helper()
	return s.within(limit, fmt.Sprintf("%s/%s on %s", name, operator, hosts), func() bool { return s.atRest(name) && s.hosts(name, operator) == hosts })
}

// staysStill fails if a query gets a new epoch during d.
func (s *sim) staysStill(d time.Duration, name string) {
	s.Helper()
	before := s.query(name).Epoch
	if time.Sleep(d); s.query(name).Epoch != before {
		s.Fatalf("%s changed within %v\n%s", name, d, s.describe())
	}
}

func (s *sim) load(node string, cpu float64) {
	s.Helper()
	_, err := s.client(node).ReportLoad(s.ctx, query.Resources{query.CPU: cpu}, 48*time.Hour)
	s.check(err)
}

func (s *sim) assignments(node string) []api.Assignment {
	return must(s.client(node).Assignments(s.ctx)).Assignments
}

func (s *sim) assignment(node, id string) api.Assignment {
	for _, a := range s.assignments(node) {
		if a.ID == id {
			return a
		}
	}
	return api.Assignment{}
}

// decisions counts a query's decisions of one kind, as far as its history goes.
func (s *sim) decisions(name string, action api.Action) (n int) {
	for _, d := range s.agent(s.running()[0]).catalog.History(name, 1000) {
		if d.Action == action {
			n++
		}
	}
	return n
}

// says waits until a query has a reason that contains text.
func (s *sim) says(limit time.Duration, name, text string) {
	s.Helper()
	s.within(limit, name+" says "+text, func() bool { return strings.Contains(strings.Join(s.query(name).Reasons, "\n"), text) })
}

// every calls f at an interval until the scenario ends.
func (s *sim) every(interval time.Duration, f func()) {
	s.background.Go(func() {
		for {
			select {
			case <-time.After(interval):
				f()
			case <-s.over:
				return
			}
		}
	})
}

// pipeline is a source and a sink with one operator, "work", between them.
func pipeline(name, from, to, work string) query.Query {
	return parse(`
name: %s
operators:
  - {name: in, node: %s, rate: 10MB/s}
  - {name: work, inputs: [in], selectivity: 0.1, %s}
  - {name: out, inputs: [work], node: %s}`, name, from, work, to)
}
