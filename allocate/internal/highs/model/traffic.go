package model

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
)

// addStream prices stream k.
func (m *Model) addStream(k int) {
	s := m.p.Streams[k]
	for _, ends := range [][2]int{{s.From, s.To}, {s.To, s.From}} {
		if fixed := m.p.Operators[ends[0]].Fixed; len(fixed) == 1 || len(fixed) > 1 && s.Routing == problem.Shuffle {
			m.addForced(k, fixed, ends[1])
			return
		}
	}
	m.addTransport(k)
}

// addForced prices stream k, which every share of operator i exchanges with each of
// the fixed shares, in proportion.
func (m *Model) addForced(k int, fixed []problem.Share, i int) {
	for b, column := range m.share[i] {
		if column == none {
			continue
		}
		from, to := fixed, []problem.Share{{Node: m.node(b), Fraction: 1}}
		if i == m.p.Streams[k].From {
			from, to = to, from
		}
		flows := problem.ProductFlows(from, to)
		cost := m.p.StreamCost(k, flows)
		if math.IsInf(cost, 1) {
			m.Rows.AtMost(0, term(column, 1))
			continue
		}
		m.Cost[column] += cost
		for _, f := range flows {
			m.routes[k] = append(m.routes[k], route{column, f})
		}
	}
}

// end is one end of a stream in one zone.
type end struct {
	// node stands for the zone, and at is its index.
	node, at int
	// balance sums the flows through the end, less the operator's shares behind it.
	balance []linear.Term
	// alone marks a zone with one bin for the stream, which so stays on its node.
	alone bool
}

// addTransport adds the flows of stream k. What leaves a node is routed between
// zones, so that a pool adds a column for each node and not for each pair.
func (m *Model) addTransport(k int) {
	var senders, readers []*end
	for at, bins := range m.zones {
		out, in := m.addEnds(k, bins)
		out.at, in.at = at, at
		m.flows[k] = append(m.flows[k], slices.Repeat([]int{none}, len(m.zones)))
		if out.balance != nil {
			senders = append(senders, out)
		}
		if in.balance != nil {
			readers = append(readers, in)
		}
	}
	for _, out := range senders {
		for _, in := range readers {
			cost := m.p.SiteCost(k, m.p.Nodes[out.node].Site, m.p.Nodes[in.node].Site)
			if out.at == in.at && out.alone {
				cost = 0
			}
			if math.IsInf(cost, 1) {
				continue
			}
			flow := m.Continuous(linear.Name("flow", k, out.node, in.node), cost, 1)
			m.routes[k] = append(m.routes[k], route{flow, problem.Flow{From: out.node, To: in.node, Fraction: 1}})
			m.flows[k][out.at][in.at] = flow
			out.balance = append(out.balance, term(flow, 1))
			in.balance = append(in.balance, term(flow, 1))
		}
	}
	for _, p := range slices.Concat(senders, readers) {
		m.Rows.Equal(0, p.balance...)
	}
}

// addEnds returns the ends of stream k in the zone that has the bins.
func (m *Model) addEnds(k int, bins []int) (out, in *end) {
	s := m.p.Streams[k]
	bins = slices.DeleteFunc(slices.Clone(bins), func(b int) bool { return m.share[s.From][b] == none && m.share[s.To][b] == none })
	if len(bins) == 0 {
		return &end{}, &end{}
	}
	node, alone := m.node(bins[0]), len(bins) == 1
	out, in = &end{node: node, alone: alone}, &end{node: node, alone: alone}
	for _, b := range bins {
		from, to := m.share[s.From][b], m.share[s.To][b]
		if from != none {
			out.balance = append(out.balance, term(from, -1))
		}
		if to != none {
			in.balance = append(in.balance, term(to, -1))
		}
		if from == none || to == none || alone {
			continue
		}
		local := m.Continuous(linear.Name("local", k, b), 0, 1)
		m.Rows.AtMost(0, term(local, 1), term(from, -m.reach(s, s.From, b)))
		m.Rows.AtMost(0, term(local, 1), term(to, -m.reach(s, s.To, b)))
		out.balance = append(out.balance, term(local, 1))
		in.balance = append(in.balance, term(local, 1))
	}
	return out, in
}

// proportional reports whether each share of operator i, at one end of s, sends or
// receives in proportion to the other end's shares.
func (m *Model) proportional(s problem.Stream, i int) bool {
	return s.Routing == problem.Shuffle || Whole(&m.p.Operators[i])
}

// reach returns the most of operator i's traffic on s that can stay on a node of bin b.
func (m *Model) reach(s problem.Stream, i, b int) float64 {
	if !m.tight || !m.proportional(s, i) {
		return 1
	}
	return m.most(s.From+s.To-i, b)
}
