package optimize

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/settle/settle/optimize/internal/cost"
	"github.com/settle/settle/optimize/internal/diagnose"
	"github.com/settle/settle/optimize/internal/logical"
	"github.com/settle/settle/optimize/internal/region"
	"github.com/settle/settle/optimize/internal/search"
)

// NoPlacementError says why the queries were not placed. It is about the
// cluster, never about a region.
type NoPlacementError struct {
	Reasons []string
	// Proven is true if no placement exists, and false if the search found none.
	Proven bool
}

// searchEnded is the reason of a search that had time left, and proves nothing.
const searchEnded = "no rewrite or reuse that the planner tries fits, and more time would not help; add capacity, or relax a rule"

func (e *NoPlacementError) Error() string {
	verdict := "no placement was found in time"
	if e.Proven {
		verdict = "no placement exists"
	} else if slices.Contains(e.Reasons, searchEnded) {
		verdict = "no placement was found"
	}
	if len(e.Reasons) == 0 {
		return verdict
	}
	return verdict + ": " + strings.Join(e.Reasons, "; ")
}

// Diagnose returns the causes, of those that need no search, for which a request's
// queries do not fit. It is for a caller that refuses them for a reason of its own.
func (w *World) Diagnose(req Request) []string {
	r, err := w.emptyRegion(req)
	if err != nil {
		return nil
	}
	in := r.measured(Measurements{})
	r.candidates.SetApart(in.View)
	return diagnose.Causes(in)
}

// refusal explains a search that found nothing, although [diagnose.Causes] has none.
func (r *Region) refusal(ctx context.Context, in search.Request, found search.Result) error {
	timedOut := ctx.Err() != nil
	noneFits, hasChoices := found.SolverBound == cost.Infinite, logical.HasChoices(r.queries)
	proven := r.coversCluster(in) && found.Exhaustive && !found.Narrowed && noneFits
	var reasons []string
	if hasChoices {
		reasons = diagnose.AsWritten(in, nil)
	}
	if reasons == nil && in.LimitsFlows() {
		reasons = diagnose.Limits(ctx, in)
	}
	switch {
	case proven && reasons != nil && !hasChoices:
	case proven && reasons != nil:
		reasons = append(reasons, "no rewrite fits either")
	case proven:
		reasons = []string{"the nodes have enough of each resource, but no way to divide the operators among them meets every capacity and rule"}
	case found.TooLarge:
		reasons = append(reasons, fmt.Sprintf("the search would span over %d sites; plan fewer queries at once", region.MaxSites))
	case !timedOut && noneFits && hasChoices:
		reasons = append(reasons, searchEnded)
	default:
		reasons = append(reasons, "nothing rules a placement out; allow more time, or add capacity")
	}
	return &NoPlacementError{Reasons: reasons, Proven: proven}
}
