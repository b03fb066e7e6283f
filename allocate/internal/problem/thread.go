package problem

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lists"
	"github.com/settle/settle/allocate/internal/lp"
)

// skein holds strands that one member cannot tell apart: its neighbours are on the
// same nodes in them, and it has the same present owner.
type skein struct {
	strands  []int
	fraction float64
}

// thread gives member k its cheapest nodes in each strand, given the other
// members' nodes, and reports whether there are any.
func (g *keyGroup) thread(k int) bool {
	held, links := g.shares[g.members[k]], g.linksOf(k)
	skeins := g.skeins(k, links)
	supply := make([]float64, len(skeins))
	costs, dearest := lists.Matrix(len(skeins), len(held)), math.SmallestNonzeroFloat64
	for a, skein := range skeins {
		supply[a] = skein.fraction
		for b, share := range held {
			if costs[a][b] = g.traffic(g.strands[skein.strands[0]].nodes, links, share.Node); !math.IsInf(costs[a][b], 1) {
				dearest = max(dearest, costs[a][b])
			}
		}
	}
	moves, ok := lp.Transport(supply, fractions(held), func(a, b int) float64 {
		return costs[a][b]/dearest + g.upheaval(g.strands[skeins[a].strands[0]].block, k, held[b].Node)
	})
	if !ok {
		return false
	}
	for j, move := range moves {
		if j+1 == len(moves) || moves[j+1].From != move.From {
			move.Amount = math.Inf(1) // the rest, whatever rounding has left of it
		}
		g.assign(&skeins[move.From], move.Amount, k, held[move.To].Node)
	}
	// A skein too thin to be moved is rounding error.
	g.strands = slices.DeleteFunc(g.strands, func(s strand) bool { return s.nodes[k] < 0 })
	return true
}

// linksOf returns member k's streams, each with the other end's place in members.
func (g *keyGroup) linksOf(k int) []Link {
	var links []Link
	for _, i := range g.streams {
		if s := g.p.Streams[i]; s.From == g.members[k] || s.To == g.members[k] {
			links = append(links, Link{Other: g.place[s.From+s.To-g.members[k]], Weight: s.Weight})
		}
	}
	return links
}

func (g *keyGroup) skeins(k int, links []Link) []skein {
	var skeins []skein
	var key []byte
	known := make(map[string]int)
	for j, s := range g.strands {
		key = binary.AppendVarint(key[:0], int64(g.blocks[s.block].owners[k]))
		for _, l := range links {
			key = binary.AppendVarint(key, int64(s.nodes[l.Other]))
		}
		a, ok := known[string(key)]
		if !ok {
			a, skeins = len(skeins), append(skeins, skein{})
			known[string(key)] = a
		}
		skeins[a].strands, skeins[a].fraction = append(skeins[a].strands, j), skeins[a].fraction+s.fraction
	}
	return skeins
}

// traffic prices a member's streams from a node to its decided neighbours in a strand.
func (g *keyGroup) traffic(nodes []int, links []Link, node int) float64 {
	cost := 0.0
	for _, l := range links {
		if other := nodes[l.Other]; other >= 0 {
			cost += Carry(l.Weight, g.p.Distance(node, other))
		}
	}
	return cost
}

// assign puts member k on a node in the next strands of a skein, up to an amount,
// and splits the strand in which that ends.
func (g *keyGroup) assign(from *skein, amount float64, k, node int) {
	for len(from.strands) > 0 && amount > crumb {
		s := &g.strands[from.strands[0]]
		if s.fraction > amount+crumb {
			s.fraction -= amount
			g.strands = append(g.strands, strand{s.block, amount, lists.Replaced(s.nodes, k, node)})
			return
		}
		s.nodes[k], amount, from.strands = node, amount-s.fraction, from.strands[1:]
	}
}
