package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

const (
	// unplacedPenalty is what leaving a block unplaced costs, in units of the
	// dearest plan. A shortage above its inverse is thus proven infeasible.
	unplacedPenalty = 1e6
	// maxRows keeps the dense inverse from taking seconds and gigabytes.
	maxRows = 800
)

// Mix is a solved relaxation.
type Mix struct {
	// shares is nil if no mix below the cutoff was found.
	shares [][]problem.Share
	// bound is proven. value is the cost of shares, or else a guess at it. They
	// differ only around cycles, where the cheapest column is searched for, not derived.
	bound, value float64
	// cutShort is set if the budget ended before the cheapest mix was known.
	cutShort bool
	// prices holds what a unit of room is worth, by node and then dimension.
	prices [][]float64
	// tolls holds what a byte a second of each limit is worth.
	tolls []float64
	// flows holds those of the blocks' edges, by stream, where there is a delay limit.
	flows [][]problem.Flow
	// columns holds the columns in use, each a node or -1 by operator.
	columns [][]int
}

// master solves a relaxation by column generation: the program mixes the columns
// found so far, and its prices of room point to the next column.
type master struct {
	*relaxation
	// rows holds the row of each node and dimension: 0 until a column touches it,
	// and -1 if the room cannot run out.
	rows []int
	// touched lists the entries of rows that are positive.
	touched []int
	prices  [][]float64
	// limitRows is like rows, and tolls like prices, for the limits on bandwidth.
	limitRows   []int
	tolls       []float64
	nestingRows [][]nestingRow // by nesting
	pools       []columnPool   // by block
	// result collects the bound and the value.
	result  Mix
	entries []lp.Entry
}

// columnPool holds a block's rows and columns.
type columnPool struct {
	// row makes the columns add up to at least 1, and onceRow, unless 0, to no more.
	row, onceRow int
	caps         []shareCap
	picks        [][]int
	columns      []int
	// At the present prices no column costs under least, and one was found at cheapest.
	least, cheapest float64
}

// shareCap is a row that caps the share of one vertex on one node.
type shareCap struct {
	vertex, position, row int
	amount, penalty       float64
}

// solve returns the cheapest mix, giving up once it cannot be below cutoff. A
// mix of a similar branching, if there is one, speeds it up. When proving, it works
// for a tight bound around cycles too.
func (r *relaxation) solve(cutoff float64, like *Mix, proving bool) Mix {
	m := master{relaxation: r, result: Mix{bound: r.sunk, value: r.sunk}}
	if r.sunk >= cutoff {
		return m.result
	}
	m.addRows()
	beyond := func() bool {
		if proving && m.result.value >= cutoff {
			m.tighten(cutoff)
		}
		return m.result.bound >= cutoff || (!proving && m.result.value >= cutoff)
	}
	if like != nil {
		if m.seed(like); beyond() {
			return m.result
		}
	}
	for _, prices := range m.prices {
		clear(prices)
	}
	clear(m.tolls)
	m.program.Solve(r.Budget.Spend)
	for m.result.cutShort = true; m.program.Rows() <= maxRows && !r.Budget.Over(); {
		found := m.generate()
		if beyond() {
			m.result.cutShort = false
			return m.result
		}
		if m.result.cutShort = r.Budget.Over(); !found && proving && m.result.value < cutoff {
			m.tighten(m.result.value)
		}
		if m.program.Solve(r.Budget.Spend) == 0 {
			break
		}
		m.result.cutShort = true
	}
	m.extract(cutoff)
	return m.result
}

func (m *master) addRows() {
	m.program.Reset()
	m.prices = lists.Matrix(len(m.Nodes), len(m.Dimensions))
	m.rows = make([]int, len(m.Nodes)*len(m.Dimensions))
	m.pools = make([]columnPool, len(m.blocks))
	if m.network != nil {
		m.limitRows, m.tolls = make([]int, len(m.Limits)), make([]float64, len(m.Limits))
	}
	total := make([]float64, len(m.Dimensions))
	for k, b := range m.blocks {
		pool := &m.pools[k]
		pool.row = m.program.AddRow(-1, unplacedPenalty*m.Ceiling)
		for v, i := range b.operators {
			shares, penalty := m.held[i], math.Inf(1)
			if op := &m.Operators[i]; shares == nil {
				if lists.AddScaled(total, op.Demand, 1); m.Splits(i) && op.MoveCost > 0 {
					shares, penalty = op.Running, op.MoveCost
				}
			}
			for _, s := range shares {
				if position, ok := slices.BinarySearch(b.vertices[v].Nodes, s.Node); ok && s.Fraction > 0 && s.Fraction < 1 {
					pool.caps = append(pool.caps, shareCap{v, position, m.program.AddRow(s.Fraction, penalty), s.Fraction, penalty})
				}
			}
		}
	}
	m.addNestingRows()
	for n, room := range m.room {
		for d := range room {
			if total[d] <= room[d] || room[d] <= 0 {
				m.rows[n*len(room)+d] = -1
			}
		}
	}
}

func (m *master) addColumn(k int, pick []int) {
	b, pool := m.blocks[k], &m.pools[k]
	m.entries = append(m.entries[:0], lp.Entry{Row: pool.row, Value: -1})
	if pool.onceRow > 0 {
		m.entries = append(m.entries, lp.Entry{Row: pool.onceRow, Value: 1})
	}
	var cost float64
	if m.network != nil {
		cost = m.addFlows(b, pick)
	} else {
		cost = b.graph.Traffic(pick)
	}
	for v, position := range pick {
		cost += b.base[v][position]
	}
	if math.IsInf(cost, 1) {
		return
	}
	for v, i := range b.operators {
		if m.held[i] == nil {
			m.addDemand(b.vertices[v].Nodes[pick[v]], m.Operators[i].Demand)
			m.addNestings(i, b.vertices[v].Nodes[pick[v]])
		}
	}
	for _, l := range pool.caps {
		if pick[l.vertex] == l.position {
			m.entries = append(m.entries, lp.Entry{Row: l.row, Value: 1})
		}
	}
	pool.picks, pool.columns = append(pool.picks, slices.Clone(pick)), append(pool.columns, m.program.AddColumn(cost, m.entries...))
	m.Budget.Spend(150 + len(pick)*(20+len(m.entries)))
}

// addDemand adds a demand on a node to the entries of the column being built.
func (m *master) addDemand(node int, demand []float64) {
	for d, amount := range demand {
		cell := node*len(m.Dimensions) + d
		if m.rows[cell] < 0 || amount == 0 {
			continue
		}
		if m.rows[cell] == 0 {
			m.touched = append(m.touched, cell)
		}
		m.addEntry(&m.rows[cell], amount/m.room[node][d])
	}
}

// addEntry adds a part of a row's capacity to the column being built. A row of 0 is yet
// to be made.
func (m *master) addEntry(row *int, part float64) {
	if *row == 0 {
		*row = m.program.AddRow(1, math.Inf(1))
		m.Budget.Spend(100 + 3*m.program.Rows())
	}
	k := slices.IndexFunc(m.entries, func(e lp.Entry) bool { return e.Row == *row })
	if k < 0 {
		k, m.entries = len(m.entries), append(m.entries, lp.Entry{Row: *row})
	}
	m.entries[k].Value += part
}
