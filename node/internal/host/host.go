// Package host is a node's side of a placement: it grants room, tells the engine
// what to run, and tells owners when that no longer fits.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/endpoint"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/grants"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/load"
	"github.com/settle/settle/node/internal/network"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/signal"
	"github.com/settle/settle/query"
)

// Config is what a host is handed.
type Config struct {
	Node       query.Node
	EngineAddr string
	// EngineRequired keeps work away until a confirming engine attaches.
	EngineRequired bool
	// EmptyStore says that the store may lack what runs here, until [Host.CatchUp].
	EmptyStore bool
	// FindCapacity, if set, follows changes of the node's capacity.
	FindCapacity func() (query.Resources, error)
	// Sample measures the machine; nil leaves load to reports.
	Sample func() (used query.Resources, cpuPressure float64, err error)
	// DipTime is the least that a slightly lower load has to last before optional moves count on it.
	DipTime time.Duration

	Store   *ledger.Store
	Catalog *catalog.Catalog
	Prober  *endpoint.Prober
	// Changed is raised when the assignments or the metadata may have changed.
	Changed *signal.Signal
	// StoreFailed hears of each write that did not reach the disk.
	StoreFailed func(error)
	// DiskFailing reports whether no write has succeeded since one failed.
	DiskFailing func() bool
	Logger      *slog.Logger
}

// Host is safe for concurrent use.
type Host struct {
	Config
	gossip *gossip.Gossip
	writer catalog.Writer
	stale  *signal.Queue // queries whose grants may not match their placement

	caughtUp chan struct{} // closed once the grants are whole

	// writing orders writes to the store, so that mu is never held across one.
	writing sync.Mutex

	mu       sync.Mutex
	table    *grants.Table
	budget   network.Budget
	lease    lease
	refusals map[string]string // by query
	meter    load.Meter
	peak     load.Peak
	report   api.Load
	series   map[string]*series // by operator ID
	engine   engine
	alarmed  map[string]alarmSent // by query
	// askedSince holds, by query, since when it has been asked to leave.
	askedSince map[string]time.Time

	// publishing keeps older metadata from overtaking newer, and guards the rest.
	publishing sync.Mutex
	// metadata is the latest that gossip was given, and announced the latest broadcast.
	metadata, announced gossip.Metadata
}

// Open restores a host from its store.
func Open(cfg Config) (*Host, error) {
	h := &Host{
		Config: cfg, stale: signal.NewQueue(), refusals: map[string]string{}, budget: network.Budget{},
		series: map[string]*series{}, alarmed: map[string]alarmSent{}, askedSince: map[string]time.Time{},
		caughtUp: make(chan struct{}), peak: load.Peak{Memory: cfg.DipTime},
	}
	if !cfg.EmptyStore {
		close(h.caughtUp)
	}
	if err := errors.Join(h.restoreGrants(), h.restoreEngine(), h.restoreReport()); err != nil {
		return nil, err
	}
	if err := h.sample(); err != nil {
		return nil, fmt.Errorf("cannot measure the host's load, so report it instead (load source \"reported\"): %w", err)
	}
	h.metadata = h.Metadata()
	h.announced = h.metadata
	return h, nil
}

func damaged(key string, err error) error {
	return fmt.Errorf("the store's %s is damaged; move the data folder away to start afresh: %w", key, err)
}

// Touch notes that a query's registers have changed. It does not block.
func (h *Host) Touch(name string) { h.stale.Add(name) }

// tick is how often load is sampled and overload is looked for.
const tick = time.Second

// Run keeps the grants, the metadata and the owners up to date until ctx ends.
func (h *Host) Run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var alarms sync.WaitGroup
	defer alarms.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.stale.Ready():
		case <-ticker.C:
			if err := errors.Join(h.followCapacity(), h.sample()); err != nil {
				h.Logger.Warn("cannot measure load", "error", err)
			}
			h.expire()
			h.rememberEngine()
			h.watchEndpoints()
		}
		_ = h.reconcile(h.stale.Take()...) // already reported, and tried again on the next tick
		h.publishMetadata()
		if h.catchingUp() {
			continue // What looks like an overload may be this node's own work.
		}
		for _, alarm := range h.dueAlarms() {
			alarms.Go(func() { h.send(ctx, alarm) })
		}
	}
}

// expire drops what has timed out, and asks for refused grants to be tried again.
func (h *Host) expire() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.table.Expire(now)
	h.lastingFree(now) // so that no peak between two surveys is missed
	for id, series := range h.series {
		if series.Expired(now) {
			delete(h.series, id)
		}
	}
	for name := range h.refusals {
		h.stale.Add(name)
	}
}

