package control

import (
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

const gigabyte = 1e9

// restartCost returns what any move of a deployment costs if it restarts the whole
// query, and else 0: as much as moving every share, with all the state.
func (t Tuning) restartCost(d *catalog.Deployment) float64 {
	if d.Spec.OnMove != query.Restart {
		return 0
	}
	cost := stickiness * d.Plan.Cost
	for _, op := range d.Placed().Operators {
		cost += t.MoveCost*float64(len(op.Shares)) + t.MoveCostPerGB*d.Declared(op).State/gigabyte
	}
	return cost
}
