package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const (
	// scaleAhead leaves time for moves that queue or carry state. scaleAfter lets a backlog
	// drain, and covers a clock that is a little off.
	scaleAhead, scaleAfter = 5 * time.Minute, time.Minute
	// marginPart bounds each by the length of a short period, which would else never be reached.
	marginPart = 4
)

// Period returns the period that holds, and when the next begins. Without a calendar it has no name.
func (c *Controller) Period() (period string, until time.Time) {
	t, _ := c.Catalog.Topology()
	if t.Calendar.IsZero() {
		return "", time.Time{}
	}
	return t.Calendar.At(c.WallClock())
}

// nearPeriods returns the period at an instant, and any that is about to begin or has only just ended.
func nearPeriods(calendar query.Calendar, now time.Time) []string {
	began, last := now.Add(-marginPart*scaleAhead), ""
	period, until := calendar.At(began)
	for !until.IsZero() && !until.After(now) {
		began, last = until, period
		period, until = calendar.At(began)
	}
	near := []string{period}
	if until.IsZero() {
		return near
	}
	margin := until.Sub(began) / marginPart
	if last != "" && now.Sub(began) < min(scaleAfter, margin) {
		near = append(near, last)
	}
	if until.Sub(now) <= min(scaleAhead, margin) {
		next, _ := calendar.At(until)
		near = append(near, next)
	}
	return near
}

// duePeriod returns the period whose shares a deployment should have: of those near, the one in
// which every elastic operator needs most. If there is none, each has its heaviest shares.
func (c *Controller) duePeriod(d *catalog.Deployment) string {
	t, _ := c.Catalog.Topology()
	if t.Calendar.IsZero() || !d.Elastic() {
		return query.OtherPeriods
	}
	near := nearPeriods(t.Calendar, c.WallClock())
	lighter := func(a, b string) bool {
		return slices.ContainsFunc(d.Placed().Operators, func(op query.PlacedOperator) bool {
			for resource, amount := range op.Demand.In(b) {
				if op.SharesByPeriod != nil && query.Exceeds(amount, op.Demand.In(a)[resource]) {
					return true
				}
			}
			return false
		})
	}
	for _, period := range near {
		if !slices.ContainsFunc(near, func(other string) bool { return lighter(period, other) }) {
			return period
		}
	}
	return query.OtherPeriods
}

// whyScale says why a deployment has to change over to the shares of another period, if it does.
func (c *Controller) whyScale(d *catalog.Deployment) string {
	due := *d
	if due.Period = c.duePeriod(d); due.Period == d.Period || !isMove(d, &due) {
		return ""
	}
	return "its shares for " + cmp.Or(due.Period, "the heaviest periods") + " are due"
}

// scale returns the move to the shares that are due. It plans around a node that takes no work,
// and around a barred one if it can.
func (s *scheduler) scale(ctx context.Context, j job) (proposal, error) {
	old := j.entry.Stored.Current
	p := s.proposal(j, old.Plan)
	p.next.Plan = old.Plan
	closed := func(barred map[string]bool) []string {
		s.barred, s.vacating = barred, nil
		return slices.DeleteFunc(catalog.Placement{Previous: old, Current: p.next}.Gainers(), func(node string) bool {
			m, _ := s.members.Get(node)
			return old.Now().RunsOn(node) || s.node(m, strict).Admission == optimize.Open
		})
	}
	if s.vacating = closed(s.damper.Barred(time.Now())); len(s.vacating) == 0 {
		return p, nil
	}
	around, err := s.cure(ctx, j)
	if err != nil && !s.mustAvoidBarred(j) && len(closed(nil)) == 0 {
		return p, nil
	}
	return around, err
}

// fixed returns specs without their elasticity, for a cluster that cannot tell the periods apart.
func fixed(specs []query.Query) []query.Query {
	specs = slices.Clone(specs)
	for i := range specs {
		if specs[i].NeedsCalendar() {
			specs[i].Operators = slices.Clone(specs[i].Operators)
			for k := range specs[i].Operators {
				specs[i].Operators[k].Elastic = false
			}
		}
	}
	return specs
}
