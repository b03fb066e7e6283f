package mapping

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// place returns a cell's position on the curve as one number.
func place(cell []uint32, order int) int {
	transposed := slices.Clone(cell)
	hilbert(transposed, order)
	var position int
	for level := order - 1; level >= 0; level-- {
		for _, c := range transposed {
			position = position<<1 | int(c>>level&1)
		}
	}
	return position
}

func TestTheCurveVisitsEveryCellOnceInSingleSteps(t *testing.T) {
	for _, c := range []struct{ dims, order int }{{1, 5}, {2, 1}, {2, 6}, {3, 4}, {5, 3}, {7, 2}, {axes, 1}} {
		curve := make([][]uint32, 1<<(c.dims*c.order))
		for i := range curve {
			cell := make([]uint32, c.dims)
			for d := range cell {
				cell[d] = uint32(i >> (d * c.order) & (1<<c.order - 1))
			}
			at := place(cell, c.order)
			if curve[at] != nil {
				t.Fatalf("%+v: %v and %v are both at %d", c, cell, curve[at], at)
			}
			curve[at] = cell
		}
		for i := 1; i < len(curve); i++ {
			var steps uint32
			for d, x := range curve[i] {
				steps += max(x, curve[i-1][d]) - min(x, curve[i-1][d])
			}
			if steps != 1 {
				t.Fatalf("%+v: the curve jumps from %v to %v", c, curve[i-1], curve[i])
			}
		}
	}
}

// The full grid is too large to walk, so this samples it: the next place on the
// curve is always that of a neighbouring cell.
func TestKeysOfTheFullGridAreContinuous(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	g := grid{cellsPerMs: 1}
	for range 500 {
		var e entry
		for d := range e.at {
			// Round numbers lie on the borders of large cells, where the curve turns.
			e.at[d] = float64((r.IntN(1<<(order-1)) - 1<<(order-2)) &^ (1<<r.IntN(order-2) - 1))
		}
		next := g.key(&e)
		for word := 2; word >= 0; word-- {
			if next[word] = (next[word] + 1) % (1 << (axes * levelsPerWord)); next[word] != 0 {
				break
			}
		}
		found := false
		for side := range 2 * axes {
			neighbour := e
			neighbour.at[side/2] += float64(side%2*2 - 1)
			found = found || g.key(&neighbour) == next
		}
		if !found {
			t.Fatalf("no neighbour of %v comes next on the curve", e.at)
		}
	}
}
