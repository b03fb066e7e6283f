package colgen

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/allocate/internal/treedp"
	"github.com/settle/settle/internal/lists"
)

// mostPairs, of a sender's node and a reader's, keeps the tables of a relaxation within
// 64 MB. A larger one knows only RTTs, so its bound holds but its shares may be refused.
const mostPairs = 4 << 20

// network is the part of a relaxation that heeds egress prices and limits on flows.
type network struct {
	// schedule forbids the flows that would be too late.
	schedule *problem.Schedule
	// bandwidth is what the held operators leave of each limit.
	bandwidth []float64
	// nodes lists those that any operator may use.
	nodes []int
	// rerouted is the least cost of the streams between held operators that got a block.
	rerouted float64
}

// leg is a stream of a block, as one of its vertices sees it.
type leg struct {
	problem.Link
	vertex int
	// The stream is an edge to the other vertex, or else serves shares in proportion.
	other  int
	table  *table
	shares []problem.Share
}

// table holds what the streams between two vertices cost for each pair of their nodes,
// without tolls and with them.
type table struct{ base, cost []float64 }

// addNetwork reports false if the held operators break a limit.
func (r *relaxation) addNetwork() bool {
	domains, pairs := slices.Clone(r.branching.Domain), len(r.Nodes)*len(r.Nodes)*max(1, r.LimitPeriods())
	for i, held := range r.held {
		if held != nil {
			domains[i] = problem.NodesOf(held)
		}
	}
	for _, s := range r.Streams {
		pairs += len(domains[s.From]) * len(domains[s.To])
	}
	if pairs > mostPairs {
		return true
	}
	r.network = &network{nodes: r.Union(lists.UpTo(len(domains)), domains), bandwidth: make([]float64, len(r.Limits))}
	if len(r.DelayLimits) > 0 {
		r.schedule = r.NewSchedule(domains, r.branching.Narrowings)
		r.Budget.Spend(10*pairs + 300*len(r.Streams))
	}
	for l, limit := range r.Limits {
		r.bandwidth[l] = max(limit.Free, 0)
	}
	for k, s := range r.Streams {
		if from, to := r.held[s.From], r.held[s.To]; from != nil && to != nil && s.Forced(from, to) {
			flows := problem.ProductFlows(from, to)
			if slices.ContainsFunc(flows, func(f problem.Flow) bool { return !r.schedule.Allows(k, f.From, f.To) }) {
				return false
			}
			r.AddLoads(r.bandwidth, -1, s, flows)
		} else if s.Routing == problem.Shuffle && r.linearised(s.From, s.To) { // both ends count it
			r.AddLoads(r.bandwidth, 1, s, problem.ProductFlows(r.branching.About[s.From], r.branching.About[s.To]))
		}
	}
	for l, limit := range r.Limits {
		if slack := problem.FlowTolerance * max(limit.Free, 0); r.bandwidth[l] < -slack {
			return false
		} else if r.bandwidth[l] < slack {
			r.bandwidth[l] = 0
		}
	}
	return true
}

// flowCost is FlowCost, but +Inf for a flow that is too late or crosses a full limit.
func (r *relaxation) flowCost(k, from, to int) float64 {
	if r.network != nil {
		if !r.schedule.Allows(k, from, to) {
			return math.Inf(1)
		}
		for l := range r.Crossed(from, to) {
			if r.bandwidth[l] == 0 && r.Streams[k].RateIn(r.Limits[l].Period) > 0 {
				return math.Inf(1)
			}
		}
	}
	return r.FlowCost(k, from, to)
}

// addHeldBlocks gives a block to each stream between held operators that can still
// choose its flows, since the cheapest may not keep the limits.
func (r *relaxation) addHeldBlocks() {
	for i, from := range r.held {
		for _, l := range r.Links[i] {
			if to := r.held[l.Other]; l.Sends && from != nil && to != nil && !r.Streams[l.Stream].Forced(from, to) {
				r.rerouted += r.StreamCost(l.Stream, r.Route(l.Stream, r.held))
				r.addBlock(&block{operators: []int{i, l.Other}, legs: []leg{{Link: l, other: 1}}})
			}
		}
	}
	r.sunk -= r.rerouted
}

