// Package gossip tells a node who else is in the cluster, how far away they are
// and what they say of themselves, and carries calls between them.
//
// It runs on memberlist, whose probes also feed a Vivaldi coordinate. A node's
// metadata travels in its acks, in the delta that each node pulls from a random peer
// every second and, where it is urgent, by broadcast.
package gossip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/memberlist"
)

// leaveTime bounds the wait for a farewell to spread.
const leaveTime = time.Second

// Gossip is one node's part in the cluster. It is safe for concurrent use.
type Gossip struct {
	name       string
	config     Config
	clusterTag uint32
	log        *slog.Logger
	keyring    *memberlist.Keyring
	handlers   map[string]handler
	replica    Replica
	list       atomic.Pointer[memberlist.Memberlist] // nil until Start

	ctx      context.Context // ends at Shutdown
	cancel   context.CancelFunc
	spawning sync.RWMutex // orders spawn and Shutdown
	workers  sync.WaitGroup
	changed  chan struct{}
	doubts   chan struct{} // memberlist may have lost a peer

	listedCount atomic.Int64
	started     atomic.Bool // set once the first join is over
	heard       atomic.Bool // set once a message has arrived
	streams     streams
	broadcasts  broadcasts
	fragments   fragments
	served      served
	warnings    warnings
	foreign     sync.Map // when each run of another lineage was last refused

	mu       sync.Mutex
	self     *peer
	peers    map[string]*peer
	sorted   []*peer
	snapshot []Member // nil when out of date
	// listed holds the runs that memberlist takes for alive, and unheard those whose
	// entries we lack.
	listed    map[identity]bool
	unheard   map[identity]netip.AddrPort
	outbidden uint64 // the other run of this node's name that it last outbid
	vivaldi   *vivaldi
	diagnoses int                      // counts those under way
	deltas    uint64                   // counts those pulled
	asked     map[uint64]chan<- answer // by request id

	lineage lineage // with all its ids, sorted
	// mergeIDs are those of Config.Merge.
	mergeIDs     []uint64
	holdsQueries bool
	unmet        []string // the seeds that have never answered
	sought       time.Time
}

