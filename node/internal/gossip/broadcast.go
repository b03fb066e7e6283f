package gossip

import (
	"math"
	"slices"
	"sync"
)

const (
	// maxBroadcasts drops old news in a burst; deltas and syncs bring it instead.
	maxBroadcasts = 128
	// Each node sends a broadcast this many times for each digit of the cluster's
	// size, which misses about one node in e to the power of that product.
	transmitsPerDigit = 4
	// smallCluster is the most peers that a writer tells directly. With more it tells
	// only a few, or it would be the one to send the record to them all.
	smallCluster = 12
	fanOut       = 3
)

// Replica is state that gossip helps to keep in step. Its methods must not block.
type Replica interface {
	// Hash sums up the state. Every ack carries it.
	Hash() uint64
	// Acked gives the hash in a peer's ack.
	Acked(peer string, hash uint64)
	// Noticed gives a notice that a peer sent. The slice is valid only in the call.
	Noticed(peer string, notice []byte)
}

// Replicate attaches the replica. Call it before [Gossip.Start].
func (g *Gossip) Replicate(r Replica) { g.replica = r }

// Announce sends a notice of this node's own at once, to all of a small cluster or
// a few of a large one. Delivery is not certain.
func (g *Gossip) Announce(notice []byte) {
	g.mu.Lock()
	live := g.others(isAlive)
	if len(live) > smallCluster {
		live = sample(live, fanOut)
	}
	to := targets(live)
	g.mu.Unlock()
	message := g.noticeMessage(notice)
	for _, peer := range to {
		g.send(peer, message)
	}
}

// Relay gossips a notice of up to 1,000 bytes, in place of any other on its subject.
func (g *Gossip) Relay(subject string, notice []byte) {
	g.broadcasts.add(broadcastKey{kindNotice, subject}, g.noticeMessage(notice))
}

func (g *Gossip) noticeMessage(notice []byte) []byte {
	w := g.header(kindNotice)
	w.Text(g.name)
	w.Raw(notice)
	return w
}

// broadcasts holds the messages that ride on memberlist's packets. Its own queue
// can lose one of two messages of equal length.
type broadcasts struct {
	mu sync.Mutex
	// queue has the least sent first, and among those the newest.
	queue []broadcast
}

type broadcastKey struct {
	kind    kind
	subject string
}

type broadcast struct {
	key     broadcastKey
	message []byte
	sent    int
}

func (b *broadcasts) add(key broadcastKey, message []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = slices.DeleteFunc(b.queue, func(old broadcast) bool { return old.key == key })
	b.queue = slices.Insert(b.queue[:min(len(b.queue), maxBroadcasts-1)], 0, broadcast{key: key, message: message})
}

// take returns messages for one packet, of limit bytes with overhead for each.
func (b *broadcasts) take(overhead, limit int, members int64) [][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	var messages [][]byte
	for i := range b.queue {
		if next := &b.queue[i]; overhead+len(next.message) <= limit {
			messages = append(messages, next.message)
			limit -= overhead + len(next.message)
			next.sent++
		}
	}
	if len(messages) > 0 {
		transmits := transmitsPerDigit * int(math.Ceil(math.Log10(float64(members+1))))
		b.queue = slices.DeleteFunc(b.queue, func(old broadcast) bool { return old.sent >= transmits })
		slices.SortStableFunc(b.queue, func(x, y broadcast) int { return x.sent - y.sent })
	}
	return messages
}
