package problem

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/internal/lists"
)

// unplacedPenalty is what keys without nodes cost, against a dearest route of 1.
const unplacedPenalty = 1e6

// mostCyclePaths keeps the exact alignment of a cycle to about a millisecond.
const mostCyclePaths = 4096

// cost returns the traffic of the parts.
func (g *keyGroup) cost() float64 {
	cost := 0.0
	for _, s := range g.parts {
		cost += s.fraction * g.pathCost(s.nodes)
	}
	return cost
}

func (g *keyGroup) pathCost(nodes []int) float64 {
	cost := 0.0
	for _, i := range g.streams {
		s := g.Streams[i]
		cost += g.price(i, nodes[g.place[s.From]], nodes[g.place[s.To]])
	}
	return cost
}

// leastCost returns the traffic if each stream had its own cheapest flows.
func (g *keyGroup) leastCost() float64 {
	cost := 0.0
	for _, i := range g.streams {
		cost += g.priceOf(i, g.route(i))
	}
	return cost
}

// alignExactly replaces the parts by the cheapest mix of all paths, and reports
// whether it did. It leaves large groups alone, and those with several members
// whose slots are fixed.
func (g *keyGroup) alignExactly() bool {
	paths := g.allPaths()
	if paths == nil || g.fixedTwice() {
		return false
	}
	paths, amounts := g.cheapestMix(paths)
	if paths == nil {
		return false
	}
	supply := make([]float64, len(g.blocks))
	for b, block := range g.blocks {
		supply[b] = block.fraction()
	}
	moves, ok := lp.Transport(supply, amounts, func(b, j int) float64 {
		return lists.Sum(lists.UpTo(len(g.members)), func(k int) float64 { return g.moveWeight(b, k, paths[j][k]) })
	})
	if ok {
		g.parts = g.parts[:0]
		for _, move := range moves {
			g.parts = append(g.parts, keyPart{move.From, move.Amount, slices.Clone(paths[move.To])})
		}
	}
	return ok
}

// allPaths returns every choice of one share for each member, or nil if they are too many.
func (g *keyGroup) allPaths() [][]int {
	paths := [][]int{nil}
	for _, i := range g.members {
		if len(paths)*len(g.shares[i]) > mostCyclePaths {
			return nil
		}
		var longer [][]int
		for _, nodes := range paths {
			for _, s := range g.shares[i] {
				longer = append(longer, append(slices.Clip(nodes), s.Node))
			}
		}
		paths = longer
	}
	return paths
}

// cheapestMix returns the paths, and how much of each, that give the members'
// shares at the least traffic; or nil if all mixes cross an unreachable pair.
func (g *keyGroup) cheapestMix(paths [][]int) (used [][]int, amounts []float64) {
	paths = slices.DeleteFunc(paths, func(nodes []int) bool { return math.IsInf(g.pathCost(nodes), 1) })
	dearest := math.SmallestNonzeroFloat64
	for _, nodes := range paths {
		dearest = max(dearest, g.pathCost(nodes))
	}
	var program lp.Program
	whole := program.AddRow(-1, unplacedPenalty)
	rows := make(map[[2]int]int)
	for k, i := range g.members {
		for _, s := range g.shares[i] {
			rows[[2]int{k, s.Node}] = program.AddRow(s.Fraction, math.Inf(1))
		}
	}
	columns := make([]int, len(paths))
	for j, nodes := range paths {
		entries := []lp.Entry{{Row: whole, Value: -1}}
		for k, n := range nodes {
			entries = append(entries, lp.Entry{Row: rows[[2]int{k, n}], Value: 1})
		}
		columns[j] = program.AddColumn(g.pathCost(nodes)/dearest, entries...)
	}
	program.Solve(func(int) bool { return true })
	total := 0.0
	for j, column := range columns {
		if amount := program.Value(column); amount > Residue {
			used, amounts, total = append(used, paths[j]), append(amounts, amount), total+amount
		}
	}
	if total < 1-CapacityTolerance {
		return nil, nil
	}
	return used, amounts
}
