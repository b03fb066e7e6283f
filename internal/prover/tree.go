package prover

import (
	"math"
	"slices"
	"sync"
)

// tree holds the nodes that are left, for the threads that solve them.
type tree struct {
	*search

	mu      sync.Mutex
	changed sync.Cond
	waiting []*node
	// working holds the bound of each thread's node, or +Inf.
	working []float64
	// abandoned is the lowest bound of a node that could not be finished.
	abandoned float64
}

func (s *search) branchAndPrice(threads int) {
	t := &tree{search: s, abandoned: math.Inf(1), working: slices.Repeat([]float64{math.Inf(1)}, threads)}
	t.changed.L = &t.mu

	t.waiting = []*node{s.root()}
	var helpers sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		helpers.Go(func() { t.work(thread, newWorker(s)) })
	}
	t.work(0, newWorker(s))
	helpers.Wait()
}

// work takes the node with the lowest bound and dives from it, again and again.
func (t *tree) work(thread int, w *worker) {
	for n := t.take(thread); n != nil; {
		var children []*node
		result := w.relax(n, func() { t.update(func() { t.working[thread] = n.bound }) })
		if result == solved && !w.settle(n) {
			children = w.branch(n)
		}
		t.update(func() {
			if children != nil {
				t.waiting = append(t.waiting, children[1])
				return
			}
			if result != pruned {
				t.abandoned = min(t.abandoned, n.bound)
			}
			t.working[thread] = math.Inf(1)
		})
		if children != nil {
			n = children[0]
		} else {
			n = t.take(thread)
		}
	}
}

// update changes the tree, and reports its bound.
func (t *tree) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	bound := min(t.abandoned, slices.Min(t.working), t.cutoff())
	for _, n := range t.waiting {
		bound = min(bound, n.bound)
	}
	t.prove(bound)
	t.changed.Broadcast()
}

// take returns the next node, or nil once none is left or the budget is spent.
func (t *tree) take(thread int) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.spend(len(t.waiting)) {
		cutoff := t.cutoff()
		t.waiting = slices.DeleteFunc(t.waiting, func(n *node) bool { return n.bound >= cutoff })
		if len(t.waiting) > 0 {
			best := 0
			for at, n := range t.waiting {
				if n.bound < t.waiting[best].bound {
					best = at
				}
			}
			n := t.waiting[best]
			t.waiting, t.working[thread] = slices.Delete(t.waiting, best, best+1), n.bound
			return n
		}
		if math.IsInf(slices.Min(t.working), 1) {
			break
		}
		t.changed.Wait()
	}
	return nil
}
