// Package assign derives what one node's engine should run from the placements.
package assign

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/node/internal/slots"
	"github.com/settle/settle/query"
)

// View is what one node knows.
type View struct {
	Node    string
	Catalog *catalog.Catalog
	Roster  roster.Roster
}

// version is an operator as one deployment has it; the zero value has no shares.
type version struct {
	query.PlacedOperator
	in *catalog.Deployment
}

func find(d *catalog.Deployment, id string) version {
	if op, ok := d.Find(id); ok {
		return version{op, d}
	}
	return version{}
}

func (v version) on(node string) bool { return v.Shares[node] > 0 }

func (v version) nodes() []string { return slices.Sorted(maps.Keys(v.Shares)) }

// Assignment returns the node's share of an operator, if it has one.
func (v View) Assignment(id string) (api.Assignment, bool) {
	keeper, ok := v.Catalog.Keeper(id)
	if !ok {
		return api.Assignment{}, false
	}
	p := keeper.Live().Now()
	before, after := find(p.Previous, id), find(p.Current, id)
	if !before.on(v.Node) && !after.on(v.Node) {
		return api.Assignment{}, false
	}

	var a api.Assignment
	switch {
	case p.Phase == api.Prepare && !v.gains(id, before, after):
		a = v.describe(id, before, api.Run)
		a.Inputs = v.inputs(id, before)
	case p.Phase == api.Prepare:
		a = v.describe(id, after, api.Prepare)
		a.Inputs = v.inputs(id, after)
		a.Fetch, _ = v.handovers(before, after)
	case p.Phase == api.Switch:
		a = v.describeAtEnd(id, p, before, after, api.Switch)
		a.Inputs = v.owingMarks(id, before, after)
		a.Fetch, a.Release = v.handovers(before, after)
	case after.on(v.Node):
		a = v.describe(id, after, api.Run)
		a.Inputs = v.inputs(id, after)
	default:
		a = v.describeAtEnd(id, p, before, after, api.Stop)
	}
	startsHere := p.Previous != nil && !before.on(v.Node)
	a.Outputs, a.Changeovers = v.outputs(id, startsHere), v.changeovers(id)
	return a, true
}

// gains reports whether the node has anything to prepare for.
func (v View) gains(id string, before, after version) bool {
	if !after.on(v.Node) {
		return false
	}
	fetch, _ := v.handovers(before, after)
	sameSender := func(a, b api.Input) bool { return a.ID == b.ID }
	return !before.on(v.Node) || len(fetch) > 0 ||
		after.Shares[v.Node] > before.Shares[v.Node]+catalog.ShareNoise ||
		!slices.EqualFunc(v.inputs(id, before), v.inputs(id, after), sameSender)
}

func (v View) describe(id string, op version, phase api.Phase) api.Assignment {
	declared := op.in.Declared(op.PlacedOperator)
	a := api.Assignment{
		ID: id, Query: op.in.Spec.Name, Operator: op.Name,
		StepOf: op.StepOf, CopyOf: op.CopyOf, Covers: op.Covers,
		Share: op.Shares[v.Node], Key: declared.Key, Slots: op.Slots[v.Node],
		SlotEpochs: slots.Within(op.in.SlotEpochs[op.Name], op.Slots[v.Node]),
		Epoch:      op.in.Epoch, Phase: phase, Config: declared.Config,
	}
	if len(a.Config) == 0 {
		a.Config = json.RawMessage("{}")
	}
	return a
}

// describeAtEnd describes what the node holds once the move is over, which for an
// operator that the move ends is nothing.
func (v View) describeAtEnd(id string, p catalog.Placement, before, after version, phase api.Phase) api.Assignment {
	if after.in != nil {
		return v.describe(id, after, phase)
	}
	before.Shares, before.Slots = nil, nil
	a := v.describe(id, before, phase)
	a.Epoch, a.ReplacedBy = p.Current.Epoch, replacement(before, p.Current)
	return a
}

func (v View) peer(node string) api.Peer {
	m, isNode := v.Roster.Get(node)
	if e, defined := v.Catalog.Endpoints()[node]; defined && !isNode {
		return api.Peer{Node: node, EngineAddr: e.Address, Endpoint: true}
	}
	return api.Peer{Node: node, EngineAddr: m.Metadata.EngineAddr}
}

// handovers returns the state that the node takes in and gives up in a move.
func (v View) handovers(before, after version) (fetch, release []api.Handover) {
	for _, t := range transfers(before, after) {
		switch v.Node {
		case t.to:
			fetch = append(fetch, api.Handover{Peer: v.peer(t.from), Slots: t.slots, Lost: v.Roster.Dead(t.from)})
		case t.from:
			release = append(release, api.Handover{Peer: v.peer(t.to), Slots: t.slots, Lost: v.Roster.Dead(t.to)})
		}
	}
	return fetch, release
}

type transfer struct {
	from, to string
	slots    []query.SlotRange
}

func transfers(before, after version) []transfer {
	if before.in == nil || after.in == nil {
		return nil
	}
	was, is := before.in.Declared(before.PlacedOperator), after.in.Declared(after.PlacedOperator)
	var all []transfer
	switch whole := cmp.Or(is.Distribution, query.Single) == query.Single; {
	case was.Key != is.Key: // state under one key is of no use under another
	case is.Key != "":
		for _, from := range before.nodes() {
			for _, to := range after.nodes() {
				if moved := slots.Intersect(before.Slots[from], after.Slots[to]); from != to && len(moved) > 0 {
					all = append(all, transfer{from, to, moved})
				}
			}
		}
	case whole || is.State > 0:
		// Without keys, state cannot be divided: a node that leaves gives all of it to
		// the node that gains most.
		gain := func(node string) float64 { return after.Shares[node] - before.Shares[node] }
		heir := slices.MaxFunc(after.nodes(), func(a, b string) int { return cmp.Compare(gain(a), gain(b)) })
		for _, from := range before.nodes() {
			if !after.on(from) {
				all = append(all, transfer{from: from, to: heir})
			}
		}
	}
	return all
}
