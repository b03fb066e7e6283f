// Package control is an owner's side of a placement: it notices what each of its
// queries needs, plans it, and carries the move through.
package control

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/damping"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/metrics"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/node/internal/signal"
	"github.com/settle/settle/query"
)

// Tuning is node.Tuning, with every field set.
type Tuning struct {
	Grace                   time.Duration
	MinGain                 float64
	GainWindow              time.Duration
	CoolDown                time.Duration
	MaxMoves                int
	PrepareTimeout          time.Duration
	MoveCost, MoveCostPerGB float64
	SolveTime               time.Duration
}

// Config is what a controller is handed.
type Config struct {
	Name    string
	Catalog *catalog.Catalog
	Solver  allocate.Solver
	Tuning
	// WallClock stamps decisions.
	WallClock func() time.Time
	Metrics   *metrics.Metrics
	Logger    *slog.Logger
}

const (
	// tick is how often retries and reviews are looked for.
	tick = time.Second
	// sweepTicks spaces the looks at every query, which catch what no event announces.
	sweepTicks = 5
	// maxPlanning keeps a burst of submits from starving gossip of CPU.
	maxPlanning = 4
)

// Controller looks after the queries that its node owns.
type Controller struct {
	Config
	gossip *gossip.Gossip
	writer catalog.Writer

	stale    *signal.Queue // queries to look at, or everything
	planning chan struct{} // holds a token for each plan in progress
	swept    chan struct{} // wakes the eventRecorder
	damper   *damping.Damper
	// schedules hands Run those whose nodes are leased.
	schedules chan schedule

	mu    sync.Mutex
	tasks map[string]*task // by owned query
	// learnt holds the stamp of the penalties that the damper has of each query.
	learnt map[string]time.Time
	// shed holds, by query, the overloads of bandwidth that it was to relieve at the last sweep.
	shed map[string][]query.LinkUse
	// awaitingRoom holds since when a schedule has been making room for each query.
	awaitingRoom map[string]time.Time
	// turns holds when each query of an older owner was let move.
	turns map[string]time.Time
	// reviewing is set during a review, and restUntil spaces them.
	reviewing  bool
	restUntil  time.Time
	movesEnded int // as many as have woken a queued task

	// Only Run uses these.
	layout    layout
	overloads network.Watch
}

// everything, in place of a query's name, stands for a change to the cluster.
const everything = ""

// New returns a controller that does nothing until Run.
func New(cfg Config) *Controller {
	return &Controller{
		Config: cfg, stale: signal.NewQueue(), planning: make(chan struct{}, maxPlanning), swept: make(chan struct{}, 1),
		tasks: map[string]*task{}, learnt: map[string]time.Time{}, turns: map[string]time.Time{}, overloads: network.Watch{},
		schedules: make(chan schedule), awaitingRoom: map[string]time.Time{},
		damper: damping.New(damping.Settings{MinGain: cfg.MinGain, GainWindow: cfg.GainWindow, CoolDown: cfg.CoolDown, Retry: cfg.PrepareTimeout}),
	}
}

// Attach makes the controller answer hosts. It comes before gossip starts.
func (c *Controller) Attach(g *gossip.Gossip, writer catalog.Writer) {
	c.gossip, c.writer = g, writer
	peer.Alert.Serve(g, c.alert)
	peer.Command.Serve(g, c.takeOrder)
	peer.Turn.Serve(g, c.giveTurn)
}

// Touch notes that a query's registers have changed. It does not block.
func (c *Controller) Touch(name string) { c.stale.Add(name) }

// TouchAll notes that the cluster has changed. It does not block.
func (c *Controller) TouchAll() { c.stale.Add(everything) }

func (c *Controller) roster() roster.Roster { return c.gossip.Members() }

// Run works until ctx ends, and then waits for its workers.
func (c *Controller) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { c.watch(ctx) })
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ticks := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-c.stale.Ready():
		case sch := <-c.schedules:
			workers.Go(func() { c.carryOut(ctx, sch) })
		case <-ticker.C:
			ticks++
		}
		// A ledger that may be long out of date is no ground for decisions.
		if !c.writer.Ledger.Synced() {
			continue
		}
		names := c.stale.Take()
		changed := slices.Contains(names, everything)
		if changed || ticks >= sweepTicks {
			names, ticks = append(names, c.sweep(changed)...), 0
			select {
			case c.swept <- struct{}{}:
			default:
			}
		}
		for _, j := range c.dispatch(append(names, c.retries()...)) {
			workers.Go(func() { c.work(ctx, j) })
		}
	}
}

// layout is what makes every placement worth another look when it changes.
type layout struct {
	usable    []string // the nodes that are alive and have said what they offer
	marks     map[string]catalog.Mark
	spaces    map[string]uint64 // versions
	engines   map[string][]string
	topology  query.Topology
	endpoints map[string]catalog.Endpoint
	paused    bool
}

// sweep returns every query, having brought reviews forward where they may pay and,
// if the cluster has changed, retries too.
func (c *Controller) sweep(changed bool) []string {
	entries := c.Catalog.Entries()
	if len(entries) == 0 {
		return nil
	}
	r := c.roster()
	spaces, _ := c.Catalog.Spaces()
	now := layout{marks: c.Catalog.Marks(), spaces: map[string]uint64{}, engines: c.Catalog.Engines(), paused: c.Catalog.Paused()}
	v := network.Of(r, c.Catalog)
	now.topology, now.endpoints = v.Topology, c.Catalog.Endpoints()
	shed := c.overloads.Shed(v, time.Now())
	for _, m := range r {
		if m.State == gossip.Alive {
			now.usable = append(now.usable, m.Name)
		}
	}
	for name, objective := range spaces {
		now.spaces[name] = objective.Version
	}
	reshaped := !reflect.DeepEqual(now, c.layout)
	c.layout = now

	names := make([]string, len(entries))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shed = shed
	for i, e := range entries {
		names[i] = e.Name
		t := c.tasks[e.Name]
		if t == nil {
			continue
		}
		if changed {
			t.hurry()
		}
		t.reshaped = t.reshaped || reshaped
		if t.busy || len(now.usable) == 1 {
			continue
		}
		if drifted := t.drifted(streamCost(e.Live().Current, v.Topology, v, spaces).Total(), c.MinGain); drifted || t.reshaped {
			t.reviewSoon(c.GainWindow)
		}
		t.reshaped = false
	}
	return names
}

// retries returns the queries that have waited long enough since a failed attempt.
func (c *Controller) retries() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	ended := c.Catalog.MovesEnded()
	c.wakeQueued(ended - c.movesEnded)
	c.movesEnded = ended
	now := time.Now()
	for name, t := range c.tasks {
		if t.retryDue(now) {
			names = append(names, name)
		}
	}
	return names
}
