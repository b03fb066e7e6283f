package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/optimize"
)

// noteObstacle records why there is no placement, where that is news, and returns err.
func (c *Controller) noteObstacle(ctx context.Context, j job, err error) error {
	if ctx.Err() != nil {
		return err
	}
	reasons := []string{err.Error()}
	if none, ok := errors.AsType[*optimize.NoPlacementError](err); ok && len(none.Reasons) > 0 {
		reasons = none.Reasons
	}
	if j.need.cause != catalog.Submit {
		reasons = slices.Insert(slices.Clone(reasons), 0, j.need.reason+", and no move cures that")
	}
	e, obstacles := j.entry, j.entry.Obstacles()
	if slices.ContainsFunc(obstacles, func(o catalog.Obstacle) bool {
		return o.Cause == j.need.cause && withoutFigures(o.Reasons) == withoutFigures(reasons)
	}) {
		return err
	}
	obstacles = slices.DeleteFunc(obstacles, func(o catalog.Obstacle) bool { return o.Cause == j.need.cause })
	obstacles = append(obstacles, catalog.Obstacle{Intent: e.Intent, Cause: j.need.cause, Reasons: reasons})
	slices.SortFunc(obstacles, func(a, b catalog.Obstacle) int { return byUrgency(a.Cause, b.Cause) })
	return errors.Join(err, c.decide(ctx, e, e.Stored.WithObstacles(obstacles), c.atSameCost(e, api.ActionWait, strings.Join(reasons, "; "))))
}

// withoutFigures drops the figures from reasons, which change with every sample of load.
func withoutFigures(reasons []string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) || r == '.' {
			return -1
		}
		return r
	}, strings.Join(reasons, ""))
}

// atSameCost describes a decision that leaves a query's cost as it is.
func (c *Controller) atSameCost(e catalog.Entry, action api.Action, reason string) api.Decision {
	cost := c.Prices().Cost(e).Total()
	return api.Decision{Action: action, Reason: reason, CostBefore: cost, CostAfter: cost}
}
