package problem

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/lists"
)

// Index is a problem with what every stage needs to look up.
type Index struct {
	*Problem
	// Fixed holds the shares of the Fixed operators, and nil for the others.
	Fixed [][]Share
	// Movable lists those others.
	Movable []int
	// Room is what the Fixed ones leave free, by node and then dimension.
	Room [][]float64
	// Paid marks the charges that they incur.
	Paid []bool
	// Eligible holds each operator's candidates, and Domain those of them that
	// could hold a share. Both ascend, and are shared, so they must not be changed.
	Eligible, Domain [][]int
	// Links and Separations hold each operator's streams and apart rules.
	Links       [][]Link
	Separations [][]Separation
	// Nested holds each operator's nestings, Implied the operators that must be wherever it
	// is, and Footprint its demand together with theirs.
	Nested    [][]int
	Implied   [][]Implied
	Footprint [][]float64
	LimitIndex
	// Pools holds the groups of several interchangeable nodes, and Class each
	// node's group.
	Pools, Class [][]int
	// Mergeable is whether no rule can tell a merged pool from its even split.
	Mergeable bool
	// BulkIn holds what each operator takes of the Scarcest dimension, both by term, and
	// Bulk is that of term 0. Where nothing has a demand, Scarcest is -1 and each takes 1.
	Scarcest []int
	BulkIn   [][]float64
	Bulk     []float64
}

// Link is a stream as one of its ends sees it.
type Link struct {
	Stream, Other  int
	Weight         float64
	Shuffle, Sends bool
}

// Ends orders this end's node and the other's as sender and reader.
func (l Link) Ends(own, other int) (from, to int) {
	if l.Sends {
		return own, other
	}
	return other, own
}

// link returns stream k as operator i sees it.
func (p *Problem) link(k, i int) Link {
	s := p.Streams[k]
	return Link{Stream: k, Other: s.From + s.To - i, Weight: s.Weight, Shuffle: s.Routing == Shuffle, Sends: s.From == i}
}

// Separation is an apart rule as one of its operators sees it.
type Separation struct {
	Other int
	Rule  *Apart
}

// NewIndex indexes p, which must not change afterwards.
func NewIndex(p *Problem) *Index {
	count := len(p.Operators)
	m := &Index{
		Problem: p, LimitIndex: p.IndexLimits(), Fixed: make([][]Share, count),
		Eligible: make([][]int, count), Domain: make([][]int, count),
		Links: make([][]Link, count), Separations: make([][]Separation, count),
	}
	all := lists.UpTo(len(p.Nodes))
	for i := range p.Operators {
		switch op := &p.Operators[i]; {
		case op.IsFixed():
			m.Fixed[i] = slices.Clone(op.Fixed)
			slices.SortFunc(m.Fixed[i], byNode)
			m.Eligible[i] = NodesOf(m.Fixed[i])
		case op.Candidates != nil:
			m.Eligible[i] = op.Candidates
		default:
			m.Eligible[i] = all
		}
	}
	for k, s := range p.Streams {
		m.Links[s.From] = append(m.Links[s.From], p.link(k, s.From))
		m.Links[s.To] = append(m.Links[s.To], p.link(k, s.To))
	}
	for k := range p.Apart {
		rule := &p.Apart[k]
		m.Separations[rule.A] = append(m.Separations[rule.A], Separation{rule.B, rule})
		m.Separations[rule.B] = append(m.Separations[rule.B], Separation{rule.A, rule})
	}
	m.Movable = lists.Filter(lists.UpTo(count), func(i int) bool { return m.Fixed[i] == nil })
	m.Room, m.Paid = m.RoomAfter(m.Fixed), m.Incurred(m.Fixed)
	m.followNestings()
	m.findDomains()
	m.findPools()
	for term := range m.Terms() {
		scarcest, bulk := m.scarcity(term)
		m.Scarcest, m.BulkIn = append(m.Scarcest, scarcest), append(m.BulkIn, bulk)
	}
	m.Bulk = m.BulkIn[0]
	return m
}

func (m *Index) findDomains() {
	// What fits the least room in every dimension fits each node.
	least := slices.Repeat([]float64{math.Inf(1)}, len(m.Dimensions))
	for _, room := range m.Room {
		for d := range least {
			least[d] = min(least[d], room[d])
		}
	}
	copy(m.Domain, m.Eligible)
	for _, i := range m.Movable {
		anywhere := m.Separations[i] == nil
		for d, demand := range m.Operators[i].Demand {
			anywhere = anywhere && (demand <= least[d] || (m.Splits(i) && demand*Dust <= least[d]))
		}
		if !anywhere {
			m.Domain[i] = lists.Filter(m.Eligible[i], func(n int) bool { return m.Admits(i, m.Room[n], n) && !m.Barred(i, n, m.Fixed) })
		}
	}
}

