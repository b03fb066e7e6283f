// Package bubble runs tests in virtual time.
package bubble

import (
	"runtime"
	"testing"
	"testing/synctest"
)

// Test is [synctest.Test], on one thread under the race detector. Go 1.26 gives all
// of a bubble's timers one race context, and crashes when two threads fire timers
// at once. The detector needs no second thread to find a race.
//
// The number of threads is the process's, so t must not be parallel.
func Test(t *testing.T, f func(*testing.T)) {
	t.Helper()
	if raceDetector {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	synctest.Test(t, f) //nolint:forbidigo // This is the one safe call.
}
