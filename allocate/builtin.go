package allocate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Builtin is the solver in pure Go.
type Builtin struct{}

// Solve implements [Solver].
func (Builtin) Solve(_ context.Context, p *Problem, opts Options) (Solution, error) {
	m := newModel(p)
	if causes := m.causes(); causes != nil {
		return Solution{}, fmt.Errorf("%w: %s", ErrInfeasible, strings.Join(causes, "; "))
	}
	running := make([][]Share, len(p.Operators))
	for i := range running {
		running[i] = p.Operators[i].Running
	}
	var best Solution
	offer := func(shares [][]Share) {
		if s, err := p.Complete(shares); err == nil && (best.Shares == nil || s.Cost < best.Cost) {
			best = s
		}
	}
	offer(running)
	offer(opts.Start)
	random := rand.New(rand.NewPCG(1, 1))
	order := slices.Clone(m.movable())
	for try := 0; try < 5 || (best.Shares == nil && try < 50); try++ {
		offer(m.fill(m.fixed, order))
		random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		slices.SortStableFunc(order, ascending(func(i int) float64 { return float64(m.Operators[i].mostNodes()) }))
	}
	if best.Shares == nil {
		return Solution{}, ErrNotFound
	}
	best.Solver = "builtin"
	return best, nil
}
