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
	e, p := j.entry, j.entry.Stored
	if old := p.Obstacle; old != nil && old.Intent == e.Intent {
		outranked := slices.Index(urgency, old.Cause) < slices.Index(urgency, j.need.cause)
		if outranked || (old.Cause == j.need.cause && gist(old.Reasons) == gist(reasons)) {
			return err
		}
	}
	p.Obstacle = &catalog.Obstacle{Intent: e.Intent, Cause: j.need.cause, Reasons: reasons}
	return errors.Join(err, c.decide(ctx, e, p, standstill(p, api.ActionWait, strings.Join(reasons, "; "))))
}

// gist drops the figures from reasons, which change with every sample of load.
func gist(reasons []string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) || r == '.' {
			return -1
		}
		return r
	}, strings.Join(reasons, ""))
}

// standstill describes a decision that leaves p's cost as it is.
func standstill(p catalog.Placement, action api.Action, reason string) api.Decision {
	d := api.Decision{Action: action, Reason: reason}
	if p.Current != nil {
		d.CostBefore, d.CostAfter = p.Current.Plan.Cost, p.Current.Plan.Cost
	}
	return d
}

func (c *Controller) clearObstacle(e catalog.Entry) error {
	p := e.Stored
	p.Obstacle = nil
	return c.writer.Place(e, p)
}
