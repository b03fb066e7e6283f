package optimize

import (
	"math"
	"slices"

	"github.com/settle/settle/query"
)

// part is a share on a node, by id.
type part struct {
	node     int
	fraction float64
	slots    []query.SlotRange
}

// parts returns the shares that are on known nodes, by ascending id.
func (w *World) parts(shares map[string]float64, slots map[string][]query.SlotRange) []part {
	var parts []part
	for name, fraction := range shares {
		if id, known := w.ids[name]; known && fraction > 0 {
			parts = append(parts, part{id, fraction, slots[name]})
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return a.node - b.node })
	return parts
}

func total(parts []part) float64 {
	var sum float64
	for _, p := range parts {
		sum += p.fraction
	}
	return sum
}

func isWhole(parts []part) bool { return math.Abs(total(parts)-1) < 1e-6 }

func normalised(parts []part) []part {
	sum := total(parts)
	for i := range parts {
		parts[i].fraction /= sum
	}
	return parts
}

func fractionOn(parts []part, id int) float64 {
	for _, p := range parts {
		if p.node == id {
			return p.fraction
		}
	}
	return 0
}

func nodesOf(parts []part) []int {
	ids := make([]int, len(parts))
	for i, p := range parts {
		ids[i] = p.node
	}
	return ids
}
