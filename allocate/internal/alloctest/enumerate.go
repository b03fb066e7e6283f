package alloctest

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate"
)

// Enumerate returns the cost of the cheapest placement that splits no operator
// but the fixed ones, or +Inf. It is the optimum where nothing may be split, and
// above it otherwise. It tries nodes^operators placements.
func Enumerate(p *allocate.Problem) float64 {
	shares := make([][]allocate.Share, len(p.Operators))
	var from func(i int) float64
	from = func(i int) float64 {
		best := math.Inf(1)
		switch {
		case i == len(shares):
			if solution, err := p.Complete(shares); err == nil {
				return solution.Cost
			}
		case p.Operators[i].Fixed != nil:
			shares[i] = p.Operators[i].Fixed
			return from(i + 1)
		default:
			for n := range p.Nodes {
				shares[i] = []allocate.Share{{Node: n, Fraction: 1}}
				best = min(best, from(i+1))
			}
		}
		return best
	}
	return from(0)
}

// Splits reports whether a solver may split any operator of p.
func Splits(p *allocate.Problem) bool {
	return slices.ContainsFunc(p.Operators, func(op allocate.Operator) bool { return op.Split && op.Fixed == nil && op.MaxNodes != 1 })
}
