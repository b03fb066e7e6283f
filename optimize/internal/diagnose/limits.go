package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/optimize/internal/dp"
	"github.com/settle/settle/optimize/internal/model"
	"github.com/settle/settle/optimize/internal/search"
)

// Limits names the limit on bandwidth or delay that stands in the way, where a search found no
// plan and [Causes] proves none. Its shortfall is that of some plan, and may not be the least.
func Limits(ctx context.Context, req search.Request) []string {
	short := req.Model(dp.AsGiven)
	if causes := short.Diagnose(); blamesLimit(short, causes) {
		return []string{"on the most promising nodes, " + causes[0]}
	}
	_, broken := req.Complete(short.Set)
	if broken == nil || !blamesLimit(short, []string{broken.Error()}) {
		if _, broken = search.WithoutLimits(ctx, req); broken == nil {
			return nil
		}
	}
	return []string{"in the nearest plan found, " + broken.Error()}
}

// blamesLimit reports whether the one cause is a limit on bandwidth or delay.
func blamesLimit(m *model.Model, causes []string) bool {
	return len(causes) == 1 && (slices.ContainsFunc(m.Limits, func(l allocate.Limit) bool { return strings.Contains(causes[0], l.Name) }) ||
		slices.ContainsFunc(m.DelayLimits, func(l allocate.DelayLimit) bool { return strings.Contains(causes[0], l.Name) }))
}
