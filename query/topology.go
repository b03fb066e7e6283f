package query

import (
	"cmp"
	"iter"
)

// Topology is what a plan's cost and limits depend on beside nodes and RTTs. The zero
// value has no jitter, no prices, no limits and no calendar.
type Topology struct {
	// Jitter holds the standard deviation of each RTT, which is 0 where it has none.
	Jitter Latency         `json:"-"`
	Sites  map[string]Site `json:"sites,omitempty"`
	Links  Links           `json:"links,omitempty"`
	// Room replaces the capacity of some limits with what other queries leave of it.
	Room map[Limit]float64 `json:"-"`
	// Calendar weighs what flows and nodes cost in each period.
	Calendar Calendar `json:"calendar,omitzero"`
}

// Links holds one direction each, by the site that it leaves and the one that it enters.
type Links map[[2]string]Link

// Site says what all traffic between a site and the others may use, and what it costs.
type Site struct {
	// Uplink and Downlink are the bytes per second that may leave and enter; nil means no limit.
	Uplink   *float64 `json:"uplink,omitempty"`
	Downlink *float64 `json:"downlink,omitempty"`
	// Egress is the price of a GB that leaves.
	Egress float64 `json:"egress,omitempty"`
}

// Link says what the traffic from one site to another may use, and what it costs.
type Link struct {
	// Bandwidth is in bytes per second; nil means no limit.
	Bandwidth *float64 `json:"bandwidth,omitempty"`
	// Egress, unless nil, replaces the price of the site that the link leaves.
	Egress *float64 `json:"egress,omitempty"`
}

// IsZero reports whether the topology states nothing of the network. Nodes may still have port limits.
func (t Topology) IsZero() bool {
	return t.Jitter.Sites == nil && t.Jitter.UniformMs == 0 && len(t.Sites) == 0 && len(t.Links) == 0 && len(t.Room) == 0
}

// Hop is the way from one node to another, in one direction.
type Hop struct {
	// RTTMs is +Inf where no stream may flow.
	RTTMs, JitterMs float64
	// Egress is the price of a GB.
	Egress float64
}

// DelayMs returns the time that an event takes over the hop.
func (h Hop) DelayMs() float64 { return h.RTTMs / 2 }

// Hop returns the way between two nodes that are rttMs apart.
func (t Topology) Hop(from, to Node, rttMs float64) Hop {
	if from.Name == to.Name {
		return Hop{}
	}
	a, b := from.site(), to.site()
	hop := Hop{RTTMs: rttMs, JitterMs: t.Jitter.stated(a, b)}
	if price := t.Links[[2]string{a, b}].Egress; price != nil && a != b {
		hop.Egress = *price
	} else if a != b {
		hop.Egress = t.Sites[a].Egress
	}
	return hop
}

func (n Node) site() string { return cmp.Or(n.Site, n.Name) }

// Limit names one bound on bandwidth, which the flows of all queries share.
type Limit struct {
	Kind LimitKind `json:"kind"`
	// From is the node or site that the flows leave, and To the one that they enter.
	// Only a link has both.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// LimitKind says what a limit bounds, in the word that sets it in a cluster file.
type LimitKind string

// The kinds of limit.
const (
	PortOut   LimitKind = NetOut      // all that leaves a node
	PortIn    LimitKind = NetIn       // all that enters a node
	Uplink    LimitKind = "uplink"    // all that leaves a site
	Downlink  LimitKind = "downlink"  // all that enters a site
	Bandwidth LimitKind = "bandwidth" // all that goes from one site to another
)

// IsPort reports whether the limit's From or To is a node, and not a site.
func (l Limit) IsPort() bool { return l.Kind == PortIn || l.Kind == PortOut }

// String names the limit in a sentence, as in "the uplink of plant-7".
func (l Limit) String() string {
	if l.Kind == Bandwidth {
		return "the link from " + l.From + " to " + l.To
	}
	return "the " + string(l.Kind) + " of " + l.From + l.To
}

// Limits yields each limit that a flow between two nodes counts against, with its
// capacity in bytes per second. The flow takes its whole rate of each.
func (t Topology) Limits(from, to Node) iter.Seq2[Limit, float64] {
	return func(yield func(Limit, float64) bool) {
		a, b := from.site(), to.site()
		for _, row := range [...]struct {
			Limit
			crossed  bool
			capacity *float64
		}{
			{Limit{Kind: PortOut, From: from.Name}, from.Name != to.Name, from.port(NetOut)},
			{Limit{Kind: PortIn, To: to.Name}, from.Name != to.Name, to.port(NetIn)},
			{Limit{Kind: Uplink, From: a}, a != b, t.Sites[a].Uplink},
			{Limit{Kind: Downlink, To: b}, a != b, t.Sites[b].Downlink},
			{Limit{Kind: Bandwidth, From: a, To: b}, a != b, t.Links[[2]string{a, b}].Bandwidth},
		} {
			if !row.crossed || row.capacity == nil {
				continue
			}
			room, stated := t.Room[row.Limit]
			if !stated {
				room = *row.capacity
			}
			if !yield(row.Limit, room) {
				return
			}
		}
	}
}

// port returns what plans may use of [NetIn] or [NetOut], or nil if there is no limit.
func (n Node) port(resource string) *float64 {
	if _, limited := n.Capacity[resource]; !limited {
		return nil
	}
	return new(n.free(resource))
}
