package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// delayMargin is the part of max_delay that an optional move may use. The gap keeps work
// from returning to a place where noise takes it over the limit.
const delayMargin = 0.9

// withDelayLimits returns req with the max_delay that each running query is held to. One that
// is over its limit must not get worse, but the limit must not stand in the way of other repairs.
// Nor may that of a query which reads a shared operator: it can still turn to one of its own.
func (s *scheduler) withDelayLimits(ctx context.Context, req optimize.Request, l relaxation) optimize.Request {
	req.Queries, req.Readers = slices.Clone(req.Queries), slices.Clone(req.Readers)
	for i := range req.Readers {
		if !s.optional {
			req.Readers[i].SlackMs = nil
		}
	}
	for i, q := range req.Queries {
		e := s.Catalog.Entry(q.Name)
		d := e.Live().Current
		if q.MaxDelayMs == nil || d == nil || (l == strict && !s.drains) || (s.meetsDelay && i == 0) {
			continue
		}
		limit := max(*q.MaxDelayMs, e.DelayMs()) // a dead host's RTTs can no longer be measured
		if s.optional {
			limit = delayMargin * *q.MaxDelayMs
		}
		s.survey(ctx, s.hosts(), maxSurveyed)
		req.Queries[i].MaxDelayMs = new(max(limit, s.delayMs(d)))
	}
	return req
}

// slackMs returns by how much another query's move may slow a running one, or nil for no limit.
func slackMs(e catalog.Entry) *float64 {
	if limit := e.Live().Current.Spec.MaxDelayMs; limit != nil {
		return new(max(0, delayMargin**limit-e.DelayMs()))
	}
	return nil
}

func (s *scheduler) delayMs(d *catalog.Deployment) float64 { return d.Placed().SlowestPath(s).DelayMs }

// lateBy returns the part of its max_delay by which a deployment is over it, or 0.
func (s *scheduler) lateBy(d *catalog.Deployment) float64 {
	if limit := d.Spec.MaxDelayMs; limit != nil && query.Exceeds(s.delayMs(d), *limit) {
		return min(1, s.delayMs(d) / *limit - 1)
	}
	return 0
}

// lateness returns an error once a query has been over its max_delay for long enough to be
// repaired. The wait is that for a gain: longer for a small excess, and after each move.
func (s *scheduler) lateness(j job) error {
	d := j.entry.Stored.Current
	if j.need.cause != catalog.Breach {
		if wait, _ := s.damper.Offer(j.entry.Name, s.MinGain+s.lateBy(d), j.entry.MovedSince, time.Now()); wait > 0 {
			j.task.reviewAt = time.Now().Add(s.nextLook(wait))
			return nil
		}
	}
	return fmt.Errorf("its delay of %.4g ms is over its max_delay of %.4g ms", s.delayMs(d), *d.Spec.MaxDelayMs)
}
