package heuristic

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/colgen"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// steadiestFirst puts the operators that always run first, and each nested one before
// those that it implies. Nodes that are needed at all times are then filled before others.
func (s *Search) steadiestFirst(order []int) []int {
	if s.HasPeriods() {
		slices.SortStableFunc(order, lists.Descending(func(i int) float64 {
			if s.Operators[i].During == nil {
				return math.Inf(1)
			}
			return float64(len(s.Implied[i]))
		}))
	}
	return order
}

// branching returns that of a change. Each node that the walk's plan uses keeps the periods in
// which it does, unless the change frees it.
func (w *walk) branching(c change) colgen.Branching {
	l := w.around(c.shares, c.nodes)
	if w.Terms() == 1 {
		return l
	}
	incurred, closed := w.Incurred(w.at.Shares), make([]bool, len(l.Paid))
	for _, n := range c.nodes {
		for term := 1; incurred[n] && !slices.Contains(c.freed, n) && term < w.Terms(); term++ {
			charge := w.ChargeOf(term, n)
			l.Paid[charge], closed[charge] = incurred[charge], !incurred[charge] && w.Due(charge) > 0
		}
	}
	if c.dropped > 0 {
		closed[c.dropped] = true
	}
	for _, i := range w.Movable {
		l.Domain[i] = lists.Filter(l.Domain[i], func(n int) bool {
			for _, charge := range w.Charges(i, n) {
				if closed[charge] {
					return false
				}
			}
			return true
		})
	}
	return l
}

// reschedule takes a node out of use in one of operator i's periods, or lets another be
// used in more periods, or both.
func (w *walk) reschedule(c *change, i, node int) {
	draw := w.Random.IntN(4)
	if draw > 0 {
		c.freed = append(c.freed, w.near(node, lists.Filter(c.nodes, func(n int) bool { return n != node })))
	}
	terms := lists.Filter(lists.UpTo(w.Terms()), func(term int) bool { return w.Operators[i].Incurs(term) && w.Due(w.ChargeOf(term, node)) > 0 })
	if draw == 3 || len(terms) == 0 {
		return
	}
	c.freed, c.dropped = append(c.freed, node), w.ChargeOf(terms[w.Random.IntN(len(terms))], node)
	for _, j := range w.Movable {
		if problem.FractionOn(c.shares[j], node) > 0 {
			c.shares[j] = nil
		}
	}
}
