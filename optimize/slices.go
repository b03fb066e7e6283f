package optimize

import "slices"

// filter returns the items to keep. The result may share memory with items.
func filter[T any](items []T, keep func(T) bool) []T {
	first := slices.IndexFunc(items, func(item T) bool { return !keep(item) })
	if first < 0 {
		return slices.Clip(items)
	}
	kept := slices.Clone(items[:first])
	for _, item := range items[first+1:] {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func sortedSet[T int | string](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func filled(n int, value float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = value
	}
	return values
}

func addScaled(sum, terms []float64, factor float64) {
	for d, amount := range terms {
		sum[d] += factor * amount
	}
}
