package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/simplex"
)

const (
	// unplacedPenalty is what leaving a block unplaced costs, in units of the
	// dearest plan. A shortage above its inverse is thus proven infeasible.
	unplacedPenalty = 1e6
	// maxRows keeps the dense inverse from taking seconds and gigabytes.
	maxRows = 800
	// polishedLanes is how many cheaper lanes one round of pricing looks for around
	// those in use.
	polishedLanes = 3
)

// mix is a solved relaxation.
type mix struct {
	// shares is nil if no mix below the cutoff was found.
	shares [][]Share
	// bound is proven. value is the cost of shares, or else a guess at it. They
	// differ only around cycles, where the cheapest lane is searched for, not derived.
	bound, value float64
	// prices holds what a unit of room is worth, by node and then dimension.
	prices [][]float64
	// lanes holds the lanes in use, each a node or -1 by operator.
	lanes [][]int
}

// master solves a relaxation by column generation: the program mixes the lanes
// found so far, and its prices of room point to the next lane.
type master struct {
	*relaxation
	program *simplex.Program
	// rows holds the row of each node and dimension: 0 until a lane touches it,
	// and -1 if the room cannot run out.
	rows   []int
	prices [][]float64
	pools  []lanePool // by block
	// result collects the bound and the value.
	result  mix
	entries []simplex.Entry
}

// lanePool holds a block's rows and columns.
type lanePool struct {
	// row makes the lanes add up to 1.
	row     int
	limits  []limit
	lanes   [][]int
	columns []int
}

// limit is a row that caps the share of one vertex on one node.
type limit struct {
	vertex, position, row int
	amount, penalty       float64
}

// solve returns the cheapest mix, giving up once it cannot be below cutoff. A
// mix of a similar layout, if there is one, speeds it up.
func (r *relaxation) solve(cutoff float64, like *mix) mix {
	m := master{relaxation: r, program: &r.search.program, result: mix{bound: r.sunk, value: r.sunk}}
	if r.sunk >= cutoff {
		return m.result
	}
	m.addRows()
	if like != nil && like.prices != nil {
		if m.seed(like); m.result.value >= cutoff {
			return m.result
		}
	}
	for m.program.Rows() <= maxRows && !r.budget.over() {
		m.program.Solve(r.budget.spend)
		before := m.program.Cost()
		found := m.generate(cutoff)
		if m.result.value >= cutoff {
			return m.result
		}
		if !found || (m.program.Solve(r.budget.spend) == 0 && m.program.Cost() >= before) {
			break
		}
	}
	m.extract(cutoff)
	return m.result
}

func (m *master) addRows() {
	m.program.Reset()
	m.prices = matrix(len(m.Nodes), len(m.Dimensions))
	m.rows = make([]int, len(m.Nodes)*len(m.Dimensions))
	m.pools = make([]lanePool, len(m.blocks))
	total := make([]float64, len(m.Dimensions))
	for k, b := range m.blocks {
		pool := &m.pools[k]
		pool.row = m.program.AddRow(-1, unplacedPenalty*m.ceiling)
		for v, i := range b.operators {
			shares, penalty := m.held[i], math.Inf(1)
			if op := &m.Operators[i]; shares == nil {
				if addScaled(total, op.Demand, 1); m.splits(i) && op.MoveCost > 0 {
					shares, penalty = op.Running, op.MoveCost
				}
			}
			for _, s := range shares {
				if position, ok := slices.BinarySearch(b.vertices[v].Nodes, s.Node); ok && s.Fraction > 0 && s.Fraction < 1 {
					pool.limits = append(pool.limits, limit{v, position, m.program.AddRow(s.Fraction, penalty), s.Fraction, penalty})
				}
			}
		}
	}
	for n, room := range m.room {
		for d := range room {
			if total[d] <= room[d] || room[d] <= 0 {
				m.rows[n*len(room)+d] = -1
			}
		}
	}
}

// seed adds the lanes of a similar mix, and sees what its prices say of this one.
func (m *master) seed(like *mix) {
	for n, prices := range like.prices {
		for d, price := range prices {
			if m.rows[n*len(prices)+d] == 0 {
				m.prices[n][d] = price
			}
		}
	}
	bound := m.sunk - m.rent()
	value := bound
	for k, b := range m.blocks {
		m.reprice(k)
		least, cost := m.cheapestLane(b)
		cheapest := slices.Clone(b.pick)
		m.addLane(k, cheapest)
		for _, nodes := range like.lanes {
			if nodes[b.operators[0]] < 0 {
				continue
			}
			for v, i := range b.operators {
				var ok bool
				if b.pick[v], ok = slices.BinarySearch(b.vertices[v].Nodes, nodes[i]); !ok {
					b.pick[v] = cheapest[v]
				}
			}
			cost = min(cost, b.graph.Cost(b.pick))
			m.addLane(k, b.pick)
		}
		bound, value = bound+least, value+cost
	}
	m.result.bound = max(m.result.bound, bound-1e-12*m.rent())
	m.result.value = m.result.bound
	if !slices.ContainsFunc(m.blocks, func(b *block) bool { return b.graph.Cyclic() }) {
		return
	}
	m.result.value = max(m.result.bound, value)
}

