package bubble

import (
	"sync"
	"testing"
	"time"
)

// On two threads this crashes the race detector more often than not.
func TestTimersThatFireTogether(t *testing.T) {
	const workers, rounds = 8, 5000
	Test(t, func(t *testing.T) {
		start := time.Now()
		var all sync.WaitGroup
		for range workers {
			all.Go(func() {
				for range rounds {
					timer := time.NewTimer(time.Second)
					time.Sleep(time.Second)
					<-timer.C
				}
			})
		}
		all.Wait()
		if got := time.Since(start); got != rounds*time.Second {
			t.Errorf("%v passed, want %v", got, rounds*time.Second)
		}
	})
}
