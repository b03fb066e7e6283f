package model

import (
	"github.com/settle/settle/allocate/internal/highs/linear"
	"github.com/settle/settle/allocate/internal/problem"
)

// route says that a column carries a stream: each unit of it sends a fraction from one
// node to another. A node stands for its zone.
type route struct {
	column int
	problem.Flow
}

// addLimits adds a row for each limit on bandwidth.
func (m *Model) addLimits() {
	index, rows := m.p.IndexLimits(), make([][]linear.Term, len(m.p.Limits))
	for k, routes := range m.routes {
		for _, r := range routes {
			for l := range index.Crossed(r.From, r.To) {
				rows[l] = append(rows[l], term(r.column, r.Fraction*m.p.Streams[k].RateIn(m.p.Limits[l].Period)))
			}
		}
	}
	for l, row := range rows {
		// Rows are in parts of the limit, since bytes would defeat the tolerances.
		free := m.p.Limits[l].Free
		for k := range row {
			if free > 0 {
				row[k].Value /= free
			} else if row[k].Value > 0 {
				row[k].Value = 1
			}
		}
		if free > 0 {
			m.Rows.AtMost(1, row...)
		} else {
			m.Rows.AtMost(0, row...)
		}
	}
}

// addDelays gives each share under a delay limit a time of arrival, which is at least a
// hop after that of each share that sends to it.
func (m *Model) addDelays() {
	var schedule *problem.Schedule
	if m.tight && len(m.p.DelayLimits) > 0 {
		schedule = m.p.NewSchedule(problem.NewIndex(m.p).Domain, nil)
	}
	inUse := make(map[int]int) // by a route's column
	for l, limit := range m.p.DelayLimits {
		arrivals := make(map[problem.Stop]int)
		arrival := func(stop problem.Stop) int {
			if _, known := arrivals[stop]; !known {
				window := problem.Window{Late: limit.Allowance()}
				if schedule != nil {
					window = schedule.Windows[l][stop.Operator][stop.Node]
				}
				arrivals[stop] = m.Continuous(linear.Name("arrival", l, stop.Operator, stop.Node), 0, window.Late)
				m.Lower[arrivals[stop]] = window.Early
			}
			return arrivals[stop]
		}
		for _, k := range limit.Streams {
			for _, r := range m.routes[k] {
				hop := m.p.HopMs(r.From, r.To)
				if hop > limit.Allowance() || !schedule.Allows(k, r.From, r.To) {
					m.Rows.AtMost(0, term(r.column, 1))
					continue
				}
				sent := arrival(problem.Stop{Operator: m.p.Streams[k].From, Node: r.From})
				read := arrival(problem.Stop{Operator: m.p.Streams[k].To, Node: r.To})
				if most := m.Upper[sent] + hop - m.Lower[read]; most > 0 {
					m.Rows.AtMost(most-hop, term(sent, 1), term(read, -1), term(m.inUse(r.column, inUse), most))
				}
			}
		}
	}
}

// inUse returns a whole column that is 1 where another is above 0.
func (m *Model) inUse(column int, known map[int]int) int {
	if m.Integer[column] {
		return column
	}
	if _, ok := known[column]; !ok {
		known[column] = m.Whole(linear.Name("carries", column), 0, 1)
		m.Rows.AtMost(0, term(column, 1), term(known[column], -1))
	}
	return known[column]
}
