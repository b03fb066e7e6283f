// Package benchdir finds the benchmark cases and public measurements, which are
// kept outside the repository.
package benchdir

import (
	"os"
	"path/filepath"
	"testing"
)

// Variable names the setting that holds the folder with cases/, data/ and tools/.
const Variable = "SETTLE_BENCH_DIR"

// Path returns a path below the folder, or skips the test where it is absent.
func Path(tb testing.TB, elem ...string) string {
	tb.Helper()
	root := os.Getenv(Variable)
	if root == "" {
		tb.Skipf("set %s to the folder that holds %s", Variable, filepath.Join(elem...))
	}
	path := filepath.Join(root, filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("skipped, since %s is incomplete: %v", Variable, err)
	}
	return path
}
