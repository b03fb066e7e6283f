package alloctest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/settle/settle/allocate"
)

// Random returns a problem of at most five nodes and five operators that may use
// any part of the model, and may have no solution. Its numbers come from small
// grids, so that exact fits, ties and interchangeable nodes are common.
func Random(seed uint64) *allocate.Problem {
	g := newGenerator(seed)
	g.sites(1 + g.IntN(3))
	g.nodes(2+g.IntN(4), 0.5)
	g.operators(2+g.IntN(4), g.pick(0, 0.5, 0.5, 1))
	rules := g.pick(0, 0.15, 0.4)
	for i := range g.p.Operators {
		g.restrict(&g.p.Operators[i], rules)
	}
	g.streams(g.pick(0, 0, 0.5))
	for g.chance(rules) {
		g.apart()
	}
	return g.p
}

// RandomPool is like [Random], on identical nodes at one site and with no rule
// but pins, some of them to a gateway elsewhere that takes nothing else.
func RandomPool(seed uint64) *allocate.Problem {
	g := newGenerator(seed)
	g.p.RTT = [][]float64{{g.pick(0.5, 1, 3)}}
	g.nodes(2+g.IntN(4), 1)
	g.operators(2+g.IntN(6), g.pick(0, 0.3, 0.6, 1))
	pinned := 0.1
	if g.chance(0.3) {
		servers := g.Perm(len(g.p.Nodes))
		slices.Sort(servers)
		for i := range g.p.Operators {
			g.p.Operators[i].Candidates = servers
		}
		g.p.RTT, pinned = [][]float64{{g.p.RTT[0][0], 20}, {20, 1}}, 0.4
		g.p.Nodes = append(g.p.Nodes, allocate.Node{Name: "gateway", Site: 1, Free: g.amounts(99), Price: 2 * g.money})
	}
	for i := range g.p.Operators {
		if g.chance(pinned) {
			g.p.Operators[i].Fixed = []allocate.Share{{Node: g.IntN(len(g.p.Nodes)), Fraction: 1}}
		}
	}
	g.streams(0)
	return g.p
}

// Skew scales some demands and weights of p by many orders of magnitude.
func Skew(seed uint64, p *allocate.Problem) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 4))}
	for _, op := range p.Operators {
		for d := range op.Demand {
			op.Demand[d] *= g.pick(1, 1, 1, 1e-3, 1e-12)
		}
	}
	for k := range p.Streams {
		p.Streams[k].Weight *= g.pick(1, 1, 1e-7, 1e4)
	}
}

type generator struct {
	*rand.Rand
	p *allocate.Problem
	// units holds the magnitude of each dimension, and money that of all costs.
	units []float64
	money float64
}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), p: &allocate.Problem{}}
	g.money = g.pick(1, 1, 1, 1e-3, 1e6)
	for d := range 1 + g.IntN(3) {
		g.p.Dimensions = append(g.p.Dimensions, allocate.Dimension{Resource: fmt.Sprint("r", d)})
		g.units = append(g.units, g.pick(0.1, 1, 1<<30, 1e12))
	}
	return g
}

func (g *generator) pick(values ...float64) float64 { return values[g.IntN(len(values))] }

func (g *generator) chance(p float64) bool { return g.Float64() < p }

func (g *generator) amounts(values ...float64) []float64 {
	amounts := slices.Clone(g.units)
	for d := range amounts {
		amounts[d] *= g.pick(values...)
	}
	return amounts
}

func (g *generator) sites(count int) {
	for a := range count {
		g.p.RTT = append(g.p.RTT, make([]float64, count))
		for b := range a + 1 {
			ms := g.pick(1, 1, 2, 5, 40)
			if g.chance(0.07) {
				ms = math.Inf(1)
			}
			g.p.RTT[a][b], g.p.RTT[b][a] = ms, ms
		}
	}
}

// nodes adds nodes, each a twin of the last one with the given chance.
func (g *generator) nodes(count int, twin float64) {
	var node allocate.Node
	for n := range count {
		if n == 0 || !g.chance(twin) {
			node = allocate.Node{Site: g.IntN(len(g.p.RTT)), Free: g.amounts(3, 4, 6, 6, 8), Price: g.money * g.pick(0, 1, 1, 3, 20)}
			if g.chance(0.05) {
				node.Free[0] = 0
			}
		}
		node.Name = fmt.Sprint("n", n)
		g.p.Nodes = append(g.p.Nodes, node)
	}
}

func (g *generator) operators(count int, split float64) {
	for i := range count {
		op := allocate.Operator{Name: fmt.Sprint("op", i), Demand: g.amounts(0, 1, 1, 2, 3), Split: g.chance(split)}
		switch {
		case g.chance(0.1):
			op.Demand = g.amounts(0)
		case op.Split:
			op.Demand = g.amounts(0, 1, 2, 3, 5, 7)
		}
		g.p.Operators = append(g.p.Operators, op)
	}
}

// restrict gives op each rule with the given chance.
func (g *generator) restrict(op *allocate.Operator, chance float64) {
	count := len(g.p.Nodes)
	if g.chance(chance) {
		op.Candidates = g.Perm(count)[:1+g.IntN(count)]
		slices.Sort(op.Candidates)
	}
	if g.chance(chance) {
		for range count {
			op.Cost = append(op.Cost, g.money*g.pick(0, 0, 0, 2))
		}
	}
	if g.chance(chance) {
		op.Running, op.MoveCost, op.StartCost = g.shares(op), g.money*g.pick(0, 1, 4), g.money*g.pick(0, 0.5)
	}
	if g.chance(chance / 2) {
		op.Fixed = g.shares(op)
	} else if op.Split && g.chance(chance) {
		op.MaxNodes = 1 + g.IntN(2)
	}
}

func (g *generator) shares(op *allocate.Operator) []allocate.Share {
	nodes := g.Perm(len(g.p.Nodes))
	if !op.Split || g.chance(0.5) {
		return []allocate.Share{{Node: nodes[0], Fraction: 1}}
	}
	return []allocate.Share{{Node: min(nodes[0], nodes[1]), Fraction: 0.25}, {Node: max(nodes[0], nodes[1]), Fraction: 0.75}}
}

// streams joins the operators, and keys each that splits with the given chance.
func (g *generator) streams(keyed float64) {
	keys := make([]int, len(g.p.Operators))
	for to := range g.p.Operators {
		if op := &g.p.Operators[to]; op.Split && g.chance(keyed) {
			op.Keyed, keys[to] = true, 1+g.IntN(2)
		}
		for from := range to {
			if !g.chance(0.5) {
				continue
			}
			s := allocate.Stream{From: from, To: to, Weight: g.money * g.pick(0, 0.1, 1, 1, 2, 7)}
			if keys[to] != 0 {
				s.Routing = allocate.Shuffle
				if keys[from] == keys[to] {
					s.Routing = allocate.Aligned
				}
			}
			g.p.Streams = append(g.p.Streams, s)
		}
	}
}

func (g *generator) apart() {
	ops := g.Perm(len(g.p.Operators))
	pair := allocate.Apart{A: ops[0], B: ops[1]}
	if g.chance(0.5) {
		for n := range g.p.Nodes {
			pair.Domain = append(pair.Domain, n/2)
		}
	}
	g.p.Apart = append(g.p.Apart, pair)
}
