package host

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/assign"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
)

// The ways in which an engine's request can be wrong.
var (
	ErrUnknown = errors.New("this node has no such assignment")
	ErrMovedOn = errors.New("the assignment has moved on")
)

// Assignments returns what the ledger wants here and the host has granted, by ID.
func (h *Host) Assignments() []api.Assignment {
	h.mu.Lock()
	var ids []string
	for _, claims := range h.table.Granted() {
		ids = slices.AppendSeq(ids, maps.Keys(claims))
	}
	h.mu.Unlock()
	slices.Sort(ids)
	return h.assignments(slices.Compact(ids))
}

func (h *Host) assignments(ids []string) []api.Assignment {
	view := assign.View{Node: h.Node.Name, Roster: h.gossip.Members()}
	assignments := make([]api.Assignment, 0, len(ids))
	// One phase with the routes of the next would have an engine send its marks early.
	h.Catalog.Read(func(still *catalog.Catalog) {
		view.Catalog = still
		for _, id := range ids {
			if a, ok := view.Assignment(id); ok {
				assignments = append(assignments, a)
			}
		}
	})
	return assignments
}

// Confirm records that the engine has finished a phase. It counts only once it is
// on disk. Repeating one is harmless.
func (h *Host) Confirm(id string, c api.Confirmation) error {
	h.writing.Lock()
	defer h.writing.Unlock()
	found := h.assignments([]string{id})
	h.mu.Lock()
	confirmed := map[string]api.Confirmation{}
	for id, earlier := range h.engine.confirmed {
		if _, granted := h.table.Claim(id); granted {
			confirmed[id] = earlier
		}
	}
	repeated := h.engine.confirmed[id] == c
	h.mu.Unlock()
	switch {
	case repeated:
		return nil
	case len(found) == 0 || h.Coordinated(found[0]):
		return fmt.Errorf("%w: %q", ErrUnknown, id)
	case found[0].Epoch != c.Epoch || found[0].Phase != c.Phase:
		return fmt.Errorf("%w: it is in phase %s of epoch %d", ErrMovedOn, found[0].Phase, found[0].Epoch)
	}
	confirmed[id] = c
	return h.storeEngine(confirmed)
}

// Coordinated reports whether an assignment is a coordinator's, and so not for the
// engine beside the agent.
func (h *Host) Coordinated(a api.Assignment) bool {
	return h.Catalog.Entry(a.Query).Live().Current.Engine() != ""
}

// ready reports whether the node is done with the phase that a query is in.
func (h *Host) ready(name string) (ready bool, refusal string) {
	e := h.Catalog.Entry(name)
	h.mu.Lock()
	defer h.mu.Unlock()
	if refusal := h.refusals[name]; refusal != "" {
		return false, refusal
	}
	state := h.engineState(time.Now())
	switch {
	case e.Stored.Current.Engine() != "":
		return true, ""
	case e.Moving() && h.awaitsEngine(time.Now()):
		return false, ""
	case state == api.EngineNone:
		return true, ""
	}
	for _, a := range h.assignments(slices.Collect(maps.Keys(h.table.Granted()[name]))) {
		switch gone := peer.EngineGone(state); {
		case a.Phase == api.Run || h.engine.confirmed[a.ID] == (api.Confirmation{Epoch: a.Epoch, Phase: a.Phase}):
		case gone != "" && a.Phase == api.Prepare && slices.Contains(e.Stored.Gainers(), h.Node.Name):
			return false, fmt.Sprintf("node %s takes no new work: %s", h.Node.Name, gone)
		case state == api.EngineMissing || (gone != "" && a.Phase != api.Switch):
			// Only a switch has state at stake, which a silent engine may come back with.
		default:
			return false, ""
		}
	}
	return true, ""
}
