package allocate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/settle/settle/allocate/internal/lane"
	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/query"
)

const (
	// gapTolerance is the relative gap that counts as a proof. It is well within
	// what a plan needs to be called optimal.
	gapTolerance = 1e-7
	// minGain is the relative gain that counts as progress. Less would keep a search
	// alive on rounding error.
	minGain = 1e-5
)

// search is the state of one built-in solve.
type search struct {
	*model
	budget   *budget
	random   *rand.Rand
	progress func(cost, bound float64)

	// start holds the shares that the caller gave, or else the running ones.
	start [][]Share
	// best is nil until a valid solution is known.
	best *candidate
	// bound is proven; above ceiling it proves that there is no solution.
	bound, ceiling float64
	// prices bounds the prices that movable operators add, and others the rest of the cost.
	prices, others float64
	// patterns holds the bound on prices that is being worked on, if any.
	patterns *knapsack
	rounds

	network lane.Network
	// pools holds the groups of several interchangeable nodes, and twins each
	// node's group.
	pools, twins [][]int
	// mergeable is whether no rule can tell a merged pool from its even split.
	mergeable bool
	// bulk is each operator's demand in the scarcest dimension. Where nothing has
	// a demand, scarcest is -1 and bulk is 1.
	scarcest int
	bulk     []float64

	program  lp.Program
	vertexOf []int // by operator, in the block being built
}

func newSearch(m *model, b *budget) *search {
	s := &search{
		model: m, budget: b, random: rand.New(rand.NewPCG(uint64(b.spent), 1)), ceiling: m.dearest(),
		rounds:  newRounds(),
		network: lane.Network{RTT: m.RTT, Site: make([]int, len(m.Nodes))},
		twins:   make([][]int, len(m.Nodes)), vertexOf: make([]int, len(m.Operators)),
	}
	for _, group := range m.Interchangeable() {
		if len(group) > 1 {
			s.pools = append(s.pools, group)
		}
		for _, n := range group {
			s.twins[n], s.network.Site[n] = group, m.Nodes[n].Site
		}
	}
	s.mergeable = s.pools != nil && !m.countsPieces()
	s.scarcest, s.bulk = m.scarcity()
	b.spend(len(m.Nodes)*(250+8*len(m.Operators)+min(len(m.Nodes), len(m.RTT))) + 400*len(m.Operators))
	return s
}

// dearest returns a cost above that of any valid solution.
func (m *model) dearest() float64 {
	cost, longest := math.SmallestNonzeroFloat64, 0.0
	sites := make([]int, len(m.Nodes))
	for n, node := range m.Nodes {
		sites[n] = node.Site
	}
	slices.Sort(sites)
	sites = slices.Compact(sites)
	for k := 0; len(m.Streams) > 0 && len(m.Nodes) > 1 && k < len(sites); k++ {
		for _, other := range sites[:k+1] {
			if rtt := m.RTT[sites[k]][other]; rtt > longest && rtt <= math.MaxFloat64 {
				longest = rtt
			}
		}
	}
	for _, s := range m.Streams {
		cost += s.Weight * longest
	}
	for _, node := range m.Nodes {
		cost += node.Price
	}
	for i, domain := range m.domain {
		op := &m.Operators[i]
		if cost += op.MoveCost + op.StartCost*float64(min(len(domain), op.mostNodes())); len(op.Cost) > 0 {
			cost += slices.Max(op.Cost)
		}
	}
	return max(2*cost, 1e-9)
}

// countsPieces reports whether a rule or a cost depends on which nodes a split
// operator is on, rather than on how much of it is there.
func (m *model) countsPieces() bool {
	return slices.ContainsFunc(m.movable, m.picky)
}

func (m *model) picky(i int) bool {
	op := &m.Operators[i]
	return m.splits(i) && (op.MaxNodes > 0 || m.rivals[i] != nil || (len(op.Running) > 0 && op.StartCost > 0) ||
		slices.ContainsFunc(m.links[i], func(l link) bool { return l.shuffle && m.splits(l.other) && m.fixed[l.other] == nil }))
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

// partialCost returns the least cost of the operators that have shares, and of
// the streams between them.
func (m *model) partialCost(shares [][]Share) float64 {
	cost := m.hostingCost(shares)
	for _, s := range m.Streams {
		switch from, to := shares[s.From], shares[s.To]; {
		case from == nil || to == nil:
		case len(from) == 1 && len(to) == 1:
			cost += carry(s.Weight, m.rtt(from[0].Node, to[0].Node))
		default:
			flows := m.route(s, from, to)
			if flows == nil {
				return math.Inf(1)
			}
			cost += s.Weight * m.meanRTT(flows)
		}
	}
	return cost
}

// evaluate completes shares and keeps them if they are the best so far. It
// returns nil if they are not valid.
func (s *search) evaluate(shares [][]Share) *candidate {
	if len(shares) != len(s.Operators) {
		return nil
	}
	count := pieces(shares)
	s.budget.spend(2*microsecond + 60*len(s.Nodes) + count*(300+250*len(s.Streams)/max(len(shares), 1)))
	s.budget.spend(s.weavingSteps(shares))
	solution, err := s.Complete(shares)
	if err != nil {
		return nil
	}
	c := &candidate{Solution: solution}
	const tie = 1e-12
	if s.best == nil || c.Cost < s.best.Cost*(1-tie) || (c.Cost <= s.best.Cost*(1+tie) && count < pieces(s.best.Shares)) {
		s.best = c
		s.report()
	}
	return c
}

// weavingSteps estimates the effort of lining up key slots, in which each share of
// an aligned operator may add a strand to all the others.
func (m *model) weavingSteps(shares [][]Share) int {
	members, strands := 0, 0
	for _, s := range m.Streams {
		if s.Routing == Aligned && len(shares[s.From]) > 1 && len(shares[s.To]) > 1 {
			members, strands = members+1, strands+len(shares[s.To])+len(m.Operators[s.To].Running)
		}
	}
	return 40*members*min(strands, query.Slots) + 2*microsecond*strands
}

// prove raises the bound.
func (s *search) prove(bound float64) {
	if bound > s.bound {
		s.bound = bound
		s.report()
	}
}

// provePrices raises the bound on prices.
func (s *search) provePrices(prices float64) {
	s.prices = max(s.prices, prices)
	s.prove(s.prices + s.others)
}

func (s *search) report() {
	if s.progress != nil && s.best != nil {
		s.progress(s.best.Cost, min(s.bound, s.best.Cost))
	}
}

// cost returns the cost to beat.
func (s *search) cost() float64 {
	if s.best == nil {
		return s.ceiling
	}
	return s.best.Cost
}

func (s *search) tolerance() float64 { return gapTolerance * s.cost() }

// cutoff returns the cost below which a solution is worth finding.
func (s *search) cutoff() float64 { return s.cost() - s.tolerance() }

func (s *search) proven() bool { return s.bound >= s.cost()-3*s.tolerance() }

func (s *search) stopped() bool { return s.proven() || s.budget.over() }

// infeasible reports whether there is a proof that no solution exists.
func (s *search) infeasible() bool { return s.best == nil && s.bound >= 0.75*s.ceiling }
