package heuristic

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/colgen"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

const (
	// temperature is the mean setback that a walk accepts, as a part of the cost above
	// the least prices. Without it the walk stays in the first local optimum.
	temperature = 0.003
	// restartAfter is the number of steps without a new best after which a walk returns to it.
	restartAfter = 600
	// mostRepeats is the number of known branchings in a row after which none is left to try.
	mostRepeats = 1000
)

// walk is a local search over branchings. Each step opens or closes a node or moves
// a few whole operators, and the relaxation then finds the best shares.
type walk struct {
	*Search
	at *colgen.Plan
}

// Walk runs the local search from the best solution, until the budget ends.
func (s *Search) Walk() {
	if s.Best != nil && s.tractableOn(len(s.NodesInUse(s.Best.Shares))) {
		(&walk{Search: s}).run()
	}
}

func (w *walk) run() {
	var best *colgen.Plan
	for idle, stale := 0, 0; !w.Stopped(); idle++ {
		if best != w.relax.Incumbent() || idle == restartAfter {
			best = w.relax.Incumbent()
			w.at, idle = best, 0
		}
		l := w.propose()
		cutoff := w.at.Cost*(1-anytime.GapTolerance) + temperature*(w.at.Cost-w.Prices)*w.Random.ExpFloat64()
		if w.relax.HasBilinear(w.at.Shares) && w.Random.IntN(4) > 0 {
			l.About = w.at.Shares
		}
		key := l.Hash()
		w.Budget.Spend(anytime.Microsecond + 30*len(w.Nodes) + len(w.Operators)*(100+10*len(w.NodesInUse(w.at.Shares))))
		if least, ok := w.tried[key]; ok && (least >= cutoff || math.Abs(least-w.at.Cost) <= w.Tolerance()) {
			if stale++; stale == mostRepeats {
				w.Stuck = true
				return
			}
			continue
		}
		stale = 0
		t := w.relax.Dive(l, cutoff, colgen.ShortDive, w.at.Mix)
		switch {
		case t.Found != nil:
			w.at, w.tried[key] = t.Found, t.Found.Cost
		case !w.Budget.Over():
			w.tried[key] = max(t.Guess, cutoff+temperature*(w.at.Cost-w.Prices))
		}
	}
}

// change is a step of a walk.
type change struct {
	// shares holds where the operators start from, and nil for those set free.
	shares [][]problem.Share
	nodes  []int
	// freed lists the nodes whose periods of use may change. dropped, unless 0, is the
	// charge of a period in which one of them is to go out of use.
	freed   []int
	dropped int
}

// propose returns a random neighbour of the present branching.
func (w *walk) propose() colgen.Branching {
	c := change{shares: slices.Clone(w.at.Shares)}
	used := w.Used(c.shares)
	c.nodes = lists.Filter(lists.UpTo(len(used)), func(n int) bool { return used[n] || w.Price(n) == 0 })
	i := w.Movable[w.Random.IntN(len(w.Movable))]
	node := c.shares[i][w.Random.IntN(len(c.shares[i]))].Node
	switch draw := w.Random.IntN(10); {
	case w.at.Mix == nil && draw < 5:
	case w.Terms() > 1 && w.Random.IntN(2) == 0:
		w.reschedule(&c, i, node)
	case draw < 1:
		w.close(&c, node, -1)
	case draw < 3:
		w.open(&c, w.near(node, w.idle(i, c.nodes)))
		w.release(&c, i)
	case draw < 5:
		target := w.near(node, w.idle(i, c.nodes))
		w.open(&c, target)
		w.close(&c, node, target)
	case draw < 7:
		w.release(&c, i)
	case w.Splits(i):
		w.relocateAny(&c)
	default:
		w.relocate(&c, i)
	}
	return w.branching(c)
}

// idle lists an operator's nodes outside a set, one of each pool.
func (w *walk) idle(i int, nodes []int) []int {
	seen := make([]bool, len(w.Nodes))
	var idle []int
	for _, n := range w.Domain[i] {
		if first := w.Class[n][0]; !seen[first] && !lists.Contains(nodes, n) {
			seen[first], idle = true, append(idle, n)
		}
	}
	return idle
}

