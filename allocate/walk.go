package allocate

import (
	"math"
	"slices"
)

const (
	// warmth is the mean setback that a walk accepts, as a part of the cost above
	// the least prices. Without it the walk stays in the first valley.
	warmth = 0.003
	// leash is the number of steps without a new best after which a walk returns to it.
	leash = 600
	// mostExtra is the most idle nodes that one step offers.
	mostExtra = 6
	// trodden is the number of known layouts in a row after which none is left to try.
	trodden = 1000
)

// walk is a local search over layouts. Each step opens or closes a node or moves
// a few whole operators, and the relaxation then finds the best shares.
type walk struct {
	*heuristics
	at *candidate
}

// walk runs the local search from the best solution, until the budget ends.
func (s *heuristics) walk() {
	if s.best != nil && s.tractableOn(len(s.nodesInUse(s.best.Shares))) {
		(&walk{heuristics: s}).run()
	}
}

func (w *walk) run() {
	var best *candidate
	for idle, stale := 0, 0; !w.stopped(); idle++ {
		if best != w.relax.incumbent() || idle == leash {
			best = w.relax.incumbent()
			w.at, idle = best, 0
		}
		l := w.propose()
		cutoff := w.at.Cost*(1-gapTolerance) + warmth*(w.at.Cost-w.prices)*w.random.ExpFloat64()
		if w.relax.tangled(w.at.Shares) && w.random.IntN(4) > 0 {
			l.about = w.at.Shares
		}
		key := l.hash()
		w.budget.spend(microsecond + 30*len(w.Nodes) + len(w.Operators)*(100+10*len(w.nodesInUse(w.at.Shares))))
		if least, ok := w.tried[key]; ok && (least >= cutoff || math.Abs(least-w.at.Cost) <= w.tolerance()) {
			if stale++; stale == trodden {
				w.stuck = true
				return
			}
			continue
		}
		stale = 0
		t := w.relax.dive(l, cutoff, shortDive, w.at.mix)
		switch {
		case t.found != nil:
			w.at, w.tried[key] = t.found, t.found.Cost
		case !w.budget.over():
			w.tried[key] = max(t.guess, cutoff+warmth*(w.at.Cost-w.prices))
		}
	}
}

// change is a step of a walk.
type change struct {
	// shares holds where the operators start from, and nil for those set free.
	shares [][]Share
	nodes  []int
	// extra lists further nodes that may be used, at their price.
	extra []int
}

// propose returns a random neighbour of the present layout.
func (w *walk) propose() layout {
	c := change{shares: slices.Clone(w.at.Shares)}
	used := w.used(c.shares)
	c.nodes = filter(upTo(len(used)), func(n int) bool { return used[n] || w.price(n) == 0 })
	movable := w.movable
	i := movable[w.random.IntN(len(movable))]
	node := c.shares[i][w.random.IntN(len(c.shares[i]))].Node
	switch draw := w.random.IntN(10); {
	case w.at.mix == nil && draw < 5:
	case draw < 1:
		w.close(&c, node, -1)
	case draw < 3:
		w.widen(&c, i)
	case draw < 5:
		target := w.near(node, w.idle(i, c.nodes))
		w.open(&c, target)
		w.close(&c, node, target)
	case draw < 7:
		w.release(&c, i)
	case w.picky(i) && draw < 9:
		return w.reshape(c, i, node)
	case w.splits(i):
		w.relocateAny(&c)
	default:
		w.relocate(&c, i)
	}
	return w.around(c.shares, c.nodes, c.extra)
}

// reshape takes a split operator off one of its nodes, or gathers it on one, and
// then perhaps the other ends of its shuffles too.
func (w *walk) reshape(c change, i, node int) layout {
	if w.random.IntN(2) == 0 {
		l := w.around(c.shares, c.nodes, nil)
		l.kept[i], l.domain[i] = nil, filter(w.domain[i], func(n int) bool { return n != node && contains(c.nodes, n) })
		return l
	}
	target := w.near(node, w.domain[i])
	if !contains(c.nodes, target) {
		w.open(&c, target)
	}
	l := w.around(c.shares, c.nodes, nil)
	l.kept[i], l.domain[i] = nil, []int{target}
	for _, link := range w.links[i] {
		if link.shuffle && w.fixed[link.other] == nil && contains(w.domain[link.other], target) && w.random.IntN(2) == 0 {
			l.kept[link.other], l.domain[link.other] = nil, l.domain[i]
		}
	}
	return l
}

// idle lists an operator's nodes outside a set, one of each pool.
func (w *walk) idle(i int, nodes []int) []int {
	return w.distinct(w.domain[i], func(n int) bool { return !contains(nodes, n) })
}

// near draws one of the choices, preferring those near a node; -1 if there are none.
func (w *walk) near(node int, choices []int) int {
	best := -1
	for range min(len(choices), 1+w.random.IntN(1+len(choices)/3)) {
		if n := choices[w.random.IntN(len(choices))]; best < 0 || w.rtt(node, n) < w.rtt(node, best) {
			best = n
		}
	}
	return best
}

