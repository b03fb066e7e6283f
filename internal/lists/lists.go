// Package lists holds helpers for lists of indices and of numbers.
package lists

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Matrix returns rows of zeros that share one allocation.
func Matrix(rows, columns int) [][]float64 {
	cells := make([]float64, rows*columns)
	m := make([][]float64, rows)
	for r := range m {
		m[r] = cells[r*columns:][:columns:columns]
	}
	return m
}

// AddScaled adds factor times v to sum.
func AddScaled(sum, v []float64, factor float64) {
	if len(v) > 8 { // Below that, the call costs more than its vector instructions save.
		floats.AddScaled(sum[:len(v)], factor, v)
		return
	}
	for d, x := range v {
		sum[d] += factor * x
	}
}

// UpTo returns 0, 1, ... n-1.
func UpTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Ascending orders items by a key.
func Ascending(key func(int) float64) func(a, b int) int {
	return func(a, b int) int { return cmp.Compare(key(a), key(b)) }
}

// Descending orders items by a key, largest first.
func Descending(key func(int) float64) func(a, b int) int {
	return func(a, b int) int { return cmp.Compare(key(b), key(a)) }
}

// Sum adds up the values of the items.
func Sum(items []int, value func(int) float64) float64 {
	total := 0.0
	for _, item := range items {
		total += value(item)
	}
	return total
}

// Subset reports whether one ascending list lies within another.
func Subset(small, large []int) bool {
	if len(small) == 0 || (len(small) <= len(large) && &small[0] == &large[0]) {
		return true
	}
	for _, n := range large {
		if len(small) > 0 && small[0] == n {
			small = small[1:]
		}
	}
	return len(small) == 0
}

// SumOfLargest adds up the count largest values of the items.
func SumOfLargest(items []int, count int, value func(int) float64) float64 {
	values := make([]float64, len(items))
	for k, item := range items {
		values[k] = value(item)
	}
	if count < len(values) {
		slices.Sort(values)
		values = values[len(values)-count:]
	}
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum
}

// Filter returns the items to keep, and items itself if that is all of them.
func Filter[T any](items []T, keep func(T) bool) []T {
	drop := func(item T) bool { return !keep(item) }
	if !slices.ContainsFunc(items, drop) {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), drop)
}

// Picked returns the items at some indices, or nil for nil.
func Picked[T any](items []T, indices []int) []T {
	if items == nil {
		return nil
	}
	chosen := make([]T, len(indices))
	for k, index := range indices {
		chosen[k] = items[index]
	}
	return chosen
}

// Replaced returns a copy of items with another at position k.
func Replaced[T any](items []T, k int, item T) []T {
	items = slices.Clone(items)
	items[k] = item
	return items
}

// Contains searches an ascending list.
func Contains(nodes []int, node int) bool {
	_, found := slices.BinarySearch(nodes, node)
	return found
}

// FewestReaching returns how many of the items it takes for their values to add up to
// a total, or their number if all fall short.
func FewestReaching(items []int, total float64, value func(int) float64) int {
	items = slices.Clone(items)
	slices.SortFunc(items, Descending(value))
	count := 0
	for ; total > 0 && count < len(items); count++ {
		total -= value(items[count])
	}
	return count
}

// SortedSet returns the distinct items, ascending, and leaves items as they are.
func SortedSet[T cmp.Ordered](items []T) []T {
	set := slices.Clone(items)
	slices.Sort(set)
	return slices.Compact(set)
}

// SortedBy returns the items by an ascending key, which it computes once for each. Equal
// ones keep their order.
func SortedBy[T any](items []T, key func(T) float64) []T {
	keys, order := make([]float64, len(items)), UpTo(len(items))
	for k, item := range items {
		keys[k] = key(item)
	}
	slices.SortFunc(order, func(j, k int) int { return cmp.Or(cmp.Compare(keys[j], keys[k]), j-k) })
	return Picked(items, order)
}
