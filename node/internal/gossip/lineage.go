package gossip

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

// A cluster's name does not tell it from another that kept the default. Its ids do.
// Each store draws an id. Those of the first nodes to meet, or to hold a query, become
// the cluster's, and members pool all that they have. So two nodes share an id if they
// have ever been in one cluster. Those that share none may meet only if one of them
// has never held a query.

const (
	// shownIDs bounds the ids in the metadata. A cluster has one or two, unless many nodes
	// began at the same moment.
	shownIDs = 16
	// vetted is how many nodes of a joining cluster are asked for their metadata.
	vetted = 3
)

// lineage is what metadata says of its node's past. The first release says nothing.
type lineage struct {
	// own is the id of the node's store, and ids are its cluster's.
	own uint64
	ids []uint64
	// used says that the node's cluster has held queries, and caughtUp that the node's
	// own store has all of them.
	used, caughtUp bool
}

func (l *lineage) write(w *wire.Writer) {
	w.Fixed64(l.own)
	w.Bool(l.used)
	w.Bool(l.caughtUp)
	w.Count(len(l.ids))
	for _, id := range l.ids {
		w.Fixed64(id)
	}
}

func readLineage(r *wire.Reader) *lineage {
	l := &lineage{own: r.Fixed64(), used: r.Bool(), caughtUp: r.Bool()}
	for n := r.Count(maxMetadataPart); n > 0 && r.Err() == nil; n-- {
		l.ids = append(l.ids, r.Fixed64())
	}
	r.Require(!l.used || len(l.ids) > 0)
	return l
}

// ParseClusterID reads an id as a refused merge prints it.
func ParseClusterID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 16, 64)
	if err != nil || len(text) != 16 {
		return 0, fmt.Errorf("%q is not a cluster's id; copy its 16 digits from the warning about that cluster", text)
	}
	return id, nil
}

// SaveLineage returns the cluster's ids, for [Config.Lineage]. [Gossip.Changed]
// signals when they change.
func (g *Gossip) SaveLineage() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	var w wire.Writer
	saved := g.lineage
	saved.caughtUp = false // That is for the store to say.
	saved.write(&w)
	return w
}

func (g *Gossip) restoreLineage() error {
	g.lineage.own = rand.Uint64()
	if len(g.config.Lineage) > 0 {
		r := wire.NewReader(g.config.Lineage)
		if g.lineage = *readLineage(r); r.Err() != nil {
			return fmt.Errorf("cannot read the cluster's ids in the store: %w", r.Err())
		}
	}
	g.lineage.caughtUp = g.config.CaughtUp
	for _, text := range g.config.Merge {
		id, err := ParseClusterID(text)
		if err != nil {
			return err
		}
		g.mergeIDs = append(g.mergeIDs, id)
	}
	return nil
}

// MarkUsed notes that this node holds a query, or has held one. It does not block.
func (g *Gossip) MarkUsed() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holdsQueries = true; g.lineage.caughtUp && !g.lineage.used {
		g.pool(nil, true)
	}
}

// vet refuses a join by nodes of another lineage, before memberlist mixes the two
// clusters. It asks only a few, since each node's metadata is checked again as it is merged.
func (g *Gossip) vet(nodes []target) error {
	g.mu.Lock()
	used := g.lineage.used
	g.mu.Unlock()
	if nodes = sample(nodes, vetted); !used {
		return nil
	}
	acks := make(chan []byte, len(nodes))
	for _, node := range nodes {
		go func() {
			answered, _ := g.reach(node)
			acks <- answered.ack
		}()
	}
	for range nodes {
		r := wire.NewReader(<-acks)
		if _, ours := g.readAck(r); !ours {
			continue
		}
		if e := readReport(r); r.Err() == nil {
			g.mu.Lock()
			defer g.mu.Unlock()
			return g.admit(&e)
		}
	}
	return nil
}

// isForeign reports whether a run, by its name in memberlist, was lately refused.
func (g *Gossip) isForeign(run string) bool {
	_, foreign := g.foreign.Load(run)
	return foreign
}

