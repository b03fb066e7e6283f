package allocate

import (
	"math"
	"slices"

	"github.com/settle/settle/internal/simplex"
)

// mostPatternItems keeps the bound from problems on which it would never finish.
const mostPatternItems = 250

// boundByPatterns bounds the prices by the nodes that the whole operators need.
// It covers them fractionally with patterns, the sets that fit a node as large as
// any in each dimension (Gilmore and Gomory).
func (s *search) boundByPatterns(effort int64) {
	whole := filter(s.movable, func(i int) bool { return !s.splits(i) })
	if s.patternsDone || len(whole) < 2 || len(whole) > mostPatternItems {
		return
	}
	nodes := s.union(whole, s.domain)
	k := knapsack{search: s, items: whole, spare: make([]float64, len(s.Dimensions)), worth: make([]float64, len(s.Operators))}
	for _, n := range nodes {
		for d, room := range s.room[n] {
			k.spare[d] = max(k.spare[d], room+2*capacityTolerance*s.Nodes[n].Free[d])
		}
	}
	s.budget.within(effort, func() {
		count := k.fewestBins()
		s.patternsDone = !s.budget.over()
		s.provePrices(s.cheapest(nodes, count))
	})
}

// knapsack finds the pattern that is worth the most.
type knapsack struct {
	*search
	items []int
	spare []float64
	worth []float64 // by operator
	// order holds the items of some worth, the most for their size first.
	order        []int
	size         []float64 // by operator: the dimensions added up, each against a whole node
	chosen, best []int
	most         float64
}

func (k *knapsack) fewestBins() int {
	var program simplex.Program
	for range k.items {
		program.AddRow(-1, 1) // an item that no pattern covers takes a bin of its own
	}
	k.size = make([]float64, len(k.Operators))
	for _, i := range k.items {
		for d, demand := range k.Operators[i].Demand {
			if demand > 0 {
				k.size[i] += demand / k.spare[d]
			}
		}
	}
	count := 0
	for {
		program.Solve(k.budget.spend)
		for row, i := range k.items {
			k.worth[i] = program.Price(row)
		}
		k.order = slices.Clone(filter(k.items, func(i int) bool { return k.worth[i] > residue }))
		slices.SortFunc(k.order, descending(func(i int) float64 { return k.worth[i] / k.size[i] }))
		k.most, k.best = 1, nil
		if k.grow(0, 0, float64(len(k.spare))); k.budget.over() {
			return count
		}
		// No bin holds more than the best pattern's worth (Farley).
		count = max(count, int(math.Ceil(sum(k.order, func(i int) float64 { return k.worth[i] })/k.most-dust)))
		if k.most < 1+dust || float64(count) >= program.Cost()-dust {
			return count
		}
		entries := make([]simplex.Entry, len(k.best))
		for j, i := range k.best {
			row, _ := slices.BinarySearch(k.items, i)
			entries[j] = simplex.Entry{Row: row, Value: -1}
		}
		program.AddColumn(1, entries...)
	}
}

// grow extends the chosen pattern, which has a worth and leaves space, by items
// from position next on.
func (k *knapsack) grow(next int, worth, space float64) {
	if worth > k.most {
		k.most, k.best = worth, slices.Clone(k.chosen)
	}
	if !k.budget.spend(20 + 6*(len(k.order)-next)) {
		return
	}
	for at, i := range k.order[next:] {
		if k.size[i] > 0 && worth+space*k.worth[i]/k.size[i] <= k.most {
			return
		}
		if demand := k.Operators[i].Demand; k.fit(demand) {
			addScaled(k.spare, demand, -1)
			k.chosen = append(k.chosen, i)
			k.grow(next+at+1, worth+k.worth[i], space-k.size[i])
			k.chosen = k.chosen[:len(k.chosen)-1]
			addScaled(k.spare, demand, 1)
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
