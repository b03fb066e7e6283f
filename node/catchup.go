package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/settle/settle/node/internal/gossip"
	"github.com/settle/settle/node/internal/httpapi"
)

// An empty store belongs to the first node of a new cluster, or to a node that has
// lost it while its engine runs on. Until the agent knows which, it must not tell
// anyone that there is nothing to run.

const (
	// emptyKey is in the store from its creation until it has caught up.
	emptyKey = "empty"
	// foundAfter gives a cluster time to call for a node that has no seeds to ask.
	foundAfter = 2 * time.Second
	// readyWait is how long a request waits for an agent that is about to be ready.
	readyWait = 3 * time.Second
	readyPoll = 50 * time.Millisecond
)

// readiness is the agent's [httpapi.Readiness].
type readiness struct {
	*Agent
	started  time.Time
	wasEmpty bool
	filling  sync.Mutex
	filled   chan struct{} // closed once the store has caught up
}

func newReadiness(a *Agent, empty bool) *readiness {
	r := &readiness{Agent: a, wasEmpty: empty, filled: make(chan struct{})}
	if !empty {
		close(r.filled)
	}
	return r
}

func (r *readiness) isFilled() bool {
	select {
	case <-r.filled:
		return true
	default:
		return false
	}
}

// catchUp fills an empty store from a peer, or finds that the cluster is new. It
// reports whether that happened before ctx ended.
func (r *readiness) catchUp(ctx context.Context) bool {
	for logged := ""; !r.isFilled(); {
		pause := readyPoll
		switch s := r.gossip.Sources(); {
		case len(s.Live) > 0:
			if r.writer.Ledger.Sync(s.Live[rand.N(len(s.Live))]) != nil || r.fill(false) != nil {
				pause = time.Second
			}
		case mayFound(s) && len(s.Unmet) == 0 && time.Since(r.started) >= foundAfter:
			if r.fill(true) != nil {
				pause = time.Second
			}
		case time.Since(r.started) > readyWait:
			if why := obstacle(s); why != nil && why.Error() != logged {
				logged = why.Error()
				r.cfg.Logger.Warn(logged)
			}
		}
		select {
		case <-time.After(pause):
		case <-r.filled:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// mayFound reports whether there is no sign of a cluster that has held queries.
func mayFound(s gossip.Sources) bool {
	return len(s.Live)+len(s.Away) == 0 && !s.Isolated && !s.Sought
}

// obstacle returns what keeps an empty store from catching up, if time alone will
// not remove it.
func obstacle(s gossip.Sources) error {
	const empty = "this agent's store is empty, so it cannot tell what should run"
	switch {
	case len(s.Live) > 0:
		return nil
	case len(s.Away) > 0:
		return fmt.Errorf("%s, and the nodes that hold the queries are away (%s); bring one back, or forget them all", empty, strings.Join(s.Away, ", "))
	case s.Isolated:
		return fmt.Errorf("%s, and no seed answers (%s); to begin a new cluster, start it without --join", empty, strings.Join(s.Unmet, ", "))
	case len(s.Unmet) > 0:
		return fmt.Errorf("%s until every seed has answered (%s); if the cluster is new, submit its first query", empty, strings.Join(s.Unmet, ", "))
	}
	return nil
}

// fill declares the store whole: on disk, then to the engine and to peers.
func (r *readiness) fill(first bool) error {
	r.filling.Lock()
	defer r.filling.Unlock()
	if r.isFilled() {
		return nil
	}
	if err := cmp.Or(r.host.CatchUp(), r.saveLineage()); err != nil {
		return err
	}
	if err := r.store.SetLocal(emptyKey, nil); err != nil {
		r.storeFailed(err)
		return err
	}
	r.gossip.MarkCaughtUp(first)
	r.cfg.Logger.Info("caught up", "new_cluster", first, "queries", r.catalog.Len())
	close(r.filled)
	return nil
}

var errCatchingUp = errors.New("the agent is catching up with its cluster; try again in a moment")

// lag returns what keeps the agent from being ready, and whether that will soon pass.
func (r *readiness) lag() (passing bool, err error) {
	switch filled := r.isFilled(); {
	case filled && (r.wasEmpty || r.writer.Ledger.Compared() || len(r.gossip.Members()) == 1):
		return false, nil
	case filled && len(r.gossip.LivePeers()) == 0:
		return false, fmt.Errorf("%w, so it may lack newer queries; bring one back, or forget them all", httpapi.ErrAlone)
	case !filled:
		if err := obstacle(r.gossip.Sources()); err != nil {
			return false, err
		}
	}
	return true, errCatchingUp
}

// await waits until the agent is ready or done reports true, unless that will take long.
func (r *readiness) await(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, readyWait)
	defer cancel()
	for !done() {
		if passing, err := r.lag(); !passing || ctx.Err() != nil {
			return err
		}
		time.Sleep(readyPoll)
	}
	return nil
}

func (r *readiness) Filled(ctx context.Context) error { return r.await(ctx, r.isFilled) }

func (r *readiness) Found(ctx context.Context) error {
	// A client that has been retrying comes sooner than the cluster's call.
	if !r.isFilled() && len(r.gossip.Members()) == 1 && mayFound(r.gossip.Sources()) {
		time.Sleep(foundAfter - time.Since(r.started))
	}
	if !r.isFilled() && mayFound(r.gossip.Sources()) {
		return r.fill(true)
	}
	return r.Filled(ctx)
}

func (r *readiness) Ready(ctx context.Context) error { return r.await(ctx, r.IsReady) }

func (r *readiness) IsReady() bool {
	_, err := r.lag()
	return err == nil
}

// warnings says what the agent waits for, once that has taken too long.
func (r *readiness) warnings() []string {
	if passing, err := r.lag(); err != nil && (!passing || time.Since(r.started) > readyWait) {
		return []string{err.Error()}
	}
	return nil
}
