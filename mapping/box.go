package mapping

import (
	"math"

	"github.com/settle/settle/costspace"
)

type vector = [costspace.Dimensions]float64

// entry is an indexed point.
type entry struct {
	at position
	id int
}

// hit measures e exactly as [costspace.Point.Distance] does.
func (e *entry) hit(ideal *vector) Hit {
	var squares float64
	for d := range ideal {
		gap := e.at[d] - ideal[d]
		squares += float64(gap * gap)
	}
	return Hit{e.id, math.Sqrt(squares) + e.at[elevation]}
}

// box bounds a set of entries. Bounding their ids too lets a search pass over
// the rest of a pool of equal nodes once it has the first few.
type box struct {
	low, high position
	firstID   int
}

func boxOf(entries []entry) box {
	b := box{firstID: math.MaxInt}
	for d := range axes {
		b.low[d], b.high[d] = math.Inf(1), math.Inf(-1)
	}
	for i := range entries {
		b.cover(&entries[i].at, &entries[i].at, entries[i].id)
	}
	return b
}

func (b *box) cover(low, high *position, firstID int) {
	for d := range axes {
		if low[d] < b.low[d] {
			b.low[d] = low[d]
		}
		if high[d] > b.high[d] {
			b.high[d] = high[d]
		}
	}
	b.firstID = min(b.firstID, firstID)
}

// bound returns a hit that none in the box comes before. It takes the same steps
// as [entry.hit], so rounding cannot lift it above one.
func (b *box) bound(ideal *vector) Hit {
	var squares float64
	for d, x := range ideal {
		gap := positive(b.low[d]-x) + positive(x-b.high[d])
		squares += float64(gap * gap)
	}
	return Hit{b.firstID, math.Sqrt(squares) + b.low[elevation]}
}

// positive is max(x, 0) without the built-in's care for NaN and signed zeros,
// which would dominate a search.
func positive(x float64) float64 {
	bits := math.Float64bits(x)
	return math.Float64frombits(bits & (bits>>63 - 1))
}
