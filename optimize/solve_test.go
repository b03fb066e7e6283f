package optimize_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/bubble"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// dawdler is a solver that uses all its time.
type dawdler struct{}

func (dawdler) Solve(ctx context.Context, _ *allocate.Problem, _ allocate.Options) (allocate.Solution, error) {
	<-ctx.Done()
	return allocate.Solution{}, allocate.ErrNotFound
}

func TestALargeRequestLeavesTimeToCheckAndPrint(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		q := query.Query{Name: "q"}
		for i := range 4000 {
			q.Operators = append(q.Operators, query.Operator{Name: fmt.Sprint("op", i)})
		}
		w := optimize.NewWorld(row(2, func(_ int, n *optimize.Node) { n.Price = 1 }), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		plan, err := find(t, w, optimize.Request{Queries: []query.Query{q}}).Solve(ctx, dawdler{}, unmeasured, work)
		if err != nil || !near(plan.Seconds, 0.9) {
			t.Errorf("the search took %v s (%v), want 0.9", plan.Seconds, err)
		}
	})
}
