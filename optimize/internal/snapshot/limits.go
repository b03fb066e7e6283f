package snapshot

import (
	"cmp"
	"iter"
	"math"

	"github.com/settle/settle/query"
)

// Limited reports whether there is any limit on bandwidth.
func (v *View) Limited() bool { return v.limited && !v.IgnoreLimits }

// MaxDelayMs returns a query's limit on delay, or +Inf.
func (v *View) MaxDelayMs(q *query.Query) float64 {
	if q.MaxDelayMs == nil || v.IgnoreLimits {
		return math.Inf(1)
	}
	return *q.MaxDelayMs
}

func hasPorts(n *Node) bool {
	_, in := n.Capacity[query.NetIn]
	_, out := n.Capacity[query.NetOut]
	return in || out
}

func limitsSites(t query.Topology) bool {
	for _, site := range t.Sites {
		if site.Uplink != nil || site.Downlink != nil {
			return true
		}
	}
	for _, link := range t.Links {
		if link.Bandwidth != nil {
			return true
		}
	}
	return false
}

// SiteName returns the name under which the topology knows a node's site.
func (v *View) SiteName(id int) string { return cmp.Or(v.Node(id).Site, v.Node(id).Name) }

// Limits yields each limit that a flow counts against, with its room in bytes per second.
func (v *View) Limits(from, to int) iter.Seq2[query.Limit, float64] {
	return v.Topology.Limits(v.Node(from).Node, v.Node(to).Node)
}

// OwnLimits yields the limits on all that leaves or enters a node or its site, with their room.
func (v *View) OwnLimits(id int) iter.Seq2[query.Limit, float64] {
	return func(yield func(query.Limit, float64) bool) {
		for _, ends := range [][2]query.Node{{v.Node(id).Node, {}}, {{}, v.Node(id).Node}} {
			for limit, room := range v.Topology.Limits(ends[0], ends[1]) {
				if !yield(limit, room) {
					return
				}
			}
		}
	}
}

// Sides reports whether a node is at the sending and at the receiving side of a limit. A flow
// counts against the limit if it goes from the one side to the other.
func (v *View) Sides(limit query.Limit, id int) (sends, receives bool) {
	name := v.SiteName(id)
	if limit.IsPort() {
		name = v.Node(id).Name
	}
	sends, receives = name == limit.From, name == limit.To
	return sends || (limit.From == "" && !receives), receives || (limit.To == "" && !sends)
}
