// Package pool deals the contents of a merged server out to real ones.
//
// Splitting everything evenly would add no traffic, but puts every operator on
// every server. Dealing out bundles of linked operators adds none either, and
// makes far fewer pieces.
package pool

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

const (
	// MaxPieces is the number of pieces past which a plan is too unwieldy to run,
	// so that some traffic is worth paying for fewer.
	MaxPieces = 20000
	// clusterServers is the size of the clusters that are then kept together. It
	// holds an operator to fewer than ten pieces on average.
	clusterServers = 6
	// crumb is the fraction below which a remainder is rounding error.
	crumb = 1e-11
	// overflowPenalty outweighs any preference among bundles.
	overflowPenalty = 1e7
)

// part is what the merged server holds of one operator.
type part struct {
	// amount is the fraction of the operator.
	amount float64
	// demand is that of the whole operator.
	demand []float64
}

// Deal adds to shares an amount of each operator, spread over nodes whose rooms
// together hold it. Up to [MaxPieces] it adds no traffic. Unequal rooms may be of
// shapes that the operators cannot fill, and the last node is then overfull. That is
// least likely with the odd ones first.
func Deal(p *problem.Problem, shares [][]problem.Share, amounts []float64, nodes []int, rooms [][]float64) {
	parts := make([]part, len(amounts))
	for i, amount := range amounts {
		parts[i] = part{amount, p.Operators[i].Demand}
	}
	links := lists.Filter(p.Streams, func(s problem.Stream) bool { return amounts[s.From] > 0 && amounts[s.To] > 0 })
	size := rooms[len(rooms)-1]
	d := dealer{bundles: bundles(parts, links, len(size)), later: make([]float64, len(size))}
	if countPieces(d.bundles, len(parts), size) > MaxPieces {
		d.bundles = bundles(parts, strongLinks(parts, links, size), len(size))
	}
	for _, room := range rooms {
		lists.AddScaled(d.later, room, 1)
	}
	for server, room := range rooms {
		for b, taken := range d.take(room, server == len(rooms)-1) {
			if taken == 0 {
				continue
			}
			d.bundles[b].left -= taken
			for _, i := range d.bundles[b].parts {
				shares[i] = problem.WithMore(shares[i], nodes[server], taken*d.bundles[b].fraction)
			}
		}
		d.bundles = slices.DeleteFunc(d.bundles, func(b bundle) bool { return b.left <= 0 })
	}
}

type dealer struct {
	bundles []bundle
	// later is the room of the servers still to be filled.
	later   []float64
	program lp.Program
}

// take returns how much of each bundle the next server gets.
func (d *dealer) take(room []float64, last bool) []float64 {
	taken, load := make([]float64, len(d.bundles)), make([]float64, len(room))
	for b, bundle := range d.bundles {
		taken[b] = bundle.left
		lists.AddScaled(load, bundle.load, bundle.left)
	}
	lists.AddScaled(d.later, room, -1)
	if last || span(load, room) <= 1 {
		return taken
	}
	for b, column := range d.solve(room, load) {
		bundle := d.bundles[b]
		if column < 0 {
			taken[b] = 0
		} else if x := d.program.Value(column); x < bundle.left-crumb {
			taken[b] = x
		}
		if taken[b] < crumb && taken[b] < bundle.left {
			taken[b] = 0
		}
	}
	return taken
}

// solve chooses bundles that fit the room and leave no more than the later
// servers hold. A vertex of that program breaks few bundles. It returns each
// bundle's column, or -1.
func (d *dealer) solve(room, load []float64) []int {
	p := &d.program
	p.Reset()
	for r, x := range room {
		least := 0.0
		if x > 0 && !math.IsInf(x, 1) {
			// Odd rooms waste some space, so slack is spent only in proportion.
			least = min(1, load[r]/(d.later[r]+x))
			if load[r] < d.later[r]*0.9 {
				least = 0
			}
		}
		p.AddRow(1, math.Inf(1))
		p.AddRow(-least, overflowPenalty)
	}
	columns := slices.Repeat([]int{-1}, len(d.bundles))
	always := func(int) bool { return true }
	for {
		best, least := -1, -1e-7
		for b, bundle := range d.bundles {
			if size := span(bundle.load, room); columns[b] < 0 && !math.IsInf(size, 1) {
				if reduced := d.reducedCost(b, room, size); reduced < least {
					best, least = b, reduced
				}
			}
		}
		if best < 0 {
			return columns
		}
		bundle := d.bundles[best]
		entries := []lp.Entry{{Row: p.AddRow(bundle.left, math.Inf(1)), Value: 1}}
		for r, x := range bundle.load {
			if x > 0 {
				entries = append(entries, lp.Entry{Row: 2 * r, Value: x / room[r]}, lp.Entry{Row: 2*r + 1, Value: -x / room[r]})
			}
		}
		columns[best] = p.AddColumn(-d.appeal(best)*max(span(bundle.load, room), crumb), entries...)
		p.Solve(always)
	}
}

// appeal ranks the bundles: finishing a broken one makes no new break.
func (d *dealer) appeal(b int) float64 {
	return 3 - 2*d.bundles[b].left - float64(b)/float64(2*len(d.bundles))
}

// reducedCost returns the cost of bundle b for each server that it would fill.
func (d *dealer) reducedCost(b int, room []float64, size float64) float64 {
	cost := -d.appeal(b)
	for r, x := range d.bundles[b].load {
		if x > 0 {
			cost += (d.program.Price(2*r) - d.program.Price(2*r+1)) * x / room[r] / size
		}
	}
	return cost
}
