// Package control is an owner's side of a placement: it notices what each of its
// queries needs, plans it, and carries the move through.
package control

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/metrics"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/node/internal/signal"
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
	turns    turns

	mu    sync.Mutex
	tasks map[string]*task // by owned query
	// reviewing is set during a review, and restUntil spaces them.
	reviewing bool
	restUntil time.Time

	layout layout // only Run uses it
}

// everything, in place of a query's name, stands for a change to the cluster.
const everything = ""

// New returns a controller that does nothing until Run.
func New(cfg Config) *Controller {
	return &Controller{
		Config: cfg, stale: signal.NewQueue(), planning: make(chan struct{}, maxPlanning),
		tasks: map[string]*task{}, turns: turns{given: map[string]time.Time{}},
	}
}

// Attach makes the controller answer hosts. It comes before gossip starts.
func (c *Controller) Attach(g *gossip.Gossip, writer catalog.Writer) {
	c.gossip, c.writer = g, writer
	peer.Alert.Serve(g, c.alert)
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
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ticks := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-c.stale.Ready():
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
		}
		for _, j := range c.dispatch(append(names, c.retries()...)) {
			workers.Go(func() { c.work(ctx, j) })
		}
	}
}

// layout is what makes every placement worth another look when it changes.
type layout struct {
	living []string
	marks  map[string]catalog.Mark
	spaces map[string]uint64 // versions
	paused bool
}

func (l layout) equal(m layout) bool {
	return slices.Equal(l.living, m.living) && maps.Equal(l.marks, m.marks) && maps.Equal(l.spaces, m.spaces) && l.paused == m.paused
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
	now := layout{living: r.Living(), marks: c.Catalog.Marks(), spaces: map[string]uint64{}, paused: c.Catalog.Paused()}
	for name, objective := range spaces {
		now.spaces[name] = objective.Version
	}
	reshaped := !now.equal(c.layout)
	c.layout = now

	names := make([]string, len(entries))
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, e := range entries {
		names[i] = e.Name
		t := c.tasks[e.Name]
		if t == nil {
			continue
		}
		if changed {
			t.hurry()
		}
		if t.busy || len(now.living) == 1 {
			continue
		}
		if drifted := t.drifted(estimate(e, r, spaces), c.MinGain); drifted || reshaped {
			t.reviewSoon(c.GainWindow)
		}
	}
	return names
}

// retries returns the queries that have waited long enough since a failed attempt.
func (c *Controller) retries() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	now := time.Now()
	for name, t := range c.tasks {
		if t.retryDue(now) {
			names = append(names, name)
		}
	}
	return names
}

// job is one step for one query.
type job struct {
	entry catalog.Entry
	task  *task
	need  need
	// failures counts the earlier jobs for this need.
	failures int
}

// dispatch returns the jobs that the named queries need now, and a review if one is due.
func (c *Controller) dispatch(names []string) []job {
	marks := c.Catalog.Marks()
	c.mu.Lock()
	defer c.mu.Unlock()
	var jobs []job
	for _, name := range names {
		t := c.tasks[name]
		if name == everything || (t != nil && t.busy) {
			continue // a job's end brings its query back here
		}
		e, r := c.Catalog.Entry(name), c.roster()
		if (e.Removed() && !uncleared(e)) || r.Owner(e) != c.Name {
			delete(c.tasks, name)
			continue
		}
		if t == nil {
			t = c.newTask(name)
		}
		if n, ok := t.next(c.needs(e, t, r, marks), time.Now()); ok {
			t.busy = true
			jobs = append(jobs, job{e, t, n, t.backoffs[n.cause].failures})
		}
	}
	if j, ok := c.dueReview(); ok {
		j.task.busy, c.reviewing = true, true
		jobs = append(jobs, j)
	}
	return jobs
}

// work does a job, and schedules another try if it does not succeed.
func (c *Controller) work(ctx context.Context, j job) {
	err := c.do(ctx, j)
	if err != nil && ctx.Err() == nil {
		c.Logger.Debug("will try again", "query", j.entry.Name, "cause", j.need.cause, "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	j.task.finish(j.need.cause, err)
	if j.need.cause == catalog.Gain {
		c.reviewing = false
	}
	c.stale.Add(j.entry.Name)
}

func (c *Controller) do(ctx context.Context, j job) error {
	if err := c.entitled(ctx, j.entry); err != nil {
		return err
	}
	switch j.need.cause {
	case removal:
		return c.clearAway(ctx, j.entry)
	case moving:
		return c.advance(ctx, j.entry, j.task)
	case cured:
		return c.clearObstacle(j.entry)
	}
	select {
	case c.planning <- struct{}{}:
		defer func() { <-c.planning }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.Catalog.Entry(j.entry.Name).Version != j.entry.Version {
		return nil // overtaken while it waited
	}
	if j.need.cause == catalog.Gain || j.need.cause == catalog.Breach {
		return c.review(ctx, j)
	}
	return c.replan(ctx, j)
}

// alert takes a host's alarm.
func (c *Controller) alert(_ context.Context, from string, a peer.Alarm) (peer.Empty, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tasks[a.Query]
	if t == nil {
		t = c.newTask(a.Query)
	}
	t.alarms[from] = alarm{a, time.Now()}
	c.stale.Add(a.Query)
	return peer.Empty{}, nil
}