// rent returns the worth of all room and all limits at the present prices.
func (m *master) rent() float64 {
	rent := 0.0
	for n, prices := range m.prices {
		for d, price := range prices {
			if price > 0 {
				rent += price * m.room[n][d]
			}
		}
	}
	for _, pool := range m.pools {
		for _, l := range pool.limits {
			rent += min(m.program.Price(l.row), l.penalty) * l.amount
		}
	}
	return rent
}

// reprice sets the costs of block k's vertices from the prices.
func (m *master) reprice(k int) {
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
		b.graph.Steps += 2 * len(costs) * (1 + len(demand))
	}
	for _, l := range m.pools[k].limits {
		b.vertices[l.vertex].Cost[l.position] += min(m.program.Price(l.row), l.penalty)
	}
}

// cheapestLane sets the block's pick, and returns a bound on any lane's cost and its own.
func (m *master) cheapestLane(b *block) (bound, cost float64) {
	bound = b.graph.Relax(b.pick)
	if cost = bound; b.graph.Cyclic() {
		cost = b.graph.Improve(b.pick)
	}
	m.charge(b)
	return bound, cost
}

// generate prices each block at the program's prices, and reports whether it
// added any lane that pays. Whatever the prices, the cheapest lanes less the rent
// are a bound (Lagrangian relaxation).
func (m *master) generate(cutoff float64) bool {
	for cell, row := range m.rows {
		n, d := cell/len(m.Dimensions), cell%len(m.Dimensions)
		if m.prices[n][d] = 0; row > 0 {
			m.prices[n][d] = m.program.Price(row) / m.room[n][d]
		}
	}
	m.budget.spend(8 * len(m.rows))
	rent := m.rent()
	bound, value, found := m.sunk-rent*(1+1e-12), m.sunk-rent, false
	costs := make([]float64, len(m.blocks))
	for k, b := range m.blocks {
		m.reprice(k)
		var least float64
		least, costs[k] = m.cheapestLane(b)
		found = m.addIfCheaper(k, costs[k]) || found
		costs[k] = min(costs[k], m.program.Price(m.pools[k].row))
		bound, value = bound+least, value+min(costs[k], math.MaxFloat64)
	}
	if !found || value >= cutoff {
		for k, b := range m.blocks {
			if b.graph.Cyclic() {
				if cost := m.polish(k); cost < costs[k] {
					found, value = true, value+cost-costs[k]
				}
			}
		}
	}
	m.result.bound = max(m.result.bound, bound)
	m.result.value = max(m.result.bound, value)
	return found
}

// polish looks for lanes that pay around those in use, which only just pay, and
// returns the cost of the cheapest or +Inf.
func (m *master) polish(k int) float64 {
	b, pool := m.blocks[k], &m.pools[k]
	least, added := math.Inf(1), 0
	first := m.random.IntN(len(pool.lanes) + 1)
	for j, count := 0, len(pool.lanes); j < count && added < polishedLanes && !m.budget.over(); j++ {
		if at := (first + j) % count; m.program.Value(pool.columns[at]) > 0 {
			copy(b.pick, pool.lanes[at])
			if cost := b.graph.Improve(b.pick); m.addIfCheaper(k, cost) {
				least, added = min(least, cost), added+1
			}
			m.charge(b)
		}
	}
	return least
}

// addIfCheaper adds block k's pick if its cost at the prices is below the block's worth.
func (m *master) addIfCheaper(k int, cost float64) bool {
	const minGain = 1e-9
	if cost >= m.program.Price(m.pools[k].row)*(1-minGain) {
		return false
	}
	m.addLane(k, m.blocks[k].pick)
	return true
}

func (m *master) addLane(k int, pick []int) {
	b, pool := m.blocks[k], &m.pools[k]
	cost := b.graph.Traffic(pick)
	for v, position := range pick {
		cost += b.base[v][position]
	}
	if math.IsInf(cost, 1) {
		return
	}
	m.entries = append(m.entries[:0], simplex.Entry{Row: pool.row, Value: -1})
	for v, i := range b.operators {
		if m.held[i] == nil {
			m.addDemand(b.vertices[v].Nodes[pick[v]], m.Operators[i].Demand)
		}
	}
	for _, l := range pool.limits {
		if pick[l.vertex] == l.position {
			m.entries = append(m.entries, simplex.Entry{Row: l.row, Value: 1})
		}
	}
	pool.lanes, pool.columns = append(pool.lanes, slices.Clone(pick)), append(pool.columns, m.program.AddColumn(cost, m.entries...))
	m.budget.spend(150 + len(pick)*(20+len(m.entries)))
}

// addDemand adds a demand on a node to the entries of the lane being built.
func (m *master) addDemand(node int, demand []float64) {
	for d, amount := range demand {
		row := &m.rows[node*len(m.Dimensions)+d]
		if *row < 0 || amount == 0 {
			continue
		}
		if *row == 0 {
			*row = m.program.AddRow(1, math.Inf(1))
			m.budget.spend(100 + 3*m.program.Rows())
		}
		k := slices.IndexFunc(m.entries, func(e simplex.Entry) bool { return e.Row == *row })
		if k < 0 {
			k, m.entries = len(m.entries), append(m.entries, simplex.Entry{Row: *row})
		}
		m.entries[k].Value += amount / m.room[node][d]
	}
}
