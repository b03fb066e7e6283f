// Package demo runs one real agent for each node of a cluster file, in one
// process, over an emulated network. It steers them only through their APIs.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/netem"
	"github.com/settle/settle/node"
	"github.com/settle/settle/query"
)

// MaxNodes keeps a pool of thousands from taking all of a machine's memory.
const MaxNodes = 250

const (
	// joinTimeout turns agents that never meet into an error.
	joinTimeout = 2 * time.Minute
	joinPoll    = 50 * time.Millisecond
	// joinsAtOnce keeps a large pool from swamping the first agent.
	joinsAtOnce = 16
)

// Config says what a demo runs. All its agents share the solver.
type Config struct {
	Cluster    query.Cluster
	Solver     allocate.Solver
	SolverName string
	Version    string
	Logger     *slog.Logger
}

// Demo is a running cluster. It serves the API of its first running agent.
type Demo struct {
	cfg     Config
	dir     string
	network *netem.Network
	members []*member
	// closed ends the endpoints' hosts.
	closed chan struct{}
	// lifecycle lets one agent at a time be killed or revived.
	lifecycle sync.Mutex
}

// Start returns once every agent knows all the others, and the first their load too.
func Start(ctx context.Context, cfg Config) (*Demo, error) {
	dir, err := os.MkdirTemp("", "settle-demo-")
	if err != nil {
		return nil, err
	}
	d := &Demo{cfg: cfg, dir: dir, network: netem.New(1), closed: make(chan struct{})}
	d.network.SetRTT(delays(cfg.Cluster))
	for i, n := range cfg.Cluster.Nodes {
		d.members = append(d.members, newMember(n, filepath.Join(dir, strconv.Itoa(i))))
	}
	if err := d.startAll(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// startAll lets the others join the first together, since each join takes a few RTTs.
func (d *Demo) startAll(ctx context.Context) error {
	first := d.members[0]
	if err := d.start(ctx, first, nil); err != nil {
		return err
	}
	var joining errgroup.Group
	joining.SetLimit(joinsAtOnce)
	for _, m := range d.members[1:] {
		joining.Go(func() error { return d.start(ctx, m, []string{first.agent.Load().Addr()}) })
	}
	if err := joining.Wait(); err != nil {
		return err
	}
	if err := d.awaitMembers(ctx); err != nil {
		return err
	}
	return d.startEndpoints(ctx)
}

// tuning is hastier than the defaults, so that a visitor sees optional moves too.
func tuning() node.Tuning {
	return node.Tuning{GainWindow: 4 * time.Second, CoolDown: 8 * time.Second, MinGain: 0.05}
}

// revive starts m's agent, unless it runs.
func (d *Demo) revive(ctx context.Context, m *member) error {
	d.lifecycle.Lock()
	defer d.lifecycle.Unlock()
	first := d.first()
	if m.running() || first == nil { // with no agent left, the demo has closed
		return nil
	}
	return d.start(ctx, m, []string{first.Addr()})
}

func (d *Demo) start(ctx context.Context, m *member, seeds []string) error {
	transport := d.network.Reattach(m.Name)
	agent, err := node.Start(node.Config{
		Name: m.Name, Site: m.Site, Cluster: "demo", Version: d.cfg.Version, DataDir: m.dataDir,
		Transport: transport, Connect: transport.Connect, Join: seeds, Topology: d.cfg.Cluster.Topology,
		Capacity: m.Capacity, Headroom: m.Headroom, Price: m.Price, Labels: m.Labels, Spaces: d.cfg.Cluster.Spaces,
		Solver: d.cfg.Solver, SolverName: d.cfg.SolverName, Tuning: tuning(), Logger: d.cfg.Logger, Mount: d.mount,
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", m.Name, err)
	}
	m.agent.Store(agent)
	return m.report(ctx, m.Load)
}

var errLastAgent = errors.New("this is the last running agent, and it serves the API; revive another first")

func (d *Demo) kill(m *member) error {
	d.lifecycle.Lock()
	defer d.lifecycle.Unlock()
	if !slices.ContainsFunc(d.members, func(other *member) bool { return other != m && other.running() }) {
		return errLastAgent
	}
	m.kill()
	return nil
}

// first returns the first agent that runs, or nil.
func (d *Demo) first() *node.Agent {
	for _, m := range d.members {
		if agent := m.agent.Load(); agent != nil {
			return agent
		}
	}
	return nil
}

func (d *Demo) member(name string) *member {
	if i := slices.IndexFunc(d.members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return d.members[i]
	}
	return nil
}

func (d *Demo) ServeHTTP(w http.ResponseWriter, r *http.Request) { serve(d.first(), w, r) }

func (d *Demo) awaitMembers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	for _, m := range d.members {
		for !d.acquainted(ctx, m) {
			select {
			case <-time.After(joinPoll):
			case <-ctx.Done():
				return fmt.Errorf("%s has not heard of all %d agents: %w", m.Name, len(d.members), ctx.Err())
			}
		}
	}
	return nil
}

// acquainted asks only the first agent for loads, since a planner fetches its own.
func (d *Demo) acquainted(ctx context.Context, m *member) bool {
	list, err := m.client.Nodes(ctx)
	return err == nil && len(list.Nodes) == len(d.members) && !slices.ContainsFunc(list.Nodes, func(n api.Node) bool {
		return m == d.members[0] && (n.State != api.Alive || !near(n.Load, d.member(n.Name).Load))
	})
}

// near reports whether heard is want, but for the rounding of gossip.
func near(heard, want query.Resources) bool {
	for resource, part := range want {
		if math.Abs(heard[resource]-part) > 0.005 {
			return false
		}
	}
	return true
}

// Close stops every agent and deletes their stores.
func (d *Demo) Close() error {
	d.lifecycle.Lock()
	defer d.lifecycle.Unlock()
	var stopping sync.WaitGroup
	for _, m := range d.members {
		stopping.Go(m.kill)
	}
	stopping.Wait()
	close(d.closed)
	return os.RemoveAll(d.dir)
}
