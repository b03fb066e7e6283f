package httpapi

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/control"
	"github.com/settle/settle/node/internal/gossip"
)

func (s *Server) rebalance(w http.ResponseWriter, r *http.Request) error {
	trial, err := s.trial(r)
	if err != nil {
		return err
	}
	// A mistyped dry run must not become a real one.
	dryRun := false
	for name, values := range r.URL.Query() {
		if name == "dry_run" {
			dryRun, err = strconv.ParseBool(values[0])
		}
		if err != nil || len(values) > 1 || (name != "dry_run" && name != "time_limit") {
			return fail(http.StatusBadRequest, "%q is not understood; give dry_run=true or false, and time_limit, once each", name+"="+values[0])
		}
	}
	if err := s.requireLevel(gossip.LevelJoint, "a rebalance"); err != nil {
		return err
	}
	if s.Catalog.Paused() && !dryRun {
		return fail(http.StatusConflict, "optional moves are paused; resume them first")
	}
	answer, err := s.Control.Rebalance(r.Context(), trial.TimeLimit, dryRun)
	if errors.Is(err, control.ErrContested) {
		return fail(http.StatusConflict, "%v; try again shortly", err)
	} else if err != nil {
		return err
	}
	if !dryRun {
		s.note(r, api.Decision{Action: api.ActionRebalance, Reason: "asked for a rebalance", CostBefore: answer.CostBefore, CostAfter: answer.CostAfter})
	}
	return send(w, http.StatusOK, answer)
}
