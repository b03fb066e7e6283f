package allocate

import "cmp"

// matrix returns rows of zeros that share one allocation.
func matrix(rows, columns int) [][]float64 {
	cells := make([]float64, rows*columns)
	m := make([][]float64, rows)
	for r := range m {
		m[r] = cells[r*columns:][:columns:columns]
	}
	return m
}

// addScaled adds factor times v to sum.
func addScaled(sum, v []float64, factor float64) {
	for d, x := range v {
		sum[d] += factor * x
	}
}

// upTo returns 0, 1, ... n-1.
func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func fractions(shares []Share) []float64 {
	f := make([]float64, len(shares))
	for i, s := range shares {
		f[i] = s.Fraction
	}
	return f
}

func nodesOf(shares []Share) []int {
	nodes := make([]int, len(shares))
	for i, s := range shares {
		nodes[i] = s.Node
	}
	return nodes
}

func byNode(a, b Share) int { return a.Node - b.Node }

// ascending orders items by a key.
func ascending(key func(int) float64) func(a, b int) int {
	return func(a, b int) int { return cmp.Compare(key(a), key(b)) }
}

// descending orders items by a key, largest first.
func descending(key func(int) float64) func(a, b int) int {
	return func(a, b int) int { return cmp.Compare(key(b), key(a)) }
}

func sum(items []int, value func(int) float64) float64 {
	total := 0.0
	for _, item := range items {
		total += value(item)
	}
	return total
}
