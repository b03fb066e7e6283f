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
			m.addForced(s.Weight, fixed, ends[1])
			return
		}
	}
	m.addTransport(k)
}

// addForced prices a stream that every share of operator i exchanges with each of
// the fixed shares, in proportion.
func (m *Model) addForced(weight float64, fixed []problem.Share, i int) {
	for b, column := range m.share[i] {
		if column == none {
			continue
		}
		ms := 0.0
		for _, f := range fixed {
			ms += f.Fraction * m.p.Distance(m.node(b), f.Node)
		}
		if math.IsInf(ms, 1) {
			m.Rows.AtMost(0, term(column, 1))
		} else {
			m.Cost[column] += problem.TrafficCost(weight, ms)
		}
	}
}

// port is one end of a stream at one site.
type port struct {
	// site indexes the problem's RTTs, and at the model's sites.
	site, at int
	// balance sums the flows through the port, less the operator's shares behind it.
	balance []linear.Term
	// alone marks a site with one bin for the stream, which so stays on its node.
	alone bool
}

// addTransport adds the flows of stream k. What leaves a node is routed between
// sites, so that a pool adds a column for each node and not for each pair.
func (m *Model) addTransport(k int) {
	s := m.p.Streams[k]
	var senders, readers []*port
	for at, bins := range m.sites {
		out, in := m.addPorts(k, bins)
		out.at, in.at = at, at
		m.flows[k] = append(m.flows[k], slices.Repeat([]int{none}, len(m.sites)))
		if out.balance != nil {
			senders = append(senders, out)
		}
		if in.balance != nil {
			readers = append(readers, in)
		}
	}
	for _, out := range senders {
		for _, in := range readers {
			ms := m.p.RTT[out.site][in.site]
			if out.site == in.site && out.alone {
				ms = 0
			}
			if math.IsInf(ms, 1) {
				continue
			}
			flow := m.Continuous(linear.Name("flow", k, out.site, in.site), problem.TrafficCost(s.Weight, ms), 1)
			m.flows[k][out.at][in.at] = flow
			out.balance = append(out.balance, term(flow, 1))
			in.balance = append(in.balance, term(flow, 1))
		}
	}
	for _, p := range slices.Concat(senders, readers) {
		m.Rows.Equal(0, p.balance...)
	}
}

// addPorts returns the ends of stream k at the site that has the bins.
func (m *Model) addPorts(k int, bins []int) (out, in *port) {
	s := m.p.Streams[k]
	bins = slices.DeleteFunc(slices.Clone(bins), func(b int) bool { return m.share[s.From][b] == none && m.share[s.To][b] == none })
	if len(bins) == 0 {
		return &port{}, &port{}
	}
	site, alone := m.p.Nodes[m.node(bins[0])].Site, len(bins) == 1
	out, in = &port{site: site, alone: alone}, &port{site: site, alone: alone}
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
