package model

import (
	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// addPieces limits the nodes of operator i, and prices its moves.
func (m *Model) addPieces(i int) {
	op := &m.p.Operators[i]
	var pieces []linear.Term
	for b, column := range m.share[i] {
		if column == none {
			continue
		}
		running := problem.FractionOn(op.Running, m.node(b))
		start := 0.0
		if len(op.Running) > 0 {
			m.addGain(i, b, running)
			if running == 0 {
				start = op.StartCost
			}
		}
		switch {
		case op.IsFixed():
			m.Offset += start
		case !splits(op):
			m.Cost[column] += start
		case start > 0 || limited(m.p, op):
			piece := m.Whole(linear.Name("piece", i, b), start, 1)
			m.Rows.AtMost(0, term(column, 1), term(piece, -m.Upper[column]))
			pieces = append(pieces, term(piece, 1))
		}
	}
	if limited(m.p, op) {
		m.Rows.AtMost(float64(op.MaxNodes), pieces...)
	}
}

// limited reports whether op's MaxNodes can bind a split.
func limited(p *problem.Problem, op *problem.Operator) bool {
	return splits(op) && op.MaxNodes > 0 && op.MaxNodes < len(p.Nodes)
}

// addGain prices what operator i has in bin b beyond its running share.
func (m *Model) addGain(i, b int, running float64) {
	op, column := &m.p.Operators[i], m.share[i][b]
	switch {
	case op.MoveCost == 0 || running >= 1:
	case running == 0 || Whole(op):
		m.Cost[column] += op.MoveCost * (1 - running)
	default:
		gain := m.Continuous(linear.Name("gain", i, b), op.MoveCost, 1)
		m.Rows.AtMost(running, term(column, 1), term(gain, -1))
	}
}

// addApart lets at most one operator of pair k into each domain.
func (m *Model) addApart(k int) {
	pair := m.p.Apart[k]
	a, b := pair.A, pair.B
	if Whole(&m.p.Operators[b]) || m.p.Operators[b].IsFixed() {
		a, b = b, a
	}
	for d, bins := range m.domains(pair) {
		first, mostFirst := m.presence(a, bins)
		second, mostSecond := m.presence(b, bins)
		switch {
		case first == nil || second == nil:
		case m.p.Operators[a].IsFixed():
			m.Rows.AtMost(0, second...)
		case Whole(&m.p.Operators[a]):
			for _, t := range first {
				second = append(second, term(t.Column, mostSecond))
			}
			m.Rows.AtMost(mostSecond, second...)
		default:
			side := m.Whole(linear.Name("side", k, d), 0, 1)
			m.Rows.AtMost(0, append(first, term(side, -mostFirst))...)
			m.Rows.AtMost(mostSecond, append(second, term(side, mostSecond))...)
		}
	}
}

// domains returns the bins of each of pair's domains.
func (m *Model) domains(pair problem.Apart) [][]int {
	return lists.GroupBy(lists.UpTo(len(m.bins)), func(b int) int {
		if pair.Domain == nil {
			return b
		}
		return pair.Domain[m.node(b)]
	})
}

// presence returns the sum of operator i's shares in the bins, and its upper limit.
func (m *Model) presence(i int, bins []int) (sum []linear.Term, most float64) {
	for _, b := range bins {
		if column := m.share[i][b]; column != none {
			sum = append(sum, term(column, 1))
			most += m.Upper[column]
		}
	}
	return sum, min(most, 1)
}