// tabulate returns a block's edges, with a table of costs for each pair of vertices.
func (r *relaxation) tabulate(b *block) []treedp.Edge {
	var edges []treedp.Edge
	tables := make(map[[2]int]*table)
	for k := range b.legs {
		l := &b.legs[k]
		if l.shares != nil {
			continue
		}
		own, others := b.vertices[l.vertex].Nodes, b.vertices[l.other].Nodes
		if l.table = tables[[2]int{l.vertex, l.other}]; l.table == nil {
			l.table = &table{make([]float64, len(own)*len(others)), make([]float64, len(own)*len(others))}
			tables[[2]int{l.vertex, l.other}], b.tables = l.table, append(b.tables, l.table)
			edges = append(edges, treedp.Edge{A: l.vertex, B: l.other, Weight: l.Weight, Table: l.table.cost})
		}
		for position, n := range own {
			for j, other := range others {
				from, to := l.Ends(n, other)
				l.table.base[position*len(others)+j] += r.flowCost(l.Stream, from, to)
			}
		}
		copy(l.table.cost, l.table.base)
		r.Budget.Spend(200 + 20*len(l.table.cost))
	}
	return edges
}

// eachFlow visits the flows of a column.
func (b *block) eachFlow(pick []int, visit func(l *leg, f problem.Flow)) {
	for k := range b.legs {
		l := &b.legs[k]
		others := l.shares
		if others == nil {
			others = []problem.Share{{Node: b.vertices[l.other].Nodes[pick[l.other]], Fraction: 1}}
		}
		for _, s := range others {
			from, to := l.Ends(b.vertices[l.vertex].Nodes[pick[l.vertex]], s.Node)
			visit(l, problem.Flow{From: from, To: to, Fraction: s.Fraction})
		}
	}
}

// addFlows adds what a column takes of each limit to the entries being built, and
// returns the cost of its edges.
func (m *master) addFlows(b *block, pick []int) (cost float64) {
	b.eachFlow(pick, func(l *leg, f problem.Flow) {
		if l.shares == nil {
			cost += m.flowCost(l.Stream, f.From, f.To)
		}
		for limit := range m.Crossed(f.From, f.To) {
			if rate := f.Fraction * m.Streams[l.Stream].RateIn(m.Limits[limit].Period); rate > 0 && m.bandwidth[limit] > 0 {
				m.addEntry(&m.limitRows[limit], rate/m.bandwidth[limit])
			}
		}
	})
	m.Budget.Spend(80 * len(b.legs))
	return cost
}

// spreadTolls works out the toll for each byte a second between any two nodes.
func (m *master) spreadTolls() {
	if len(m.tolls) == 0 {
		return
	}
	for len(m.tollBetween) < m.LimitPeriods() {
		m.tollBetween = append(m.tollBetween, lists.Matrix(len(m.Nodes), len(m.Nodes)))
	}
	for _, from := range m.nodes {
		for _, tolls := range m.tollBetween {
			clear(tolls[from])
		}
		for _, to := range m.nodes {
			for l := range m.Crossed(from, to) {
				m.tollBetween[m.Limits[l].Period][from][to] += m.tolls[l]
			}
		}
	}
	m.Budget.Spend(20 * len(m.nodes) * len(m.nodes) * len(m.tollBetween))
}

// addTolls adds the tolls to the costs of a block's vertices and edges.
func (m *master) addTolls(b *block) {
	for _, t := range b.tables {
		copy(t.cost, t.base)
	}
	for _, l := range b.legs {
		for period, tolls := range m.tollBetween {
			if rate := m.Streams[l.Stream].RateIn(period); rate > 0 {
				b.addTolls(l, rate, tolls)
			}
		}
	}
}

func (b *block) addTolls(l leg, rate float64, tolls [][]float64) {
	vertex := b.vertices[l.vertex]
	for position, n := range vertex.Nodes {
		for _, s := range l.shares {
			from, to := l.Ends(n, s.Node)
			vertex.Cost[position] += s.Fraction * rate * tolls[from][to]
		}
		if l.shares != nil {
			continue
		}
		others := b.vertices[l.other].Nodes
		for j, other := range others {
			from, to := l.Ends(n, other)
			l.table.cost[position*len(others)+j] += rate * tolls[from][to]
		}
		b.graph.Steps += 2 * len(others)
	}
}

// splitOnDelay is splitOnRule for a path that is too slow.
func (r *relaxation) splitOnDelay(solved *Mix) []Branching {
	if r.network == nil || r.schedule == nil {
		return nil
	}
	for k, s := range r.Streams {
		if from, to := solved.shares[s.From], solved.shares[s.To]; s.Forced(from, to) {
			solved.flows[k] = problem.ProductFlows(from, to)
		}
	}
	r.Budget.Spend(1000 * len(r.Streams))
	var children []Branching
	for _, narrowing := range r.schedule.Split(solved.flows) {
		child := r.branching
		child.Narrowings = append(slices.Clip(child.Narrowings), narrowing)
		children = append(children, child)
	}
	return children
}
