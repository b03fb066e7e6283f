package arrange

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/lists"
)

const (
	// weightGain, times an item's size, is what it gains in weight with each try to place it.
	weightGain = 0.02
	// stay is the most rounds for which an item that was just placed stays.
	stay = 10
	// ejectionsPerItem bounds the sets of items that are tried for leaving a bin, for each
	// item in it. Without it, a bin of many small items would take exponential time.
	ejectionsPerItem = 8
)

// Eject is like [Arrangement.Pack], and far better where a bin holds only two or three
// items. If it fails, At holds -1 for some.
//
// Bins always fit, and the items that have none wait. In each round one of those takes the
// place of the items that weigh least. An item grows heavier while it waits, so the ones
// that are hard to place come to stay.
func (a *Arrangement) Eject() bool {
	p := ejector{Arrangement: a, staysUntil: make([]int, len(a.items)), left: make([]float64, len(a.bins[0].Room))}
	for i := range a.items {
		a.items[i].Weight = max(a.items[i].Weight, a.items[i].bulk())
	}
	for _, i := range slices.SortedFunc(slices.Values(lists.UpTo(len(a.items))), lists.Ascending(p.weightOf)) {
		if a.overfull(a.At[i]) || a.clashes(i) > 0 {
			p.eject(i)
		}
	}
	for ; len(p.waiting) > 0; p.round++ {
		i := p.waiting[a.random.IntN(len(p.waiting))]
		p.search(i)
		a.items[i].Weight += weightGain * a.items[i].bulk()
		if p.best.bin >= 0 {
			p.insert(p.best)
		}
		if !a.spend(p.steps) {
			break
		}
	}
	return len(p.waiting) == 0
}

// bulk is an item's first weight. Even one without a size has some, so that it can grow.
func (i *Item) bulk() float64 {
	bulk := 0.01
	for _, size := range i.Size {
		bulk += size
	}
	return bulk
}

type ejector struct {
	*Arrangement
	round      int
	waiting    []int
	staysUntil []int // by item

	// trial is the insertion being built, with the room that it leaves in its bin, and best
	// is the round's best so far.
	trial, best insertion
	left        []float64
	// companions holds the waiting items that may come along, heaviest first.
	companions []int
	// tries counts down the sets left to try in the present bin.
	tries, steps int
}

// insertion puts an item in a bin, with a companion unless that is -1, in place of others.
type insertion struct {
	item, companion, bin int
	ejected              []int
	// loss is the weight of the ejected less that of the companion.
	loss float64
}

func (p *ejector) weightOf(i int) float64 { return p.items[i].Weight }

func (p *ejector) eject(i int) {
	p.remove(i)
	p.waiting = append(p.waiting, i)
}

func (p *ejector) insert(in insertion) {
	for _, i := range in.ejected {
		p.eject(i)
	}
	for _, i := range []int{in.item, in.companion} {
		if k := slices.Index(p.waiting, i); k >= 0 {
			p.waiting, p.staysUntil[i] = slices.Delete(p.waiting, k, k+1), p.round+1+p.random.IntN(stay+1)
			p.put(i, in.bin)
		}
	}
}

// search sets best to the insertion of item i that loses least; its bin is -1 if there is none.
func (p *ejector) search(i int) {
	const mostCompanions = 8
	p.companions = p.companions[:0]
	for _, other := range p.waiting[max(0, len(p.waiting)-mostCompanions):] {
		if other != i && p.items[other].Separations == nil && !p.torn {
			p.companions = append(p.companions, other)
		}
	}
	slices.SortFunc(p.companions, lists.Descending(p.weightOf))
	p.best.bin, p.best.loss, p.steps = -1, math.Inf(1), 200
	first := p.random.IntN(len(p.bins))
	for k := range p.bins {
		if b := (first + k) % len(p.bins); p.allowed(i, b) {
			p.tryBin(i, b)
		}
	}
}

// tryBin ejects the items that clash with item i in bin b, and then looks for room.
func (p *ejector) tryBin(i, b int) {
	p.trial = insertion{item: i, bin: b, ejected: p.trial.ejected[:0]}
	copy(p.left, p.spare[b])
	lists.AddScaled(p.left, p.items[i].Size, -1)
	loss := 0.0
	for other := range p.clashing(i, b) {
		if slices.Contains(p.trial.ejected, other) {
			continue
		}
		if p.trial.ejected, loss = append(p.trial.ejected, other), loss+p.weightOf(other); p.At[other] == b {
			lists.AddScaled(p.left, p.items[other].Size, 1)
		}
	}
	if held := p.held[b]; len(held) > ejectionsPerItem { // Not all sets are tried, so they should vary.
		k := p.random.IntN(len(held))
		held[0], held[k] = held[k], held[0]
	}
	p.tries = ejectionsPerItem * (1 + len(p.held[b]))
	p.extend(p.held[b], loss)
}

// extend judges the trial, and then each that also ejects some of the given items.
func (p *ejector) extend(items []int, loss float64) {
	p.tries, p.steps = p.tries-1, p.steps+10+4*len(p.left)+3*len(items)
	if !overdrawn(p.left) {
		p.judge(loss)
	}
	gain := 0.0
	if len(p.companions) > 0 {
		gain = p.weightOf(p.companions[0])
	}
	for k, i := range items {
		if loss+p.weightOf(i)-gain >= p.best.loss || p.staysUntil[i] > p.round || slices.Contains(p.trial.ejected, i) {
			continue
		}
		// Past the limit, each item still gets a try as the last to leave.
		rest := items[k+1:]
		if p.tries < 0 {
			rest = nil
		}
		lists.AddScaled(p.left, p.items[i].Size, 1)
		p.trial.ejected = append(p.trial.ejected, i)
		p.extend(rest, loss+p.weightOf(i))
		p.trial.ejected = p.trial.ejected[:len(p.trial.ejected)-1]
		lists.AddScaled(p.left, p.items[i].Size, -1)
	}
}

// judge adds to a trial that fits the heaviest companion that does too, and keeps the best.
func (p *ejector) judge(loss float64) {
	companion := -1
	for _, other := range p.companions {
		if p.steps += 5; p.allowed(other, p.trial.bin) && fits(p.items[other].Size, p.left) {
			companion, loss = other, loss-p.weightOf(other)
			break
		}
	}
	if loss < p.best.loss {
		p.best = insertion{p.trial.item, companion, p.trial.bin, append(p.best.ejected[:0], p.trial.ejected...), loss}
	}
}

func fits(size, spare []float64) bool {
	for d, amount := range size {
		if amount > spare[d] {
			return false
		}
	}
	return true
}