func (w *walk) open(c *change, node int) {
	if node >= 0 {
		k, _ := slices.BinarySearch(c.nodes, node)
		c.nodes = slices.Insert(slices.Clone(c.nodes), k, node)
	}
}

// widen offers a few idle nodes near those in use, and may set operators free to take them.
func (w *walk) widen(c *change, i int) {
	idle := w.idle(i, c.nodes)
	for range 1 + w.random.IntN(mostExtra) {
		held := w.at.Shares[w.random.IntN(len(w.Operators))]
		if n := w.near(held[w.random.IntN(len(held))].Node, idle); n >= 0 && !slices.Contains(c.extra, n) {
			c.extra = append(c.extra, n)
		}
	}
	if w.random.IntN(2) == 0 {
		w.release(c, i)
	}
}

// close takes a node out of use. Its whole operators go to heir, or are set free.
func (w *walk) close(c *change, node, heir int) {
	if !w.paid[node] {
		c.nodes = filter(c.nodes, func(n int) bool { return n != node })
	}
	inherit := heir >= 0 && w.random.IntN(2) == 0
	for _, i := range w.movable {
		if fractionOn(c.shares[i], node) > 0 {
			if c.shares[i] = nil; inherit && !w.splits(i) && contains(w.domain[i], heir) {
				c.shares[i] = []Share{{Node: heir, Fraction: 1}}
			}
		}
	}
}

// release sets free an operator and a few that are linked to it or beside it.
func (w *walk) release(c *change, i int) {
	node := largest(c.shares[i]).Node
	for range 1 + w.random.IntN(8) {
		if w.fixed[i] == nil {
			c.shares[i] = nil
		}
		if k := w.random.IntN(len(w.links[i]) + len(w.rivals[i]) + 1); k < len(w.links[i]) {
			i = w.links[i][k].other
		} else if k -= len(w.links[i]); k < len(w.rivals[i]) {
			i = w.rivals[i][k].other
		} else if beside := w.wholeOn(w.at.Shares, node); len(beside) > 0 {
			i = beside[w.random.IntN(len(beside))]
		}
	}
}

func (w *walk) wholeOn(shares [][]Share, node int) []int {
	return filter(w.movable, func(i int) bool { return !w.splits(i) && shares[i][0].Node == node })
}

func (w *walk) relocateAny(c *change) {
	if whole := filter(w.movable, func(i int) bool { return !w.splits(i) }); len(whole) > 0 {
		w.relocate(c, whole[w.random.IntN(len(whole))])
	}
}

// relocate moves a whole operator, often to a neighbour, and may move one back.
func (w *walk) relocate(c *change, i int) {
	from := c.shares[i][0].Node
	to := w.near(from, filter(w.hosts(c.shares, c.nodes), func(n int) bool { return n != from }))
	if links := w.links[i]; len(links) > 0 && w.random.IntN(2) == 0 {
		if n := largest(c.shares[links[w.random.IntN(len(links))].other]).Node; n != from {
			to = n
		}
	}
	if !contains(w.domain[i], to) {
		return
	}
	if there := w.wholeOn(c.shares, to); len(there) > 0 && w.random.IntN(3) == 0 {
		if other := there[w.random.IntN(len(there))]; contains(w.domain[other], from) {
			c.shares[other] = c.shares[i]
		}
	}
	c.shares[i] = []Share{{Node: to, Fraction: 1}}
}

// hosts lists the nodes worth trying for a whole operator: those that hold one,
// and one more of each pool.
func (s *heuristics) hosts(shares [][]Share, nodes []int) []int {
	if !s.mergeable {
		return nodes
	}
	hosting := make([]bool, len(s.Nodes))
	for i, held := range shares {
		if held != nil && !s.splits(i) {
			hosting[held[0].Node] = true
		}
	}
	for range 2 {
		for _, n := range s.distinct(nodes, func(n int) bool { return !hosting[n] }) {
			hosting[n] = true
		}
	}
	return filter(nodes, func(n int) bool { return hosting[n] })
}

// around returns the layout that pays for nodes and keeps the discrete choices of
// shares. Operators with no shares choose among nodes and extra.
func (s *heuristics) around(shares [][]Share, nodes, extra []int) layout {
	l := s.relax.root()
	l.domain, l.paid = slices.Clone(l.domain), slices.Clone(l.paid)
	for _, n := range nodes {
		l.paid[n] = true
	}
	open, hosts := append(slices.Clone(extra), nodes...), append(slices.Clone(extra), s.hosts(shares, nodes)...)
	slices.Sort(open)
	slices.Sort(hosts)
	for _, i := range s.movable {
		op, choices := &s.Operators[i], open
		switch {
		case len(shares[i]) == op.mostNodes():
			choices = nodesOf(shares[i])
		case !s.splits(i):
			choices = hosts
		case shares[i] != nil && (op.MaxNodes > 0 || (len(op.Running) > 0 && op.StartCost > 0)):
			l.kept[i] = nodesOf(shares[i])
		}
		l.domain[i] = filter(choices, func(n int) bool {
			yields := shares[i] != nil && s.splits(i) && fractionOn(shares[i], n) == 0 && s.barred(i, n, shares)
			return contains(s.domain[i], n) && !yields
		})
	}
	return l
}
