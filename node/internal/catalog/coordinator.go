package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/settle/settle/api"
)

// What a coordinator says is in the ledger, so it may talk to any agent, and a new
// owner need not ask again.

// Engines returns the nodes that each engine's coordinator offers.
func (c *Catalog) Engines() map[string][]string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.engines)
}

// Lacks reports whether a query with that engine cannot run on a node. One with no
// engine can run on any.
func (c *Catalog) Lacks(node, engine string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	_, offered := slices.BinarySearch(c.engines[engine], node)
	return engine != "" && !offered
}

// Engine returns the engine whose coordinator runs the deployment, if it has one.
func (d *Deployment) Engine() string {
	if d == nil {
		return ""
	}
	return d.Spec.Engine
}

// Step returns the epoch and the phase that a coordinator has to confirm.
func (p Placement) Step() api.Confirmation {
	return api.Confirmation{Epoch: p.Epoch, Phase: cmp.Or(p.Phase, api.Run)}
}

// Confirmed reports whether the coordinator has answered the present step, and why
// it cannot be done, if so.
func (e Entry) Confirmed() (answered bool, refusal string) {
	if e.confirmed.Confirmation != e.Live().Step() {
		return false, ""
	}
	return true, e.confirmed.Error
}

// OfferNodes commits the nodes on which an engine's coordinator can run work.
func (w Writer) OfferNodes(ctx context.Context, engine string, offer api.Engine) (Written, error) {
	return commit(ctx, w, key(engineKind, engine), offer)
}

// Confirm commits a coordinator's answer to a step.
func (w Writer) Confirm(ctx context.Context, name string, c api.QueryConfirmation) (Written, error) {
	return commit(ctx, w, key(confirmedKind, name), c)
}
