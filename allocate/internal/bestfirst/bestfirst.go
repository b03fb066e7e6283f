// Package bestfirst schedules the nodes of a branch-and-bound over several threads,
// and keeps track of the bound that they prove together.
package bestfirst

import (
	"container/heap"
	"math"
	"slices"
	"sync"
)

// diveDepth is how far from the lowest bound towards the cut-off a thread follows a
// node's first child. Diving finds solutions and reuses warm state, but nodes near
// the cut-off would mostly be pruned later.
const diveDepth = 0.5

// Node is a part of the search space.
type Node interface {
	// Bound is a cost that nothing in the node is below.
	Bound() float64
}

// Expand works on a node, and calls rose whenever it has raised the node's bound.
// It returns children that cover all of it below the cut-off, the most promising
// first. If it gives up instead, the node's bound stays a limit on the search's.
type Expand[N Node] func(n N, rose func()) (children []N, gaveUp bool)

// Search describes a branch-and-bound. Its functions are called one at a time.
type Search[N Node] struct {
	// Cutoff returns the cost from which nodes are dropped. It must never rise.
	Cutoff func() float64
	// Going reports whether the search may go on.
	Going func() bool
	// Proved hears that nothing costs less than bound, which is at most the cut-off.
	Proved func(bound float64)
}

// Run searches from root with one thread for each worker, until no node is left or
// the search may not go on. With one worker it is repeatable.
func (s Search[N]) Run(root N, workers ...Expand[N]) {
	inf := math.Inf(1)
	f := &frontier[N]{Search: s, waiting: queue[N]{root}, working: slices.Repeat([]float64{inf}, len(workers)), abandoned: inf}
	f.changed.L = &f.mu
	var others sync.WaitGroup
	for thread := 1; thread < len(workers); thread++ {
		others.Go(func() { f.work(thread, workers[thread]) })
	}
	f.work(0, workers[0])
	others.Wait()
}

type frontier[N Node] struct {
	Search[N]

	mu      sync.Mutex
	changed sync.Cond
	waiting queue[N]
	// working holds the bound of each thread's node, or +Inf.
	working []float64
	// abandoned is the lowest bound of a node that was given up.
	abandoned float64
}

func (f *frontier[N]) work(thread int, expand Expand[N]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.changed.Broadcast()
	for n, ok := f.take(); ok; {
		f.working[thread] = n.Bound()
		f.mu.Unlock()
		children, gaveUp := expand(n, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.working[thread] = n.Bound()
			f.Proved(f.lowest())
		})
		f.mu.Lock()
		if gaveUp {
			f.abandoned = min(f.abandoned, n.Bound())
		}
		if n, ok = f.file(thread, children); !ok {
			n, ok = f.take()
		}
	}
}

// file queues the children of a thread's node, but for one that it should dive into.
func (f *frontier[N]) file(thread int, children []N) (next N, dive bool) {
	f.working[thread] = math.Inf(1)
	for k, child := range children {
		if k == 0 {
			next, f.working[thread] = child, child.Bound()
		} else {
			heap.Push(&f.waiting, child)
		}
	}
	lowest := f.lowest()
	f.Proved(lowest)
	f.changed.Broadcast()
	if len(children) == 0 {
		return next, false
	}
	if next.Bound() <= lowest+diveDepth*(f.Cutoff()-lowest) && f.Going() {
		return next, true
	}
	heap.Push(&f.waiting, next)
	f.working[thread] = math.Inf(1)
	return next, false
}

func (f *frontier[N]) lowest() float64 {
	bound := min(f.abandoned, slices.Min(f.working), f.Cutoff())
	if len(f.waiting) > 0 {
		bound = min(bound, f.waiting[0].Bound())
	}
	return bound
}

// take waits for the node with the lowest bound.
func (f *frontier[N]) take() (n N, ok bool) {
	for f.Going() {
		if len(f.waiting) > 0 && f.waiting[0].Bound() < f.Cutoff() {
			n, _ = heap.Pop(&f.waiting).(N)
			return n, true
		}
		f.waiting = nil
		if math.IsInf(slices.Min(f.working), 1) {
			break
		}
		f.changed.Wait()
	}
	f.Proved(f.lowest())
	return n, false
}

type queue[N Node] []N

func (q *queue[N]) Len() int           { return len(*q) }
func (q *queue[N]) Less(a, b int) bool { return (*q)[a].Bound() < (*q)[b].Bound() }
func (q *queue[N]) Swap(a, b int)      { (*q)[a], (*q)[b] = (*q)[b], (*q)[a] }

func (q *queue[N]) Push(x any) {
	n, _ := x.(N)
	*q = append(*q, n)
}

func (q *queue[N]) Pop() any {
	last := len(*q) - 1
	n := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return n
}
