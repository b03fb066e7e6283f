package allocate

import (
	"math"
	"slices"
)

// model is a problem with what every stage needs to look up.
type model struct {
	*Problem
	// fixed holds the shares of the Fixed operators, and nil for the others.
	fixed [][]Share
	// movable lists those others.
	movable []int
	// room is what the Fixed ones leave free, by node and then dimension.
	room [][]float64
	// paid marks the nodes that they put in use.
	paid []bool
	// eligible holds each operator's candidates, and domain those of them that
	// could hold a share. Both ascend, and are shared, so they must not be changed.
	eligible, domain [][]int
	links            [][]link
	rivals           [][]rival
	// pools holds the groups of several interchangeable nodes, and twins each
	// node's group.
	pools, twins [][]int
	// mergeable is whether no rule can tell a merged pool from its even split.
	mergeable bool
	// bulk is each operator's demand in the scarcest dimension. Where nothing has
	// a demand, scarcest is -1 and bulk is 1.
	scarcest int
	bulk     []float64
}

// link is a stream as one of its ends sees it.
type link struct {
	other   int
	weight  float64
	shuffle bool
}

// rival is an apart rule as one of its operators sees it.
type rival struct {
	other int
	rule  *Apart
}

func newModel(p *Problem) *model {
	count := len(p.Operators)
	m := &model{
		Problem: p, fixed: make([][]Share, count), paid: make([]bool, len(p.Nodes)),
		eligible: make([][]int, count), domain: make([][]int, count),
		links: make([][]link, count), rivals: make([][]rival, count),
	}
	all := upTo(len(p.Nodes))
	for i := range p.Operators {
		switch op := &p.Operators[i]; {
		case op.fixed():
			m.fixed[i] = slices.Clone(op.Fixed)
			slices.SortFunc(m.fixed[i], byNode)
			m.eligible[i] = nodesOf(m.fixed[i])
			for _, n := range m.eligible[i] {
				m.paid[n] = true
			}
		case op.Candidates != nil:
			m.eligible[i] = op.Candidates
		default:
			m.eligible[i] = all
		}
	}
	for _, s := range p.Streams {
		m.links[s.From] = append(m.links[s.From], link{s.To, s.Weight, s.Routing == Shuffle})
		m.links[s.To] = append(m.links[s.To], link{s.From, s.Weight, s.Routing == Shuffle})
	}
	for k := range p.Apart {
		rule := &p.Apart[k]
		m.rivals[rule.A] = append(m.rivals[rule.A], rival{rule.B, rule})
		m.rivals[rule.B] = append(m.rivals[rule.B], rival{rule.A, rule})
	}
	m.movable = filter(upTo(count), func(i int) bool { return m.fixed[i] == nil })
	m.room = m.roomAfter(m.fixed)
	m.findDomains()
	m.findPools()
	m.scarcest, m.bulk = m.scarcity()
	return m
}

func (m *model) findDomains() {
	// What fits the least room in every dimension fits each node.
	least := slices.Repeat([]float64{math.Inf(1)}, len(m.Dimensions))
	for _, room := range m.room {
		for d := range least {
			least[d] = min(least[d], room[d])
		}
	}
	copy(m.domain, m.eligible)
	for _, i := range m.movable {
		anywhere := m.rivals[i] == nil
		for d, demand := range m.Operators[i].Demand {
			anywhere = anywhere && (demand <= least[d] || (m.splits(i) && demand*dust <= least[d]))
		}
		if !anywhere {
			m.domain[i] = filter(m.eligible[i], func(n int) bool { return m.admits(i, m.room[n], n) && !m.barred(i, n, m.fixed) })
		}
	}
}

// roomAfter returns what shares leave free, by node and then dimension.
func (m *model) roomAfter(shares [][]Share) [][]float64 {
	room := m.loads(shares)
	for n := range room {
		for d, load := range room[n] {
			room[n][d] = max(m.Nodes[n].Free[d], 0) - load
		}
	}
	return room
}