// followCapacity takes up a limit that has changed while the agent runs.
func (h *Host) followCapacity() error {
	if h.FindCapacity == nil {
		return nil
	}
	capacity, err := h.FindCapacity()
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !maps.Equal(capacity, h.Node.Capacity) {
		h.Logger.Warn("the node's capacity has changed", "from", h.Node.Capacity, "to", capacity)
		h.Node.Capacity = capacity
		h.Changed.Raise()
	}
	return nil
}

func (h *Host) sample() error {
	if h.Sample == nil {
		return nil
	}
	used, pressure, err := h.Sample()
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	own := query.Resources{}
	for resource, amount := range h.ownUse() {
		if capacity := h.Node.Capacity[resource]; capacity > 0 {
			own[resource] = amount / capacity
		}
	}
	h.meter.Observe(load.Sample{Used: used, Own: own, CPUPressure: pressure}, time.Now())
	h.noteThrottling(time.Now())
	return nil
}

// ownUse returns what the granted operators use: as the engine measures it, or
// else as they declare.
func (h *Host) ownUse() query.Resources {
	use := h.table.Total().Peak()
	maps.Copy(use, h.ownTraffic())
	for id, series := range h.series {
		if _, granted := h.table.Claim(id); granted {
			keeper, _ := h.Catalog.Keeper(id)
			op, _ := cmp.Or(keeper.Live().Previous, keeper.Live().Current).Find(id)
			declared := op.UsageOn(h.Node.Name).Peak()
			for resource, amount := range series.Latest() {
				use[resource] += amount - declared[resource]
			}
		}
	}
	return use
}

// node returns the node with its present load. The lock is held.
func (h *Host) node(now time.Time) (n query.Node, stale bool) {
	n = h.Node
	n.Load, stale = h.meter.Load(now)
	return n, stale
}

// lastingFree notes the present load, and returns what is free at its recent peak. The lock is held.
func (h *Host) lastingFree(now time.Time) query.Resources {
	n, _ := h.node(now)
	n.Load = h.peak.Observe(n.Load, now)
	return n.Free()
}

// Metadata returns what the node has to say of itself now.
func (h *Host) Metadata() gossip.Metadata {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	n, stale := h.node(now)
	total := h.table.Total()
	return gossip.Metadata{
		Node: n, EngineAddr: h.EngineAddr,
		LoadStale: stale, Committed: total, Overloaded: len(h.excess(total, now)) > 0, DiskFailing: h.DiskFailing(),
		Level: gossip.Level, Engine: string(h.engineState(now)), Unreached: slices.Sorted(maps.Keys(h.Unreached())),
	}
}

// broadcastThreshold is the change in load that is broadcast. Broadcasting every change
// would saturate gossip in a large cluster.
const broadcastThreshold = 0.25

func (h *Host) publishMetadata() {
	h.publishing.Lock()
	defer h.publishing.Unlock()
	metadata := h.Metadata()
	if reflect.DeepEqual(metadata, h.metadata) {
		return
	}
	urgent := metadata.Overloaded != h.announced.Overloaded || metadata.LoadStale != h.announced.LoadStale ||
		metadata.DiskFailing != h.announced.DiskFailing || metadata.Engine != h.announced.Engine ||
		!slices.Equal(metadata.Unreached, h.announced.Unreached)
	for resource, part := range metadata.Load {
		urgent = urgent || math.Abs(part-h.announced.Load[resource]) >= broadcastThreshold
	}
	if metadata.Overloaded != h.metadata.Overloaded {
		h.Logger.Info("overload changed", "overloaded", metadata.Overloaded, "load", metadata.Load)
	}
	for name, why := range h.Unreached() {
		if !slices.Contains(h.metadata.Unreached, name) {
			h.Logger.Warn("cannot reach an endpoint", "endpoint", name, "error", why)
		}
	}
	if why := peer.EngineGone(api.EngineState(metadata.Engine)); why != "" && metadata.Engine != h.metadata.Engine {
		h.Logger.Warn("this node takes no new work: " + why)
	} else if metadata.Engine != h.metadata.Engine {
		h.Logger.Info("engine changed", "engine", metadata.Engine)
	}
	if h.metadata = metadata; urgent {
		h.announced = metadata
	}
	h.gossip.SetMetadata(metadata, urgent)
}
