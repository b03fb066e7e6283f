package mapping

import (
	"math/bits"

	"github.com/settle/settle/costspace"
)

const (
	// axes counts the latency dimensions and elevation, which is the last. Height
	// and loads only ever count as a sum, so they need no axis each.
	axes      = costspace.Dimensions + 1
	elevation = axes - 1

	// order is the bits for each axis: as many as three words hold.
	order         = 3 * levelsPerWord
	levelsPerWord = 64 / axes
	// innerOrder of them span the first points. The rest leave room for points to
	// drift 64 times as far before they pile up on the grid's edge.
	innerOrder = 14
	// usualSpanMs sizes the grid where the first points give no hint.
	usualSpanMs = 512
	// farthestMs keeps one absurd point from squeezing all others into one cell.
	farthestMs = 10_000
)

// position is a point reduced to what its distance depends on.
type position [axes]float64

func positionOf(p costspace.Point) position {
	var at position
	copy(at[:], p.Vec[:])
	at[elevation] = p.Elevation()
	return at
}

// key is a place on the Hilbert curve, followed by an id to tell apart the
// points of one cell.
type key [4]uint64

// firstDifference returns the index of the first bit in which two keys differ.
func (k *key) firstDifference(other *key) int {
	for i := range k {
		if diff := k[i] ^ other[i]; diff != 0 {
			return 64*i + bits.LeadingZeros64(diff)
		}
	}
	return 64 * len(k)
}

func (k *key) bit(i int) int { return int(k[i/64] >> (63 - i%64) & 1) }

// grid divides the space into cubic cells. It affects speed and never answers.
type grid struct {
	corner     position
	cellsPerMs float64
}

// newGrid aligns a grid with the lowest corner of the entries, so that an axis
// along which they hardly spread is not split until the cells are as small.
func newGrid(entries []entry) grid {
	if len(entries) == 0 {
		entries = []entry{{}}
	}
	bounds := boxOf(entries)
	var g grid
	var span float64
	for d := range axes {
		g.corner[d] = max(-farthestMs, min(farthestMs, bounds.low[d]))
		span = max(span, min(farthestMs, bounds.high[d])-g.corner[d])
	}
	if span < 1 {
		span = usualSpanMs
	}
	g.cellsPerMs = (1<<innerOrder - 1) / span
	return g
}

func (g *grid) key(e *entry) key {
	var cell [axes]uint32
	for d, ms := range e.at {
		cell[d] = uint32(max(0, min(1<<order-1, (ms-g.corner[d])*g.cellsPerMs+1<<(order-1))))
	}
	hilbert(cell[:], order)
	k := key{3: uint64(e.id)}
	for level := range order {
		word := k[level/levelsPerWord]
		for _, c := range cell {
			word = word<<1 | uint64(c>>(order-1-level)&1)
		}
		k[level/levelsPerWord] = word
	}
	return k
}