// portion returns how much of an operator, up to all of it, fits in a node's room.
func (m *model) portion(i int, room []float64, node int) float64 {
	portion := 1.0
	for d, demand := range m.Operators[i].Demand {
		if demand > 0 && demand > room[d]+m.Nodes[node].Free[d]*capacityTolerance {
			portion = min(portion, max(room[d], 0)/demand)
		}
	}
	return portion
}

// admits reports whether a node's room holds a share that the operator may have.
func (m *model) admits(i int, room []float64, node int) bool {
	portion := m.portion(i, room, node)
	return portion == 1 || (portion > residue && m.splits(i))
}

// splits reports whether the operator may be on several nodes.
func (m *model) splits(i int) bool { return m.Operators[i].mostNodes() > 1 }

// barred reports whether an apart rule keeps the operator off a node, given shares.
func (m *model) barred(i, node int, shares [][]Share) bool {
	for _, r := range m.rivals[i] {
		for _, s := range shares[r.other] {
			if r.rule.domain(s.Node) == r.rule.domain(node) {
				return true
			}
		}
	}
	return false
}

// price returns what using a node adds to the cost of the Fixed operators.
func (m *model) price(node int) float64 {
	if m.paid[node] {
		return 0
	}
	return m.Nodes[node].Price
}

// reachable reports whether any node of one set reaches any of another.
func (m *model) reachable(from, to []int) bool {
	for _, a := range from {
		for _, b := range to {
			if !math.IsInf(m.rtt(a, b), 1) {
				return true
			}
		}
	}
	return false
}

// union returns the nodes that are in the set of any of the operators, ascending.
func (m *model) union(operators []int, sets [][]int) []int {
	in := make([]bool, len(m.Nodes))
	for _, i := range operators {
		if len(sets[i]) == len(in) {
			return sets[i]
		}
		for _, n := range sets[i] {
			in[n] = true
		}
	}
	return filter(upTo(len(in)), func(n int) bool { return in[n] })
}

func (m *model) demand(i, d int) float64 {
	if demand := m.Operators[i].Demand; d < len(demand) {
		return demand[d]
	}
	return 0
}

// scarcity returns the dimension whose room is most in demand, and each
// operator's demand for it.
func (m *model) scarcity() (scarcest int, bulk []float64) {
	scarcest, highest := -1, 0.0
	movable := m.movable
	for d := range m.Dimensions {
		need := sum(movable, func(i int) float64 { return m.demand(i, d) })
		room := sum(upTo(len(m.Nodes)), func(n int) float64 { return max(m.room[n][d], 0) })
		if need > highest*room {
			scarcest, highest = d, need/room
		}
	}
	bulk = slices.Repeat([]float64{1}, len(m.Operators))
	for i := 0; scarcest >= 0 && i < len(bulk); i++ {
		bulk[i] = m.demand(i, scarcest)
	}
	return scarcest, bulk
}

func (m *model) totalDemand(operators []int) []float64 {
	need := make([]float64, len(m.Dimensions))
	for _, i := range operators {
		addScaled(need, m.Operators[i].Demand, 1)
	}
	return need
}

// used marks the nodes that hold a share.
func (m *model) used(shares [][]Share) []bool {
	used := make([]bool, len(m.Nodes))
	for _, held := range shares {
		for _, s := range held {
			used[s.Node] = true
		}
	}
	return used
}

// nodesInUse lists the nodes that hold a share.
func (m *model) nodesInUse(shares [][]Share) []int {
	used := m.used(shares)
	return filter(upTo(len(used)), func(n int) bool { return used[n] })
}

// tied lists the operators that a stream or a rule ties to one.
func (m *model) tied(i int) []int {
	var others []int
	for _, l := range m.links[i] {
		others = append(others, l.other)
	}
	for _, r := range m.rivals[i] {
		others = append(others, r.other)
	}
	return others
}
