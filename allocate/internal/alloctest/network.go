package alloctest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/internal/lists"
)

// RandomNetwork is [Random] with egress prices, and limits on bandwidth and on delay.
func RandomNetwork(seed uint64) *allocate.Problem {
	p := Random(seed)
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 5)), p: p}
	unit := g.pick(1, 1e6)
	for k := range p.Streams {
		p.Streams[k].Rate = unit * g.pick(0, 1, 1, 2, 4)
	}
	if g.chance(0.4) {
		p.Egress = g.table(p.Nodes[0].Price/unit, 0, 0, 1, 5)
	}
	if g.chance(0.3) {
		p.Delay = g.table(1, 0, 1, 2, 9)
	}
	all := lists.UpTo(len(p.Nodes))
	for k := range g.IntN(6) {
		n, other := g.IntN(len(all)), g.IntN(len(p.RTT))
		limit := allocate.Limit{Name: fmt.Sprint("limit ", k), From: []int{n}, Free: unit * g.pick(0, 0.3, 0.5, 1, 1, 2, 3)}
		if site := p.Nodes[n].Site; g.chance(0.5) {
			if limit.From = nodesAt(p, site); other != site && g.chance(0.5) {
				limit.To = nodesAt(p, other)
			}
		}
		if g.chance(0.5) {
			limit.From, limit.To = limit.To, limit.From
		}
		p.Limits = append(p.Limits, limit)
	}
	for k := range int(g.pick(0, 0, 1, 1, 2)) {
		streams := slices.DeleteFunc(g.Perm(len(p.Streams)), func(int) bool { return g.chance(0.15) })
		p.DelayLimits = append(p.DelayLimits, allocate.DelayLimit{Name: fmt.Sprint("delay ", k), Streams: streams, MostMs: g.pick(0, 0.5, 0.5, 1, 1, 1.5, 3, 21)})
	}
	return p
}

// table returns a value for each site and site, which differs by direction.
func (g *generator) table(unit float64, values ...float64) [][]float64 {
	table := lists.Matrix(len(g.p.RTT), len(g.p.RTT))
	for _, row := range table {
		for b := range row {
			row[b] = unit * g.pick(values...)
		}
	}
	return table
}

func nodesAt(p *allocate.Problem, site int) []int {
	return lists.Filter(lists.UpTo(len(p.Nodes)), func(n int) bool { return p.Nodes[n].Site == site })
}
