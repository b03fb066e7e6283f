package homogeneous

import (
	"math"
	"sync"
)

// search is the state that all threads share. Its costs are in the graph's scale.
type search struct {
	*graph
	budget
	judge judge
}

// cutoff is finite even with no placement yet, so that a rising bound can show
// that none exists.
func (s *search) cutoff() float64 { return min(s.judge.Cutoff()/s.scale, s.ceiling) }

// prove reports a bound on all that the cut-off leaves.
func (s *search) prove(bound float64) {
	if bound >= s.ceiling {
		bound = math.Inf(1)
	}
	s.judge.Bound(min(bound*s.scale, s.judge.Cutoff()))
}

// mostServers returns the number of servers beyond which the price alone is too high.
func (s *search) mostServers() int {
	if affordable := s.cutoff() / s.price; affordable < float64(s.servers) {
		return int(math.Floor(affordable))
	}
	return s.servers
}

// budget ends a search.
type budget struct {
	done  <-chan struct{}
	renew func() int64

	mu sync.Mutex
	// left is in steps, and counts only if limited.
	left             int64
	limited, overrun bool
}

// stepsPerUnit is the number of arithmetic steps that take about a microsecond.
const stepsPerUnit = 500

func (b *budget) grant(work int64) { b.left = min(work, math.MaxInt64/stepsPerUnit) * stepsPerUnit }

// spend counts steps, and reports whether the search may go on.
func (b *budget) spend(steps int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left -= int64(steps); b.limited && b.left <= 0 && !b.overrun {
		if b.renew != nil {
			b.grant(b.renew())
		}
		b.overrun = b.left <= 0
	}
	select {
	case <-b.done:
		return false
	default:
		return !b.overrun
	}
}
