package model

import (
	"slices"

	"github.com/settle/settle/allocate/internal/highs/linear"
)

// violation is the part of a zone's capacity by which a cut must be broken to be
// worth a row.
const violation = 1e-3

// spoke is a stream of a hub: an operator whose every share exchanges traffic with
// all of the other end, in proportion.
type spoke struct {
	stream, other int
	outgoing      bool
}

// Cuts returns valid rows that the relaxed solution x breaks.
//
// The relaxation likes to spread a whole operator thinly, so that each sliver talks
// only to the neighbours' shares beside it. But wherever the operator really is,
// its neighbours still have to fit: the flows from a sliver to one zone, each times
// its neighbour's demand, are at most that sliver of the zone's capacity.
func (m *Model) Cuts(x []float64) *linear.Rows {
	cuts := &linear.Rows{}
	for hub := range m.p.Operators {
		spokes := m.spokes(hub)
		for from := 0; spokes != nil && from < len(m.zones); from++ {
			sliver, _ := m.presence(hub, m.zones[from])
			if value(sliver, x) <= dust {
				continue
			}
			for to := range m.zones {
				if row := m.worstCut(x, hub, spokes, sliver, from, to); row != nil {
					cuts.AtMost(0, row...)
				}
			}
		}
	}
	return cuts
}

// spokes returns a stream to each of hub's neighbours that it serves in proportion.
func (m *Model) spokes(hub int) []spoke {
	var spokes []spoke
	for k, s := range m.p.Streams {
		other := s.From + s.To - hub
		if s.From != hub && s.To != hub || m.flows[k] == nil || !m.proportional(s, hub) {
			continue
		}
		if !slices.ContainsFunc(spokes, func(known spoke) bool { return known.other == other }) {
			spokes = append(spokes, spoke{stream: k, other: other, outgoing: s.From == hub})
		}
	}
	return spokes
}

// worstCut returns the most broken row between two zones, or nil.
func (m *Model) worstCut(x []float64, hub int, spokes []spoke, sliver []linear.Term, from, to int) []linear.Term {
	flow := func(s spoke) int {
		if s.outgoing {
			return m.flows[s.stream][from][to]
		}
		return m.flows[s.stream][to][from]
	}
	if !slices.ContainsFunc(spokes, func(s spoke) bool { return flow(s) != none && x[flow(s)] > dust }) {
		return nil
	}
	var worst []linear.Term
	most := violation
	for d := range m.p.Dimensions {
		capacity := 0.0
		for _, b := range m.zones[to] {
			capacity += float64(m.bins[b].size()) * m.p.Nodes[m.node(b)].Free[d]
		}
		if capacity <= 0 {
			continue
		}
		room := 1.0
		if op := &m.p.Operators[hub]; from == to && Whole(op) {
			room -= op.Demand[d] / capacity
		}
		var row []linear.Term
		for _, t := range sliver {
			row = append(row, term(t.Column, -room))
		}
		for _, s := range spokes {
			if flow(s) != none {
				row = append(row, term(flow(s), m.p.Operators[s.other].Demand[d]/capacity))
			}
		}
		if excess := value(row, x); excess > most {
			worst, most = row, excess
		}
	}
	return worst
}

func value(terms []linear.Term, x []float64) float64 {
	sum := 0.0
	for _, t := range terms {
		sum += t.Value * x[t.Column]
	}
	return sum
}