// near draws one of the choices, preferring those near a node; -1 if there are none.
func (w *walk) near(node int, choices []int) int {
	best := -1
	for range min(len(choices), 1+w.Random.IntN(1+len(choices)/3)) {
		if n := choices[w.Random.IntN(len(choices))]; best < 0 || w.Distance(node, n) < w.Distance(node, best) {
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

// close takes a node out of use. Its whole operators go to heir, or are set free.
func (w *walk) close(c *change, node, heir int) {
	if !w.Paid[node] {
		c.nodes = lists.Filter(c.nodes, func(n int) bool { return n != node })
	}
	inherit := heir >= 0 && w.Random.IntN(2) == 0
	for _, i := range w.Movable {
		if problem.FractionOn(c.shares[i], node) > 0 {
			if c.shares[i] = nil; inherit && !w.Splits(i) && lists.Contains(w.Domain[i], heir) {
				c.shares[i] = []problem.Share{{Node: heir, Fraction: 1}}
			}
		}
	}
}

// release sets free an operator and a few that are linked to it or beside it.
func (w *walk) release(c *change, i int) {
	node := problem.Largest(c.shares[i]).Node
	for range 1 + w.Random.IntN(8) {
		if w.Fixed[i] == nil {
			c.shares[i] = nil
		}
		if k := w.Random.IntN(len(w.Links[i]) + len(w.Separations[i]) + 1); k < len(w.Links[i]) {
			i = w.Links[i][k].Other
		} else if k -= len(w.Links[i]); k < len(w.Separations[i]) {
			i = w.Separations[i][k].Other
		} else if beside := w.wholeOn(w.at.Shares, node); len(beside) > 0 {
			i = beside[w.Random.IntN(len(beside))]
		}
	}
}

func (w *walk) wholeOn(shares [][]problem.Share, node int) []int {
	return lists.Filter(w.Movable, func(i int) bool { return !w.Splits(i) && shares[i][0].Node == node })
}

func (w *walk) relocateAny(c *change) {
	if whole := lists.Filter(w.Movable, func(i int) bool { return !w.Splits(i) }); len(whole) > 0 {
		w.relocate(c, whole[w.Random.IntN(len(whole))])
	}
}

// relocate moves a whole operator, often to a neighbour, and may move one back.
func (w *walk) relocate(c *change, i int) {
	from := c.shares[i][0].Node
	to := w.near(from, lists.Filter(c.nodes, func(n int) bool { return n != from }))
	if links := w.Links[i]; len(links) > 0 && w.Random.IntN(2) == 0 {
		if n := problem.Largest(c.shares[links[w.Random.IntN(len(links))].Other]).Node; n != from {
			to = n
		}
	}
	if !lists.Contains(w.Domain[i], to) {
		return
	}
	if there := w.wholeOn(c.shares, to); len(there) > 0 && w.Random.IntN(3) == 0 {
		if other := there[w.Random.IntN(len(there))]; lists.Contains(w.Domain[other], from) {
			c.shares[other] = c.shares[i]
		}
	}
	c.shares[i] = []problem.Share{{Node: to, Fraction: 1}}
}

// around returns the branching that pays for nodes and keeps the discrete choices of
// shares. Operators with no shares choose among nodes.
func (s *Search) around(shares [][]problem.Share, nodes []int) colgen.Branching {
	l := s.relax.Root()
	l.Domain, l.Paid = slices.Clone(l.Domain), slices.Clone(l.Paid)
	for _, n := range nodes {
		l.Paid[n] = true
	}
	for _, i := range s.Movable {
		op, choices := &s.Operators[i], nodes
		switch {
		case len(shares[i]) == op.MostNodes():
			choices = problem.NodesOf(shares[i])
		case shares[i] != nil && (op.MaxNodes > 0 || (len(op.Running) > 0 && op.StartCost > 0)):
			l.Kept[i] = problem.NodesOf(shares[i])
		}
		l.Domain[i] = lists.Filter(choices, func(n int) bool {
			yields := shares[i] != nil && s.Splits(i) && problem.FractionOn(shares[i], n) == 0 && s.Barred(i, n, shares)
			return lists.Contains(s.Domain[i], n) && !yields
		})
	}
	return l
}
