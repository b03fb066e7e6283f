package gossip

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// deltaSpan is about how many members one delta covers. It caps a node's traffic
	// in a large cluster, where metadata then takes longer to go round.
	deltaSpan = 50
	// maxDelta keeps a delta within a few packets.
	maxDelta = 12 << 10
	// deltaTimeout covers the slowest round trip.
	deltaTimeout = time.Second
)

// digestKey stands for the peer's name, run and generation in a digest. A
// collision only delays an entry until its node is probed.
func (p *peer) digestKey() uint32 {
	return uint32((p.nameHash ^ p.run + p.generation) & math.MaxUint32)
}

// pullDelta asks a random peer for newer entries, in one slice of the roster.
func (g *Gossip) pullDelta() {
	g.mu.Lock()
	from := targets(sample(g.others(isAlive), 1))
	digest := g.digest()
	g.mu.Unlock()
	if len(from) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(g.ctx, deltaTimeout)
	defer cancel()
	answers := make(chan answer, 1)
	message, id := g.prepare(from[0].name, kindDelta, digest, answers)
	defer g.abandon(id)
	g.send(from[0], message)
	select {
	case reports := <-answers:
		g.mergeReports(wire.NewReader(reports.body), false)
	case <-ctx.Done():
		g.suspectUDP(from[0])
		g.spawn(func() { g.checkPath(from[0]) })
	}
}

// digest lists the versions held in the next slice of the roster. It needs g.mu.
func (g *Gossip) digest() []byte {
	slices := uint64(len(g.sorted)+deltaSpan-1) / deltaSpan
	g.deltas++
	var w wire.Writer
	w.Uint(slices)
	w.Uint(g.deltas % slices)
	for _, p := range g.sorted {
		if p.nameHash%slices == g.deltas%slices && p.hasMetadata() {
			w.Fixed32(p.digestKey())
			w.Uint(p.seq)
		}
	}
	return w
}

// delta answers a digest with the entries that its sender lacks.
func (g *Gossip) delta(r *wire.Reader) []byte {
	slices, slice := r.Uint(), r.Uint()
	held := make(map[uint32]uint64, deltaSpan)
	for r.More() {
		key := r.Fixed32()
		held[key] = r.Uint()
	}
	if slices == 0 || r.Err() != nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	var w wire.Writer
	// A random start keeps a full delta from always leaving out the same members.
	start := rand.N(len(g.sorted))
	for i := 0; i < len(g.sorted) && len(w) < maxDelta; i++ {
		p := g.sorted[(start+i)%len(g.sorted)]
		if p.nameHash%slices != slice || !p.hasMetadata() || p.forgotten {
			continue
		}
		if seq, known := held[p.digestKey()]; !known || seq < p.seq {
			p.report(!known || seq < p.profileSeq).write(&w)
		}
	}
	return w
}
