package prover

import "math"

// worthwhile is the reduced cost below which a column is generated. It is beyond
// the simplex method's own tolerance, so that every new column can enter.
const worthwhile = -10 * optimality

// warmth is the number of rounds for which a block that gave a column stays hot.
const warmth = 8

// worker solves nodes, one at a time.
type worker struct {
	search *search
	*graph
	master *master
	filler *filler
	// rest is the certificate of the merged server.
	rest *certificate
	// best holds the lowest reduced cost for each leader, or 0, as of the last round.
	best []float64
}

func newWorker(s *search) *worker {
	return &worker{
		search: s, graph: s.graph, master: newMaster(s.graph), filler: newFiller(s.graph),
		rest: s.newCertificate(nil), best: make([]float64, s.whole),
	}
}

// spend reports whether the search may go on after the work since the last call.
func (w *worker) spend() bool {
	steps := w.master.steps + w.filler.steps + w.filler.mix.steps
	w.master.steps, w.filler.steps, w.filler.mix.steps = 0, 0, 0
	return w.search.spend(steps)
}

// duals are prices for the master's rows, with the signs that make a bound valid.
type duals struct {
	// worth belongs to the operators' rows, and rent, negated, to the merged server's.
	worth, rent []float64
	// atLeast and atMost belong to the rows that count servers; server is what one more costs.
	atLeast, atMost, server float64
}

func (w *worker) duals(dual []float64) duals {
	d := duals{worth: dual[:w.n], rent: dual[w.mergedRow(0):], atLeast: max(dual[w.atLeastRow()], 0), atMost: min(dual[w.atMostRow()], 0)}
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
	clear(w.best)
	hot := len(n.blocks)
	for at := 0; at < len(n.blocks); at++ { //nolint:intrange // Splits append blocks.
		if n.blocks[at].heat > 0 || at >= hot {
			w.priceBlock(n, at, d)
		}
	}
	for at := 0; all && at < len(n.blocks); at++ {
		if at%64 == 63 && !w.spend() {
			return math.Inf(-1)
		}
		w.priceBlock(n, at, d)
	}
	for _, reduced := range w.best {
		bound += reduced + worthwhile
	}
	return bound
}

// priceBlock adds the best column of a block, splitting the block as long as that
// column would split a whole operator. The parts that it puts off are appended.
func (w *worker) priceBlock(n *node, at int, d duals) {
	for {
		b := &n.blocks[at]
		best := &w.best[b.leader()]
		bound, filled := w.filler.fill(b, n, d.worth, *best+worthwhile-d.server)
		if !filled {
			b.heat = max(b.heat-1, 0)
			return
		}
		split := w.filler.mostSplit(b)
		if split < 0 {
			b.heat, *best = warmth, min(*best, bound+d.server)
			w.offer(w.filler.pattern())
			return
		}
		with, without := *b, *b
		with.in |= n.together[split]
		without.out |= n.together[split]
		if !w.filler.narrow(n, &with) {
			*b = without
			continue
		}
		with.certificate = w.copyCertificate(b.certificate, n)
		if w.filler.content[split] < 0.5 {
			with, without = without, with
		}
		*b, without.heat = with, 0
		n.blocks = append(n.blocks, without)
	}
}

// offer adds a column to the master if it can enter.
func (w *worker) offer(c *column) {
	if c.cost-dot(c.entries, w.master.dual) < worthwhile {
		w.master.include(c)
	}
}

// priceMerged adds the best lanes of the merged server, and returns its part of the bound.
func (w *worker) priceMerged(n *node, d duals) float64 {
	for dim := range w.dims {
		w.setRent(w.rest, dim, max(0, -d.rent[dim]))
	}
	whole := below(w.whole)
	lane, _ := w.filler.minimise(w.rest, d.worth, 0, whole, math.Inf(1))
	for lane != (set{}) {
		w.offer(w.lane(w.takeComponent(&lane)))
	}
	return w.floor(w.rest, d.worth, 0, whole) + float64(n.most)*min(0, d.server-totalRent(w.rest))
}

// takeComponent removes a connected part from s, and returns it.
func (g *graph) takeComponent(s *set) (component set) {
	var store [MaxOperators]int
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
