package colgen

import (
	"math"
	"slices"
)

// seed adds the columns of a similar mix, and sees what its prices say of this one.
func (m *master) seed(like *Mix) {
	for n, prices := range like.prices {
		for d, price := range prices {
			if m.rows[n*len(prices)+d] == 0 {
				m.prices[n][d] = price
			}
		}
	}
	copy(m.tolls, like.tolls)
	m.spreadTolls()
	for k, b := range m.blocks {
		m.priceBlock(k)
		cheapest := slices.Clone(b.pick)
		m.addColumn(k, cheapest)
		for _, nodes := range like.columns {
			if nodes[b.operators[0]] < 0 {
				continue
			}
			for v, i := range b.operators {
				var ok bool
				if b.pick[v], ok = slices.BinarySearch(b.vertices[v].Nodes, nodes[i]); !ok {
					b.pick[v] = cheapest[v]
				}
			}
			m.pools[k].cheapest = min(m.pools[k].cheapest, b.graph.Cost(b.pick))
			m.addColumn(k, b.pick)
		}
	}
	m.addUp()
}

// addUp sets the result from the blocks' cheapest columns. Whatever the prices,
// those less the worth of all room are a bound (Lagrangian relaxation).
func (m *master) addUp() {
	bound := m.sunk - m.dualValue()
	value := bound
	for _, pool := range m.pools {
		bound, value = bound+pool.least, value+pool.cheapest
	}
	m.result.bound = max(m.result.bound, bound)
	m.result.value = max(m.result.bound, value)
}

// dualValue returns the worth of all room, caps and limits at the present prices, rounded up.
func (m *master) dualValue() float64 {
	worth := 0.0
	m.Budget.Spend(3 * len(m.rows))
	for n, prices := range m.prices {
		for d, price := range prices {
			if price > 0 {
				worth += price * m.room[n][d]
			}
		}
	}
	for l, toll := range m.tolls {
		worth += toll * m.bandwidth[l]
	}
	for _, pool := range m.pools {
		for _, l := range pool.caps {
			worth += min(m.program.Price(l.row), l.penalty) * l.amount
		}
	}
	for _, rows := range m.nestingRows {
		for _, r := range rows {
			worth += m.program.Price(r.row) * r.limit
		}
	}
	return worth + 1e-12*math.Abs(worth)
}

// priceBlock sets block k's pick to the cheapest column at the present prices.
func (m *master) priceBlock(k int) {
	b := m.blocks[k]
	for v, i := range b.operators {
		costs, demand := b.vertices[v].Cost, m.Operators[i].Demand
		if copy(costs, b.base[v]); m.held[i] != nil {
			continue
		}
		for position, n := range b.vertices[v].Nodes {
			for d, price := range m.prices[n][:len(demand)] {
				costs[position] += price * demand[d]
			}
		}
		m.priceNestings(i, b.vertices[v])
		b.graph.Steps += 2 * len(costs) * (1 + len(demand))
	}
	for _, l := range m.pools[k].caps {
		b.vertices[l.vertex].Cost[l.position] += min(m.program.Price(l.row), l.penalty)
	}
	if len(m.tolls) > 0 {
		m.addTolls(b)
	}
	pool := &m.pools[k]
	pool.least = b.graph.Relax(b.pick)
	if pool.cheapest = pool.least; b.graph.Cyclic() {
		pool.cheapest = b.graph.Improve(b.pick)
	}
	m.charge(b)
}

// generate prices each block at the program's prices, and reports whether it
// added any column that pays.
func (m *master) generate() bool {
	for _, cell := range m.touched {
		n, d := cell/len(m.Dimensions), cell%len(m.Dimensions)
		m.prices[n][d] = m.program.Price(m.rows[cell]) / m.room[n][d]
	}
	for l, row := range m.limitRows {
		if row > 0 {
			m.tolls[l] = m.program.Price(row) / m.bandwidth[l]
		}
	}
	m.spreadTolls()
	found := false
	for k, b := range m.blocks {
		m.priceBlock(k)
		pool := &m.pools[k]
		if found = m.addIfCheaper(k, pool.cheapest) || found; b.graph.Cyclic() {
			pool.cheapest = max(pool.least, min(pool.cheapest, m.worthOf(k)))
		}
	}
	m.addUp()
	return found
}

// worthOf returns what the program would pay for another column of block k.
func (m *master) worthOf(k int) float64 {
	worth := m.program.Price(m.pools[k].row)
	if once := m.pools[k].onceRow; once > 0 {
		worth -= m.program.Price(once)
	}
	return worth
}

// addIfCheaper adds block k's pick if its cost at the prices is below the block's worth.
func (m *master) addIfCheaper(k int, cost float64) bool {
	const rounding = 1e-9
	if worth := m.worthOf(k); cost >= worth-rounding*math.Abs(worth) {
		return false
	}
	m.addColumn(k, m.blocks[k].pick)
	return true
}

// tighten raises the bound at the present prices towards a goal. It adds any
// cheaper column that it meets on the way.
func (m *master) tighten(goal float64) {
	if m.result.bound >= goal || math.IsInf(goal, 1) {
		return
	}
	bound := m.sunk - m.dualValue()
	excess := (m.result.value - goal) / float64(len(m.blocks))
	for k, b := range m.blocks {
		pool := &m.pools[k]
		if b.graph.Cyclic() && !m.Budget.Over() {
			enough := min(pool.cheapest, m.Ceiling*unplacedPenalty) - min(excess, m.Ceiling) - m.Tolerance()/4
			pool.least = max(pool.least, b.graph.Bound(max(enough, m.Tolerance())))
			b.graph.Suggest(b.pick)
			m.addIfCheaper(k, b.graph.Improve(b.pick))
			m.charge(b)
		}
		bound += pool.least
	}
	m.result.bound = max(m.result.bound, bound)
}
