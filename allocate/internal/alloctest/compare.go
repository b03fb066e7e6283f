package alloctest

import (
	"math"
	"os"
	"strconv"
)

// Same reports whether two costs, which may be +Inf, are as close as a plan that
// is called optimal must be to its bound.
func Same(a, b float64) bool {
	return a == b || math.Abs(a-b) <= 1e-6*max(1, min(a, b))
}

// Seeds returns the number of seeds for a property test to try: usual, times
// SETTLE_SEED_FACTOR if that is set.
func Seeds(usual int) int {
	factor, err := strconv.Atoi(os.Getenv("SETTLE_SEED_FACTOR"))
	if err != nil {
		return usual
	}
	return usual * factor
}
