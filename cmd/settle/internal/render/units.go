package render

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/settle/settle/query"
)

// Cost rounds a cost for display.
func Cost(x float64) string { return number(x, 5) }

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "y"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// number keeps that many significant digits, and all before the point.
func number(x float64, digits int) string {
	if math.Abs(x) >= math.Pow10(digits) {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// percent never rounds a part to nothing or to the whole.
func percent(part float64) string {
	switch {
	case part > 0 && part < 0.005:
		return "<1%"
	case part >= 0.995 && part < 1-1e-9:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*part)
}

func millis(ms float64) string { return number(ms, 3) + " ms" }

func rate(bytesPerSecond float64) string {
	return scaled(bytesPerSecond, 1000, "B/s", "kB/s", "MB/s", "GB/s", "TB/s")
}

func amount(resource string, x float64) string {
	if resource == query.Memory {
		return scaled(x, 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB")
	}
	return number(x, 3)
}

func scaled(x, base float64, units ...string) string {
	for x >= base && len(units) > 1 {
		x, units = x/base, units[1:]
	}
	return number(x, 3) + " " + units[0]
}

// Shares lists an operator's nodes, the largest share first.
func Shares(shares map[string]float64) string {
	nodes := largestFirst(shares)
	if len(nodes) > 1 {
		for i, node := range nodes {
			nodes[i] = node + " " + percent(shares[node])
		}
	}
	return strings.Join(nodes, ", ")
}

func largestFirst(shares map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
		return cmp.Or(cmp.Compare(percentile(shares[b]), percentile(shares[a])), compareNames(a, b))
	})
}

// percentile lets shares that print alike be listed by name.
func percentile(share float64) float64 { return math.Round(100 * share) }

// compareNames puts pool-2 before pool-10.
func compareNames(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(
		cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)),
		cmp.Compare(len(a), len(b)),
		cmp.Compare(a, b),
	)
}

// pairs formats a map's entries in the order of their keys.
func pairs[K ~string, V any](m map[K]V, format func(K, V) string) string {
	parts := make([]string, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		parts = append(parts, format(key, m[key]))
	}
	return strings.Join(parts, ", ")
}

// resourceNames lists every resource that any item has, in order.
func resourceNames[T any](items []T, of func(T) query.Resources) []string {
	all := query.Resources{}
	for _, item := range items {
		maps.Copy(all, of(item))
	}
	return slices.Sorted(maps.Keys(all))
}

func vector(ms []float64) string {
	parts := make([]string, len(ms))
	for i, x := range ms {
		parts[i] = strconv.FormatFloat(x, 'f', 1, 64)
	}
	return "(" + strings.Join(parts, ", ") + ") ms"
}

// abridged joins names, and counts those past the first few. The brackets keep the
// count from reading as the end of a sentence.
func abridged(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s (+%d more)", strings.Join(names[:few], ", "), len(names)-few)
}
