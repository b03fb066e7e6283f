package homogeneous

import (
	"sync"
	"sync/atomic"
)

// worthSharing is the number of blocks times operators below which waking another
// thread takes longer than the pricing that it would take over.
const worthSharing = 3000

// worker solves nodes, one at a time.
type worker struct {
	search *search
	*graph
	master *master
	filler *filler
	// helpers stand for the other threads, which have no node while the root is solved.
	helpers []*filler
	// rest is the certificate of the merged server.
	rest *certificate
	// pricings holds the last round's result for each leader.
	pricings []pricing
}

func newWorker(s *search, threads int) *worker {
	w := &worker{
		search: s, graph: s.graph, master: newMaster(s.graph), filler: newFiller(s.graph),
		rest: s.newCertificate(nil), pricings: make([]pricing, s.whole),
	}
	for range threads - 1 {
		w.helpers = append(w.helpers, newFiller(s.graph))
	}
	return w
}

// spend reports whether the search may go on after the work since the last call.
func (w *worker) spend() bool {
	steps := w.master.Steps + w.filler.takeSteps()
	w.master.Steps = 0
	return w.search.spend(steps)
}

// eachLeader calls visit for every leader, on all threads if n is a large root.
func (w *worker) eachLeader(n *node, visit func(f *filler, leader int)) {
	var next atomic.Int64
	work := func(f *filler) {
		for leader := int(next.Add(1)) - 1; leader < w.whole; leader = int(next.Add(1)) - 1 {
			visit(f, leader)
		}
	}
	blocks := 0
	for _, some := range n.blocks {
		blocks += len(some)
	}
	var others sync.WaitGroup
	for k := 0; n.isRoot && blocks*w.n >= worthSharing && k < len(w.helpers); k++ {
		others.Go(func() {
			work(w.helpers[k])
			w.search.spend(w.helpers[k].takeSteps())
		})
	}
	work(w.filler)
	others.Wait()
}

func (w *worker) expand(n *node, rose func()) (children []*node, gaveUp bool) {
	result := w.relax(n, rose)
	if result == solved {
		children = w.branch(n)
	}
	return children, result != pruned && children == nil
}
