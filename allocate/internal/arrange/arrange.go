// Package arrange puts whole items in bins by local search: [Arrangement.Pack] and
// [Arrangement.Eject] make them fit, and [Arrangement.Anneal] makes them cheap.
package arrange

import (
	"iter"
	"math"
	"math/rand/v2"
)

// Bin is a node.
type Bin struct {
	// Room is in units that make a typical bin about 1 in each dimension.
	Room []float64
	// Price is paid if the bin holds any item.
	Price float64
	Site  int
}

// Item is an operator.
type Item struct {
	Size []float64
	// Cost is by bin, and +Inf where the item may not go. One at least is finite.
	Cost        []float64
	Links       []Link
	Separations []Separation
	// Weight says how hard it has been to place. [Arrangement.Eject] raises it, and does
	// better for knowing what an earlier search left.
	Weight float64
}

// Link is a stream to another item, listed at both ends.
type Link struct {
	Other  int
	Weight float64
}

// Separation is an item that must be in another domain, listed at both ends.
type Separation struct {
	Other int
	// Domain is by bin.
	Domain []int
}

// Arrangement is a bin for each item. It may break rules.
type Arrangement struct {
	// At holds each item's bin.
	At []int

	items  []Item
	bins   []Bin
	rtt    [][]float64
	random *rand.Rand
	spend  func(steps int) bool
	// spare is the room left, and weight what each unit short of it counts, by
	// bin and then dimension.
	spare, weight [][]float64
	held          [][]int // by bin
	// torn is whether any two bins cannot reach each other.
	torn bool
}

// New arranges items as in at, and those whose entry there is negative or not
// allowed where the most room stays. The searches tell spend of their steps, and
// stop when it returns false. Round trips are by site.
func New(items []Item, bins []Bin, rtt [][]float64, at []int, random *rand.Rand, spend func(steps int) bool) *Arrangement {
	a := &Arrangement{At: make([]int, len(items)), items: items, bins: bins, rtt: rtt, random: random, spend: spend}
	a.held = make([][]int, len(bins))
	sites := make(map[int]bool)
	for _, bin := range bins {
		a.spare = append(a.spare, append([]float64(nil), bin.Room...))
		a.weight = append(a.weight, make([]float64, len(bin.Room)))
		sites[bin.Site] = true
	}
	for s := range sites {
		for t := range sites {
			a.torn = a.torn || math.IsInf(rtt[s][t], 1)
		}
	}
	a.resetWeights()
	var homeless []int
	for i, b := range at {
		if b >= 0 && a.allowed(i, b) {
			a.put(i, b)
		} else {
			homeless = append(homeless, i)
		}
	}
	for _, i := range homeless {
		a.put(i, a.roomiest(i))
	}
	spend(10*len(homeless)*len(bins) + 100*(len(items)+len(bins)) + 20*len(sites)*len(sites))
	return a
}

func (a *Arrangement) resetWeights() {
	for _, weights := range a.weight {
		for d := range weights {
			weights[d] = 1
		}
	}
}

// Weight returns item i's, as the searches have left it.
func (a *Arrangement) Weight(i int) float64 { return a.items[i].Weight }

func (a *Arrangement) allowed(i, b int) bool { return a.items[i].Cost[b] <= math.MaxFloat64 }

func (a *Arrangement) roomiest(i int) int {
	best, most := -1, 0.0
	for b, spare := range a.spare {
		left := math.Inf(1)
		for d, size := range a.items[i].Size {
			if size > 0 {
				left = min(left, spare[d]-size)
			}
		}
		if a.allowed(i, b) && (best < 0 || left > most) {
			best, most = b, left
		}
	}
	return best
}

func (a *Arrangement) put(i, b int) {
	a.At[i], a.held[b] = b, append(a.held[b], i)
	for d, size := range a.items[i].Size {
		a.spare[b][d] -= size
	}
}

func (a *Arrangement) remove(i int) {
	from := a.At[i]
	held := a.held[from]
	for k, item := range held {
		if item == i {
			held[k] = held[len(held)-1]
		}
	}
	a.held[from] = held[:len(held)-1]
	for d, size := range a.items[i].Size {
		a.spare[from][d] += size
	}
	a.At[i] = -1
}

func (a *Arrangement) move(i, to int) {
	a.remove(i)
	a.put(i, to)
}

// exchange moves an item to a bin, and another, unless it is -1, back from there.
type exchange struct{ item, to, other int }

func (a *Arrangement) apply(e exchange) {
	if e.other >= 0 {
		a.move(e.other, a.At[e.item])
	}
	a.move(e.item, e.to)
}

// overflowChange returns how an exchange changes the weighted overflow.
func (a *Arrangement) overflowChange(e exchange) float64 {
	from := a.At[e.item]
	size := a.items[e.item].Size
	source, target := a.spare[from][:len(size)], a.spare[e.to][:len(size)]
	sourceWeight, targetWeight := a.weight[from][:len(size)], a.weight[e.to][:len(size)]
	change := 0.0
	for d, net := range size {
		if e.other >= 0 {
			net -= a.items[e.other].Size[d]
		}
		change += sourceWeight[d]*(short(source[d]+net)-short(source[d])) + targetWeight[d]*(short(target[d]-net)-short(target[d]))
	}
	return change
}

// short returns how far spare room is below 0, without a branch to mispredict.
func short(spare float64) float64 { return (math.Abs(spare) - spare) / 2 }

// clashing yields the placed items that item i must be apart from or could not reach, if
// it were in bin b.
func (a *Arrangement) clashing(i, b int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range a.items[i].Separations {
			if at := a.At[r.Other]; at >= 0 && r.Domain[at] == r.Domain[b] && !yield(r.Other) {
				return
			}
		}
		for k := 0; a.torn && k < len(a.items[i].Links); k++ {
			other := a.items[i].Links[k].Other
			if at := a.At[other]; at >= 0 && math.IsInf(a.distance(b, at), 1) && !yield(other) {
				return
			}
		}
	}
}

func (a *Arrangement) clashes(i int) int {
	count := 0
	for range a.clashing(i, a.At[i]) {
		count++
	}
	return count
}

// clashChange returns how an exchange changes the number of clashes.
func (a *Arrangement) clashChange(e exchange) int {
	if !a.torn && a.items[e.item].Separations == nil && (e.other < 0 || a.items[e.other].Separations == nil) {
		return 0
	}
	from := a.At[e.item]
	change := -a.clashes(e.item)
	a.At[e.item] = e.to
	change += a.clashes(e.item)
	if e.other >= 0 {
		change -= a.clashes(e.other)
		a.At[e.other] = from
		change += a.clashes(e.other)
		a.At[e.other] = e.to
	}
	a.At[e.item] = from
	return change
}

func (a *Arrangement) distance(b, c int) float64 {
	if b == c {
		return 0
	}
	return a.rtt[a.bins[b].Site][a.bins[c].Site]
}

func (a *Arrangement) overfull(b int) bool { return overdrawn(a.spare[b]) }

func overdrawn(spare []float64) bool {
	for _, room := range spare {
		if room < 0 {
			return true
		}
	}
	return false
}
