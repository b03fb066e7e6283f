package gossip

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/costspace"
)

// State is a member's standing, as this node sees it.
type State int

// The states of a member.
const (
	Alive      State = iota
	Restarting       // expected back soon
	Dead
)

func (s State) String() string { return [...]string{"alive", "restarting", "dead"}[s] }

// Member is one node of the cluster, as last heard. A node is one once its metadata is here.
type Member struct {
	Name, Addr string
	State      State
	// Since is when State last changed, by the local clock.
	Since      time.Time
	Coordinate costspace.Coordinate
	// Error is the member's own estimate of its coordinate's relative error.
	Error    float64
	Metadata Metadata
}

// peer is all that is known of a member, this node included.
type peer struct {
	entry
	metadata Metadata
	nameHash uint64

	// up is our verdict on the entry's run. It follows memberlist's, once our own
	// pings agree.
	up bool
	// awaited is the time until which a peer that is away counts as restarting.
	awaited time.Time
	// unseen marks a member that is known only from a saved roster.
	unseen    bool
	forgotten bool
	state     State
	since     time.Time

	path path
}

func (p *peer) hasMetadata() bool { return p.generation > 0 }

func (p *peer) member() Member {
	return Member{
		Name: p.name, Addr: p.addr.String(), State: p.state, Since: p.since,
		Coordinate: p.position.Coordinate, Error: p.position.err,
		Metadata: p.metadata,
	}
}

// report returns the peer's entry for passing on.
func (p *peer) report(withProfile bool) *report {
	r := &report{entry: p.entry, state: p.state}
	if p.state == Restarting {
		r.grace = time.Until(p.awaited)
	}
	if !withProfile {
		r.profile = nil
	}
	return r
}

// Members returns every known node, this one included, sorted by name. The slice
// is shared: do not change it.
func (g *Gossip) Members() []Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.snapshot == nil {
		g.snapshot = make([]Member, 0, len(g.sorted))
		for _, p := range g.sorted {
			if !p.forgotten {
				g.snapshot = append(g.snapshot, p.member())
			}
		}
	}
	return g.snapshot
}

// Member returns the named node.
func (g *Gossip) Member(name string) (Member, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.peers[name]
	if p == nil || p.forgotten {
		return Member{}, false
	}
	return p.member(), true
}

// LivePeers returns the names of the other nodes that are alive, sorted.
func (g *Gossip) LivePeers() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var names []string
	for _, p := range g.others(isAlive) {
		names = append(names, p.name)
	}
	return names
}

// Changed signals that a node joined, changed state or sent urgent metadata.
// Signals are coalesced, and meant for one consumer.
func (g *Gossip) Changed() <-chan struct{} { return g.changed }

// Forget drops a node that is not alive. Hearsay does not bring it back; it
// returns only by joining again.
func (g *Gossip) Forget(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.peer(name); p.state != Alive && p != g.self && !p.forgotten {
		p.forgotten, p.path = true, path{}
		g.notify()
	}
}

// The methods below need g.mu.

// peer returns the named peer, and adds it as dead if it is new.
func (g *Gossip) peer(name string) *peer {
	if p := g.peers[name]; p != nil {
		return p
	}
	p := &peer{nameHash: xxhash.Sum64String(name), state: Dead, since: time.Now()}
	p.name, p.position.err = name, maxError
	at, _ := slices.BinarySearchFunc(g.sorted, name, func(p *peer, name string) int { return strings.Compare(p.name, name) })
	g.peers[name], g.sorted = p, slices.Insert(g.sorted, at, p)
	return p
}

func isAlive(p *peer) bool { return p.state == Alive }

// others returns the peers that pass a test, without this node and the forgotten.
func (g *Gossip) others(test func(*peer) bool) []*peer {
	var found []*peer
	for _, p := range g.sorted {
		if p != g.self && !p.forgotten && test(p) {
			found = append(found, p)
		}
	}
	return found
}

// sample returns up to n of the items at random, and reorders them.
func sample[T any](items []T, n int) []T {
	n = min(n, len(items))
	for i := range n {
		j := i + rand.N(len(items)-i)
		items[i], items[j] = items[j], items[i]
	}
	return items[:n]
}

// setUp records a verdict on the peer's current run.
func (g *Gossip) setUp(p *peer, up bool) {
	p.up = up
	if up && !p.leaving {
		p.awaited, p.forgotten = time.Time{}, false
		if p.unseen {
			p.unseen = false
			g.awaitUnseen()
		}
	}
	g.restate(p)
}

// restate derives the peer's state.
func (g *Gossip) restate(p *peer) {
	state := Dead
	switch {
	case p.up && !p.leaving && !p.forgotten:
		state = Alive
	case time.Now().Before(p.awaited):
		state = Restarting
	}
	if state == p.state {
		return
	}
	p.state, p.since, p.path.misses = state, time.Now(), 0
	g.log.Debug("member changed state", "member", p.name, "state", state)
	g.notify()
}

// notify tells the consumer of [Gossip.Changed].
func (g *Gossip) notify() {
	g.snapshot = nil
	signal(g.changed)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