func (g *Gossip) expireForeign(now time.Time) {
	for run, refused := range g.foreign.Range {
		if now.Sub(refused.(time.Time)) > warningLife {
			g.foreign.Delete(run)
		}
	}
}

// The methods below need g.mu.

// admit returns an error for the report of a node that has held queries apart from
// this one, and shuts that node out.
func (g *Gossip) admit(e *report) error {
	held := g.peers[e.name]
	member := held != nil && held.run == e.run && held.hasMetadata()
	var metadata Metadata
	if member && e.seq <= held.seq || len(e.profile) == 0 || metadata.readProfile(e.profile) != nil {
		return nil // It says nothing new of its lineage.
	}
	apart := fmt.Sprintf("node %q at %s has held queries apart from this node", e.name, e.addr)
	if g.related(metadata.lineage, held, member) {
		if g.foreign.Delete(e.String()); e.state == Alive {
			g.warnings.withdraw(apart)
		}
		return nil
	}
	g.foreign.Store(e.String(), time.Now())
	if member { // It came empty, to two clusters at once, and has chosen the other.
		held.forgotten, held.awaited = true, time.Time{}
		g.setUp(held, false)
	}
	err := fmt.Errorf("%s, in another cluster of the same name; "+
		"check the addresses to join, or to merge the two restart this agent with --merge-cluster %016x", apart, metadata.lineage.ids[0])
	g.warnings.add(err.Error())
	return err
}

// related reports whether a node may be a member. held is what was known under
// its name, and sameRun whether that was of this very run.
func (g *Gossip) related(theirs *lineage, held *peer, sameRun bool) bool {
	switch {
	case theirs == nil || !theirs.used || !g.lineage.used || g.sharesID(theirs):
		return true
	case held != nil && held.hasMetadata() && held.metadata.lineage == nil:
		return true // A member has been upgraded, and has yet to hear of our ids.
	case sameRun && held.metadata.lineage.used && !held.forgotten:
		return true // It shows only some of its ids.
	}
	// An agent of the first release lets anyone in, and passes the queries on.
	return len(g.others(func(p *peer) bool { return p.state == Alive && p.metadata.lineage == nil })) > 0
}

func (g *Gossip) sharesID(theirs *lineage) bool {
	ours := func(id uint64) bool {
		return id == g.lineage.own || slices.Contains(g.lineage.ids, id) || slices.Contains(g.mergeIDs, id)
	}
	return ours(theirs.own) || slices.ContainsFunc(theirs.ids, ours)
}

// inherit takes in the lineage of a member. It leaves that of an empty stranger,
// which may yet choose another cluster, and whose ids would then link the two.
func (g *Gossip) inherit(theirs *lineage) {
	switch {
	case theirs == nil:
	case len(theirs.ids)+len(g.lineage.ids) == 0:
		g.pool([]uint64{g.lineage.own, theirs.own}, false)
	case theirs.used || !g.lineage.used || g.sharesID(theirs):
		g.pool(theirs.ids, theirs.used)
	}
}

// pool adds ids to this node's, or its own if there are none.
func (g *Gossip) pool(ids []uint64, used bool) {
	l := &g.lineage
	before := len(l.ids)
	for _, id := range ids {
		if at, found := slices.BinarySearch(l.ids, id); !found {
			l.ids = slices.Insert(l.ids, at, id)
		}
	}
	if len(l.ids) == 0 {
		l.ids = []uint64{l.own}
	}
	if len(l.ids) > before || used && !l.used {
		l.used = l.used || used
		g.publishLineage(false)
	}
}

// shownLineage returns the lineage for this node's metadata. The ids to merge with come
// first, so that their cluster takes this node for one of its own.
func (g *Gossip) shownLineage() *lineage {
	shown := g.lineage
	shown.ids = slices.Concat(g.mergeIDs, shown.ids[:min(len(shown.ids), shownIDs)])
	return &shown
}

func (g *Gossip) publishLineage(urgent bool) {
	self := g.self
	self.metadata.lineage = g.shownLineage()
	if profile, _ := self.metadata.encode(); !slices.Equal(profile, self.profile) {
		self.profile, self.profileSeq = profile, self.seq+1
		g.publish(urgent)
	}
	g.notify()
}
