package arrange

import (
	"math"
	"slices"
)

const (
	// hottest and coldest are temperatures, against the typical change of a move.
	hottest, coldest = 0.4, 0.01
	// stages is the number of temperatures.
	stages = 200
	// penaltyStep steers the penalty so that the search keeps crossing the edge of
	// what is valid, where the best arrangements lie.
	penaltyStep = 1.08
	// firstPenalty is that of overflowing by a whole bin, in typical changes.
	firstPenalty = 10
)

// Anneal tries so many exchanges, allowing broken rules at a penalty. It returns
// the cheapest valid bins that it met, or nil; At is where it ended.
func (a *Arrangement) Anneal(tries int) []int {
	n := annealer{Arrangement: a, least: math.Inf(1)}
	for b := range a.bins {
		n.faults += n.overflows(b)
	}
	for i := range a.items {
		n.clashEnds += a.clashes(i)
	}
	n.record()
	scale := n.typicalChange()
	n.penalty = firstPenalty * scale
	for stage := 0; stage < stages && scale > 0; stage++ {
		temperature := scale * hottest * math.Pow(coldest/hottest, float64(stage)/stages)
		wasValid := false
		for try := range tries/stages + 1 {
			n.try(temperature)
			wasValid = wasValid || n.valid()
			if try%64 == 0 && !a.spend(min(64, tries/stages+1)*(70+8*len(a.spare[0]))) {
				return n.best
			}
		}
		if wasValid {
			n.penalty = max(n.penalty/penaltyStep, scale)
		} else {
			n.penalty *= penaltyStep
		}
	}
	return n.best
}

type annealer struct {
	*Arrangement
	cost, least       float64 // against that of the start
	best              []int
	faults, clashEnds int
	penalty           float64
}

func (n *annealer) valid() bool { return n.faults == 0 && n.clashEnds == 0 }

func (n *annealer) overflows(b int) int {
	if n.overfull(b) {
		return 1
	}
	return 0
}

func (n *annealer) record() {
	if n.valid() && n.cost < n.least {
		n.least, n.best = n.cost, append(n.best[:0], n.At...)
	}
}

// typicalChange returns the median change in cost of the exchanges that have one.
func (n *annealer) typicalChange() float64 {
	var changes []float64
	for range 200 {
		if e, ok := n.propose(); ok {
			if change := math.Abs(n.costChange(e)); change > 0 {
				changes = append(changes, change)
			}
		}
	}
	if changes == nil {
		return 0
	}
	slices.Sort(changes)
	return changes[len(changes)/2]
}

// propose draws an exchange, half of the time towards a neighbour.
func (n *annealer) propose() (exchange, bool) {
	bits := n.random.Uint64()
	e := exchange{n.random.IntN(len(n.items)), n.random.IntN(len(n.bins)), -1}
	if links := n.items[e.item].Links; bits&1 == 0 && len(links) > 0 {
		e.to = n.At[links[int(bits>>2&0xffffff)%len(links)].Other]
	}
	if held := n.held[e.to]; bits&2 == 0 && len(held) > 0 {
		e.other = held[int(bits>>32&0xffffff)%len(held)]
	}
	return e, e.to != n.At[e.item] && n.allowed(e.item, e.to) && (e.other < 0 || n.allowed(e.other, n.At[e.item]))
}

func (n *annealer) try(temperature float64) {
	e, ok := n.propose()
	if !ok {
		return
	}
	cost, clashes := n.costChange(e), n.clashChange(e)
	change := cost + n.penalty*(n.overflowChange(e)+clashWeight*float64(clashes))
	if change > 0 && change > temperature*n.random.ExpFloat64() {
		return
	}
	from := n.At[e.item]
	n.faults -= n.overflows(from) + n.overflows(e.to)
	n.apply(e)
	n.faults += n.overflows(from) + n.overflows(e.to)
	n.cost, n.clashEnds = n.cost+cost, n.clashEnds+2*clashes
	n.record()
}

func (n *annealer) costChange(e exchange) float64 {
	from := n.At[e.item]
	change := n.moveChange(e.item, e.to, e.other)
	if e.other >= 0 {
		return change + n.moveChange(e.other, from, e.item)
	}
	if len(n.held[from]) == 1 {
		change -= n.bins[from].Price
	}
	if len(n.held[e.to]) == 0 {
		change += n.bins[e.to].Price
	}
	return change
}

// moveChange prices moving an item, but for its streams to the one that it swaps
// with, which stay as long. An unreachable pair counts as a clash instead.
func (n *annealer) moveChange(i, to, partner int) float64 {
	item, from := &n.items[i], n.At[i]
	change := item.Cost[to] - item.Cost[from]
	for _, l := range item.Links {
		if l.Other != partner {
			change += l.Weight * (finite(n.distance(to, n.At[l.Other])) - finite(n.distance(from, n.At[l.Other])))
		}
	}
	return change
}

func finite(x float64) float64 {
	if x > math.MaxFloat64 {
		return 0
	}
	return x
}
