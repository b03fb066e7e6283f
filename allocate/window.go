package allocate

import "slices"

const (
	// windowSize is the most operators that a large problem re-solves at a time.
	windowSize = 20
	// windowNodes is how many nodes a window may use beyond its present ones.
	windowNodes = 16
	// windowEffort is the most that one window gets.
	windowEffort = 10 * millisecond
)

// solveWindows re-solves one group of neighbouring operators after another,
// each with solve.
func (s *heuristics) solveWindows(solve func(*state)) {
	if s.best == nil || len(s.movable) <= windowSize {
		return
	}
	shares, gained := slices.Clone(s.best.Shares), false
	effort := min(max(s.budget.left()/int64(len(s.movable)), millisecond/2), windowEffort)
	for !s.budget.over() {
		window := s.window(shares)
		e, sub := s.restrict(shares, window, s.surroundings(window, shares))
		before := sub.evaluate(e.start(shares))
		if before == nil {
			continue
		}
		s.budget.within(effort, func() { solve(sub) })
		if sub.cost() < before.Cost*(1-gapTolerance) {
			e.paste(shares, sub.best.Shares)
			gained = true
		}
	}
	if gained {
		s.evaluate(shares)
	}
}

// window draws operators that are linked, and then others that share their nodes.
func (s *heuristics) window(shares [][]Share) []int {
	size := 2 + s.random.IntN(windowSize-1)
	window := []int{s.movable[s.random.IntN(len(s.movable))]}
	add := func(i int) {
		if len(window) < size && s.fixed[i] == nil && !slices.Contains(window, i) {
			window = append(window, i)
		}
	}
	for k := 0; k < len(window) && len(window) < size; k++ {
		for _, i := range s.tied(window[k]) {
			add(i)
		}
		if k == len(window)-1 {
			node := largest(shares[window[s.random.IntN(len(window))]]).Node
			beside := filter(s.movable, func(i int) bool { return fractionOn(shares[i], node) > 0 })
			add(beside[s.random.IntN(len(beside))])
		}
	}
	slices.Sort(window)
	return window
}

// surroundings draws nodes with room for some of a window, mostly near where its
// operators and their neighbours are.
func (s *heuristics) surroundings(window []int, shares [][]Share) []int {
	room := s.roomAfter(shares)
	var nodes []int
	for range windowNodes {
		i := window[s.random.IntN(len(window))]
		near := append(s.tied(i), i)
		centre := largest(shares[near[s.random.IntN(len(near))]]).Node
		best := -1
		for range min(len(s.domain[i]), 4*windowNodes) {
			n := s.domain[i][s.random.IntN(len(s.domain[i]))]
			if (best < 0 || s.rtt(centre, n) < s.rtt(centre, best)) && s.admits(i, room[n], n) && !slices.Contains(nodes, n) {
				best = n
			}
		}
		if best >= 0 {
			nodes = append(nodes, best)
		}
	}
	s.budget.spend(20*microsecond + 20*(len(s.Nodes)+pieces(shares)))
	return nodes
}
