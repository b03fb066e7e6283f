package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/control"
	"github.com/settle/settle/node/internal/endpoint"
	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/host"
	"github.com/settle/settle/node/internal/httpapi"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/node/internal/metrics"
	"github.com/settle/settle/node/internal/signal"
)

// Agent is a running agent.
type Agent struct {
	cfg         Config
	wallClock   func() time.Time
	store       *ledger.Store
	gossip      *gossip.Gossip
	writer      catalog.Writer
	catalog     *catalog.Catalog
	host        *host.Host
	control     *control.Controller
	api         *httpapi.Server
	metrics     *metrics.Metrics
	changed     signal.Signal
	diskFailing atomic.Bool
	trouble     trouble
	readiness   *readiness
	lineage     savedLineage

	cancel   context.CancelFunc
	workers  sync.WaitGroup
	stopOnce sync.Once
	stopErr  error
}

// Start restores an agent from its data folder, joins the cluster and returns.
// Seeds that are down are retried in the background.
func Start(cfg Config) (*Agent, error) { return start(cfg, machine{wallClock: time.Now}) }

// machine is what simulations replace beyond a Config.
type machine struct {
	storage ledger.Options
	// wallClock stamps decisions and seeds indexes. All else runs on elapsed time.
	wallClock func() time.Time
}

func start(cfg Config, m machine) (*Agent, error) {
	cfg, err := cfg.resolved()
	if err != nil {
		return nil, err
	}
	users, err := cfg.users(cfg.Tokens)
	if err != nil {
		return nil, err
	}
	a := &Agent{cfg: cfg, wallClock: m.wallClock, catalog: catalog.New(), metrics: metrics.New()}
	if a.store, err = ledger.Open(cfg.DataDir, m.storage); err != nil {
		return nil, err
	}
	if err := a.restore(); err != nil {
		return nil, errors.Join(err, a.store.Close())
	}
	if err := a.gossip.Start(); err != nil {
		a.writer.Ledger.Close()
		return nil, errors.Join(err, a.store.Close())
	}

	ctx, cancel := context.WithCancel(context.Background())
	a.cancel, a.readiness.started = cancel, time.Now()
	a.api = httpapi.New(httpapi.Config{
		Name: cfg.Name, Cluster: cfg.Cluster, Version: cfg.Version, SolverName: cfg.SolverName, Users: users,
		SubmitWait: submitWait + 2*cfg.Tuning.SolveTime,
		Catalog:    a.catalog, Writer: a.writer, Gossip: a.gossip, Host: a.host, Control: a.control, Metrics: a.metrics,
		Changed: &a.changed, Readiness: a.readiness, Warnings: a.warnings, Mount: cfg.Mount, Stopping: ctx.Done(), Started: a.wallClock(),
		WallClock: a.wallClock, Logger: cfg.Logger,
	})
	a.keepRecords()
	for _, run := range []func(context.Context){a.host.Run, a.runControl, a.doChores} {
		a.workers.Go(func() { run(ctx) })
	}
	cfg.Logger.Info("agent started", "gossip", a.Addr(), "capacity", cfg.Capacity, "queries", a.catalog.Len())
	return a, nil
}

// runControl decides nothing on a store that is still filling, where a query that
// runs may look unplaced.
func (a *Agent) runControl(ctx context.Context) {
	if a.readiness.catchUp(ctx) {
		a.control.Run(ctx)
	}
}

// dipWindows is the time, in gain windows, for which a load's peak keeps optional moves away.
const dipWindows = 4

