package homogeneous

import (
	"math"
	"slices"
)

// outcome is how the work on a node's linear program ended.
type outcome int

const (
	going   outcome = iota
	solved          // the master holds a solution to branch on
	pruned          // the bound has reached the cut-off
	stopped         // by the budget, or by rounding errors
)

// The speed of the search is flat within a factor of two of each of these.
const (
	// mostRounds ends a node whose numbers keep it from converging.
	mostRounds = 20_000
	// spareColumns, for each row, keeps pivots from slowing down as columns pile up.
	spareColumns = 3
	// The first widths of the box. A wider one lets the duals swing, and a node
	// other than the root starts near its optimum.
	rootWidth, childWidth = 0.1, 0.02
	// pull is how far from the best duals towards the master's a round prices.
	// The master's own jump about, and yield columns that are of no use later.
	pull = 0.4
	// hotGap is the part of the gap that hot blocks may leave before all are priced.
	// Closing more would fit the duals to a few blocks.
	hotGap = 0.7
	// A node that cannot be pruned is branched on once its gap is this part of the
	// room below the cut-off, or of its traffic, since the last digits are slow to come.
	roomGap, trafficGap = 0.1, 0.03
)

// relaxation raises the bound of one node by column generation.
type relaxation struct {
	*worker
	node *node
	// rose hears of each rise of the node's bound.
	rose  func()
	width float64
	// reached is the bound that the node's duals give. guess is what centre gives
	// as far as the hot blocks tell.
	reached, guess float64
	centre, point  []float64
	// misses counts the rounds since one added a column.
	misses int
}

// relax works on n until it can be pruned or branched on.
func (w *worker) relax(n *node, rose func()) outcome {
	if n.most = min(n.most, w.search.mostServers()); n.most < n.least {
		return pruned
	}
	r := relaxation{
		worker: w, node: n, rose: rose, width: childWidth, reached: -w.ceiling, guess: -w.ceiling,
		centre: slices.Clone(n.duals), point: slices.Clone(n.duals),
	}
	if n.isRoot {
		r.width = rootWidth
	}
	w.adopt(n)
	for round := 0; round < mostRounds && w.spend(); round++ {
		if !r.solveMaster() {
			continue
		}
		if result := r.step(round == 0); result != going {
			return result
		}
	}
	return stopped
}

// adopt makes the blocks and duals of n its own, and loads it into the master.
func (w *worker) adopt(n *node) {
	n.blocks, n.duals = slices.Clone(n.blocks), slices.Clone(n.duals)
	for leader, inherited := range n.blocks {
		n.blocks[leader] = make([]block, 0, len(inherited))
		for _, b := range inherited {
			if w.filler.narrow(n, &b) {
				n.blocks[leader] = append(n.blocks[leader], b)
			}
		}
	}
	w.master.load(n)
}

// solveMaster reports false, and widens the box, if that is too narrow to hold useful duals.
func (r *relaxation) solveMaster() bool {
	m := r.master
	if rows := len(m.RHS); len(m.generated) > (spareColumns+1)*rows {
		m.prune(spareColumns * rows)
	}
	m.box(r.centre[:r.n], r.width)
	solved := (m.Pivots < refactorInterval || m.Refactor()) && m.Solve(nil)
	if !solved {
		m.restart()
	}
	if !solved || m.Objective() < r.guess-slack && m.boxed() {
		r.width *= 2
		return false
	}
	return true
}

// step prices the hot blocks, and all blocks if that leaves little to gain.
func (r *relaxation) step(first bool) outcome {
	m := r.master
	cost, columns := m.Objective(), len(m.generated)
	towards := min(1, pull*float64(1+r.misses))
	if first {
		towards = 0
	}
	for row, c := range r.centre {
		r.point[row] = c + towards*(m.Dual[row]-c)
	}
	estimate := r.round(r.node, r.duals(r.point), false)
	stuck := towards == 1 && len(m.generated) == columns
	if estimate > r.guess || stuck {
		r.guess = estimate
		copy(r.centre, r.point)
	}
	result := going
	if stuck || cost-r.guess <= hotGap*(cost-r.reached) || r.guess >= r.search.cutoff() {
		result = r.priceAll(cost, stuck)
	}
	if r.misses++; len(m.generated) > columns {
		r.misses = 0
	}
	return result
}

// priceAll proves a bound at the centre. If stuck, that is at the master's own
// duals, and no hot block has a column for them.
func (r *relaxation) priceAll(cost float64, stuck bool) outcome {
	m, n := r.master, r.node
	columns := len(m.generated)
	bound := r.round(n, r.duals(r.centre), true)
	if math.IsInf(bound, -1) {
		return stopped
	}
	converged := stuck && len(m.generated) == columns
	progress := (bound - r.reached) / (cost - r.reached)
	if bound > r.reached || converged {
		r.reached = max(r.reached, bound)
		copy(n.duals, r.centre)
	}
	if bound > n.bound {
		n.bound = bound
		r.rose()
	}
	placed := !m.boxed() && r.reportPlacement(n)
	cutoff := r.search.cutoff()
	nearly := cost-bound < min(roomGap*(cutoff-cost), trafficGap*(cost-r.price*float64(n.least)))
	switch {
	case n.bound >= cutoff:
		return pruned
	case !m.boxed() && (converged || nearly && !placed):
		n.columns = slices.Clone(m.generated)
		return solved
	case m.boxed() && (converged || progress > 0.5):
		r.width *= 2
	case progress < 0:
		r.width /= 2
	}
	copy(r.centre, n.duals)
	r.guess = r.reached
	return going
}
