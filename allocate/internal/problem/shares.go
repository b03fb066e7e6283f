package problem

import "slices"

func fractions(shares []Share) []float64 {
	f := make([]float64, len(shares))
	for i, s := range shares {
		f[i] = s.Fraction
	}
	return f
}

// NodesOf lists the nodes of shares.
func NodesOf(shares []Share) []int {
	nodes := make([]int, len(shares))
	for i, s := range shares {
		nodes[i] = s.Node
	}
	return nodes
}

func byNode(a, b Share) int { return a.Node - b.Node }

// FractionOn returns the fraction that shares have on a node.
func FractionOn(shares []Share, node int) float64 {
	for i := range shares {
		if shares[i].Node == node {
			return shares[i].Fraction
		}
	}
	return 0
}

// WithMore adds a fraction on a node to ascending shares.
func WithMore(shares []Share, node int, fraction float64) []Share {
	k, found := slices.BinarySearchFunc(shares, Share{Node: node}, byNode)
	if !found {
		shares = slices.Insert(shares, k, Share{Node: node})
	}
	shares[k].Fraction += fraction
	return shares
}

// Largest returns the first of the largest shares.
func Largest(shares []Share) Share {
	best := shares[0]
	for _, s := range shares {
		if s.Fraction > best.Fraction {
			best = s
		}
	}
	return best
}

// Pieces counts the shares of all operators.
func Pieces(shares [][]Share) int {
	count := 0
	for _, held := range shares {
		count += len(held)
	}
	return count
}
