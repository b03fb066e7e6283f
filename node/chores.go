package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/httpapi"
)

const (
	choreInterval = time.Second
	// rosterKey holds the members and the coordinate, which a restart goes on from.
	rosterKey = "roster"
	// lineageKey holds the ids that tell this cluster from others of its name.
	lineageKey = "lineage"
	// saveInterval is how much of the coordinate's settling a crash can lose.
	saveInterval = 5 * time.Minute
)

// doChores passes gossip's news on, and does what no request or event prompts.
func (a *Agent) doChores(ctx context.Context) {
	chores, costs, saves := time.NewTicker(choreInterval), time.NewTicker(httpapi.CostInterval), time.NewTicker(saveInterval)
	defer chores.Stop()
	defer costs.Stop()
	defer saves.Stop()
	saved, news := a.saveRoster(nil), true
	var warned []string
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.gossip.Changed():
			_ = a.saveLineage() // already reported, and tried again below
			a.control.TouchAll()
			a.changed.Raise()
			news = true
		case <-chores.C:
			a.probeDisk()
			_ = a.saveLineage()
			a.keepRecords()
			warned = a.logConflicts(warned)
			if news {
				saved, news = a.saveRoster(saved), false
			}
		case <-saves.C:
			saved = a.saveRoster(nil)
		case <-costs.C:
			a.api.SampleCost()
		}
	}
}

// saveRoster stores the roster unless its addresses are those saved, and returns
// the addresses that are on disk.
func (a *Agent) saveRoster(saved []string) []string {
	members := a.gossip.Members()
	if slices.EqualFunc(members, saved, func(m gossip.Member, addr string) bool { return m.Addr == addr }) {
		return saved
	}
	if err := a.store.SetLocal(rosterKey, a.gossip.Save()); err != nil {
		a.storeFailed(err)
		return saved
	}
	addrs := make([]string, len(members))
	for i, m := range members {
		addrs[i] = m.Addr
	}
	return addrs
}

type savedLineage struct {
	sync.Mutex
	onDisk []byte
}

// saveLineage stores the cluster's ids, if they have changed.
func (a *Agent) saveLineage() error {
	a.lineage.Lock()
	defer a.lineage.Unlock()
	latest := a.gossip.SaveLineage()
	if slices.Equal(latest, a.lineage.onDisk) {
		return nil
	}
	if err := a.store.SetLocal(lineageKey, latest); err != nil {
		a.storeFailed(err)
		return err
	}
	a.lineage.onDisk = latest
	return nil
}

// keepRecords makes the writes that are this node's to make, and acts on the marks.
// What fails is tried again the next time, and the ledger reports a failing disk.
func (a *Agent) keepRecords() {
	_ = a.writer.Offer(a.cfg.Name, a.cfg.Spaces)
	_ = a.writer.OfferTopology(a.cfg.Name, a.cfg.Topology, a.cfg.TopologyVersion)
	for _, l := range a.trouble.takeLosses() {
		if a.writer.NoteLoss(a.catalog, a.cfg.Name, a.wallClock(), l.winner, l.loser) != nil {
			a.trouble.addLoss(l.winner, l.loser)
		}
	}
	for name, mark := range a.catalog.Marks() {
		switch m, known := a.gossip.Member(name); {
		case !mark.Forgotten || !known:
		case name == a.cfg.Name: // it has come back after all
			_ = a.writer.Unmark(name)
		case m.State != gossip.Alive:
			a.gossip.Forget(name)
		}
	}
}

func (a *Agent) logConflicts(logged []string) []string {
	conflicts := a.configWarnings()
	for _, conflict := range conflicts {
		if !slices.Contains(logged, conflict) {
			a.cfg.Logger.Warn(conflict)
		}
	}
	return conflicts
}