// restore builds the agent's parts from its store, short of starting gossip.
func (a *Agent) restore() (err error) {
	cfg := a.cfg
	if err := a.claimStore(); err != nil {
		return err
	}
	saved, rosterErr := a.store.Local(rosterKey)
	lineage, lineageErr := a.store.Local(lineageKey)
	empty, emptyErr := a.store.Local(emptyKey)
	if err := cmp.Or(rosterErr, lineageErr, emptyErr); err != nil {
		return err
	}
	a.readiness, a.lineage.onDisk = newReadiness(a, empty != nil), lineage
	hostConfig := host.Config{
		Node: cfg.node(), EngineAddr: cfg.EngineAddr, EngineRequired: cfg.EngineRequired,
		EmptyStore: empty != nil, FindCapacity: cfg.FindCapacity, DipTime: dipWindows * cfg.Tuning.GainWindow,
		Store: a.store, Catalog: a.catalog, Prober: endpoint.NewProber(cfg.Connect),
		Changed: &a.changed, StoreFailed: a.storeFailed, DiskFailing: a.diskFailing.Load, Logger: cfg.Logger,
	}
	if cfg.Host != nil {
		hostConfig.Sample = cfg.Host.Sample
	}
	if a.host, err = host.Open(hostConfig); err != nil {
		return err
	}
	a.control = control.New(control.Config{
		Name: cfg.Name, Catalog: a.catalog, Solver: cfg.Solver, Tuning: control.Tuning(cfg.Tuning),
		WallClock: a.wallClock, Metrics: a.metrics, Logger: cfg.Logger,
	})
	a.gossip, err = gossip.New(gossip.Config{
		Name: cfg.Name, Cluster: cfg.Cluster, Bind: cfg.Bind, Advertise: cfg.Advertise, Transport: cfg.Transport,
		Seeds: cfg.Join, Keys: cfg.Keys, Metadata: a.host.Metadata(), Logger: cfg.Logger,
		Saved: saved, Lineage: lineage, CaughtUp: empty == nil, Merge: cfg.MergeClusters,
	})
	if err != nil {
		return err
	}
	a.writer.Ledger = ledger.New(a.store, a.gossip, ledger.Hooks{Changed: a.apply, Lost: a.trouble.addLoss, Failed: a.storeFailed})
	a.host.Attach(a.gossip, a.writer)
	a.control.Attach(a.gossip, a.writer)
	_ = a.saveLineage() // already reported, and tried again with the chores
	return nil
}

// clusterKey holds the name of the cluster that the store belongs to.
const clusterKey = "cluster"

// claimStore keeps one cluster's queries from spreading into another.
func (a *Agent) claimStore() error {
	owner, err := a.store.Local(clusterKey)
	switch {
	case err != nil:
		return err
	case owner == nil:
		if err := a.store.SetLocal(emptyKey, []byte{1}); err != nil {
			return err
		}
		return a.store.SetLocal(clusterKey, []byte(a.cfg.Cluster))
	case string(owner) != a.cfg.Cluster:
		return fmt.Errorf("the data folder %s belongs to cluster %q, not %q; use another folder, or that name", a.cfg.DataDir, owner, a.cfg.Cluster)
	}
	return nil
}

// apply passes a changed register on to all who act on it.
func (a *Agent) apply(record ledger.Record) {
	queries, err := a.catalog.Apply(record)
	if err != nil {
		a.cfg.Logger.Error("ignoring a register", "error", err)
	}
	if len(queries) > 0 {
		a.gossip.MarkUsed()
	}
	for _, name := range queries {
		a.host.Touch(name)
		a.control.Touch(name)
	}
	if len(queries) == 0 || a.catalog.Entry(queries[0]).Removed() {
		a.control.TouchAll()
	}
	a.changed.Raise()
}

// Handler returns the HTTP API, behind its guards.
func (a *Agent) Handler() http.Handler { return a.api }

// Addr returns the address that other agents join.
func (a *Agent) Addr() string { return a.gossip.Addr() }

// SetKeys replaces the gossip keys. The first is used to send.
func (a *Agent) SetKeys(keys [][]byte) error { return a.gossip.SetKeys(keys) }

// Close stops the agent, and announces that it will be back within its grace period.
func (a *Agent) Close() error { return a.stop(true) }

// Kill stops the agent without a word, as a crash would.
func (a *Agent) Kill() { _ = a.stop(false) }

func (a *Agent) stop(cleanly bool) error {
	a.stopOnce.Do(func() {
		if !cleanly {
			a.gossip.Shutdown()
		}
		a.cancel()
		a.workers.Wait()
		a.host.Prober.Close()
		if cleanly {
			a.stopErr = errors.Join(a.store.SetLocal(rosterKey, a.gossip.Save()), a.saveLineage(), a.host.SaveReport())
			a.gossip.Leave(a.cfg.Tuning.Grace)
			a.gossip.Shutdown()
		}
		a.writer.Ledger.Close()
		a.stopErr = errors.Join(a.stopErr, a.store.Close())
	})
	return a.stopErr
}
