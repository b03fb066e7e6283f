package gossip

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/settle/settle/node/internal/gossip/wire"
)

const (
	// fragmentSize leaves room in a packet for a fragment's header.
	fragmentSize = maxPacket - 20
	// maxFragments is the largest burst sent without congestion control. Up to there,
	// packets save the round trip that opening a stream takes.
	maxFragments = 12
	// maxPartial and partialLife bound the memory held by messages that never complete.
	maxPartial  = 512
	partialLife = 5 * time.Second
)

func needsStream(message []byte) bool { return len(message) > maxFragments*fragmentSize }

// split cuts a message into packets. They carry its hash as their id, so that
// the fragments of a retry fill the gaps of the attempt before.
func (g *Gossip) split(message []byte) [][]byte {
	id, parts := xxhash.Sum64(message), slices.Collect(slices.Chunk(message, fragmentSize))
	for i, part := range parts {
		w := g.header(kindFragment)
		w.Fixed64(id)
		w.Count(i)
		w.Count(len(parts))
		w.Raw(part)
		parts[i] = w
	}
	return parts
}

// fragments puts messages together again.
type fragments struct {
	mu      sync.Mutex
	partial map[uint64]*partial
}

type partial struct {
	parts   [][]byte
	expires time.Time
}

// add returns the message that the fragment completes, or nil.
func (f *fragments) add(r *wire.Reader) []byte {
	id, index, count, part := r.Fixed64(), r.Count(maxFragments), r.Count(maxFragments), r.Rest()
	if index >= count || len(part) == 0 || len(part) > fragmentSize {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.partial[id]
	if p == nil && len(f.partial) < maxPartial {
		p = &partial{parts: make([][]byte, count), expires: time.Now().Add(partialLife)}
		f.partial[id] = p
	}
	if p == nil || len(p.parts) != count {
		return nil
	}
	p.parts[index] = bytes.Clone(part)
	if slices.ContainsFunc(p.parts, func(part []byte) bool { return part == nil }) {
		return nil
	}
	delete(f.partial, id)
	if whole := slices.Concat(p.parts...); xxhash.Sum64(whole) == id {
		return whole
	}
	return nil
}

func (f *fragments) expire(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.partial, func(_ uint64, p *partial) bool { return now.After(p.expires) })
}
