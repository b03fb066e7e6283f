package gossip

import (
	"context"
	"math"
	"time"

	"github.com/settle/settle/node/internal/rtt"
)

const (
	// freshFor is how long a measured RTT is given out without measuring again.
	freshFor = time.Minute
	// measureProbes outvote the samples kept, should the path have changed.
	measureProbes = rtt.Window/2 + 1
	// unreachableAfter is the number of failed probes in a row that loss does not explain.
	unreachableAfter = 3
	// recheckAfter is how soon an unreachable peer is tried again.
	recheckAfter = 5 * time.Second

	// A new node makes youngProbes more probes, youngBatch at a time, since at
	// memberlist's one a second its coordinate would take minutes to settle.
	youngProbes = 160
	youngBatch  = 4
	youngGap    = 150 * time.Millisecond
)

// path holds the latest direct measurements to a peer.
type path struct {
	rtt.Filter
	answered, missed time.Time
	// misses counts the failed probes since the last answer.
	misses int

	// udp is the finding of the latest diagnosis, which began at diagnosed.
	udp       udpFault
	diagnosed time.Time
	// handshake is the round trip that opened the latest stream.
	handshake time.Duration
}

func (p *path) add(sample time.Duration) {
	p.Add(sample)
	p.answered, p.misses = time.Now(), 0
}

func (p *path) miss() { p.missed, p.misses = time.Now(), p.misses+1 }

func (p *path) unreachable() bool { return p.misses >= unreachableAfter }

// RTT returns the measured round-trip time to a member, filtered against spikes.
// It is +Inf for a live one that direct probes keep failing to reach.
func (g *Gossip) RTT(peer string) (ms float64, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch p := g.peers[peer]; {
	case p == nil:
		return 0, false
	case p == g.self:
		return 0, true
	case p.state == Alive && p.path.unreachable():
		return math.Inf(1), true
	case p.path.Count() == 0:
		return 0, false
	default:
		return p.path.Ms(), true
	}
}

// JitterMs returns the standard deviation of the RTT to a member, or 0 before two samples.
func (g *Gossip) JitterMs(peer string) float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.peers[peer]; p != nil {
		return p.path.JitterMs()
	}
	return 0
}

// MeasureRTTs returns the [Gossip.RTT] of each peer where it is known. First it
// pings the live ones whose samples are missing or stale, until ctx ends. The
// pings go on after that, for the next call's benefit.
func (g *Gossip) MeasureRTTs(ctx context.Context, peers []string) map[string]float64 {
	stale := g.stale(peers)
	finished := make(chan struct{}, len(stale)*measureProbes)
	for _, to := range stale {
		for range measureProbes {
			g.spawn(func() {
				g.probe(to)
				finished <- struct{}{}
			})
		}
	}
	for range cap(finished) {
		select {
		case <-finished:
		case <-ctx.Done():
		case <-g.ctx.Done():
		}
	}
	rtts := make(map[string]float64, len(peers))
	for _, name := range peers {
		if ms, known := g.RTT(name); known {
			rtts[name] = ms
		}
	}
	return rtts
}

// stale returns the peers worth waiting for. The unreachable are not: checkPaths
// keeps trying them.
func (g *Gossip) stale(names []string) []target {
	g.mu.Lock()
	defer g.mu.Unlock()
	var stale []target
	for _, name := range names {
		p := g.peers[name]
		if p == nil || p == g.self || p.state != Alive || p.path.unreachable() {
			continue
		}
		if p.path.Count() < 2 || p.path.misses > 0 || time.Since(p.path.answered) > freshFor {
			stale = append(stale, p.target())
		}
	}
	return stale
}

// checkPath probes a peer until it answers or counts as unreachable.
func (g *Gossip) checkPath(to target) {
	for range unreachableAfter {
		if g.probe(to) {
			return
		}
	}
}

// checkPaths looks at one live peer that has not answered for too long. memberlist
// probes each in turn, but does not say when only its indirect probes get through.
func (g *Gossip) checkPaths() {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, round := time.Now(), time.Duration(len(g.sorted))*probeInterval
	overdue := g.others(func(p *peer) bool {
		quiet := now.Sub(p.path.answered) > 2*round && now.Sub(p.since) > 2*round
		return p.state == Alive && (quiet || p.path.misses > 0) && now.Sub(p.path.missed) > recheckAfter
	})
	for _, p := range sample(overdue, 1) {
		p.path.missed = now
		to := p.target()
		g.spawn(func() { g.checkPath(to) })
	}
}

// warmUp makes the extra probes of a node's youth, which starts with its first peer.
func (g *Gossip) warmUp() {
	for left := youngProbes; left > 0; {
		g.mu.Lock()
		batch := targets(sample(g.others(isAlive), youngBatch))
		g.publishPosition()
		g.mu.Unlock()
		for _, to := range batch {
			g.spawn(func() { g.probe(to) })
		}
		wait := probeInterval
		if len(batch) > 0 {
			left, wait = left-youngBatch, youngGap
		}
		if !g.sleep(wait) {
			return
		}
	}
}
