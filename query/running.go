package query

import (
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

// RunningQuery is what a query that already runs takes of a cluster. A plan leaves it that
// room, unless it places a query of the same name anew.
type RunningQuery struct {
	Name string `json:"name"`
	// Nodes holds its demand at its peak, for each node that has a share of it.
	Nodes map[string]Resources `json:"nodes,omitempty"`
	Links []LinkRate           `json:"links,omitempty"`
}

// LinkRate is the bytes per second that go through a limit on bandwidth.
type LinkRate struct {
	Limit
	Rate float64 `json:"rate"`
}

// Running returns what a placement takes.
func (t Topology) Running(p Placement, net Network) RunningQuery {
	running := RunningQuery{Name: p.Name, Nodes: map[string]Resources{}}
	for node, usage := range Demands([]Placement{p}) {
		running.Nodes[node] = usage.Peak()
	}
	for _, use := range t.LinkUses([]Placement{p}, net) {
		running.Links = append(running.Links, LinkRate{use.Limit, use.Rate})
	}
	return running
}

var (
	runningFields  = []string{"name", "nodes", "links"}
	linkRateFields = []string{"kind", "from", "to", "rate"}
)

// readRunning takes any name of a node or a site, so that one can be struck from a snapshot.
func readRunning(v tree.Value) []RunningQuery {
	if !v.AtMost(maxQueries, "running queries") {
		return nil
	}
	var all []RunningQuery
	for _, item := range v.List() {
		r, ok := item.Labelled().Record(runningFields)
		if !ok {
			continue
		}
		running := RunningQuery{Name: readName(r.Field("name")), Nodes: map[string]Resources{}}
		for _, node := range r.Field("nodes").Entries(func(name string) string { return name }) {
			running.Nodes[node.Key] = readByResource(node.Value, readAmount)
		}
		for _, entry := range r.Field("links").List() {
			if link, ok := entry.Record(linkRateFields); ok {
				link.Field("kind").Required("name the limit, such as uplink")
				kind := tree.Keyword(link.Field("kind"), PortOut, PortIn, Uplink, Downlink, Bandwidth)
				limit := Limit{Kind: kind, From: link.Field("from").Text(), To: link.Field("to").Text()}
				running.Links = append(running.Links, LinkRate{limit, link.Field("rate").RequiredNumber(quantity.Rate)})
			}
		}
		all = append(all, running)
	}
	return all
}
