package control

import (
	"maps"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/slots"
	"github.com/settle/settle/query"
)

// proposal is a deployment that has yet to be reserved and published.
type proposal struct {
	next *catalog.Deployment
	// solved is its plan at the cost that the solver saw.
	solved query.Plan
	// stages holds the deployments that have to come first, to make room.
	stages []*catalog.Deployment
	// inPlace says that nothing moves, although demands may grow.
	inPlace    bool
	costBefore float64
}

// failoverEpochs puts the replacement of dead hosts beyond what they may go on writing, if
// they are only cut off. Their placement would else win when the sides meet, at an
// epoch that engines have fenced off.
const failoverEpochs = 1000

// proposal returns the deployment that would follow the job's with plan.
func (s *scheduler) proposal(j job, plan query.Plan) proposal {
	e, old := j.entry, j.entry.Stored.Current
	// The register's counter only rises, so the epochs that come from it never restart.
	next := &catalog.Deployment{Epoch: e.Version.Counter + 1, Intent: e.Intent, Digest: e.Digest, Spec: j.need.spec, Plan: plan}
	next.Endpoints = s.pinnedEndpoints([]query.Query{next.Spec})
	next.Plan, next.Period = s.standalone(next), s.duePeriod(next)
	if j.need.cause == catalog.Failure && s.members.Majority(len(s.members.Living())) {
		next.Epoch += failoverEpochs
	}
	p := proposal{next: next, solved: plan, costBefore: s.measuredCost(e).Total()}
	if old != nil && j.need.cause != catalog.Submit {
		next.Intent, next.Digest = old.Intent, old.Digest
	} else if j.need.cause == catalog.Return {
		next.Intent, next.Digest = e.Stored.Displaced.Intent, e.Stored.Displaced.Digest
	}
	next.IDs = s.identify(e, next, s.providers)
	next.SlotEpochs = map[string][]api.SlotEpoch{}
	for _, op := range next.Now().Placed().Operators {
		if len(op.Slots) == 0 {
			continue
		}
		var stamps []api.SlotEpoch
		id := next.IDs[op.Name]
		keeper, _ := s.Catalog.Keeper(id)
		from := keeper.Live().Current.Now()
		was, ran := from.Find(id)
		if ran && from.Declared(was).Key == next.Declared(op).Key {
			stamps = from.SlotEpochs[was.Name]
		}
		next.SlotEpochs[op.Name] = slots.Stamp(was.Slots, op.Slots, stamps, next.Epoch)
	}
	return p
}

// isMove reports whether going from old to next needs the engines to hand over.
func isMove(old, next *catalog.Deployment) bool {
	if old == nil {
		return false
	}
	if old, next = old.Now(), next.Now(); !slices.Equal(wiring(old), wiring(next)) {
		return true
	}
	return slices.ContainsFunc(next.Placed().Operators, func(op query.PlacedOperator) bool {
		was, _ := old.Find(next.IDs[op.Name])
		return op.Reuses == "" && !catalog.SameHosting(was, op)
	})
}

// wiring lists a deployment's operators and streams by ID.
func wiring(d *catalog.Deployment) []string {
	parts := slices.Collect(maps.Values(d.IDs))
	for _, s := range d.Placed().Streams {
		parts = append(parts, d.IDs[s.From]+" "+d.IDs[s.To])
	}
	slices.Sort(parts)
	return parts
}
