package ledger

import (
	"context"
	"time"

	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	methodCompare = "ledger.compare"

	// syncPause spaces syncs out. While writes go on, hashes nearly always differ, by
	// records whose notices are on their way.
	syncPause = 2 * time.Second
	// compareTime keeps a peer that has just died from holding up the next sync.
	compareTime = 4 * time.Second
	// fetchTime bounds the fetching of one sync; the next goes on from there.
	fetchTime = 20 * time.Second
	// listBelow is the size of a branch whose stamps cost no more than its children's hashes.
	listBelow = 4
	// maxRelayed keeps a node that catches up from telling everyone old news.
	maxRelayed = 16
)

// Compared reports whether this node has caught up with a peer since it started.
func (l *Ledger) Compared() bool { return l.synced.Load() }

// Synced is Compared, but also true while no peer is alive.
func (l *Ledger) Synced() bool { return l.Compared() || len(l.gossip.LivePeers()) == 0 }

// syncLoop pulls from peers whose hashes differ. What they lack, they pull themselves.
func (l *Ledger) syncLoop() {
	for {
		select {
		case peer := <-l.differing:
			_ = l.Sync(peer) // The next ack that differs brings another try.
		case <-l.ctx.Done():
			return
		}
		select {
		case <-time.After(syncPause):
		case <-l.ctx.Done():
		}
	}
}

// Sync fetches all that is newer at a peer.
func (l *Ledger) Sync(peer string) error {
	l.syncing <- struct{}{}
	defer func() { <-l.syncing }()
	err := l.sync(peer)
	if err == nil {
		l.synced.Store(true)
	}
	return err
}

// sync walks down the branches in which a peer differs, and fetches what is newer there.
func (l *Ledger) sync(peer string) error {
	var stamps []stamp
	for differing := []int{0}; len(differing) > 0; {
		ctx, cancel := context.WithTimeout(l.ctx, compareTime)
		answer, err := gossip.Call[[]byte, []byte](ctx, l.gossip, peer, methodCompare, l.question(differing))
		cancel()
		if err != nil {
			return err
		}
		if differing, stamps, err = l.readComparison(differing, answer, stamps); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(l.ctx, fetchTime)
	defer cancel()
	won, err := l.fetch(ctx, peer, stamps)
	if len(won) <= maxRelayed {
		l.relay(won)
	}
	return err
}

// question lists branches, each with whether we hold nothing below it.
func (l *Ledger) question(branches []int) []byte {
	l.mu.RLock()
	defer l.mu.RUnlock()
	var w wire.Writer
	for _, branch := range branches {
		w.Count(branch)
		w.Bool(l.tree.counts[branch] == 0)
	}
	return w
}

// serveCompare answers for each branch with its children's hashes or, where going
// deeper saves nothing, with its stamps.
func (l *Ledger) serveCompare(_ context.Context, _ string, question []byte) ([]byte, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	var w wire.Writer
	r := wire.NewReader(question)
	for listed := 0; r.More(); {
		branch, empty := r.Count(branches-1), r.Bool()
		count := int(l.tree.counts[branch])
		// Honest branches do not overlap.
		if r.Require(listed+count <= len(l.tree.registers) && len(question) <= 3*leaves); r.Err() != nil {
			break
		}
		listed += count
		list := empty || count <= listBelow || branch >= firstLeaf
		if w.Bool(list); list {
			w.Count(count)
			l.tree.walk(branch, func(r *register) { w.Raw(r.stamp.encode()) })
			continue
		}
		for child := range arity {
			w.Fixed64(l.tree.hashes[arity*branch+1+child])
		}
	}
	return w, r.Err()
}

// readComparison returns the children that differ, and appends the stamps listed.
func (l *Ledger) readComparison(asked []int, answer []byte, stamps []stamp) ([]int, []stamp, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	var differing []int
	r := wire.NewReader(answer)
	for _, branch := range asked {
		if r.Bool() {
			for n := r.Count(len(answer)); n > 0 && r.Err() == nil; n-- {
				stamps = append(stamps, readStamp(r))
			}
			continue
		}
		r.Require(branch < firstLeaf)
		for child := arity*branch + 1; child <= arity*branch+arity && r.Err() == nil; child++ {
			if hash := r.Fixed64(); hash != 0 && hash != l.tree.hashes[child] {
				differing = append(differing, child)
			}
		}
	}
	return differing, stamps, r.Err()
}