// RoomAfter returns what shares leave free, by node and then dimension.
func (m *Index) RoomAfter(shares [][]Share) [][]float64 {
	room := m.loads(shares)
	for n := range room {
		for d, load := range room[n] {
			room[n][d] = max(m.Nodes[n].Free[d], 0) - load
		}
	}
	return room
}

// Portion returns how much of an operator, up to all of it, fits in a node's room.
func (m *Index) Portion(i int, room []float64, node int) float64 {
	portion := 1.0
	for d, demand := range m.Operators[i].Demand {
		if demand > 0 && demand > room[d]+m.Slack(node, d) {
			portion = min(portion, max(room[d], 0)/demand)
		}
	}
	return portion
}

// Admits reports whether a node's room holds a share that the operator may have.
func (m *Index) Admits(i int, room []float64, node int) bool {
	portion := m.Portion(i, room, node)
	return portion == 1 || (portion > Residue && m.Splits(i))
}

// Splits reports whether the operator may be on several nodes.
func (m *Index) Splits(i int) bool { return m.Operators[i].MostNodes() > 1 }

// Barred reports whether an apart rule keeps the operator off a node, given shares.
func (m *Index) Barred(i, node int, shares [][]Share) bool {
	for _, r := range m.Separations[i] {
		for _, s := range shares[r.Other] {
			if r.Rule.DomainOf(s.Node) == r.Rule.DomainOf(node) {
				return true
			}
		}
	}
	return false
}

// Due returns what incurring a charge adds to the cost of the Fixed operators.
func (m *Index) Due(charge int) float64 {
	if m.Paid[charge] {
		return 0
	}
	return m.Charge(charge)
}

// Price returns what using a node at all times adds to the cost of the Fixed operators.
func (m *Index) Price(node int) float64 {
	price := 0.0
	for term := range m.Terms() {
		price += m.Due(m.ChargeOf(term, node))
	}
	return price
}

// Reachable reports whether any node of one set reaches any of another.
func (m *Index) Reachable(from, to []int) bool {
	for _, a := range from {
		for _, b := range to {
			if !math.IsInf(m.Distance(a, b), 1) {
				return true
			}
		}
	}
	return false
}

// Union returns the nodes that are in the set of any of the operators, ascending.
func (m *Index) Union(operators []int, sets [][]int) []int {
	in := make([]bool, len(m.Nodes))
	for _, i := range operators {
		if len(sets[i]) == len(in) {
			return sets[i]
		}
		for _, n := range sets[i] {
			in[n] = true
		}
	}
	return lists.Filter(lists.UpTo(len(in)), func(n int) bool { return in[n] })
}

// Demand returns an operator's demand in one dimension.
func (m *Index) Demand(i, d int) float64 {
	if demand := m.Operators[i].Demand; d < len(demand) {
		return demand[d]
	}
	return 0
}

// scarcity returns the dimension whose room is most in demand in a term, and what each
// operator takes of it.
func (m *Index) scarcity(term int) (scarcest int, bulk []float64) {
	scarcest, highest := -1, 0.0
	running := lists.Filter(m.Movable, func(i int) bool { return m.Operators[i].Incurs(term) })
	for d := range m.Dimensions {
		need := lists.Sum(running, func(i int) float64 { return m.Takes(term, i, d) })
		room := lists.Sum(lists.UpTo(len(m.Nodes)), func(n int) float64 { return max(m.Room[n][d], 0) })
		if need > highest*room {
			scarcest, highest = d, need/room
		}
	}
	bulk = make([]float64, len(m.Operators))
	for i := range bulk {
		if scarcest >= 0 {
			bulk[i] = m.Takes(term, i, scarcest)
		} else if m.Operators[i].Incurs(term) {
			bulk[i] = 1
		}
	}
	return scarcest, bulk
}

// NodesInUse lists the nodes that hold a share.
func (m *Index) NodesInUse(shares [][]Share) []int {
	used := m.Used(shares)
	return lists.Filter(lists.UpTo(len(used)), func(n int) bool { return used[n] })
}

// Tied lists the operators that a stream or a rule ties to one.
func (m *Index) Tied(i int) []int {
	var others []int
	for _, l := range m.Links[i] {
		others = append(others, l.Other)
	}
	for _, r := range m.Separations[i] {
		others = append(others, r.Other)
	}
	for _, k := range m.Nested[i] {
		others = append(others, m.Nestings[k].Light+m.Nestings[k].Heavy-i)
	}
	return others
}
