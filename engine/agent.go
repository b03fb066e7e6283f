package engine

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/settle/settle/api"
)

const (
	reportEvery = 2 * time.Second
	// callTime ends a request on a connection that died without a word.
	callTime = 10 * time.Second
)

func (e *Engine) watch(ctx context.Context) {
	for list, err := range e.cfg.Agent.Watch(ctx, api.Confirming()) {
		e.post(func() {
			if !e.failed("read the assignments", err) {
				e.assign(list)
			}
		})
	}
}

// confirm tells the agent of a finished phase. It does so again with each repeat,
// which covers a failed call and an agent that has restarted.
func (e *Engine) confirm(ctx context.Context, t *task) {
	id, done := t.ID, api.Confirmation{Epoch: t.Epoch, Phase: t.Phase}
	if t.confirmed == done || !t.finished() {
		return
	}
	t.confirmed = done
	e.call(ctx, "confirm "+id, func(ctx context.Context) error {
		err := e.cfg.Agent.Confirm(ctx, id, done)
		if refusal, ok := errors.AsType[*api.Error](err); ok && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusConflict) {
			return nil // the assignment has moved on
		}
		return err
	})
}

// report sends what has been measured of the tasks that are at rest.
func (e *Engine) report(ctx context.Context) {
	var profile api.Profile
	for _, t := range e.tasks {
		if t.Phase != api.Run || t.op == nil {
			continue
		}
		m := api.Measurement{ID: t.ID, Rate: t.meter.rate()}
		if profiler, ok := t.op.(Profiler); ok {
			m.Use = maps.Clone(profiler.Use())
		}
		if m.Rate != nil || len(m.Use) > 0 {
			profile.Assignments = append(profile.Assignments, m)
		}
	}
	if len(profile.Assignments) > 0 {
		e.call(ctx, "report the profile", func(ctx context.Context) error { return e.cfg.Agent.ReportProfile(ctx, profile) })
	}
}

// call makes a request without holding up the events.
func (e *Engine) call(ctx context.Context, doing string, request func(context.Context) error) {
	e.calls.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		if err := request(ctx); err != nil {
			e.post(func() { e.failed(doing, err) })
		}
	})
}
