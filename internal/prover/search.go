package prover

import (
	"math"
	"sync/atomic"
)

// search is the state that all threads share. Its costs are in the graph's scale.
type search struct {
	*graph
	budget
	judge Judge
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
	limit int64
	steps atomic.Int64
}

// stepsPerUnit is the number of arithmetic steps that take about a microsecond.
const stepsPerUnit = 500

// spend counts steps, and reports whether the search may go on.
func (b *budget) spend(steps int) bool {
	select {
	case <-b.done:
		return false
	default:
		return b.steps.Add(int64(steps))/stepsPerUnit < b.limit || b.limit == 0
	}
}
