package model

import (
	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// addPeriods adds the nestings, and prices each node in each period. No bin is merged then.
func (m *Model) addPeriods() {
	if !m.p.HasPeriods() {
		return
	}
	for _, n := range m.p.Nestings {
		for b := range m.bins {
			light, _ := m.presence(n.Light, []int{b})
			if light == nil {
				continue
			}
			if light[0].Value = n.Part; m.share[n.Heavy][b] != none {
				light = append(light, term(m.share[n.Heavy][b], -1))
			}
			m.Rows.AtMost(0, light...)
		}
	}
	index := problem.NewIndex(m.p)
	for t := 1; t < m.p.Terms(); t++ {
		m.addPeriod(index, t)
	}
}

// addPeriod prices the nodes that are in use in term t.
func (m *Model) addPeriod(index *problem.Index, t int) {
	var all []linear.Term
	for b := range m.bins {
		charge := m.p.ChargeOf(t, m.node(b))
		busy := m.Whole(linear.Name("busy", b, t-1), m.p.Charge(charge), 1)
		if all = append(all, term(busy, 1)); index.Paid[charge] || m.Cost[busy] == 0 {
			m.Lower[busy] = 1
			continue
		}
		for _, i := range index.Movable {
			if column := m.share[i][b]; column != none && m.p.Operators[i].Incurs(t) {
				m.Rows.AtMost(0, term(column, 1), term(busy, -m.Upper[column]))
			}
		}
		if m.tight {
			m.addRoomIn(index, t, b, busy)
		}
	}
	for d := 0; m.tight && d < len(m.p.Dimensions); d++ {
		need := lists.Sum(index.Movable, func(i int) float64 { return index.Takes(t, i, d) })
		room := func(b int) float64 { return max(index.Room[m.node(b)][d]+2*m.p.Slack(m.node(b), d), 0) }
		m.Rows.Add(float64(lists.FewestReaching(lists.UpTo(len(m.bins)), need, room)), linear.Inf, all...)
	}
}

// addRoomIn lets what runs in term t have only as much of bin b's room as is paid for then.
func (m *Model) addRoomIn(index *problem.Index, t, b, busy int) {
	for d, room := range index.Room[m.node(b)] {
		row, total := []linear.Term{term(busy, -1)}, 0.0
		for _, i := range index.Movable {
			if takes := index.Takes(t, i, d); m.share[i][b] != none && takes > 0 && room > m.p.Slack(m.node(b), d) {
				row, total = append(row, term(m.share[i][b], takes/room)), total+takes
			}
		}
		if len(row) > 1 && total > room {
			m.Rows.AtMost(0, row...)
		}
	}
}
