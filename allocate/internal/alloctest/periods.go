package alloctest

import (
	"math/rand/v2"
	"slices"

	"github.com/settle/settle/allocate"
)

// RandomPeriods is [Random], or [RandomNetwork] for every other seed, over two or three
// periods. Nodes are paid by period, rates differ, and one or two operators are elastic.
func RandomPeriods(seed uint64) *allocate.Problem {
	p := []func(uint64) *allocate.Problem{Random, RandomNetwork}[seed%2](seed / 2)
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 6)), p: p}
	periods := 2 + g.IntN(2)
	g.repeatNodes(periods)
	for i := range p.Operators {
		op := &p.Operators[i]
		demand := op.Demand
		op.Demand = nil
		for range periods {
			scale := g.pick(1, 1, 0.5, 0.25)
			for _, amount := range demand {
				op.Demand = append(op.Demand, scale*amount)
			}
		}
	}
	for k := range p.Streams {
		for range periods {
			p.Streams[k].Rates = append(p.Streams[k].Rates, p.Streams[k].Rate*g.pick(1, 1, 0.5, 0))
		}
	}
	for l := range p.Limits {
		p.Limits[l].Period = g.IntN(periods)
	}
	order := g.Perm(len(p.Operators))
	for _, i := range order[:1+g.IntN(2)] {
		g.scaleIn(i, periods)
	}
	return p
}

// repeatNodes gives the nodes their room in each period, and a price for each.
func (g *generator) repeatNodes(periods int) {
	g.p.Dimensions = slices.Repeat(g.p.Dimensions, periods)
	kept := g.pick(0, 0, 0.5)
	for n := range g.p.Nodes {
		node := &g.p.Nodes[n]
		for t := range periods {
			node.PriceIn = append(node.PriceIn, node.Price*float64(1+t)/4)
		}
		node.Free, node.Price = slices.Repeat(node.Free, periods), kept*node.Price
	}
}

// scaleIn adds a light copy of operator i that takes over one period, with its streams.
func (g *generator) scaleIn(i, periods int) {
	p, period := g.p, g.IntN(periods)
	heavy, light := &p.Operators[i], p.Operators[i]
	light.Name, light.During, light.Demand = heavy.Name+" light", []int{period}, make([]float64, len(heavy.Demand))
	for d := range heavy.Demand {
		if d*periods/len(heavy.Demand) == period {
			light.Demand[d], heavy.Demand[d] = heavy.Demand[d]/2, 0
		}
	}
	for t := range periods {
		if t != period {
			heavy.During = append(heavy.During, t)
		}
	}
	if g.chance(0.15) {
		light.Fixed = nil
	}
	j := len(p.Operators)
	p.Operators, p.Nestings = append(p.Operators, light), append(p.Nestings, allocate.Nesting{Light: j, Heavy: i, Part: g.pick(0.25, 0.5, 0.5, 1)})
	if g.chance(0.15) {
		p.Nestings = append(p.Nestings, allocate.Nesting{Light: i, Heavy: j, Part: 0.5})
	}
	for _, s := range p.Streams {
		switch i {
		case s.From:
			s.From = j
		case s.To:
			s.To = j
		default:
			continue
		}
		s.Weight, s.Rates = s.Weight*g.pick(0.1, 1), slices.Clone(s.Rates)
		p.Streams = append(p.Streams, s)
	}
}
