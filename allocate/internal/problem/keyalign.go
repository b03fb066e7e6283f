package problem

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/internal/lists"
)

// partGroup holds parts that one member cannot tell apart: its neighbours are on the
// same nodes in them, and it has the same present owner.
type partGroup struct {
	parts    []int
	fraction float64
}

// alignMember gives member k its cheapest nodes in each part, given the other
// members' nodes, and reports whether there are any.
func (g *keyGroup) alignMember(k int) bool {
	held, links := g.shares[g.members[k]], g.linksOf(k)
	groups := g.groupParts(k, links)
	supply := make([]float64, len(groups))
	costs, dearest := lists.Matrix(len(groups), len(held)), math.SmallestNonzeroFloat64
	for a, group := range groups {
		supply[a] = group.fraction
		for b, share := range held {
			if costs[a][b] = g.traffic(g.parts[group.parts[0]].nodes, links, share.Node); !math.IsInf(costs[a][b], 1) {
				dearest = max(dearest, costs[a][b])
			}
		}
	}
	moves, ok := lp.Transport(supply, fractions(held), func(a, b int) float64 {
		return costs[a][b]/dearest + g.moveWeight(g.parts[groups[a].parts[0]].block, k, held[b].Node)
	})
	if !ok {
		return false
	}
	for j, move := range moves {
		if j+1 == len(moves) || moves[j+1].From != move.From {
			move.Amount = math.Inf(1) // the rest, whatever rounding has left of it
		}
		g.assign(&groups[move.From], move.Amount, k, held[move.To].Node)
	}
	// A group too thin to be moved is rounding error.
	g.parts = slices.DeleteFunc(g.parts, func(s keyPart) bool { return s.nodes[k] < 0 })
	return true
}

// linksOf returns member k's streams, each with the other end's place in members.
func (g *keyGroup) linksOf(k int) []Link {
	var links []Link
	for _, i := range g.streams {
		if s := g.Streams[i]; s.From == g.members[k] || s.To == g.members[k] {
			l := g.link(i, g.members[k])
			l.Other = g.place[l.Other]
			links = append(links, l)
		}
	}
	return links
}

func (g *keyGroup) groupParts(k int, links []Link) []partGroup {
	var groups []partGroup
	var key []byte
	known := make(map[string]int)
	for j, s := range g.parts {
		key = binary.AppendVarint(key[:0], int64(g.blocks[s.block].owners[k]))
		for _, l := range links {
			key = binary.AppendVarint(key, int64(s.nodes[l.Other]))
		}
		a, ok := known[string(key)]
		if !ok {
			a, groups = len(groups), append(groups, partGroup{})
			known[string(key)] = a
		}
		groups[a].parts, groups[a].fraction = append(groups[a].parts, j), groups[a].fraction+s.fraction
	}
	return groups
}

// traffic prices a member's streams from a node to its decided neighbours in a part.
func (g *keyGroup) traffic(nodes []int, links []Link, node int) float64 {
	cost := 0.0
	for _, l := range links {
		if other := nodes[l.Other]; other >= 0 {
			from, to := l.Ends(node, other)
			cost += g.price(l.Stream, from, to)
		}
	}
	return cost
}

// assign puts member k on a node in the next parts of a group, up to an amount,
// and splits the part in which that ends.
func (g *keyGroup) assign(from *partGroup, amount float64, k, node int) {
	for len(from.parts) > 0 && amount > crumb {
		s := &g.parts[from.parts[0]]
		if s.fraction > amount+crumb {
			s.fraction -= amount
			g.parts = append(g.parts, keyPart{s.block, amount, lists.Replaced(s.nodes, k, node)})
			return
		}
		s.nodes[k], amount, from.parts = node, amount-s.fraction, from.parts[1:]
	}
}
