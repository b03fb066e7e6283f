package control

import (
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// restartCost returns what any move of a deployment costs if it restarts the whole
// query, and else 0: as much as moving every share, with all the state.
func (t Tuning) restartCost(d *catalog.Deployment) float64 {
	if d.Spec.OnMove != query.Restart {
		return 0
	}
	const gigabyte = 1e9
	cost := inertia * d.Plan.Cost
	for _, op := range d.Placed().Operators {
		cost += t.MoveCost*float64(len(op.Shares)) + t.MoveCostPerGB*d.Declared(op).State/gigabyte
	}
	return cost
}

// justRefused reports whether a coordinator's query has been rolled back so lately
// that another move would only disturb it again, as a failing savepoint does.
func (t Tuning) justRefused(e catalog.Entry) bool {
	history := e.Stored.History
	return e.Stored.Current.Engine() != "" && len(history) > 0 && history[len(history)-1].Action == api.ActionRollBack &&
		time.Since(e.MovedSince) < t.PrepareTimeout
}
