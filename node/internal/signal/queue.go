package signal

import (
	"maps"
	"slices"
	"sync"
)

// Queue collects names for one worker. A name added twice is taken once.
type Queue struct {
	mu    sync.Mutex
	names map[string]struct{}
	ready chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	return &Queue{names: map[string]struct{}{}, ready: make(chan struct{}, 1)}
}

// Add never blocks.
func (q *Queue) Add(name string) {
	q.mu.Lock()
	q.names[name] = struct{}{}
	q.mu.Unlock()
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Ready receives after an Add.
func (q *Queue) Ready() <-chan struct{} { return q.ready }

// Take empties the queue and returns its names, sorted.
func (q *Queue) Take() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	names := slices.Sorted(maps.Keys(q.names))
	clear(q.names)
	return names
}
