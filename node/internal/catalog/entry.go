package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/ledger"
	"github.com/settle/settle/query"
)

// Entry is all that the ledger holds on one query. What it points to never changes.
type Entry struct {
	Name string
	// Spec is what the user asked for in the write Intent; nil after a delete.
	Spec   *query.Query
	Intent ledger.Version
	// Digest is the same for equal specs.
	Digest uint64
	// Submitter is the node at which that write was asked for.
	Submitter string
	// Team is the one that the query was submitted for, if any.
	Team string
	// Stored is the placement register at Version, even if a delete has voided it.
	Stored  Placement
	Version ledger.Version
	Paused  bool
	// PhaseSince says when this node first saw the phase, and MovedSince the shares.
	// Timers run on them, so no rule depends on another node's clock.
	PhaseSince, MovedSince time.Time
	// EpochSince says when it first saw the epoch, even one that changes no share.
	EpochSince time.Time
	// HostsAtRest are the stored placement's hosts from before any move under way.
	HostsAtRest []string

	deleted    ledger.Version
	superseded []api.Decision
	events     []api.Decision
	measured   measurement
	confirmed  api.QueryConfirmation
}

// Removed reports whether the latest intent is a delete.
// A placement can arrive ahead of the intent that it realises.
func (e Entry) Removed() bool { return e.Spec == nil && (e.Stored.Current == nil || e.Void()) }

// Void reports whether the stored placement is from before a delete.
func (e Entry) Void() bool {
	return e.Stored.Current != nil && e.deleted.Compare(e.Stored.Current.Intent) > 0
}

// Deleter returns the node at which the query was last deleted.
func (e Entry) Deleter() string {
	if e.deleted == e.Intent {
		return e.Submitter
	}
	return e.deleted.Writer
}

// Live returns the placement, or nothing where a delete has voided it.
func (e Entry) Live() Placement {
	if e.Removed() || e.Void() {
		return Placement{Epoch: e.Stored.Epoch}
	}
	return e.Stored
}

// Realised reports whether the latest spec is the one that is deployed.
func (e Entry) Realised() bool {
	return e.Stored.Current != nil && e.Stored.Current.Intent.Compare(e.Intent) >= 0
}

// Pins returns the nodes and endpoints that the latest spec, or one that still runs, pins
// an operator to, sorted.
func (e Entry) Pins() (pins []string) {
	specs := []*query.Query{e.Spec}
	for _, d := range e.Live().Deployments() {
		specs = append(specs, &d.Spec)
	}
	for _, spec := range specs {
		for _, op := range cmp.Or(spec, &query.Query{}).Operators {
			if op.Node != "" {
				pins = append(pins, op.Node)
			}
		}
	}
	slices.Sort(pins)
	return slices.Compact(pins)
}

// Moving reports whether a move is under way.
func (e Entry) Moving() bool { return e.Live().Previous != nil }

// Wait returns who holds up the move under way, or nil.
func (e Entry) Wait() *api.Wait {
	if !e.Moving() {
		return nil
	}
	wait := &api.Wait{Nodes: e.Stored.Awaited, Since: e.PhaseSince}
	if answered, _ := e.Confirmed(); !answered {
		wait.Coordinator = e.Stored.Current.Engine()
	}
	if len(wait.Nodes) == 0 && wait.Coordinator == "" {
		return nil
	}
	return wait
}