// New returns a node that has yet to start. Register handlers before it does.
func New(config Config) (*Gossip, error) {
	profile, status := config.Metadata.encode()
	metadata, metadataErr := decodeMetadata(profile, status)
	keyring, keyErr := newKeyring(config.Keys)
	vivaldi, vivaldiErr := newVivaldi()
	if err := errors.Join(config.validate(), metadataErr, keyErr, vivaldiErr); err != nil {
		return nil, err
	}
	log := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	g := &Gossip{
		name:       config.Name,
		config:     config,
		clusterTag: uint32(xxhash.Sum64String(config.Cluster) & math.MaxUint32),
		log:        log,
		keyring:    keyring,
		handlers:   map[string]handler{},
		changed:    make(chan struct{}, 1),
		doubts:     make(chan struct{}, 1),
		streams:    streams{byPeer: map[netip.AddrPort]int{}},
		fragments:  fragments{partial: map[uint64]*partial{}},
		served:     served{calls: map[uint64]*servedCall{}},
		warnings:   warnings{log: log, seen: map[string]time.Time{}},
		peers:      map[string]*peer{},
		listed:     map[identity]bool{},
		unheard:    map[identity]netip.AddrPort{},
		vivaldi:    vivaldi,
		unmet:      slices.Clone(config.Seeds),
		asked:      map[uint64]chan<- answer{},
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.self = g.peer(g.name)
	g.self.run, g.self.generation = rand.Uint64(), 1
	g.self.metadata, g.self.profile, g.self.status = metadata, profile, status
	g.self.up, g.self.state = true, Alive
	if err := g.restoreLineage(); err != nil {
		return nil, err
	}
	g.publishLineage(false)
	if len(config.Saved) > 0 {
		g.restore(config.Saved)
	}
	return g, nil
}

// Start listens, and tries the seeds and the saved roster for a few seconds at
// most. Those that are down are retried in the background. It fails, and shuts
// down, if the name is taken or a seed belongs to another cluster.
func (g *Gossip) Start() error {
	err := g.listen()
	if err == nil {
		err = g.joinFirst()
	}
	if err != nil {
		g.Shutdown()
		return err
	}
	g.started.Store(true)
	g.mu.Lock()
	g.publish(true)
	g.mu.Unlock()
	g.spawn(g.warmUp)
	g.spawn(g.watch)
	g.every(probeInterval, g.tend)
	g.every(probeInterval, g.searchAbsent)
	g.every(relistEvery, g.relist)
	for _, seed := range g.config.Seeds {
		g.spawn(func() { g.retrySeed(seed) })
	}
	return nil
}

func (g *Gossip) listen() error {
	config, err := g.memberlistConfig()
	if err != nil {
		return err
	}
	list, err := memberlist.Create(config)
	if err != nil {
		_ = config.Transport.Shutdown() // It never fails.
		return fmt.Errorf("cannot tell where peers reach this node; give --advertise: %w", err)
	}
	g.list.Store(list)
	return nil
}

// tend does the chores of each second.
func (g *Gossip) tend() {
	now := time.Now()
	g.fragments.expire(now)
	g.served.expire(now)
	g.warnings.expire(now)
	g.expireForeign(now)
	g.mu.Lock()
	g.publishPosition()
	for _, p := range g.sorted {
		if p.state == Restarting {
			g.restate(p)
		} else if g.doubted(p) {
			signal(g.doubts)
		}
	}
	g.mu.Unlock()
	g.askUnheard()
	g.checkPaths()
	g.retryUDP()
	g.pullDelta()
}

// Name returns this node's name.
func (g *Gossip) Name() string { return g.name }

// Addr returns the address that peers reach this node at, once it has started.
func (g *Gossip) Addr() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.self.addr.String()
}

// Leave announces that this node will be back within grace, and takes up to a
// second. Peers show it as restarting until then. Call Shutdown next.
func (g *Gossip) Leave(grace time.Duration) {
	list := g.list.Load()
	if list == nil || g.ctx.Err() != nil {
		return
	}
	g.mu.Lock()
	g.self.leaving, g.self.state, g.self.awaited = true, Restarting, time.Now().Add(min(grace, maxGrace))
	g.publish(true)
	farewell, live := g.entryMessage(g.self), targets(g.others(isAlive))
	g.mu.Unlock()
	for _, peer := range live {
		g.send(peer, farewell)
	}
	if err := leave(list); err != nil {
		g.log.Debug("left before all peers were told", "error", err)
	}
}

// leave survives a concurrent Shutdown, at which memberlist panics.
func leave(list *memberlist.Memberlist) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	return list.Leave(leaveTime)
}

// Shutdown stops without a word, as a crash would, and waits for running
// handlers. memberlist's own goroutines end within ten seconds.
func (g *Gossip) Shutdown() {
	g.spawning.Lock()
	g.cancel()
	g.spawning.Unlock()
	if list := g.list.Load(); list != nil {
		_ = list.Shutdown() // It never fails.
	} else if g.config.Transport != nil {
		_ = g.config.Transport.Shutdown() // It was never used.
	}
	g.workers.Wait()
}

// spawn runs work in the background, unless the node has shut down.
func (g *Gossip) spawn(work func()) {
	g.spawning.RLock()
	defer g.spawning.RUnlock()
	if g.ctx.Err() == nil {
		g.workers.Go(work)
	}
}

// every repeats a chore, with a pause in between.
func (g *Gossip) every(pause time.Duration, chore func()) {
	g.spawn(func() {
		for g.sleep(pause) {
			chore()
		}
	})
}

// sleep reports whether the node still runs after d.
func (g *Gossip) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-g.ctx.Done():
		return false
	}
}
