package whatif

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const (
	// firstShare is the part of the time limit for the cluster as it is, where pools could grow.
	firstShare = 0.6
	// An added node costs surchargeFactor times as much as all of the plan that fits, for each query.
	surchargeFactor = 100
)

// Answer plans as many of the queries as fit. If some do not, it plans again with larger
// pools, to say how many nodes of each it would take.
func Answer(ctx context.Context, c query.Cluster, req optimize.Request, solver allocate.Solver, opts allocate.Options) (query.Plan, error) {
	pools, first := Pools(c), ctx
	if deadline, limited := ctx.Deadline(); limited && pools != nil {
		var cancel context.CancelFunc
		first, cancel = context.WithTimeout(ctx, time.Duration(firstShare*float64(time.Until(deadline))))
		defer cancel()
	}
	plan, err := optimize.FromCluster(c).SolvePartial(first, req, solver, opts)
	if err != nil || pools == nil {
		return plan, err
	}
	grown := plan
	if len(plan.Unplaced) > 0 {
		surcharge := surchargeFactor * (1 + plan.Cost) * float64(len(req.Queries)) / float64(1+len(plan.Queries))
		grown, err = optimize.FromCluster(Grown(c, pools, req.Queries, surcharge)).SolvePartial(ctx, req, solver, allocate.Options{Work: opts.Work})
		if err != nil {
			return plan, err
		}
		if left := len(grown.Unplaced); left > 0 {
			plan.Notes = append(plan.Notes, fmt.Sprintf("even with larger pools, %d of the unplaced would not fit, such as %s", left, grown.Unplaced[0].Name))
		}
		if slices.EqualFunc(grown.Unplaced, plan.Unplaced, func(a, b query.Unplaced) bool { return a.Name == b.Name }) {
			grown = plan
		}
	}
	plan.Pools = Uses(pools, plan, grown)
	return plan, nil
}
