package homogeneous

import "github.com/settle/settle/allocate/internal/bestfirst"

func (s *search) branchAndPrice(threads int) {
	workers := make([]bestfirst.Expand[*node], threads)
	for thread := range workers {
		var w *worker // Most searches end before their last thread gets a node.
		workers[thread] = func(n *node, rose func()) ([]*node, bool) {
			if w == nil {
				w = newWorker(s, threads)
			}
			return w.expand(n, rose)
		}
	}
	going := func() bool { return s.spend(0) }
	bestfirst.Search[*node]{Cutoff: s.cutoff, Going: going, Proved: s.prove}.Run(s.root(), workers...)
}

func (w *worker) expand(n *node, rose func()) (children []*node, gaveUp bool) {
	result := w.relax(n, rose)
	if result == solved {
		children = w.branch(n)
	}
	return children, result != pruned && children == nil
}
