package assign

import (
	"cmp"
	"slices"

	"github.com/settle/settle/api"
	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/query"
)

// A stream belongs to the placement of its reader's keeper. Where the sender is
// shared that is another query than the sender's, with moves of its own.

// edge is a stream as one deployment has it.
type edge struct {
	query.Stream
	fromID, toID string
	reader       version
}

func edges(d *catalog.Deployment, keep func(fromID, toID string) bool) []edge {
	var found []edge
	for _, s := range d.Placed().Streams {
		e := edge{Stream: s, fromID: d.IDs[s.From], toID: d.IDs[s.To]}
		if keep(e.fromID, e.toID) && !slices.ContainsFunc(found, e.joinsSame) {
			e.reader = find(d, e.toID)
			found = append(found, e)
		}
	}
	return found
}

func (e edge) joinsSame(other edge) bool { return e.fromID == other.fromID && e.toID == other.toID }

// split returns the part of a sender's output that each reading node gets.
func (e edge) split(sender string) map[string]float64 {
	parts := map[string]float64{}
	var total float64
	for _, flow := range e.Flows {
		if flow.From == sender {
			parts[flow.To] += flow.Share
			total += flow.Share
		}
	}
	if total == 0 { // a sender that this plan does not know, since it comes or goes
		return e.reader.Shares
	}
	for node := range parts {
		parts[node] /= total
	}
	return parts
}

// destinations returns the nodes that a sender has a route to. Any key may turn
// up, so a keyed reader's nodes are all among them.
func (e edge) destinations(sender string) []string {
	parts := e.split(sender)
	return slices.DeleteFunc(e.reader.nodes(), func(node string) bool {
		return parts[node] == 0 && len(e.reader.Slots[node]) == 0
	})
}

func (v View) output(e edge) api.Output {
	d := e.reader.in
	out := api.Output{ID: e.toID, Query: d.Spec.Name, To: e.To, Key: d.Declared(e.reader.PlacedOperator).Key, Epoch: d.Epoch}
	parts := e.split(v.Node)
	for _, node := range e.destinations(v.Node) {
		out.Routes = append(out.Routes, api.Route{Peer: v.peer(node), Share: parts[node], Slots: e.reader.Slots[node]})
	}
	return out
}

// outputs returns what the node's share of an operator sends. startsHere says
// that the move under way of that operator brings it to the node.
func (v View) outputs(id string, startsHere bool) []api.Output {
	outputs := []api.Output{}
	for _, holder := range v.Catalog.Holders(id) {
		keep := func(fromID, toID string) bool { return fromID == id && v.Catalog.Keeps(holder.Name, toID) }
		p := holder.Live().Now()
		before, after := edges(p.Previous, keep), edges(p.Current, keep)
		if startsHere && v.Catalog.Keeps(holder.Name, id) {
			before = nil
		} else if p.Phase == api.Prepare {
			after = before
		}
		first := len(outputs)
		for _, e := range after {
			outputs = append(outputs, v.output(e))
		}
		if p.Phase != api.Switch {
			continue
		}
		for _, old := range before {
			i := slices.IndexFunc(after, old.joinsSame)
			if i < 0 {
				i = len(outputs) - first
				last := v.output(old)
				last.Epoch, last.Routes = p.Current.Epoch, []api.Route{}
				outputs = append(outputs, last)
			}
			for _, node := range slices.DeleteFunc(old.destinations(v.Node), v.Roster.Dead) {
				outputs[first+i].Ended = append(outputs[first+i].Ended, v.peer(node))
			}
		}
	}
	return outputs
}

// inputs returns the streams that reach the node's share of op.
func (v View) inputs(id string, op version) []api.Input {
	var inputs []api.Input
	for _, e := range edges(op.in, func(_, toID string) bool { return toID == id }) {
		in := api.Input{ID: e.fromID, From: e.From, Nodes: []string{}}
		for _, sender := range v.senders(e) {
			if !slices.Contains(e.destinations(sender), v.Node) {
				continue
			}
			if in.Nodes = append(in.Nodes, sender); op.in.IsEndpoint(sender) {
				in.EngineAddr = v.peer(sender).EngineAddr
			}
		}
		inputs = append(inputs, in)
	}
	slices.SortFunc(inputs, func(a, b api.Input) int { return cmp.Compare(a.ID, b.ID) })
	return inputs
}

// senders returns the nodes of a stream's sender. While another query moves that,
// events come from its old nodes and from its new ones.
func (v View) senders(e edge) []string {
	keeper, ok := v.Catalog.Keeper(e.fromID)
	if !ok || keeper.Name == e.reader.in.Spec.Name {
		return find(e.reader.in, e.fromID).nodes()
	}
	return v.hosts(e.fromID)
}

// owingMarks returns the inputs in a switch: each with the live senders whose old
// route led to the node.
func (v View) owingMarks(id string, before, after version) []api.Input {
	inputs := v.inputs(id, before)
	for i := range inputs {
		inputs[i].Nodes = slices.DeleteFunc(inputs[i].Nodes, v.Roster.Dead)
	}
	for _, in := range v.inputs(id, after) {
		if !slices.ContainsFunc(inputs, func(old api.Input) bool { return old.ID == in.ID }) {
			in.Nodes = []string{}
			inputs = append(inputs, in)
		}
	}
	return inputs
}
