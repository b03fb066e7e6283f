package snapshot

import (
	"maps"
	"slices"

	"github.com/settle/settle/query"
)

// Occupancy is what queries outside a request take of a cluster. Its zero value is nothing.
type Occupancy struct {
	// Nodes holds their demand on each node that they use, by name.
	Nodes map[string]query.Usage
	// Links holds their bytes per second through each limit.
	Links map[query.Limit]float64
}

// AddRunning adds a query of a cluster file.
func (o *Occupancy) AddRunning(q query.RunningQuery) {
	for node, demand := range q.Nodes {
		o.addNode(node, query.Usage{query.OtherPeriods: demand})
	}
	for _, link := range q.Links {
		o.addLink(link.Limit, link.Rate)
	}
}

// AddPlaced adds some placements.
func (o *Occupancy) AddPlaced(v *View, placements ...query.Placement) {
	for node, demand := range query.Demands(placements) {
		o.addNode(node, demand)
	}
	if v.Limited() {
		for _, use := range v.Topology.LinkUses(placements, v.Network()) {
			o.addLink(use.Limit, use.Rate)
		}
	}
}

func (o *Occupancy) addNode(node string, demand query.Usage) {
	if o.Nodes == nil {
		o.Nodes = map[string]query.Usage{}
	}
	o.Nodes[node] = o.Nodes[node].Plus(1, demand)
}

func (o *Occupancy) addLink(limit query.Limit, rate float64) {
	if o.Links == nil {
		o.Links = map[query.Limit]float64{}
	}
	o.Links[limit] += rate
}

// Beside returns the view in the room that an occupancy leaves. Its nodes cost nothing more.
func (v *View) Beside(o Occupancy) *View {
	if o.Nodes == nil && o.Links == nil {
		return v
	}
	next := *v
	next.occupied, next.free = append(slices.Clip(v.occupied), o.Nodes), map[int][]float64{}
	next.Topology.Room = map[query.Limit]float64{}
	maps.Copy(next.Topology.Room, v.Topology.Room)
	for limit, rate := range o.Links {
		for known, room := range v.Topology.Limits(v.side(limit, limit.From), v.side(limit, limit.To)) {
			if known == limit {
				next.Topology.Room[limit] = max(0, room-rate)
			}
		}
	}
	next.setDimensions()
	return &next
}

// side returns a node that stands for one side of a limit.
func (v *View) side(limit query.Limit, name string) query.Node {
	if id, known := v.ids[name]; known && limit.IsPort() {
		return v.Node(id).Node
	}
	return query.Node{Name: name}
}

// Occupied reports whether a query outside the request uses a node.
func (v *View) Occupied(id int) bool {
	return slices.ContainsFunc(v.occupied, func(nodes map[string]query.Usage) bool {
		_, used := nodes[v.Nodes[id].Name]
		return used
	})
}
