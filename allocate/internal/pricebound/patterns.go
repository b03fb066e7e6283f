package pricebound

import (
	"math"
	"slices"

	"github.com/settle/settle/allocate/internal/anytime"
	"github.com/settle/settle/allocate/internal/lp"
	"github.com/settle/settle/allocate/internal/problem"
	"github.com/settle/settle/internal/lists"
)

// mostPatternItems keeps the bound from problems on which it would never finish.
const mostPatternItems = 250

// ByPatterns bounds the prices by the nodes that the whole operators need.
// It covers them fractionally with patterns, the sets that fit a node as large as
// any in each dimension (Gilmore and Gomory).
func (s *Bounder) ByPatterns(effort int64) {
	if s.patterns == nil {
		s.patterns = s.newKnapsack()
	}
	if k := s.patterns; !k.done {
		s.Budget.Within(effort, k.generate)
		s.ProvePrices(cheapest(k.nodes, k.bins, s.Price))
	}
}

// knapsack generates the patterns that are worth the most.
type knapsack struct {
	*anytime.State
	items, nodes []int
	cover        lp.Program // a row for each item
	// bins is the bound so far, and done is set when it can rise no more.
	bins int
	done bool

	// size adds up an operator's dimensions, each against a whole node.
	size, worth []float64
	// order holds the items of some worth, the most for their size first.
	order []int
	// chosen is the pattern being built, and spare the room that it leaves.
	chosen []int
	spare  []float64
	// most is the worth of the best pattern, or 1; added counts the better ones met.
	most  float64
	added int
}

func (s *Bounder) newKnapsack() *knapsack {
	k := &knapsack{
		State: s.State, items: lists.Filter(s.Movable, func(i int) bool { return !s.Splits(i) && s.Operators[i].During == nil }),
		size: make([]float64, len(s.Operators)), worth: make([]float64, len(s.Operators)), spare: make([]float64, len(s.Dimensions)),
	}
	if k.done = len(k.items) < 2 || len(k.items) > mostPatternItems; k.done {
		return k
	}
	k.nodes = s.Union(k.items, s.Domain)
	for _, n := range k.nodes {
		for d, room := range s.Room[n] {
			k.spare[d] = max(k.spare[d], room+2*s.Slack(n, d))
		}
	}
	for _, i := range k.items {
		k.cover.AddRow(-1, 1) // an item that no pattern covers takes a bin of its own
		for d, demand := range s.Operators[i].Demand {
			if demand > 0 {
				k.size[i] += demand / k.spare[d]
			}
		}
	}
	return k
}

// generate adds patterns until it is done or the budget ends.
func (k *knapsack) generate() {
	for !k.done {
		k.cover.Solve(k.Budget.Spend)
		for row, i := range k.items {
			k.worth[i] = k.cover.Price(row)
		}
		k.order = slices.Clone(lists.Filter(k.items, func(i int) bool { return k.worth[i] > problem.Residue }))
		slices.SortFunc(k.order, lists.Descending(func(i int) float64 { return k.worth[i] / k.size[i] }))
		k.most, k.added = 1+problem.Dust, 0
		if k.grow(0, 0, float64(len(k.spare))); !k.Budget.Spend(100 * len(k.items)) {
			return
		}
		// No bin holds more than the best pattern's worth (Farley).
		k.bins = max(k.bins, int(math.Ceil(lists.Sum(k.order, func(i int) float64 { return k.worth[i] })/k.most-problem.Dust)))
		k.done = k.added == 0 || float64(k.bins) >= k.cover.Cost()-problem.Dust
	}
}

// add makes the chosen pattern a column.
func (k *knapsack) add() {
	entries := make([]lp.Entry, len(k.chosen))
	for j, i := range k.chosen {
		row, _ := slices.BinarySearch(k.items, i)
		entries[j] = lp.Entry{Row: row, Value: -1}
	}
	k.cover.AddColumn(1, entries...)
	k.added++
}

// grow extends the chosen pattern, which has a worth and leaves space, by items
// from position next on.
func (k *knapsack) grow(next int, worth, space float64) {
	if worth > k.most {
		k.most = worth
		k.add()
	}
	if !k.Budget.Spend(20 + 6*(len(k.order)-next)) {
		return
	}
	for at, i := range k.order[next:] {
		if k.size[i] > 0 && worth+space*k.worth[i]/k.size[i] <= k.most {
			return
		}
		if demand := k.Operators[i].Demand; k.fit(demand) {
			lists.AddScaled(k.spare, demand, -1)
			k.chosen = append(k.chosen, i)
			k.grow(next+at+1, worth+k.worth[i], space-k.size[i])
			k.chosen = k.chosen[:len(k.chosen)-1]
			lists.AddScaled(k.spare, demand, 1)
		}
	}
}

func (k *knapsack) fit(demand []float64) bool {
	for d, amount := range demand {
		if amount > 0 && amount > k.spare[d] {
			return false
		}
	}
	return true
}
