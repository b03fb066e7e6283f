package allocate

import (
	"context"
	"math"
	"runtime"

	"github.com/settle/settle/allocate/internal/homogeneous"
)

// ProveFarm runs the prover alone. It returns the cost of each placement that it
// reports, +Inf for an invalid one, and its last bound.
func ProveFarm(p *Problem, work int64) (costs []float64, bound float64, isFarm bool) {
	f := homogeneous.Recognise(p.core())
	if f == nil {
		return nil, 0, false
	}
	opts := homogeneous.Options{Work: work}
	if work == 0 {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	f.Prove(context.Background(), opts, func() float64 { return math.Inf(1) }, func(shares [][]Share) {
		solution, err := p.Complete(shares)
		if err != nil {
			solution.Cost = math.Inf(1)
		}
		costs = append(costs, solution.Cost)
	}, func(b float64) { bound = b })
	return costs, bound, true
}
