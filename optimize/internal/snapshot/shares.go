package snapshot

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/query"
)

// Shares says where one operator runs, by ascending node id.
type Shares []allocate.Share

// Whole returns the shares of an operator that runs on one node.
func Whole(id int) Shares { return Shares{{Node: id, Fraction: 1}} }

// Shares returns those of a placed operator's shares that are on known nodes.
func (c *Cluster) Shares(fractions map[string]float64, slots map[string][]query.SlotRange) Shares {
	var shares Shares
	for name, fraction := range fractions {
		if id, known := c.ids[name]; known && fraction > 0 {
			shares = append(shares, allocate.Share{Node: id, Fraction: fraction, Slots: slots[name]})
		}
	}
	slices.SortFunc(shares, func(a, b allocate.Share) int { return a.Node - b.Node })
	return shares
}

// Total returns the sum of the fractions.
func (s Shares) Total() float64 {
	var sum float64
	for _, share := range s {
		sum += share.Fraction
	}
	return sum
}

// Complete reports whether all of the operator has a node.
func (s Shares) Complete() bool { return math.Abs(s.Total()-1) < query.Tolerance }

// On returns the fraction on a node.
func (s Shares) On(id int) float64 {
	for _, share := range s {
		if share.Node == id {
			return share.Fraction
		}
	}
	return 0
}

// Nodes returns the ids of the nodes.
func (s Shares) Nodes() []int {
	ids := make([]int, len(s))
	for i, share := range s {
		ids[i] = share.Node
	}
	return ids
}
