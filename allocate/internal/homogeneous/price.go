package homogeneous

import (
	"math"

	"github.com/settle/settle/allocate/internal/lp"
)

// worthwhile is the reduced cost below which a column is generated. It is beyond
// the simplex method's own tolerance, so that every new column can enter.
const worthwhile = -10 * optimality

// warmth is the number of rounds for which a block that gave a column stays hot.
const warmth = 8

// duals are prices for the master's rows, with the signs that make a bound valid.
type duals struct {
	// worth belongs to the operators' rows, and roomPrice, negated, to the merged server's.
	worth, roomPrice []float64
	// atLeast and atMost belong to the rows that count servers; server is what one more costs.
	atLeast, atMost, server float64
}

func (w *worker) duals(dual []float64) duals {
	d := duals{worth: dual[:w.n], roomPrice: dual[w.mergedRow(0):], atLeast: max(dual[w.atLeastRow()], 0), atMost: min(dual[w.atMostRow()], 0)}
	d.server = w.price - d.atLeast - d.atMost
	return d
}

// round generates columns at the duals, from all blocks or only the hot
// ones. It returns the Lagrangian bound, which holds only if it priced all.
func (w *worker) round(n *node, d duals, all bool) float64 {
	bound := d.atLeast*float64(n.least) + d.atMost*float64(n.most) + w.priceMerged(n, d)
	for _, worth := range d.worth {
		bound += worth
	}
	w.eachLeader(n, func(f *filler, leader int) {
		t := &w.pricings[leader]
		*t = pricing{filler: f, node: n, duals: d, blocks: n.blocks[leader], columns: t.columns[:0]}
		t.price(w.search, all)
		n.blocks[leader] = t.blocks
	})
	for _, t := range w.pricings {
		bound += t.best + worthwhile
		for _, c := range t.columns {
			w.offer(c)
		}
	}
	return bound
}

// pricing is one round's search for the best server of one leader. A placement has
// at most one such server.
type pricing struct {
	filler *filler
	node   *node
	duals  duals
	blocks []block
	// columns holds ever better servers, and best the lowest reduced cost, or 0.
	columns []*column
	best    float64
}

// price goes through the hot blocks, whose columns then rule most others out.
func (t *pricing) price(s *search, all bool) {
	known := len(t.blocks)
	t.sweep(s, func(at int) bool { return t.blocks[at].heat > 0 || at >= known })
	if all {
		t.sweep(s, func(int) bool { return true })
	}
}

// sweep prices the wanted blocks, or voids the bound if the budget ends first.
func (t *pricing) sweep(s *search, wanted func(at int) bool) {
	for at := 0; at < len(t.blocks); at++ { //nolint:intrange // Splits append blocks.
		if at%64 == 63 && !s.spend(t.filler.takeSteps()) {
			t.best = math.Inf(-1)
			return
		}
		if wanted(at) {
			t.priceBlock(at)
		}
	}
}

// priceBlock finds the best column of a block, splitting the block as long as that
// column would split a whole operator. The parts that it puts off are appended.
func (t *pricing) priceBlock(at int) {
	f, n := t.filler, t.node
	for {
		b := &t.blocks[at]
		bound, filled := f.fill(b, n, t.duals.worth, t.best+worthwhile-t.duals.server)
		if !filled {
			b.heat = max(b.heat-1, 0)
			return
		}
		split := f.mostSplit(b)
		if split < 0 {
			b.heat, t.best = warmth, min(t.best, bound+t.duals.server)
			t.columns = append(t.columns, f.pattern())
			return
		}
		with, without := *b, *b
		with.in |= n.together[split]
		without.out |= n.together[split]
		if !f.narrow(n, &with) {
			*b = without
			continue
		}
		with.certificate = f.copyCertificate(b.certificate, n)
		if f.content[split] < 0.5 {
			with, without = without, with
		}
		*b, without.heat = with, 0
		t.blocks = append(t.blocks, without)
	}
}

// offer adds a column to the master if it can enter.
func (w *worker) offer(c *column) {
	if c.cost-lp.Dot(c.entries, w.master.Dual) < worthwhile {
		w.master.include(c)
	}
}

// priceMerged adds the best subsets of the merged server, and returns its part of the bound.
func (w *worker) priceMerged(n *node, d duals) float64 {
	for dim := range w.dims {
		w.setRoomPrice(w.rest, dim, max(0, -d.roomPrice[dim]))
	}
	whole := below(w.whole)
	subset, _ := w.filler.minimise(w.rest, d.worth, 0, whole, math.Inf(1))
	for subset != (set{}) {
		w.offer(w.mergedColumn(w.takeComponent(&subset)))
	}
	return w.lowerBound(w.rest, d.worth, 0, whole) + float64(n.most)*min(0, d.server-totalRoomPrice(w.rest))
}

// takeComponent removes a connected part from s, and returns it.
func (g *graph) takeComponent(s *set) (component set) {
	var store [maxOperators]int
	stack := store[:0]
	for i := range s.all() {
		stack = append(stack, i)
		component.add(i)
		break
	}
	for at := 0; at < len(stack); at++ {
		for _, a := range g.arcs[stack[at]] {
			if to := int(a.to); s.has(to) && !component.has(to) {
				component.add(to)
				stack = append(stack, to)
			}
		}
	}
	for w := range s {
		s[w] &^= component[w]
	}
	return component
}
