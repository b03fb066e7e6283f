// Package mergetree splits an aggregate of very many inputs into steps, and places them.
//
// A step puts out the sum of what it reads, but never more than the whole aggregate does. The
// cheapest tree of such steps solves a single-sink rent-or-buy problem, which is NP-hard. This
// package builds a few trees from spanning trees of the sites, and improves them by local
// search, in time close to linear in the inputs. It knows only plain numbers.
package mergetree

import (
	"slices"

	"github.com/settle/settle/internal/lists"
)

// Problem is one aggregate on some nodes. Rates and rooms are in bytes per second.
type Problem struct {
	// Inputs feed the aggregate, and Readers read it.
	Inputs, Readers []End
	// Output is the aggregate's rate.
	Output float64
	Nodes  []Node
	// Root is a node on which the last step may run.
	Root int

	// Cost holds that of 1 byte per second between two different nodes, by site. It is +Inf
	// where no stream may flow.
	Cost [][]float64
	// DelayMs is by site too, and nil unless MaxDelayMs applies.
	DelayMs    [][]float64
	MaxDelayMs float64
	// Free holds the room of each limit on bandwidth. Between returns those that a flow from
	// one site to another counts against; it is nil if there are no limits.
	Free    []float64
	Between func(from, to int) []int
}

// End is a stream to or from a node.
type End struct {
	Node int
	Rate float64
	// DelayMs is that of the slowest path before an input, or after a reader.
	DelayMs float64
}

// Node is a place of an end or of a step.
type Node struct {
	Site int
	// Room is what a step may read there, and RootRoom what the last step may. Each is
	// negative where it may not run.
	Room, RootRoom float64
	// Price is paid if it has a step, and Load for each byte per second that the step reads.
	Price, Load float64
	// In and Out are the limits that all its flows with other nodes count against.
	In, Out []int
}

// Step covers some inputs, by ascending position.
type Step struct {
	Node   int
	Covers []int
}

// Solution holds the steps before the last one, and the node of that.
type Solution struct {
	Steps []Step
	Root  int
	// Excess is by how much rooms and limits are exceeded in all; 0 if the tree fits.
	Cost, Excess float64
}

// searchedInputs is how many inputs the local search takes on in all. A smaller problem is
// searched from several trees.
const searchedInputs = 20_000

// Solve returns the best tree that it finds. Late, once it is true, ends the local search.
func (p *Problem) Solve(late func() bool) Solution {
	sites := newSiteIndex(p)
	starts := []*tree{star(p, sites)}
	// 0 gives the minimum spanning tree, which is best where each site has enough to shrink,
	// and 1 the shortest paths, which are best where only all together do.
	for _, alpha := range []float64{0, 0.25, 0.6, 1} {
		starts = append(starts, construct(p, sites, alpha))
	}
	slices.SortStableFunc(starts, compare)
	starts = starts[:min(len(starts), 1+searchedInputs/len(p.Inputs))]
	for _, t := range starts {
		t.improve(late)
	}
	return slices.MinFunc(starts, compare).solution()
}

// nearSites is how many sites around each one a step is tried in.
const nearSites = 10

// siteIndex finds the nodes that can take a step.
type siteIndex struct {
	problem *Problem
	// hosts lists them by site, the cheapest and then the largest first.
	hosts [][]int
	near  [][]int
}

func newSiteIndex(p *Problem) *siteIndex {
	x := &siteIndex{p, make([][]int, len(p.Cost)), make([][]int, len(p.Cost))}
	for n, node := range p.Nodes {
		if node.Room > 0 {
			x.hosts[node.Site] = append(x.hosts[node.Site], n)
		}
	}
	var total float64
	for _, in := range p.Inputs {
		total += in.Rate
	}
	for site, hosts := range x.hosts {
		hosts = lists.SortedBy(hosts, func(n int) float64 { return -p.Nodes[n].Room })
		x.hosts[site] = lists.SortedBy(hosts, func(n int) float64 { return p.Nodes[n].Load + p.Nodes[n].Price/min(total, p.Nodes[n].Room) })
	}
	return x
}

// byDistance returns the sites that have hosts, from one site outwards.
func (x *siteIndex) byDistance(site int) []int {
	hosting := lists.Filter(lists.UpTo(len(x.hosts)), func(s int) bool { return x.hosts[s] != nil })
	return lists.SortedBy(hosting, func(s int) float64 {
		if s == site {
			return -1
		}
		return x.problem.Cost[site][s]
	})
}

// nearest returns the first few of those.
func (x *siteIndex) nearest(site int) []int {
	if x.near[site] == nil {
		all := x.byDistance(site)
		x.near[site] = slices.Clone(all[:min(len(all), nearSites)])
	}
	return x.near[site]
}
