package worker

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/settle/settle/api"
)

// confirm tells the agent of each finished phase, until it has heard or moved on.
func (w *Worker) confirm(ctx context.Context) {
	for id, t := range w.tasks {
		if w.confirmed[id] || !t.finished() {
			continue
		}
		w.confirmed[id] = true
		done := api.Confirmation{Epoch: t.Epoch, Phase: t.Phase}
		w.running.Go(func() {
			for ctx.Err() == nil {
				err := w.cfg.Agent.Confirm(ctx, id, done)
				refusal, refused := errors.AsType[*api.Error](err)
				if (refused && refusal.Status < http.StatusInternalServerError) || !w.failed("confirm "+id, err) {
					return
				}
				time.Sleep(reportEvery)
			}
		})
	}
}

// report sends the rates of the tasks that are at rest.
func (w *Worker) report(ctx context.Context) {
	var profile api.Profile
	for _, t := range w.tasks {
		if t.Phase == api.Run && t.meter.rate != nil {
			profile.Assignments = append(profile.Assignments, api.Measurement{ID: t.ID, Rate: t.meter.rate})
		}
	}
	if len(profile.Assignments) > 0 {
		w.running.Go(func() { w.failed("report", w.cfg.Agent.ReportProfile(ctx, profile)) })
	}
}
